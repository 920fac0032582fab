"""Ark's numbers equal those of a stand-in with its symbols and layout."""
import subprocess

import pytest

from support import ark, elf
from support.processes import run_gctrace
from support.rows import collections_of, total

VERSIONS = "3.2", "4.1", "5.0+"
CAUSES = ["Invalid", "Young", "PygoteFork", "StartupComplete", "NativeAlloc",
          "Threshold", "Explicit", "OOM"]
LATER_CAUSES = {"3.2": [], "4.1": ["Mixed"], "5.0+": ["Mixed", "Crossref"]}
SHAPES = ["YOUNG Young c", "MIXED Threshold &c", "TENURED Threshold &cc-r-w",
          "TENURED Threshold ci-r", "FULL OOM wc"]


@pytest.fixture
def standin(folder):
    return lambda *settings: ark.standin(folder / "standin", *settings)


@pytest.fixture
def run(standin, spawn, trace):
    """Traces a stand-in through some orders, and gives its answers too."""
    def traced(version, orders, *flags):
        target = spawn([standin(version, *flags).program]).ready()
        tracer = trace("-p", target.pid)
        answers = [target.ask(order) for order in orders]
        tracer.stop()
        assert target.finish() == 0
        return tracer, answers
    return traced


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def assert_equal_to_own(tracer, version, orders, answers):
    assert not tracer.warnings
    pauses = tracer.pauses()
    assert total(tracer.snapshots(), "collections") == answers[-1]["count"]
    for order, own in zip(orders, answers):
        kind, cause, _ = order.split()
        stretches = own["stops" if version == "3.2" else "logged"]
        for place, (phase, least, most) in enumerate(stretches):
            row = pauses.pop(0)
            assert cells([row], "collection", "collections", "generation",
                         "cause", "phase", "tid", "cpu_ns") == [
                (own["count"], place == 0, kind.lower(), cause, phase or None,
                 own["tid"], None)]
            assert least <= row["pause_ns"] <= most
    assert not pauses


@pytest.mark.parametrize("flags", [(), (ark.HIDDEN,), ("-O0",)], ids=str)
@pytest.mark.parametrize("version", VERSIONS)
def test_every_type_cause_and_phase(run, version, flags):
    orders = SHAPES + [f"FULL {cause} c"
                       for cause in CAUSES + LATER_CAUSES[version]]
    tracer, answers = run(version, orders, *flags)
    assert_equal_to_own(tracer, version, orders, answers)
    assert len({row["tid"] for row in tracer.pauses()}) == 3
    assert cells(tracer.events("attach"), "runtime", "version", "method") == [
        ("ark", version, "code")]


@pytest.mark.core
def test_command_is_traced_from_its_first_collection(standin, trace):
    tracer = trace(command=[standin("5.0+").program]).ready()
    tracer.ask("TENURED Threshold c-r")
    assert tracer.finish() == 0
    assert cells(tracer.pauses(), "collection", "generation", "phase") == [
        (1, "tenured", "COMMON_PAUSE"), (1, "tenured", "REMARK_PAUSE")]


def test_3_2_has_the_stops_that_its_log_leaves_out(run):
    orders = ["TENURED Threshold cw-w-w", "FULL OOM w"]
    tracer, answers = run("3.2", orders)
    assert_equal_to_own(tracer, "3.2", orders, answers)
    assert collections_of(tracer.pauses()) == {"tenured": 1, "full": 1}
    first, *later = (row["counters"]["logged_ns"] for row in tracer.pauses())
    (_, least, most), = answers[0]["logged"]
    assert least <= first <= most and later == [0, 0, 0]


@pytest.mark.parametrize("version", ["3.2", "5.0+"])
def test_stops_without_a_collection_are_no_pauses(run, version):
    orders = ["safepoint", "FULL OOM !", *["safepoint"] * 10, "YOUNG Young c"]
    tracer, answers = run(version, [*orders, "safepoint"])
    assert_equal_to_own(tracer, version, orders[-1:], answers[-2:])
    assert not tracer.events("unfinished")


@pytest.mark.parametrize("version, rest", [
    ("3.2", []), ("5.0+", [(None, 0, None, None, "REMARK_PAUSE")])])
def test_collection_that_began_before_tracing(standin, spawn, trace, version,
                                              rest):
    target = spawn([standin(version).program]).ready()
    assert target.ask("TENURED Threshold chr") == "held"
    tracer = trace("-p", target.pid)
    target.ask("go on")
    target.ask("YOUNG Young c")
    *earlier, last = cells(tracer.stop().pauses(), "collection", "collections",
                           "generation", "cause", "phase")
    assert earlier == rest and last[:4] == (1, 1, "young", "Young")
    assert not tracer.warnings


@pytest.mark.parametrize("version, order, warning, rows", [
    ("5.0+", "5 Young c", "type is not one", [(1, None, None)]),
    ("5.0+", "NONE Young c", "type is not one", [(1, None, None)]),
    ("5.0+", "FULL 10 c", "cause is not one", [(1, "full", None)]),
    ("3.2", "FULL 8 c", "cause is not one", [(1, "full", None)]),
    ("5.0+", "FULL OOM x", "phase is not one", [(1, "full", "OOM")]),
    ("5.0+", "FULL OOM ^c", "outside the probes", [(0, None, None)]),
    ("5.0+", "FULL OOM " + "c" * 9, "over 8 pauses",
     [(0, None, None), (1, "full", "OOM"), *[(0, "full", "OOM")] * 7]),
])
def test_surprise_is_left_empty_with_a_warning(run, version, order, warning,
                                               rows):
    usual = "YOUNG Young c"
    tracer, _ = run(version, [usual, order, usual])
    assert cells(tracer.pauses(), "collections", "generation", "cause") == [
        (1, "young", "Young"), *rows, (1, "young", "Young")]
    said, = tracer.warnings
    assert warning in said


def test_collection_without_a_pause_is_counted(run):
    tracer, _ = run("5.0+", ["FULL OOM w"])
    assert cells(tracer.pauses(), "collections", "generation", "pause_ns") == [
        (1, "full", 0)]
    assert "a pause of 0" in tracer.stderr


def test_counts_survive_a_full_ring(standin, spawn, trace):
    target = spawn([standin("5.0+").program]).ready()
    tracer = trace("-p", target.pid, "--ring-size", "4K")
    own = target.ask("young 20000")
    snapshots = tracer.stop().snapshots()
    assert total(snapshots, "lost")
    assert collections_of(snapshots) == {"young": own["count"]}


def test_stripped_library_that_exports_the_symbols(standin):
    library = standin("5.0+").probed
    probes = elf.inspect(library)["probes"]
    subprocess.run(["strip", library], check=True)
    assert elf.inspect(library)["probes"] == probes


@pytest.mark.parametrize("version", ["3.2", "5.0+"])
def test_stripped_library_is_refused(standin, spawn, version):
    build = standin(version, ark.HIDDEN, "-s")
    target = spawn([build.program]).ready()
    result = run_gctrace("-p", target.pid)
    assert result.returncode == 1
    for text in result.stderr, elf.inspect(build.probed)["reason"]:
        assert "stripped" in text and "`gctrace report` on its log" in text


def test_library_without_one_of_the_symbols_is_refused(standin):
    library = standin("5.0+", ark.HIDDEN).probed
    symbol = "_ZN3ark3mem13GCScopedStatsD2Ev"
    subprocess.run(["strip", "-N", symbol, library], check=True)
    reason = elf.inspect(library)["reason"]
    assert symbol in reason and "`gctrace report` on its log" in reason


def test_release_before_3_2_is_refused(standin):
    assert "older than 3.2" in elf.inspect(standin("3.1").probed)["reason"]


def test_other_library_of_the_toolchain_is_no_runtime(standin):
    library = standin("5.0+", ark.HIDDEN, "-s", "-DWITHOUT_LOG").probed
    assert "no collector" in elf.inspect(library)["reason"]
