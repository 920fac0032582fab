"""HotSpot's CPU time, stalls, heap and settings equal its own figures."""
import json
import pathlib
import re
import signal
import subprocess

import pytest

from support import jvm
from support.jvm import DEFAULT
from support.processes import run_gctrace, wait_until

MIB = 1 << 20
BLOCK_BYTES = 1024 + 16  # One of Orders', with its header.


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def with_each(*collectors, also=()):
    return pytest.mark.parametrize("name, collector", [
        *((DEFAULT, each) for each in collectors),
        *(slow("openjdk-25", each) for each in collectors),
        *(slow(*pair) for pair in also)])


def reported(tracer):
    done = run_gctrace("report", "--format", "json", tracer.stop().record)
    process, = json.loads(done.stdout)["processes"]
    return process


def cpu_ns_but_the_programs(pid):
    """Of the threads that neither run Java, compile it nor keep time."""
    return sum(
        int((task / "schedstat").read_text().split()[0])
        for task in pathlib.Path(f"/proc/{pid}/task").iterdir()
        if not re.match(r"java|C[12] Compiler|VM Periodic|Service|Monitor",
                        (task / "comm").read_text()))


@pytest.fixture
def attach(jdk, spawn, trace, folder):
    """Starts Orders, and traces it from after its first orders."""
    def run(name, collector, *flags, first=(), strip=False):
        build = jdk(name, strip)
        target = spawn(jvm.command(build, folder / "gc.log", collector,
                                   *flags)).ready()
        jvm.confirm_private(build, target.pid)
        target.answers = [target.ask(order) for order in first]
        target.cpu_ns_untraced = cpu_ns_but_the_programs(target.pid)
        tracer = trace("-i", "200ms", "-p", target.pid)
        wait_until(lambda: any("heap_limit_bytes_now" in row["counters"]
                               for row in tracer.events("sample")),
                   "the first reading")
        return target, tracer
    return run


@with_each("Serial", "G1", "Z", "Shenandoah", also=[
    ("openjdk-8", "ConcMarkSweep"), ("openjdk-8", "Parallel"),
    ("openjdk-11", "G1"), ("openjdk-21", "Z")])
def test_no_thread_of_the_collector_is_missed(attach, name, collector):
    target, tracer = attach(name, collector, first=["hold 20", "gc 1"])
    before = cpu_ns_but_the_programs(target.pid)
    target.ask("churn 400")
    target.ask("gc 10")
    # A concurrent collector would go on after the last reading.
    target.process.send_signal(signal.SIGSTOP)
    counters = reported(tracer)["counters"]
    # ZGC may have been in a cycle of its own at gctrace's first reading.
    after = cpu_ns_but_the_programs(target.pid)
    assert (0.95 * (after - before) <= counters["gc_cpu_ns"]
            <= 1.05 * (after - target.cpu_ns_untraced))
    assert counters["gc_cpu_ns"] < counters["process_cpu_ns"]
    assert "GC took at least " in " ".join(tracer.stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_cpu_equals_the_counters_of_25(jdk, trace, folder, collector):
    saved = folder / "counters"
    tracer = trace("-i", "200ms", command=jvm.command(
        jdk("openjdk-25"), None, collector, "-XX:+PerfDataSaveToFile",
        f"-XX:PerfDataSaveFile={saved}")).ready()
    for order in "hold 20", "churn 1500", "gc 3":
        tracer.ask(order)
    intervals = len(tracer.snapshots())
    wait_until(lambda: len(tracer.snapshots()) > intervals + 12, "a reading")
    assert tracer.finish() == 0
    own = jvm.saved_counters(saved, "sun.threads.cpu_time.")
    assert reported(tracer)["counters"]["gc_cpu_ns"] == pytest.approx(
        sum(own.values()), rel=0.05)


@pytest.mark.alone
@with_each("Z", also=[("openjdk-21", "Z")])
def test_stalls_equal_the_log(attach, folder, name, collector):
    target, tracer = attach(name, collector)
    while_starting = len(jvm.logged_stalls_ns(folder / "gc.log"))
    # The last makes room, so that no stall is under way as tracing stops.
    for order in "hold 30", "churn 300", "threads 5", "gc 1":
        target.ask(order)
    counters = reported(tracer)["counters"]
    logged = jvm.logged_stalls_ns(folder / "gc.log")[while_starting:]
    assert counters["stalls"] == len(logged) > 3
    assert counters["stall_ns"] == pytest.approx(sum(logged), rel=0.05)
    assert re.search(r"1 process, \S+: its threads stalled on GC for ",
                     " ".join(tracer.stdout.split()))


def levels_mib(log, line):
    return [int(mib) for mib in re.findall(
        rf"(?:{line}).*->(\d+)M", log.read_text())]


@with_each("Serial", "Parallel", "G1", "Z", "Shenandoah")
def test_the_level_equals_the_log(attach, folder, name, collector):
    target, tracer = attach(name, collector, "-Xms400m", "-Xmx400m")
    # ZGC's heap grows by pages of 2 MiB, which must be small beside this.
    target.ask("hold 220")
    target.ask("gc 2")
    counters = reported(tracer)["counters"]
    logged = levels_mib(folder / "gc.log", "Pause Full|Concurrent cleanup|"
                        "(?:Garbage|Major) Collection")
    assert counters["heap_bytes_now"] / MIB == pytest.approx(logged[-1],
                                                             rel=0.02)
    assert counters["heap_limit_bytes_now"] == 400 * MIB


@with_each("G1")
def test_g1s_level_comes_from_after_its_marking(attach, folder, name,
                                                collector):
    target, tracer = attach(
        name, collector, "-Xms256m", "-Xmx256m", "-Xmn16m",
        "-XX:-G1UseAdaptiveIHOP", "-XX:InitiatingHeapOccupancyPercent=20")
    target.ask("hold 60")
    while folder.joinpath("gc.log").read_text().count("Pause Cleanup") < 4:
        target.ask("churn 100")
    tracer.stop()
    log = (folder / "gc.log").read_text()
    assert "Pause Full" not in log
    cycles = [[int(mib) for mib in re.findall(r"Pause Young.*->(\d+)M",
                                              cycle.split("Pause Remark")[0])]
              for cycle in log.split("Pause Cleanup")[1:]]
    levels = {row["counters"]["heap_bytes_now"] // MIB
              for row in tracer.events("sample")
              if "heap_bytes_now" in row["counters"]}
    assert levels and levels <= {min(cycle[:end + 1]) for cycle in cycles
                                 for end in range(len(cycle))}


@pytest.mark.parametrize("name, collector, flags", [
    (DEFAULT, "Serial", []),
    slow("openjdk-25", "Shenandoah", ["-XX:ShenandoahGCMode=generational"])])
def test_young_collections_give_no_level(attach, name, collector, flags):
    target, tracer = attach(name, collector, *flags)
    target.ask("garbage 200")
    assert "heap_bytes_now" not in reported(tracer)["counters"]
    assert tracer.pauses()


@with_each("G1", "Z", also=[("openjdk-8", "Parallel"), ("openjdk-11", "G1")])
def test_allocation_equals_the_beans(attach, name, collector):
    target, tracer = attach(name, collector, first=["churn 100", "allocated"])
    target.ask("threads 10")
    target.ask("churn 400")
    own = target.ask("allocated") - target.answers[-1]
    allocated = reported(tracer)["counters"]["allocated_bytes"]
    assert allocated == pytest.approx(600 * 1024 * BLOCK_BYTES, rel=0.02)
    # The bean of 8 says five times what the program has asked for.
    if name != "openjdk-8":
        assert allocated == pytest.approx(own, rel=0.02)


@pytest.mark.parametrize("name, strip", [
    (DEFAULT, False), (DEFAULT, True), slow("openjdk-8", False),
    slow("openjdk-11", False), slow("openjdk-25", False)])
def test_settings_are_those_that_the_jvm_settled_on(jdk, attach, name, strip):
    flags = "-Xmx301m", "-XX:+DisableExplicitGC"
    target, tracer = attach(name, "G1", *flags, strip=strip)
    target.ask("churn 100")
    printed = subprocess.check_output(
        jvm.command(jdk(name), None, "G1", *flags, "-XX:+PrintFlagsFinal"),
        input="", text=True)
    own = dict(re.findall(r"(\w+) +:?= (\w+)", printed))
    settings = reported(tracer)["settings"]
    assert (settings["collector"], settings["DisableExplicitGC"]) == ("G1",
                                                                      "on")
    for flag in ("MaxHeapSize", "InitialHeapSize", "MaxNewSize",
                 "G1HeapRegionSize"):
        assert settings[flag] == int(own[flag])
    assert ("UseCountedLoopSafepoints" in settings) == (
        own["UseCountedLoopSafepoints"] == "false")


@with_each("Parallel", "Z", also=[("openjdk-8", "G1"), ("openjdk-11", "G1")])
def test_only_errors_for_a_full_heap_are_counted(attach, name, collector):
    target, tracer = attach(name, collector)
    for order in "exhaust", "too-long", "exhaust":
        target.ask(order)
    assert reported(tracer)["counters"]["out_of_heap_errors"] == 2
