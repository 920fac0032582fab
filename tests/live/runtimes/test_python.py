"""CPython's numbers equal the interpreter's own, on every build."""
import subprocess

import pytest

from support import builds
from support.expected import PYTHON_GO, change
from support.own_counts import assert_audited, await_count, await_reading
from support.rows import collections_of, counter, total


def by_collection(pauses):
    """[generation, collected, uncollectable] for each, in order."""
    found = {}
    for row in pauses:
        if row["collection"]:
            entry = found.setdefault(row["collection"],
                                     [row["generation"], 0, 0])
            entry[1] += row["collected"] or 0
            entry[2] += row["uncollectable"] or 0
    return [found[number] for number in sorted(found)]


@pytest.mark.core
def test_standard_workload_by_pid(any_python, start, trace):
    target = start(any_python)
    before = target.ask("stats")
    tracer = await_reading(trace("-p", target.pid), target.pid)
    own = change(before, target.ask())
    await_count(tracer, target.pid, sum(own.values()))
    target.finish()
    tracer.ended()

    # The incremental collector does not count an increment with no work due.
    assert own == PYTHON_GO or any_python.incremental
    assert collections_of(tracer.pauses(), cause="explicit") == own
    assert collections_of(tracer.snapshots()) == own
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["method"]) == ("python", "code")
    assert attach["version"] == any_python.version
    assert not tracer.warnings
    assert_audited(tracer, target.pid, sum(own.values()))


@pytest.mark.core
def test_command_is_traced_from_its_first_collection(any_python, trace):
    tracer = trace(command=any_python.command("orders"), env=any_python.env)
    tracer.ready()
    await_reading(tracer, tracer.own_pid)
    before = tracer.ask("stats")
    after = tracer.ask()
    await_count(tracer, tracer.own_pid, sum(after.values()))
    assert tracer.finish() == 0

    pauses = tracer.pauses()
    assert collections_of(pauses) == {k: n for k, n in after.items() if n}
    assert collections_of(pauses, cause="explicit") == change(before, after)
    assert change(before, after) == PYTHON_GO or any_python.incremental
    assert_audited(tracer, tracer.own_pid, sum(after.values()))


@pytest.mark.core
def test_automatic_collections_equal_gc_callbacks(any_python, start, trace):
    target = start(any_python)
    tracer = await_reading(trace("-p", target.pid), target.pid)
    own = target.ask("automatic 200000")
    tracer.stop()

    assert len(own) >= 5 and any(collected for _, collected, _ in own)
    assert by_collection(tracer.pauses()) == own
    assert {row["cause"] for row in tracer.pauses()} == {"threshold"}
    assert total(tracer.snapshots(), "collected") == sum(c[1] for c in own)
    assert not tracer.warnings
    assert_audited(tracer, target.pid, len(own))


def test_uncollectable_objects(any_python, start, trace):
    try:
        any_python.evaluate("import _testcapi")
    except subprocess.CalledProcessError:
        pytest.skip("this build has no _testcapi to make such garbage with")
    target = start(any_python)
    tracer = trace("-p", target.pid)
    own = target.ask("uncollectable")
    tracer.stop()

    assert own["uncollectable"] > 0
    assert by_collection(tracer.pauses()) == [
        ["2", own["collected"], own["uncollectable"]]]


def test_shutdown_is_named(any_python, trace):
    tracer = trace(command=[any_python.program, "-c", "pass"],
                   env=any_python.env).ended()
    last = tracer.pauses()[-1]
    assert (last["generation"], last["cause"]) == ("2", "shutdown")


def test_objects_examined_are_exact_with_deep(any_python, start, trace):
    if any_python.free_threaded:
        pytest.skip("free-threaded builds keep no lists to walk")
    target = start(any_python)
    target.ask("full")
    free = any_python.release >= (3, 15)
    tracer = trace("-p", target.pid, *([] if free else ["--deep"]))
    own = target.ask("examine")
    tracer.stop()

    examined = {int(row["generation"]): row["examined"]
                for row in tracer.pauses() if row["collections"]}
    if any_python.incremental:
        assert examined.get(1) is None
    for generation in (0, 2) if any_python.incremental else (0, 1, 2):
        assert examined[generation] == own[generation]


def test_objects_examined_are_otherwise_an_estimate(any_python, start, trace):
    if any_python.release >= (3, 15):
        pytest.skip("from 3.15 the exact number is free")
    target = start(any_python)
    target.ask("grow 100000")
    tracer = trace("-p", target.pid)
    target.ask("full")
    tracer.stop()

    assert {row["examined"] for row in tracer.pauses()} == {None}
    assert 100_000 <= counter(tracer.pauses(), "examined_est") < 200_000


def test_finalizers_that_collect_or_raise(any_python, start, trace):
    untraced = start(any_python).ask("nested")
    target = start(any_python)
    before = target.ask("stats")
    tracer = trace("-p", target.pid)
    assert target.ask("nested") == untraced
    own = change(before, target.ask("stats"))
    assert target.finish() == 0

    assert collections_of(tracer.ended().pauses()) == own == {"2": 5}


def test_finalizers_that_switch_greenlets(any_python, start, trace):
    try:
        any_python.evaluate("import greenlet")
    except subprocess.CalledProcessError:
        if any_python.env["PYTHONHOME"] == "/usr":
            raise builds.Missing("python3-greenlet is not installed")
        pytest.skip("greenlet is installed for only one conda-forge build")
    untraced = start(any_python).ask("greenlets")
    target = start(any_python)
    tracer = trace("-p", target.pid)
    assert target.ask("greenlets") == untraced
    assert target.finish() == 0

    assert collections_of(tracer.ended().pauses()) == {"2": 50}


def test_racing_threads_count_once(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid)
    own = target.ask("race 4 300")
    tracer.stop()

    assert total(tracer.pauses(), "collections") == own > 0
    assert not tracer.warnings


def test_subinterpreters_are_counted(any_python, start, trace):
    if any_python.release < (3, 9):
        pytest.skip("in 3.8 all interpreters share one collector")
    target = start(any_python)
    before = target.ask("stats")
    tracer = trace("-p", target.pid)
    inner = target.ask("subinterpreter")
    outer = change(before, target.answer())
    tracer.stop()

    assert inner[0] >= 11
    own = {str(g): n + outer.get(str(g), 0) for g, n in enumerate(inner)}
    assert collections_of(tracer.pauses()) == {g: n for g, n in own.items()
                                               if n}
    assert not tracer.warnings


def test_a_finalizer_is_a_pause_only_under_the_gil(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid)
    assert target.ask("slow_finalizer 1") == "inside"
    own = target.answer()
    tracer.stop()

    pauses = tracer.pauses()
    paused = total(pauses, "pause_ns")
    if any_python.free_threaded:
        assert [row["collections"] for row in pauses] == [1, 0]
        assert paused <= own["wall_ns"] - 1e9
    else:
        assert len(pauses) == 1 and 1e9 <= paused <= own["wall_ns"]


def test_only_the_incremental_collector_marks(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid)
    target.ask("full")
    target.ask("automatic 200000")
    tracer.stop()

    marking = [row for row in tracer.pauses() if row["phase"]]
    assert bool(marking) == any_python.incremental
    for row in marking:
        assert (row["phase"], row["generation"], row["collections"]) == (
            "mark", "1", 0)
