"""What a recording says of a runtime's own count of collections."""
import os
import re

from support.processes import wait_until

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
READS_AT_EXIT = KERNEL >= (6, 16)


def readings(tracer, pid):
    """The counters of the audit's rows for that process."""
    return [row["counters"] for row in tracer.events("sample", pid)
            if "audit_gap_now" in row["counters"]]


def await_reading(tracer, pid=None):
    """In a process that was running, the audit counts from there. One that
    ends before its first reading is not audited."""
    wait_until(lambda: readings(tracer, pid), "the audit's first reading")
    return tracer


def own_count(tracer, pid):
    return sum(each["runtime_collections"] for each in readings(tracer, pid))


def await_count(tracer, pid, collections):
    """An exec leaves no time for a last reading. Before Linux 6.16, nor does
    an exit."""
    wait_until(lambda: own_count(tracer, pid) >= collections,
               f"the audit to count {collections} collections")


def assert_audited(tracer, pid, collections):
    assert {each["audit_gap_now"] for each in readings(tracer, pid)} == {0}
    assert own_count(tracer, pid) == collections
    assert "audit differs" not in tracer.stderr
