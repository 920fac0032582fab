"""HotSpot's pauses equal the safepoints in its own log, with each collector.

GCTRACE_TEST_JDK names another JDK than the distribution's.
"""
import os
import shutil
import subprocess

import pytest

from support import builds, elf, jvm, timing
from support.rows import total

DEFAULT = os.environ.get("GCTRACE_TEST_JDK", "java")
JDKS = [DEFAULT, *(pytest.param(name, marks=pytest.mark.slow)
                   for name in builds.conda_names("openjdk"))]
STAND_IN = builds.TESTS / "fuzz/standin_jvm.c"
STOPPING, CONCURRENT = ["Serial", "Parallel", "G1"], ["Z", "Shenandoah"]
ORDERS = ["churn 400", "dump 3", "gc 3", "exhaust", "churn 50", "gc 1"]
# What the probes add to a pause: on average, and at most, on a cold cache.
PROBES_NS, SLOWEST_PROBES_NS = 5_000, 30_000
# Marking starts early, and whatever it finds is worth a mixed collection.
FLAGS = {"G1": ["-XX:-G1UseAdaptiveIHOP", "-XX:G1HeapWastePercent=0",
                "-XX:InitiatingHeapOccupancyPercent=10", "-Xmn8m",
                "-XX:MaxTenuringThreshold=1"]}


@pytest.fixture(scope="session")
def jdk(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("jvm"), {}

    def copy(name=DEFAULT, strip=False):
        if (name, strip) not in made:
            made[name, strip] = jvm.private_copy(name, folder / str(len(made)),
                                                 strip)
        return made[name, strip]

    yield copy
    shutil.rmtree(folder)


@pytest.fixture
def run(spawn, trace, folder, favoured):
    """Traces a JVM through its orders, to its exit."""
    def traced(build, collector, orders, *options, flags=()):
        log = folder / "gc.log"
        target = spawn(jvm.command(build, log, collector, *flags,
                                   *FLAGS.get(collector, []))).ready()
        jvm.confirm_private(build, target.pid)
        tracer = trace(*options, "-p", target.pid)
        assert not jvm.gc_safepoints(log)
        tracer.off_cpu = timing.OffCpu(favoured(target.pid))
        tracer.answers = [target.ask(order) for order in orders]
        tracer.off_cpu.stop()
        assert target.finish() == 0
        tracer.log = log
        return tracer.ended()
    return traced


def assert_equal_to_the_log(tracer):
    pauses, logged = tracer.pauses(), jvm.gc_safepoints(tracer.log)
    assert len(pauses) > 8
    assert [row["phase"] for row in pauses] == [
        each.operation for each in logged]
    assert not tracer.events("unfinished")
    timing.assert_times_agree(
        [timing.Pair(row["generation"], row["pause_ns"], each.total_ns,
                     PROBES_NS)
         for row, each in zip(pauses, logged)],
        tracer.off_cpu.most_ns(pauses), SLOWEST_PROBES_NS)


def assert_waits_equal_the_log(tracer):
    assert [row["counters"]["sync_ns"] for row in tracer.pauses()] == [
        each.sync_ns for each in jvm.gc_safepoints(tracer.log)]


def assert_collections_equal_the_log(tracer, mixed="mixed"):
    logged = jvm.logged_collections(tracer.log)
    for row, group in zip(tracer.pauses(), logged, strict=True):
        kinds = {each.generation.replace("mixed", mixed) for each in group}
        assert row["collections"] == len(group)
        if group:
            assert {row["generation"]} == (kinds & {"full"} or kinds)
        elif row["phase"].startswith("G1Pause"):
            assert row["generation"] == "old"
        else:
            assert row["generation"] is None


@pytest.mark.parametrize("collector", STOPPING)
@pytest.mark.parametrize("name", JDKS)
def test_collectors_that_stop_the_world(jdk, run, name, collector):
    build = jdk(name)
    tracer = run(build, collector, [*ORDERS, "counts"])
    assert_equal_to_the_log(tracer)
    assert_waits_equal_the_log(tracer)
    assert_collections_equal_the_log(tracer)
    assert not tracer.warnings

    pauses, beans = tracer.pauses(), tracer.answers[-1]
    beans.pop("G1 Concurrent GC", None)
    assert total(pauses, "collections") == sum(beans.values())
    for row, group in zip(pauses, jvm.logged_collections(tracer.log)):
        assert row["cause"] in ({each.cause for each in group} or {None})
        if group:
            assert row["heap_bytes"] >> 20 == group[-1].heap_mib
        else:
            assert row["heap_bytes"] is None
        assert (row["cpu_ns"] is not None) == (collector == "Serial"
                                               and bool(group))
    assert any(row["generation"] == "full" and "Allocation" in row["phase"]
               for row in pauses)
    if collector == "G1":
        assert {"mixed", "old"} <= {row["generation"] for row in pauses}
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"]) == ("jvm", build.version)


def assert_cycles_equal_the_log(tracer):
    log, pauses = tracer.log.read_text(), tracer.pauses()
    assert total(pauses, "collections") == sum(
        "Pause " + start in line for line in log.splitlines()
        for start in ("Mark Start", "Init Mark", "Degenerated", "Full"))
    assert all(row["generation"] and row["cpu_ns"] is None for row in pauses)


@pytest.mark.parametrize("collector", CONCURRENT)
@pytest.mark.parametrize("name", JDKS)
def test_concurrent_collectors(jdk, run, name, collector):
    build = jdk(name)
    tracer = run(build, collector, ORDERS)
    assert_equal_to_the_log(tracer)
    assert_waits_equal_the_log(tracer)
    assert_cycles_equal_the_log(tracer)
    assert not tracer.warnings

    pauses = tracer.pauses()
    assert all(row["cause"] for row in pauses)
    assert "System.gc()" in {row["cause"] for row in pauses}
    generations = {row["generation"] for row in pauses}
    if collector == "Shenandoah":
        log = tracer.log.read_text()
        assert generations == {"cycle"} | {
            kind.lower() for kind in ("Degenerated", "Full")
            if f"Pause {kind}" in log}
    else:
        assert generations == ({"young", "old"} if build.release >= (23,)
                               else {"cycle"})


@pytest.mark.slow
@pytest.mark.parametrize("name, collector, flag", [
    ("openjdk-21", "Z", "-XX:+ZGenerational"),
    ("openjdk-25", "Shenandoah", "-XX:ShenandoahGCMode=generational")])
def test_optional_generational_modes(jdk, run, name, collector, flag):
    tracer = run(jdk(name), collector, ORDERS, flags=[flag])
    assert_equal_to_the_log(tracer)
    assert_cycles_equal_the_log(tracer)
    assert not tracer.warnings


@pytest.mark.parametrize("collector", ["Parallel", "G1", "Shenandoah"])
def test_probes_alone_serve_a_stripped_library(jdk, run, collector):
    tracer = run(jdk(strip=True), collector, ORDERS)
    assert_equal_to_the_log(tracer)
    if collector in STOPPING:
        assert_collections_equal_the_log(tracer, mixed="young")
    else:
        assert_cycles_equal_the_log(tracer)
    warning, = tracer.warnings
    assert "has no symbols" in warning and "do not strip" in warning
    assert not any(row["cause"] or row["counters"] for row in tracer.pauses())


def test_symbols_alone_serve_as_well(jdk, run):
    tracer = run(jdk(), "G1", ORDERS, "--method", "code")
    assert_equal_to_the_log(tracer)
    assert_collections_equal_the_log(tracer)


@pytest.mark.parametrize("name", JDKS)
def test_only_safepoints_that_collect_are_pauses(jdk, run, name):
    tracer = run(jdk(name), "Serial", ["dump 5", "histogram-all", "histogram"])
    logged = [each.operation for each in jvm.safepoints(tracer.log)]
    assert logged.count("ThreadDump") == 5
    assert logged.count("GC_HeapInspection") == 2

    row, = tracer.pauses()
    assert (row["phase"], row["generation"], row["cause"]) == (
        "GC_HeapInspection", "full", "Heap Inspection Initiated GC")
    assert not tracer.events("unfinished") and not tracer.warnings


@pytest.mark.parametrize("collector, names", [
    ("Serial", [b"Copy", b"MarkSweepCompact"]),
    ("Parallel", [b"PS Scavenge", b"PS MarkSweep"]),
    ("G1", [b"G1 Young Generation", b"G1 Old Generation", b"G1CollectFull"])])
@pytest.mark.parametrize("name", JDKS)
def test_names_need_not_be_readable(jdk, spawn, trace, name, collector, names):
    """As when their page is not in memory, where a handler cannot fetch it."""
    build = jdk(name)
    target = spawn(jvm.command(build, None, collector)).ready()
    tracer = trace("-p", target.pid)
    jvm.erase_in_memory(build, target.pid, *names)
    target.ask()
    pauses = tracer.stop().pauses()
    assert not tracer.warnings
    assert all(row["phase"] for row in pauses)
    assert {"young", "full"} <= {row["generation"] for row in pauses}


def test_launched_program_is_traced_and_unchanged(jdk, trace, folder,
                                                  favoured):
    build, log = jdk(), folder / "gc.log"
    tracer = trace(command=jvm.command(build, log)).ready()
    tracer.await_event("attach", tracer.own_pid)
    tracer.off_cpu = timing.OffCpu(favoured(tracer.own_pid))
    tracer.log, answer = log, tracer.ask()
    tracer.off_cpu.stop()
    assert tracer.finish() == 0
    assert_equal_to_the_log(tracer)

    untraced = subprocess.check_output(jvm.command(build, None), input=b"go\n")
    assert answer == int(untraced.split()[1])


def test_the_probes_are_preferred(jdk):
    assert elf.inspect(jdk().probed)["method"] == "usdt"
    assert "no collector" in elf.inspect(jdk().program)["reason"]


def test_library_with_neither_probes_nor_symbols_is_refused(jdk, folder):
    bare = builds.copy_file(jdk().probed, folder / "libjvm.so")
    elf.remove_usdt(bare)
    reason = elf.inspect(bare)["reason"]
    assert "symbols are missing" in reason and "safepoint__begin" in reason
    assert "use HotSpot 17 or later" in reason


def test_old_release_is_refused(jdk, folder):
    build, old = jdk(), folder / "libjvm.so"
    old.write_bytes(build.probed.read_bytes().replace(
        b" JRE (%d" % build.release[0], b" JRE (11"))
    assert "older than 17" in elf.inspect(old)["reason"]


@pytest.mark.core
def test_handlers_load(trace, folder):
    """With a stand-in, since a JVM takes minutes in an emulated guest."""
    library, program = folder / "libjvm.so", folder / "java"
    subprocess.run(["clang", "-DLIBRARY", "-shared", "-fPIC", "-o", library,
                    STAND_IN], check=True)
    subprocess.run(["clang", "-o", program, STAND_IN, library], check=True)
    tracer = trace(command=[program]).ended()
    assert [(row["phase"], row["generation"], row["collections"])
            for row in tracer.pauses()] == [
        ("G1CollectForAllocation", "full", 2), (None, None, 0)]
    assert "an operation that gctrace does not know" in tracer.stderr
    assert len(tracer.events("unfinished")) == 1
