"""A CPython newer than any known is traced if its code and tables check out.

The newest real one stands in, with another version number and a changed table
of offsets for debuggers, which the interpreter itself does not use.
"""
import re
import struct

import pytest

from support import builds, elf
from support.expected import PYTHON_GO
from support.own_counts import assert_audited, await_reading
from support.rows import collections_of

pytestmark = pytest.mark.slow

# Entries of 3.15's table.
STATE = 88
GC_PART, GC_PART_BYTES = 752, 40
STATS_BYTES, STATS = 776, 784
# In the collector's state: the list gc.callbacks, which stays as it is.
CALLBACKS_AFTER_STATS = 32


class Newer:
    def __init__(self, name, folder):
        self.build = builds.private_copy(name, folder)
        self.path = self.build.probed
        elf.claim_python_version(self.path, 99)
        address = re.search(r"(\w+) \w _PyRuntime\b",
                            elf.tool("nm", "-D", self.path))[1]
        self.table = elf.file_offset(self.path, int(address, 16))

    def read(self, entry, size):
        return self.path.read_bytes()[self.table + entry:][:size]

    def write(self, entry, data):
        elf.patch(self.path, self.table + entry, data)

    def add(self, entry, amount):
        value, = struct.unpack("<Q", self.read(entry, 8))
        self.write(entry, struct.pack("<Q", value + amount))


@pytest.fixture
def newer(folder):
    return Newer("python-3.15", folder / "python")


@pytest.fixture
def trace_go(newer, start, trace):
    def run(audited=True):
        target = start(newer.build)
        tracer = trace("-p", target.pid, "--stacks")
        if audited:
            await_reading(tracer, target.pid)
        target.ask()
        assert target.finish() == 0
        return tracer.ended(), target.pid
    return run


def test_with_the_same_table_it_gives_everything(trace_go):
    tracer, pid = trace_go()
    assert tracer.events("attach")[0]["version"] == "3.99.0"
    assert collections_of(tracer.pauses(), cause="explicit") == PYTHON_GO
    assert all(row["where"].endswith(" in go") for row in tracer.pauses())
    assert not tracer.warnings
    assert_audited(tracer, pid, sum(PYTHON_GO.values()))


def test_with_more_entries_it_gives_all_but_places(newer, trace_go):
    newer.write(GC_PART, bytes(16) + newer.read(GC_PART, GC_PART_BYTES))
    tracer, pid = trace_go()
    assert collections_of(tracer.pauses(), cause="explicit",
                          where=None) == PYTHON_GO
    warning, = tracer.warnings
    assert "places are left empty" in warning
    assert_audited(tracer, pid, sum(PYTHON_GO.values()))


def test_statistics_that_never_move_do_not_pass_for_idle(newer, trace_go):
    newer.add(STATS, CALLBACKS_AFTER_STATS)
    tracer, _ = trace_go(audited=False)
    counts = collections_of(tracer.pauses(), collected=None)
    assert sum(counts.values()) == sum(PYTHON_GO.values())
    assert "statistics did not move" in tracer.stderr


@pytest.mark.parametrize("entry", [STATE, STATS_BYTES])
def test_a_table_that_does_not_check_out_is_refused(newer, entry):
    newer.add(entry, 64)
    assert "3.99 is newer than" in elf.inspect(newer.path)["reason"]
