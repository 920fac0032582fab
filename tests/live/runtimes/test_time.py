"""Wall time and CPU time, against the target's own clocks in the same run."""
import os
import signal

import pytest

from support import cgroups
from support.processes import wait_until
from support.rows import seconds, total

MILLISECOND = 1e6


def assert_cpu_time_is_the_threads(pause, own):
    assert pause["cpu_ns"] == pytest.approx(own["cpu_ns"], rel=0.05,
                                            abs=2 * MILLISECOND)


def test_quota_and_sleep_add_wall_time_and_no_cpu_time(python, start, trace):
    target = start(python)
    target.ask("grow 3000000")
    target.ask("full")
    tracer = trace("-p", target.pid)
    own = [target.ask("full")]
    with cgroups.cgroup() as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group)
        cgroups.join(group, target.pid)
        own.append(target.ask("full"))
    assert target.ask("slow_finalizer 1") == "inside"
    own.append(target.answer())

    alone, throttled, sleeping = pauses = tracer.stop().pauses()
    for pause, measured in zip(pauses, own):
        assert_cpu_time_is_the_threads(pause, measured)
    assert throttled["pause_ns"] > 4 * throttled["cpu_ns"]
    assert sleeping["pause_ns"] >= sleeping["cpu_ns"] + 0.99e9


def test_a_stall_in_a_collection_and_one_in_a_sleep(python, start, trace):
    target = start(python)
    target.ask("grow 2000000")
    tracer = trace("-p", target.pid)
    stalls = [target.ask("full") for _ in range(5)]
    nap = target.ask("nap 0.2")
    pauses = tracer.stop().pauses()

    assert len(pauses) == len(stalls)
    errors = []
    for pause, stall in zip(pauses, stalls):
        late_ns = (seconds(pause["time"]) - stall["start"]) * 1e9
        assert late_ns > -0.1 * MILLISECOND
        assert pause["pause_ns"] <= stall["wall_ns"]
        assert seconds(pause["time"]) + pause["pause_ns"] / 1e9 < nap["start"]
        errors.append(max(late_ns, stall["wall_ns"] - pause["pause_ns"]))
    # The target can be preempted between its own clock and the collector.
    assert sorted(errors)[len(errors) // 2] < MILLISECOND


@pytest.mark.core
def test_a_long_pause_shows_while_in_progress(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    assert target.ask("slow_finalizer 6") == "inside"
    own = target.answer()
    pause, = tracer.stop().pauses()

    assert 6e9 <= pause["pause_ns"] <= own["wall_ns"]
    assert total(tracer.snapshots(), "total_ns") == pause["pause_ns"]
    shown = [line.split() for line in tracer.stdout.splitlines()
             if "(in progress)" in line]
    assert len(shown) >= 3
    assert {tuple(line[1:4]) for line in shown} == {
        (str(target.pid), "python", "2")}


@pytest.mark.core
@pytest.mark.parametrize("ending", ["killed", "detached"])
def test_a_pause_that_never_ends_is_unfinished(python, start, trace, ending):
    target = start(python)
    tracer = trace("-p", target.pid)
    assert target.ask("blocked_finalizer") == "inside"
    if ending == "killed":
        os.kill(target.pid, signal.SIGKILL)
        tracer.ended()
    else:
        tracer.stop()

    _, unfinished, _ = events = tracer.events_but_samples()
    assert [row["event"] for row in events] == ["attach", "unfinished",
                                                "detach"]
    assert unfinished["generation"] == "2" and unfinished["pause_ns"] > 0
    assert not total(events, "pauses") + total(events, "collections")
    assert not total(tracer.snapshots(), "total_ns")


def test_attaching_in_mid_pause_invents_nothing(python, start, trace):
    target = start(python)
    assert target.ask("blocked_finalizer") == "inside"
    tracer = trace("-p", target.pid)
    target.ask("the finalizer may end")
    target.ask("young 1")
    assert [row["generation"] for row in tracer.stop().pauses()] == ["0"]
    assert not tracer.events("unfinished")


def test_an_entry_with_no_exit_is_no_pause(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    target.ask("abandon_thread")
    wait_until(lambda: tracer.events("unfinished"), "the unfinished row")
    target.ask("nap 0.2")
    assert target.finish() == 0

    assert len(tracer.ended().events("unfinished")) == 1
    assert not tracer.pauses()
