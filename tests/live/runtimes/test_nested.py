"""Two runtimes can be in the middle of a pause on the same thread."""
import pytest

from support import lua
from support.rows import seconds, total


@pytest.fixture
def traced(python, folder, spawn, trace):
    target = spawn(python.command("nested", lua.library_copy(folder)),
                   python.env).ready()
    tracer = trace("-p", target.pid)
    tracer.await_event("attach", target.pid, times=2)
    return target, tracer


def span_of(row):
    start = seconds(row["time"])
    return start, start + row["pause_ns"] / 1e9


@pytest.mark.core
def test_a_python_finalizer_that_collects_in_luajit_counts_in_both(traced):
    target, tracer = traced
    own = target.ask("nest 25")
    pauses = tracer.stop().pauses()
    outer, inner = ([row for row in pauses if row["runtime"] == runtime]
                    for runtime in ("python", "luajit"))

    assert own == {"python": 25, "luajit": 50}
    assert own == {"python": total(outer, "collections"),
                   "luajit": total(inner, "collections")}
    for number, row in enumerate(inner):
        start, end = span_of(outer[number // 2])
        # Times are saved to the microsecond.
        assert start - 2e-6 <= span_of(row)[0] <= span_of(row)[1] <= end + 2e-6
    assert not tracer.warnings and not tracer.events("unfinished")


def test_an_exit_inside_both_leaves_both_unfinished(traced):
    target, tracer = traced
    target.tell("leave_inside_both")
    assert target.wait() == 0
    assert sorted(row["runtime"] for row in tracer.ended().events("unfinished")
                  ) == ["luajit", "python"]
