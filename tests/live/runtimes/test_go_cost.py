"""Go's CPU in GC, assists, heap and settings equal the runtime's own, and earn
the advice that they should."""
import os
import re
import shutil
import subprocess
import sys

import pytest

from support import builds, cgroups, descriptors, go_scenes, golang, pprof
from support.go_scenes import advice_of, await_reading, reported, settings_in
from support.processes import wait_until
from support.rows import counter, total

MIB = 1 << 20
ASSISTS = re.compile(r"runtime\.gcAssistAlloc")
ANY_GC = re.compile(r"runtime\.(gcAssistAlloc|gcBgMarkWorker|gcStart|gcDrain|"
                    r"_GC|bgsweep|bgscavenge|wbBufFlush|gcWriteBarrier|"
                    r".*\.sweep$|sweepone)|gcWriteBarrier")
LOGGED_CYCLE = re.compile(
    r"clock, [\d.]+\+([\d.]+)/.* ms cpu, \d+->\d+->(\d+) MB")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(params=[golang.DISTRIBUTION,
                        pytest.param(golang.CURRENT, marks=pytest.mark.slow)])
def busy(request, programs):
    return lambda way="stripped": golang.program(programs, way, request.param,
                                                 "busy").program


@pytest.fixture
def program(programs):
    """For what does not depend on Go's release."""
    return golang.program(programs, name="busy").program


@pytest.fixture
def stage(program, folder, children):
    return go_scenes.Stage(program, folder, children)


def percent_of_samples(stacks, pattern):
    return 100 * sum(count for names, count in stacks if any(
        map(pattern.match, names))) / sum(count for _, count in stacks)


@pytest.mark.alone
def test_share_of_the_cpu_is_within_5_points_of_pprofs(busy, folder, spawn,
                                                       trace):
    """With 2,800 and 6,000 samples, chance sets them about 0.9 points apart.
    For the assists, whose share is nearer a half, it is up to 1.2. On busy
    CPUs they have been 7 points apart, so this runs alone."""
    target = spawn([busy("pie"), folder / "profile"], {"GOGC": "40"}).ready()
    target.ask("keep 64")
    target.ask("live")
    tracer = await_reading(trace("-p", target.pid))
    for order in "start-profile", "flood-for 60000", "stop-profile":
        target.ask(order)
    process = reported(tracer.stop())
    stacks = list(pprof.stacks_in(folder / "profile"))
    counters = process["counters"]

    own = percent_of_samples(stacks, ANY_GC)
    assert 20 < own < 95
    assert process["gc_cpu_percent"] == pytest.approx(own, abs=5)
    assert (100 * counters["assist_cpu_ns_est"] / counters["process_cpu_ns"]
            == pytest.approx(percent_of_samples(stacks, ASSISTS), abs=8))
    assert counters["process_cpu_ns"] == pytest.approx(60e9, rel=0.05)
    assert not tracer.warnings


def test_assists_equal_the_log_and_lead_the_summary(busy, trace):
    tracer = trace(command=[busy()], env={"GODEBUG": "gctrace=1"}).ready()
    for order in "keep 32", "flood-for 1000", "gogc -1":
        tracer.ask(order)
    assert tracer.finish() == 0
    ends = [row for row in tracer.pauses() if row["collections"]]
    logged = LOGGED_CYCLE.findall(tracer.stderr)

    assert len(ends) - len(logged) in (0, 1) and len(logged) >= 5
    for row, (assists_ms, live_mib) in zip(ends, logged):
        # The log rounds down, to two digits or to a millisecond.
        assert 0 <= row["counters"]["assist_ns"] / 1e6 - float(assists_ms) < 1
        assert row["heap_bytes"] // MIB == int(live_mib)
    assert (reported(tracer)["counters"]["stall_ns"]
            == counter(ends, "assist_ns"))
    summary = " ".join(tracer.stderr.split())
    assert re.search(r"1 process, \S+: its threads stalled on GC for \S+, "
                     r"GC took about [\d.]+% of its CPU", summary)
    assert not re.search(r"\w_(ns|now|est|bytes)\b", summary)


def test_heap_and_allocation_equal_memstats(busy, spawn, trace):
    target = spawn([busy()]).ready()
    target.ask("keep 32")
    target.ask("live")
    tracer = trace("-p", target.pid)
    before = target.ask("allocated")
    target.ask("serve 20000")
    allocated = target.ask("allocated") - before
    live = target.ask("live")
    counters = reported(tracer.stop())["counters"]
    assert counters["heap_bytes_now"] == pytest.approx(live, rel=0.02)
    assert counters["allocated_bytes"] == pytest.approx(allocated, rel=0.05)


def test_settings_are_those_in_force(busy, spawn, trace):
    target = spawn([busy()], {"GOGC": "250", "GOMEMLIMIT": "300MiB",
                              "GOMAXPROCS": "5"}).ready()
    process = reported(await_reading(trace("-p", target.pid)).stop())
    assert process["settings"].items() >= {
        "GOGC": 250, "GOMEMLIMIT": 300 * MIB, "GOMAXPROCS": 5}.items()
    assert process["counters"]["heap_limit_bytes_now"] == 300 * MIB

    tracer = await_reading(trace("-p", target.pid))
    for order in "gogc -1", "limit 70", "procs 3", "serve-for 30":
        target.ask(order)
    assert reported(tracer.stop())["settings"].items() >= {
        "GOGC": "off", "GOMEMLIMIT": 70 * MIB, "GOMAXPROCS": 3}.items()


def source_that_takes(cpu_seconds, command, env):
    """A share needs 20 samples, however fast or slow the machine is."""
    lines = b"var list = []int{1, 2, 3}\n" * 2000
    while True:
        source, before = b"package main\n" + lines, os.times()
        subprocess.run(command, input=source, env=env, check=True)
        if os.times().children_user - before.children_user >= cpu_seconds:
            return source
        lines *= 2


@pytest.mark.core
@pytest.mark.sanitized
def test_samples_come_from_gos_own_formatter(trace, folder):
    """Compiling is slow in a guest. gofmt reads its input to the end first."""
    root = golang.root_of(golang.DISTRIBUTION)
    gofmt = builds.copy_file(root / "bin/gofmt", folder / "gofmt", False)
    scene = {"command": [gofmt, "-l"], "env": {"GOGC": "5"}}
    source = source_that_takes(1, **scene)
    tracer = await_reading(trace(**scene))
    tracer.process.communicate(source)
    process = reported(tracer.ended())
    assert process["gc_cpu_percent"] > 20
    assert process["counters"]["mark_cpu_ns_est"] > 0
    assert not tracer.warnings


def perf_events_of(pid):
    return sum(path.endswith("[perf_event]")
               for path in descriptors.held(pid).values())


def test_timers_run_only_on_its_cpus_and_end_with_it(program, spawn, trace):
    cpus = os.sched_getaffinity(0)
    target = spawn(["taskset", "-c", min(cpus), program]).ready()
    other = spawn(["cat"])
    tracer = await_reading(trace("-p", f"{target.pid},{other.pid}"))
    with_one = perf_events_of(tracer.pid)
    os.sched_setaffinity(target.pid, cpus)
    target.ask("serve-for 50")
    wait_until(lambda: perf_events_of(tracer.pid) == with_one - 1 + len(cpus),
               "a timer on each CPU")
    target.finish()
    wait_until(lambda: perf_events_of(tracer.pid) < with_one,
               "the timers to end")


def assert_only_the_cpu_is_left_out(tracer, reason):
    process = reported(tracer.stop())
    warning, = (line for line in tracer.warnings if "left out" in line)
    assert "GC's CPU time is left out" in warning and reason in warning
    assert process["gc_cpu_percent"] is None
    assert process["counters"]["stall_ns"] > 0
    assert process["counters"]["heap_bytes_now"] > 0
    assert process["settings"]["GOGC"] == 100
    assert "GC paused it for " in " ".join(tracer.stdout.split())


def test_without_perf_events_it_goes_on_and_says_so(program, spawn, trace):
    target = spawn([program]).ready()
    tracer = await_reading(trace("-p", target.pid, wrapper=[
        sys.executable, builds.WORKLOADS / "deny.py", "perf_event_open"]))
    target.ask("flood-for 300")
    assert_only_the_cpu_is_left_out(tracer, "CAP_PERFMON")


def test_without_samples_it_goes_on_and_says_so(program, spawn, trace):
    """Its first thread only waits, and the others run where no timer does."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("it takes two CPUs")
    target = spawn(["taskset", "-c", others[0], program]).ready()
    os.sched_setaffinity(target.pid, {first})
    tracer = await_reading(trace("-p", target.pid))
    target.ask("flood-for 2100")
    assert_only_the_cpu_is_left_out(tracer, "no samples")


def cycles_of(process):
    return total(process["generations"], "collections")


def bytes_a_cycle(process):
    return process["counters"]["allocated_bytes"] / cycles_of(process)


@pytest.mark.parametrize("name, env, setting", [
    ("go-gogc", {"GOGC": "50"}, "GOGC"),
    ("go-memory-limit", go_scenes.TIGHT_LIMIT, "GOMEMLIMIT")])
def test_advice_on_room(stage, name, env, setting):
    before = stage.play("serve-for 2200", env)
    assert [*advice_of(before)] == [name]
    change = settings_in(advice_of(before)[name])
    assert setting in change
    after = stage.play("serve-for 1000", {**env, **change})
    assert bytes_a_cycle(after) > 2 * bytes_a_cycle(before)


def test_a_heap_with_room_earns_no_advice(stage):
    process = stage.play("serve-for 2200", {"GOGC": "1000",
                                            "GOMEMLIMIT": "1GiB"})
    assert cycles_of(process) and not process["advice"]


def test_advice_on_maxprocs(stage):
    with cgroups.cgroup() as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group)
        scene = {"order": "flood-for 600", "wrapper": cgroups.joining(group)}
        before = stage.play(env=go_scenes.MANY_PROCS, **scene)
        change = settings_in(advice_of(before)["go-maxprocs"])
        assert change == {"GOMAXPROCS": "1"}
        assert "go-maxprocs" not in advice_of(stage.play(env=change, **scene))
