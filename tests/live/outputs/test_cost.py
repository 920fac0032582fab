"""GC's CPU, the heap, the settings, and the verdicts on memory."""
import json
import os
import re
import signal

import pytest

from support import cgroups, rows
from support.advice import advice_in
from support.processes import run_gctrace, wait_until
from support.prometheus import scrape, total

MIB = 1 << 20


def reported(path):
    done = run_gctrace("report", "--format", "json", path)
    process, = json.loads(done.stdout)["processes"]
    return process


def await_level(tracer, name):
    """Waits for a sample that has the level, and returns its last value."""
    return wait_until(lambda: [row["counters"][name]
                               for row in tracer.events("sample")
                               if name in row["counters"]], name)[-1]


def cpu_ns_of(pid):
    with open(f"/proc/{pid}/schedstat") as figures:
        return int(figures.read().split()[0])


def status_bytes(pid, field):
    with open(f"/proc/{pid}/status") as status:
        return 1024 * int(re.search(rf"{field}:\s+(\d+)", status.read())[1])


@pytest.mark.core
@pytest.mark.sanitized
def test_cpu_is_that_of_the_pauses_beside_the_processs(python, start, trace):
    target = start(python)
    before = cpu_ns_of(target.pid)
    tracer = trace("-p", target.pid, "-i", "200ms")
    target.ask("grow 300000")
    for _ in range(5):
        target.ask("full")
    tracer.stop()
    used = cpu_ns_of(target.pid) - before

    for path in tracer.record, tracer.csv:
        process = reported(path)
        counters = process["counters"]
        assert counters["gc_cpu_ns"] == rows.total(tracer.pauses(), "cpu_ns")
        assert counters["process_cpu_ns"] == pytest.approx(used, rel=0.02)
        assert process["gc_cpu_percent"] == pytest.approx(
            100 * counters["gc_cpu_ns"] / counters["process_cpu_ns"])
        assert counters["rss_anon_bytes_now"] == pytest.approx(
            status_bytes(target.pid, "RssAnon"), rel=0.02)
    summary = " ".join(tracer.stdout.split())
    assert re.search(r"orders\.py \(python [\d.]+\), 1 process, \S+: GC took "
                     r"[\d.]+% of its CPU, and its longest pause was ",
                     summary)
    assert not re.search(r"\w_(ns|now|est|bytes)\b", summary)


@pytest.mark.core
def test_a_short_commands_cpu_is_whole(python, trace):
    tracer = trace(command=[python.program, "-c", """if True:
        import gc, os, time
        for _ in range(20):
            gc.collect()
        print(time.process_time_ns(), flush=True)
        os._exit(3)"""], env=python.env)
    used = tracer.answer()
    counters = reported(tracer.ended(3).record)["counters"]
    assert 0.5 * used < counters["process_cpu_ns"] < 1.5 * used
    assert counters["gc_cpu_ns"] == rows.total(tracer.pauses(), "cpu_ns")
    assert counters["exit_status_now"] == 3


def test_an_idle_process_gets_no_samples_of_its_cost(python, start, trace):
    tracer = trace("-p", start(python).pid, "-i", "100ms")
    wait_until(lambda: len(tracer.snapshots()) > 5, "some intervals")
    assert "process_cpu_ns" not in reported(tracer.stop().record)["counters"]


def test_pythons_level_and_thresholds(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid, "-i", "200ms")
    target.ask("grow 200000")
    thresholds = target.ask("set_threshold 4321")
    target.ask("full")
    objects = target.ask("count_objects")
    process = reported(tracer.stop().record)
    assert process["settings"]["gc"] == "disabled"
    # The incremental collector has no use for the last.
    assert [process["settings"][f"threshold{number}"]
            for number in range(2)] == thresholds[:2]
    if any_python.incremental:
        assert "live_objects_now" not in process["counters"]
    else:
        assert process["counters"]["live_objects_now"] == pytest.approx(
            objects, rel=0.02)


def test_rubys_level_and_variables(any_ruby, start, trace):
    target = start(any_ruby, env={"RUBY_GC_MALLOC_LIMIT": "64m",
                                  "RUBY_GC_HEAP_GROWTH_FACTOR": "1.1"})
    tracer = trace("-p", target.pid, "-i", "200ms")
    marked = target.ask("marked_by_major")
    process = reported(tracer.stop().record)
    assert process["counters"]["live_objects_now"] == marked
    assert process["settings"].items() >= {
        "RUBY_GC_MALLOC_LIMIT": 64 * MIB,
        "RUBY_GC_HEAP_GROWTH_FACTOR": 1.1}.items()


@pytest.mark.core
def test_the_cpu_quota_of_a_cgroup_above(python, start, trace):
    with cgroups.cgroup("inner") as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group.parent)
        target = start(python)
        cgroups.join(group, target.pid)
        tracer = trace("-p", target.pid)
        target.ask("young 1")
        assert reported(tracer.stop().record)["settings"]["cgroup_cpus"] == 0.1


@pytest.mark.sanitized
def test_a_process_that_the_kernel_kills_for_memory(python, start, trace):
    with cgroups.memory_limit(100 * MIB) as group:
        target = start(python, wrapper=cgroups.joining(group))
        tracer = trace("-p", target.pid, "-i", "200ms", "--listen", "0")
        target.ask()
        assert await_level(tracer, "heap_limit_bytes_now") == 100 * MIB
        page = wait_until(lambda: total(page := scrape(tracer), "heap_bytes")
                          and page, "the metrics")
        assert total(page, "heap_limit_bytes") == 100 * MIB
        assert total(page, "heap_bytes") == await_level(tracer,
                                                        "rss_anon_bytes_now")
        page = wait_until(
            lambda: 0 < total(page := scrape(tracer), "gc_cpu_seconds_total")
            <= total(page, "process_cpu_seconds_total") and page,
            "a reading of the CPU time after the pauses")
        assert total(page, "longest_pause_seconds") == pytest.approx(
            max(row["pause_ns"] for row in tracer.pauses()) / 1e9)
        target.tell("grow 100000000")
        assert target.wait() == -signal.SIGKILL
        tracer.ended()
    assert "Advice (heap-full): The kernel killed it" in tracer.stdout
    piece = advice_in(tracer.record)[target.pid]["heap-full"]
    assert "limit is 100 MiB" in piece["evidence"]


def test_another_kill_gets_no_diagnosis(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    target.ask()
    os.kill(target.pid, signal.SIGKILL)
    process = reported(tracer.ended().record)
    assert process["counters"]["exit_signal_now"] == signal.SIGKILL
    assert process["advice"] == []


def test_a_leak_is_told_from_a_steady_heap(python, start, trace, folder):
    leaky, steady = start(python), start(python)
    tracer = trace("-p", f"{leaky.pid},{steady.pid}", "-i", "500ms")
    leaky.tell("keep_batches 30 3000 1000")
    steady.tell("keep_batches 30 3000 3")
    leaky.answer(), steady.answer()
    tracer.stop()
    for path in tracer.record, tracer.csv:
        found = advice_in(path)
        assert "a minute" in found[leaky.pid]["heap-rising"]["evidence"]
        assert "heap-rising" not in found[steady.pid]
    assert "objects after GC, rising" in tracer.stdout
    assert "objects after GC, steady" in run_gctrace(
        "report", "-p", steady.pid, tracer.record).stdout
    run_gctrace("report", "--format", "html", "-o", folder / "page.html",
                tracer.record)
    page = (folder / "page.html").read_text()
    for kind in "memory", "objects", "cpu":
        assert page.count(f"<figure class='over-time {kind}'>") == 2
