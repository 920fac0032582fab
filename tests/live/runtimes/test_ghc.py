"""GHC's numbers equal the runtime system's own, however it is built and run.

GCTRACE_TEST_GHC names another compiler than the distribution's.
"""
import fcntl
import os
import shutil
import subprocess

import pytest

from support import builds, elf, haskell, saved
from support.haskell import logged_collections, traced_collections
from support.own_counts import assert_audited, await_reading, own_count
from support.processes import GCTRACE, run_gctrace, wait_until
from support.rows import counter, total

CLASSES = "mutlist", "caf", "cap", "sched", "weakptr", "stableptr"
NO_IDLE_COLLECTIONS = "-I0"
STAND_IN = builds.TESTS / "fuzz/standin_ghc.c"


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("haskell")
    yield haskell.Programs(folder)
    shutil.rmtree(folder)


@pytest.fixture
def run(trace, folder):
    """Traces a program through its orders. Gives its pauses and its log."""
    def traced(build, flags, orders, *options):
        log = folder / "gc.log"
        tracer = trace(*options, env=build.env, command=[
            build.program, "+RTS", f"-S{log}", *flags.split()]).ready()
        tracer.answers = [tracer.ask(order) for order in orders]
        assert tracer.finish() == 0
        assert not tracer.warnings
        tracer.log = log.read_text()
        assert traced_collections(tracer.pauses()) == logged_collections(
            tracer.log)
        return tracer
    return traced


def causes_of(pauses):
    return [row["cause"] for row in pauses]


def explicit(pauses):
    return [row for row in pauses if row["cause"] == "explicit"]


@pytest.mark.parametrize("way, flags, generations", [
    ("plain", "", "01"), ("plain", "-c", "01"), ("plain", "-G3", "012"),
    ("plain", "-xn", "01"), ("threaded", "", "01"),
    ("threaded", "-N2", "01"), ("threaded", "-N2 -qg", "01"),
    ("shared", "-N2", "01")])
def test_each_collection_equals_the_log(programs, run, way, flags,
                                        generations):
    build, orders = programs.get(way), ["parallel 60", "major 2"]
    tracer = run(build, flags, orders)

    pauses = tracer.pauses()
    assert len(pauses) > 10
    assert {row["generation"] for row in pauses} == set(generations)
    assert [row["collection"] for row in pauses] == [
        *range(1, len(pauses) + 1)]
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"]) == ("ghc", build.version)
    assert not any(name.startswith("roots_")
                   for row in pauses for name in row["counters"])

    waits = [row["counters"]["sync_ns"] for row in pauses]
    assert all(waits) if way != "plain" else not any(waits)
    # The collection at exit is never a parallel one.
    assert {row["cpu_ns"] is None for row in pauses[:-1]} == {flags == "-N2"}

    untraced = subprocess.check_output(
        [build.program], input="\n".join(orders), text=True, env=build.env)
    assert tracer.answers == [*map(int, untraced.split()[1:])]


@pytest.mark.parametrize("way, flags", [
    ("plain", "-G1"), ("plain", "-G3"), ("threaded", "-N2"),
    ("threaded", "-xn"), ("shared", "")])
def test_audit_counts_what_the_log_does(programs, spawn, trace, folder, way,
                                        flags):
    build, log = programs.get(way), folder / "gc.log"
    target = spawn([build.program, "+RTS", f"-S{log}", NO_IDLE_COLLECTIONS,
                    *flags.split()], build.env).ready()
    target.ask("major 3")
    before = len(logged_collections(log.read_text()))
    tracer = await_reading(trace("-p", target.pid), target.pid)
    target.ask("parallel 30")
    target.ask("major 2")
    since = len(logged_collections(log.read_text())) - before
    assert_audited(tracer.stop(), target.pid, since)
    assert since > 2 and not tracer.warnings


@pytest.mark.parametrize("flags, oldest", [("", "1"), ("-G3", "2")])
def test_the_heaps_level_is_from_the_last_major_before_exit(programs, run,
                                                            flags, oldest):
    tracer = run(programs.get("plain"), flags, ["major 1", "churn 20"])
    *_, last, _at_exit = (live for generation, _, live
                          in logged_collections(tracer.log)
                          if generation == oldest)
    assert saved.only_process(tracer.record)["counters"][
        "heap_bytes_now"] == last


def test_time_to_stop_the_world_is_the_runtimes(programs, run):
    """Each probe fires just before the runtime reads its own clock."""
    tracer = run(programs.get("threaded"), "-N2", ["sync 0"] * 41)
    gaps = sorted(abs(row["counters"]["sync_ns"] - own) / own for row, own
                  in zip(explicit(tracer.pauses()), tracer.answers))
    assert len(gaps) == 41 and gaps[len(gaps) // 2] < 1


def test_nonmoving_sync_is_a_pause_and_no_collection(programs, run):
    build = programs.get("threaded")
    tracer = run(build, f"-xn {NO_IDLE_COLLECTIONS}",
                 ["churn 20", "major 1", "rest 30"] * 4)
    pauses = tracer.pauses()
    syncs = [row for row in pauses if row["phase"] == "nonmoving-sync"]
    majors = {row["collection"] for row in pauses
              if row["collections"] and row["generation"] == "1"}

    assert syncs
    if build.release >= (9, 0):  # Before that the log leaves them out.
        assert len(syncs) == tracer.log.count("# sync")
    assert len(pauses) == len(syncs) + total(pauses, "collections")
    assert not total(syncs, "collections")
    assert {row["generation"] for row in syncs} == {"1"}
    assert {row["collection"] for row in syncs} <= majors


@pytest.mark.parametrize("way", ["plain", "threaded", "shared"])
def test_causes(programs, run, way):
    pauses = run(programs.get(way), NO_IDLE_COLLECTIONS,
                 ["churn 40", "major 2", "minor 3"]).pauses()
    assert len(pauses) > 8
    assert causes_of(pauses) == (["allocation"] * (len(pauses) - 6)
                                 + ["explicit"] * 5 + ["shutdown"])


def test_idle_collection(programs, spawn, trace):
    target = spawn([programs.get("threaded").program, "+RTS",
                    "-I0.01"]).ready()
    tracer = trace("-p", target.pid)
    target.ask("rest 1")
    first, *_ = wait_until(tracer.pauses, "an idle collection")
    assert (first["cause"], first["generation"]) == ("idle", "1")


def test_search_for_a_deadlock(programs, run):
    pauses = run(programs.get("plain"), "", ["deadlock 1"]).pauses()
    assert causes_of(pauses) == ["deadlock", "shutdown"]


def test_heap_census_is_not_put_down_to_allocation(programs, run, folder,
                                                   monkeypatch):
    monkeypatch.chdir(folder)
    pauses = run(programs.get("plain"), "-hT -i0.01 -A256m",
                 ["major 1", "churn 300"]).pauses()
    assert "census" in causes_of(pauses)
    assert "allocation" not in causes_of(pauses)


@pytest.mark.parametrize("way, flags", [
    ("plain", ""), ("plain", "-G3"), ("threaded", ""), ("threaded", "-N2")])
def test_roots_are_in_their_classes(programs, run, way, flags):
    orders = ["major 3", "weak 5003", "major 1", "stable 10007", "major 1",
              "write 0", "write 20011"]
    tracer = run(programs.get(way, stripped=False),
                 f"{flags} {NO_IDLE_COLLECTIONS}", orders, "--deep")
    rows = explicit(tracer.pauses())

    def change(earlier, later):
        """The runtime's own foreign calls come and go in the capabilities."""
        return {name: difference for name in set(CLASSES) - {"cap"} if (
            difference := counter([rows[later]], f"roots_{name}")
            - counter([rows[earlier]], f"roots_{name}"))}

    assert change(2, 3) == {"weakptr": 5003}
    assert change(3, 4) == {"stableptr": 10007}
    assert change(8, 12)["mutlist"] == pytest.approx(20011, abs=8)
    for row in tracer.pauses():
        times = [row["counters"][f"roots_{name}_ns"] for name in CLASSES]
        assert all(times[1:]) and max(times) < 2 * row["pause_ns"]


def test_foreign_calls_are_roots_of_their_capability(programs, run):
    tracer = run(programs.get("threaded", stripped=False), NO_IDLE_COLLECTIONS,
                 ["minor 1", "foreign 17", "rest 50", "minor 1"], "--deep")
    before, after = (row["counters"]["roots_cap"]
                     for row in explicit(tracer.pauses()))
    # The managers of input and of timers may or may not be in a call.
    assert after - before == pytest.approx(17, abs=2)


def test_deep_says_that_it_needs_symbols(programs, trace):
    tracer = trace("--deep", command=[programs.get("plain").program]).ready()
    tracer.ask("major 1")
    assert tracer.finish() == 0
    warning, = tracer.warnings
    assert "has no symbols" in warning and "do not strip" in warning
    assert {name for row in tracer.pauses() for name in row["counters"]} == {
        "copied_bytes", "sync_ns"}


@pytest.mark.parametrize("way", ["plain", "threaded"])
def test_stripping_moves_no_probe(programs, way):
    named, stripped = (elf.inspect(programs.get(way, strip).program)["probes"]
                       for strip in (False, True))
    assert named == stripped


def changed_copy(build, folder, old, new):
    changed = folder / "changed"
    changed.write_bytes(build.program.read_bytes().replace(
        old.encode(), new.encode().ljust(len(old), b"\0")))
    return changed


def test_nonmoving_sync_is_found_without_its_message(programs, folder):
    """As in 8.10."""
    build = programs.get("threaded")
    changed = changed_copy(build, folder, "# sync %", "# ---- %")
    assert (elf.inspect(changed)["probes"]
            == elf.inspect(build.program)["probes"])


@pytest.mark.x86_64
def test_syncs_that_are_not_found_are_said(programs, folder):
    """The runtime's timer of the wait is overwritten, in a stripped copy."""
    build = programs.get("threaded")
    changed = builds.copy_file(build.program, folder / "changed", strip=False)
    sync, = (probe for probe in elf.inspect(changed)["probes"]
             if probe["role"] == "sync")
    elf.patch(changed, sync["offset"], b"\x90" * 16)
    result = run_gctrace("inspect", changed)
    assert result.returncode == 0
    assert "sync_ns is left out" in result.stderr
    assert "with -xn its pauses are missed" in result.stderr


def test_a_newer_version_is_judged_by_its_code(programs, folder):
    build = programs.get("threaded")
    newer = elf.inspect(changed_copy(build, folder, build.version + "\0",
                                     "99.1"))
    assert newer["version"] == "99.1"
    assert newer["probes"] == elf.inspect(build.program)["probes"]


@pytest.mark.parametrize("old, new, reason", [
    ("(Gen: %2d)", "(Age: %2d)", "end of a collection was not found"),
    ("RTS way", "RTS ---", "does not say how it was built"),
    ("{}\0", "8.8.4", "older than 8.10")])
def test_refusals(programs, folder, old, new, reason):
    build = programs.get("threaded")
    changed = changed_copy(build, folder, old.format(build.version), new)
    assert reason in elf.inspect(changed)["reason"]


def test_other_programs_are_not_taken_for_haskell():
    assert "no collector" in elf.inspect(GCTRACE)["reason"]


def test_constants_are_found_behind_much_code(folder):
    """gold, which GHC prefers, puts both in one segment."""
    program, padding = folder / "standin", folder / "padding.s"
    padding.write_text(f".text\n.fill {65 << 20}, 1, 0x90\n")
    subprocess.run(["clang", "-O1", "-s", "-rdynamic", "-o", program,
                    "-Wl,-z,noseparate-code,-z,noexecstack", STAND_IN,
                    padding], check=True)
    assert {"start", "end"} <= {probe["role"]
                                for probe in elf.inspect(program)["probes"]}


@pytest.mark.parametrize("callee", ["end_collection", "hs_init_ghc"])
def test_a_caller_that_cannot_be_decoded(folder, callee):
    """It may end collections too, so the one that was found is not enough."""
    program, caller = folder / "standin", folder / "caller.s"
    caller.write_text(".text\n.cfi_startproc\n"
                      f"call {callee}\n.byte 0x06\nret\n.cfi_endproc\n")
    subprocess.run(["clang", "-O1", "-Wl,-z,noexecstack", "-o", program,
                    STAND_IN, caller], check=True)
    reason = elf.inspect(program).get("reason", "")
    assert ("end of a collection was not found" in reason) == (
        callee == "end_collection")


@pytest.mark.core
def test_handlers_load(trace, folder):
    """With a stand-in, since a compiler takes minutes in an emulated guest."""
    program = folder / "standin"
    subprocess.run(["clang", "-O1", "-o", program, STAND_IN], check=True)
    pauses = trace(command=[program]).ended().pauses()
    assert traced_collections(pauses) == [("0", 16, 80), ("1", 24, 88)]


def full_pipe():
    """Whatever writes to it waits. Gives its ends, and how much it holds."""
    reading, writing = os.pipe()
    size = fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)
    os.write(writing, bytes(size))
    return open(reading, "rb"), open(writing, "wb"), size


@pytest.mark.slow
@pytest.mark.parametrize("name, arguments, text", [
    ("pandoc", ["-f", "markdown", "-t", "html"], "# A *title*\n\nText.\n\n"),
    ("shellcheck", ["-s", "sh", "-f", "json"],
     'for x in a b; do echo "$x"; done\n')],
    ids=["pandoc", "shellcheck"])
def test_released_programs(trace, folder, name, arguments, text):
    program = haskell.released_program(name, folder)
    source = folder / "input"
    source.write_text(text * 500)
    command = [program, *arguments, source]
    reading, writing, filling = full_pipe()
    with reading:
        with writing:
            tracer = trace(command=[*command, "+RTS", "-S"], stdout=writing)
        attach, = wait_until(lambda: tracer.events("attach"), "the attach")
        wait_until(lambda: 20 < own_count(tracer, attach["pid"])
                   == len(logged_collections(tracer.stderr)),
                   "the audit to count what the log does")
        output = reading.read()[filling:]

    pauses = tracer.ended().pauses()
    assert traced_collections(pauses) == logged_collections(tracer.stderr)
    assert not tracer.warnings
    assert {"allocation", "shutdown"} <= set(causes_of(pauses))
    assert output == subprocess.check_output(command)
