"""Go's numbers equal its MemStats, however the program was linked.

GCTRACE_TEST_GOROOT names another Go than the distribution's.
"""
import random
import re
import shutil
import signal
import struct
import subprocess

import pytest

from support import builds, elf, golang, own_counts
from support.processes import GCTRACE
from support.rows import total

SWEEP, MARK = "sweep-termination", "mark-termination"
ORDERS = ["churn 60", "stop 10", "collect 3", "deep 100", "go"]
# Offsets in the header of the table of functions.
COUNT, TEXT, NAMES, ENTRIES, HEADER_BYTES = 8, 24, 32, 64, 72
# From 1.26: minpc and text, in moduledata.
TEXTS_IN_MODULE = 0xa0, 0xb0


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(params=[golang.DISTRIBUTION,
                        pytest.param(golang.CURRENT, marks=pytest.mark.slow)])
def built(request, programs):
    return lambda way="stripped": golang.program(programs, way, request.param)


def run(trace, command, orders, env=None):
    """Traces it through its orders, and compares with the runtime."""
    tracer = trace(command=command, env=env).ready()
    own_counts.await_reading(tracer, tracer.own_pid)
    tracer.answers = [tracer.ask(order) for order in orders]
    tracer.own = own = golang.own_figures(tracer)
    if not own_counts.READS_AT_EXIT:
        own_counts.await_count(tracer, tracer.own_pid, own["NumGC"])
    assert tracer.finish() == 0
    assert not tracer.warnings and not tracer.events("unfinished")
    golang.assert_cycles_equal(tracer.pauses(), own)
    return tracer


@pytest.mark.parametrize("way", golang.WAYS)
def test_each_cycle_equals_memstats(built, trace, way):
    build = built(way)
    tracer = run(trace, [build.program], ORDERS)
    pauses, own = tracer.pauses(), tracer.own

    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"]) == ("go", build.version)
    assert {(row["generation"], row["cpu_ns"]) for row in pauses} == {
        ("full", None)}
    # Mark termination may find more to mark, and try again.
    letters = {(SWEEP, 0): "s", (MARK, 0): "r", (MARK, 1): "m"}
    assert re.fullmatch("(sr*m)+", "".join(
        letters[row["phase"], row["collections"]] for row in pauses))

    assert own["NumGC"] > own["NumForcedGC"] == 106
    assert golang.causes_of(pauses) == {"explicit": 106,
                                        "allocation": own["NumGC"] - 106}
    assert pauses[-1]["collection"] == own["NumGC"]
    golang.assert_audit_agrees(tracer, own["NumGC"])

    untraced = subprocess.check_output([build.program], text=True,
                                       input="\n".join(ORDERS) + "\n")
    assert tracer.answers == [*map(int, untraced.split()[1:])]


@pytest.mark.parametrize("env", [
    {"GOMAXPROCS": "1"}, {"GOMAXPROCS": "16"},
    {"GODEBUG": "gcstoptheworld=1"}], ids=str)
def test_settings(built, trace, env):
    assert run(trace, [built().program], ["go"], env).own["NumGC"] > 3


def test_other_stops_of_the_world_are_no_pauses(built, trace):
    assert not run(trace, [built().program], ["stop 20"]).pauses()


def test_clock_of_another_time_namespace(built, trace):
    command = ["unshare", "--time", "--monotonic=1000000", "--fork",
               built().program]
    assert run(trace, command, ["collect 3"]).own["NumGC"] == 3


def test_tracing_a_running_program(built, spawn, trace):
    target = spawn([built().program]).ready()
    target.ask("go")
    before = golang.own_figures(target)
    tracer = trace("-p", target.pid)
    target.ask("go")
    after = golang.own_figures(target)
    pauses = tracer.stop().pauses()
    assert golang.time_of_each_cycle(pauses) == (
        after["PauseNs"][before["NumGC"]:])
    assert total(pauses, "collections") == after["NumGC"] - before["NumGC"]


def test_probes_come_and_go_among_signals(built, spawn, trace):
    """SIGURG is the signal with which Go preempts a goroutine."""
    target = spawn([built().program]).ready()
    expected = target.ask("go")
    for _ in range(2):
        for _ in range(8):
            target.tell("go")
        tracer = trace("-p", target.pid)
        target.tell("go")
        for _ in range(9):
            for _ in range(200):
                target.process.send_signal(signal.SIGURG)
            assert target.answer() == expected
        target.tell("go")
        assert tracer.stop().pauses() and not tracer.warnings
        assert target.answer() == expected
    assert target.finish() == 0


@pytest.mark.core
def test_handlers_load(trace, folder):
    """With Go's own formatter, since compiling is slow in a guest."""
    root = golang.root_of(golang.DISTRIBUTION)
    program = builds.copy_file(root / "bin/gofmt", folder / "gofmt", False)
    tracer = trace(command=[program, "-l", root / "src/runtime/proc.go"],
                   env={"GOGC": "25", "GODEBUG": "gctrace=1,gcstoptheworld=1"})
    pauses = tracer.ended().pauses()
    logged = len(re.findall(r"^gc \d+ @", tracer.stderr, re.M))
    # A cycle is logged once the world runs again, so an exit can come first.
    assert logged and total(pauses, "collections") in (logged, logged + 1)


@pytest.mark.x86_64
@pytest.mark.parametrize("way", golang.WAYS)
def test_no_probe_is_single_stepped(built, way):
    """The kernel emulates these instructions."""
    program = built(way).program
    probes = elf.inspect(program)["probes"]
    found = elf.instructions_at(program, [each["address"] for each in probes])
    assert len(found) == len(probes) == 6
    for text in found.values():
        assert re.fullmatch(r"(call|j\w+) +(0x)?[0-9a-f]+( <.*)?|nop", text)


class Original:
    """A program's bytes, and where the parts of its table are in them."""

    def __init__(self, build, folder):
        self.bytes = build.program.read_bytes()
        self.probes = elf.inspect(build.program)["probes"]
        self.copy = folder / "changed"
        self.header = golang.table_in(self.bytes)
        self.entries = self.header + self.word(self.header + ENTRIES)
        self.texts = [self.header + TEXT]
        if build.release >= (1, 26):
            module = re.search(r"\.go\.module +\w+ +\w+ (\w+)",
                               elf.tool("readelf", "-SW", build.program))
            self.texts = [int(module[1], 16) + at for at in TEXTS_IN_MODULE]

    def word(self, offset, shape="<Q"):
        return struct.unpack_from(shape, self.bytes, offset)[0]

    def collectors_entries(self):
        """For each, the offsets of the entry and of its record."""
        names = self.header + self.word(self.header + NAMES)
        for number in range(self.word(self.header + COUNT)):
            entry = self.entries + 8 * number
            record = self.entries + self.word(entry + 4, "<I")
            if self.bytes.startswith(
                    (b"runtime.gcStart", b"runtime.gcMarkDone",
                     b"runtime.gcMarkTermination", b"runtime.systemstack\0"),
                    names + self.word(record + 4, "<I")):
                yield entry, record

    def inspect(self, *changes):
        """A change is an offset, and what to add to the 32 bits there."""
        changed = bytearray(self.bytes)
        for offset, amount in changes:
            struct.pack_into("<I", changed, offset,
                             (self.word(offset, "<I") + amount) % 2**32)
        self.copy.write_bytes(changed)
        return elf.inspect(self.copy)


@pytest.mark.parametrize("way", ["stripped", "cgo"])
def test_wrong_text_base_is_refused(built, folder, way):
    original = Original(built(way), folder)
    for shift in -0x100, -32, -1, 1, 4, 32, 0x100, 1 << 30:
        assert "does not match its code" in original.inspect(
            *((text, shift) for text in original.texts))["reason"]


def test_damaged_table_is_refused_or_moves_no_probe(built, folder):
    original, chance = Original(built(), folder), random.Random(8)
    places = [[original.header + at] for at in range(0, HEADER_BYTES, 4)]
    for entry, record in original.collectors_entries():
        # The first moves a function's start in both places that hold it.
        places += [[entry, record], [entry + 4], [entry + 8], [record + 4]]
    refused = 0
    for _ in range(150):
        changes = []
        for offsets in chance.sample(places, chance.randint(1, 2)):
            amount = chance.choice([chance.randint(-40, 40),
                                    chance.getrandbits(32)])
            changes += [(offset, amount) for offset in offsets]
        answer = original.inspect(*changes)
        if not answer["probes"]:
            why = answer["reason" if "reason" in answer else "note"]
            assert "code analysis: " in why, changes
            refused += 1
        else:
            assert answer["probes"] == original.probes, changes
    assert 30 < refused < 150


def with_magic(original, magic):
    return original.inspect(
        (original.header, magic - original.word(original.header, "<I")))


@pytest.mark.parametrize("magic, reason", [
    (0x12345678, "in a layout that gctrace knows"),
    (0xfffffffa, "older than 1.19"), (0xfffffffb, "older than 1.19")])
def test_table_of_another_layout_is_refused(built, folder, magic, reason):
    assert reason in with_magic(Original(built(), folder), magic)["reason"]


def test_later_table_is_judged_by_the_code(built, folder):
    original = Original(built(), folder)
    assert with_magic(original, 0xfffffff2)["probes"] == original.probes


def test_table_of_1_18_is_refused(built, folder):
    """It has the layout of 1.19's, but no limiter of the collector's CPU."""
    original = Original(built(), folder)
    original.bytes = original.bytes.replace(b"gcCPULimiter", b"somethingNew")
    assert "older than 1.19" in with_magic(original, 0xfffffff0)["reason"]


@pytest.mark.parametrize("claim, version", [
    (b"go1.99", "1.99"), (b"go2.19", "2.19"), (b"devel ", "")])
def test_version_decides_nothing(built, folder, trace, claim, version):
    build = built()
    changed = builds.copy_file(build.program, folder / "changed", False)
    elf.patch(changed, changed.read_bytes().index(b"\xff Go buildinf:") + 33,
              claim)
    tracer = run(trace, [changed], ["go"])
    assert (tracer.events("attach")[0]["version"] or "")[:4] == version
    golang.assert_audit_agrees(tracer, tracer.own["NumGC"])


@pytest.mark.parametrize("has_sections", [True, False])
@pytest.mark.parametrize("way", ["stripped", "pie", "cgo-pie"])
def test_without_build_information(built, folder, trace, way, has_sections):
    changed = builds.copy_file(built(way).program, folder / "changed", False)
    golang.hide_build_information(changed)
    if not has_sections:
        elf.remove_section_headers(changed)
    tracer = run(trace, [changed], ["go"])
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"]) == ("go", None)
    golang.assert_audit_agrees(tracer, tracer.own["NumGC"])


@pytest.mark.parametrize("way", ["stripped", "cgo-pie"])
def test_without_section_headers(built, folder, way):
    build = built(way)
    changed = builds.copy_file(build.program, folder / "changed", False)
    elf.remove_section_headers(changed)
    answer = elf.inspect(changed)
    assert answer["probes"] == elf.inspect(build.program)["probes"]
    assert answer["version"] == build.version


def test_gctrace_itself_is_not_taken_for_go(folder):
    """It holds the text that marks a Go program, among its constants."""
    changed = builds.copy_file(GCTRACE, folder / "changed")
    elf.remove_section_headers(changed)
    assert "no collector" in elf.inspect(changed)["reason"]
