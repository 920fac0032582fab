"""Holds a sampled run against what the runtime itself measured."""
import collections
import time

from support import breakpoints, rows, timing
from support.processes import IS_EMULATED

# CLOCK_MONOTONIC_COARSE advances once a scheduler tick.
TICK = time.clock_getres(6)
LONG, WITHIN_TICKS, WITHIN_POINTS = 0.030, 3, 3

# In seconds. `off_cpu` is the part in which no sample could be taken.
Pause = collections.namedtuple("Pause", "start length off_cpu")


def own_pauses(answer):
    """From the answer of one of the `sampled` workloads."""
    return [Pause(start, wall, max(wall - cpu, 0))
            for start, wall, cpu in answer["pauses"]]


def found_pauses(tracer, pid=None):
    return [Pause(rows.seconds(row["time"]), row["pause_ns"] / 1e9, 0)
            for row in tracer.pauses(pid)]


def overlap(one, other):
    return (min(one.start + one.length, other.start + other.length)
            - max(one.start, other.start))


class Stolen:
    """The seconds that a hypervisor has taken since this was made."""

    def __init__(self):
        self.before = timing.stolen_ns()

    def seconds(self):
        return (timing.stolen_ns() - self.before) / 1e9


def assert_long_pauses_found(tracer, own, stolen):
    """An emulator drops ticks, and does not say for how long it stood still.
    So there, most pauses must merely be seen."""
    found = found_pauses(tracer)
    long = [each for each in own if each.length > LONG]
    assert long and found, (own, found)
    matches = [(each, max(found, key=lambda seen: overlap(seen, each)))
               for each in long]
    if IS_EMULATED:
        assert 2 * sum(overlap(*pair) > 0 for pair in matches) > len(long)
        return
    for each, seen in matches:
        unseen = each.off_cpu + stolen.seconds()
        if each.length - unseen <= LONG:
            continue
        allowed = WITHIN_TICKS * TICK + unseen
        assert abs(seen.start - each.start) <= allowed, (each, seen)
        assert abs(seen.length - each.length) <= allowed, (each, seen)


def gc_cpu_percent(tracer):
    samples = tracer.events("sample")
    return (100 * rows.counter(samples, "gc_cpu_ns_est")
            / rows.counter(samples, "process_cpu_ns"))


def assert_share_agrees(percent, own_percent):
    assert own_percent > 2 * WITHIN_POINTS, "too little GC to judge by"
    assert abs(percent - own_percent) <= WITHIN_POINTS, (percent, own_percent)


def assert_untouched(pid, build):
    assert not breakpoints.changed_offsets(pid, build.probed)
    with open(f"/proc/{pid}/maps") as maps:
        assert "[uprobes]" not in maps.read()


def paused_seconds(tracer):
    return rows.total(tracer.snapshots(), "total_ns") / 1e9
