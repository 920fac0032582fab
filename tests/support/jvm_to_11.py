"""The logs of HotSpot 8 to 11, which predate those that jvm.py reads."""
import collections
import pathlib
import re

from support import jvm

# `reports` has a line for each collection or marking pause. Of a young
# collection that turns into a full one, 8 may report only the second.
Safepoint = collections.namedtuple("Safepoint",
                                   "operation sync_ns total_ns reports")
GC_OPERATION = re.compile(jvm.GC_OPERATION.pattern + "|CMS_|CGC_|ZOperation")
END = re.compile(r"stopped: ([\d.]+) seconds, Stopping threads took: ([\d.]+)")
# In 8, a concurrent thread's line can split a report in two.
REPORT = re.compile(r"\[(Full GC|GC (?!concurrent))|[KM]\), .* secs"
                    r"|\) Pause .*ms$")
UNIT_BYTES = {"K": 2**10, "M": 2**20}


def nanoseconds(seconds):
    return round(float(seconds) * 1e9)


def operations(log):
    """8 names them in a file of their own, as jvm.logging_flags() asks."""
    of_8 = pathlib.Path(f"{log}.operations")
    if of_8.exists():
        return re.findall(r"^[\d.]+: (\w+) .*\[ +\d+ ", of_8.read_text(), re.M)
    return re.findall(r"Entering safepoint region: (.*)", log.read_text())


def safepoints(log):
    names, reports = iter(operations(log)), []
    for line in log.read_text().splitlines():
        if end := END.search(line):
            yield Safepoint(next(names), nanoseconds(end[2]),
                            nanoseconds(end[1]), reports)
            reports = []
        elif REPORT.search(line):
            reports.append(line)


def gc_safepoints(log):
    """Several operations can share a safepoint. The log names the first."""
    return [each for each in safepoints(log)
            if each.reports or GC_OPERATION.match(each.operation)]


def generation_in(reports):
    """Of the widest that they name. None if there is none."""
    widest_first = {"full": "Full", "old": "[Rr]emark|[Cc]leanup|Initial Mark",
                    "cycle": "Mark Start|Mark End|Relocate|(Init|Final) ",
                    "mixed": r"\([Mm]ixed\)|Pause Mixed", "young": "."}
    return next((name for name, sign in widest_first.items()
                 if re.search(sign, "".join(reports))), None)


def freed_nothing(report):
    """As a young collection does that has no room to promote into."""
    return re.search(r" (\d+[KM])->\1", report)


def heap_after(report):
    """The sizes in bytes that the log would round down to its figure."""
    count, unit = re.findall(r"->(\d+)([KM])", report)[-1]
    return range(int(count) * UNIT_BYTES[unit],
                 (int(count) + 1) * UNIT_BYTES[unit])
