"""HotSpot's pauses equal the safepoints in its own log, with each collector.

GCTRACE_TEST_JDK names another JDK than the distribution's, of 17 or later.
GCTRACE_TEST_OLD_JDKS names others of 8 or 11, with commas between.
"""
import os
import signal
import subprocess

import pytest

from support import builds, elf, jvm, jvm_to_11, timing
from support.jvm import DEFAULT
from support.processes import wait_until
from support.rows import counter, total

OLD_JDKS = os.environ.get("GCTRACE_TEST_OLD_JDKS",
                          "openjdk-8,openjdk-11").split(",")
JDKS = [DEFAULT, *(pytest.param(name, marks=pytest.mark.slow)
                   for name in builds.conda_names("openjdk")
                   if int(name.split("-")[1]) >= 17)]
STAND_IN = builds.TESTS / "fuzz/standin_jvm.c"
STOPPING, CONCURRENT = ["Serial", "Parallel", "G1"], ["Z", "Shenandoah"]
ORDERS = ["churn 400", "dump 3", "gc 3", "exhaust", "churn 50", "gc 1"]
# What the probes add to a pause: on average, and at most, on a cold cache.
PROBES_NS, SLOWEST_PROBES_NS = 5_000, 30_000
# Marking starts early, and whatever it finds is worth a mixed collection.
FLAGS = {"G1": ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-G1UseAdaptiveIHOP",
                "-XX:G1HeapWastePercent=0", "-XX:MaxTenuringThreshold=1",
                "-XX:InitiatingHeapOccupancyPercent=10", "-Xmn8m"],
         "ConcMarkSweep": ["-XX:CMSInitiatingOccupancyFraction=5",
                           "-XX:CMSMaxAbortablePrecleanTime=0",
                           "-XX:+CMSScavengeBeforeRemark"]}
NO_COUNTERS = "-XX:-UsePerfData"


def audit_rows(tracer):
    return [row for row in tracer.events("sample")
            if "runtime_collections" in row["counters"]]


def assert_audit_agrees(tracer):
    assert counter(audit_rows(tracer), "runtime_collections") == total(
        tracer.pauses(), "collections") > 0
    assert not counter(audit_rows(tracer), "audit_gap_now")


@pytest.fixture
def run(spawn, trace, folder, favoured):
    """Traces a JVM through its orders, to its exit, and checks the audit."""
    def traced(build, collector, orders, *options, flags=(), audited=True):
        log = folder / "gc.log"
        target = spawn(jvm.command(build, log, collector, *flags,
                                   *FLAGS.get(collector, []))).ready()
        jvm.confirm_private(build, target.pid)
        tracer = trace(*options, "-i", "0.1", "-p", target.pid)
        audited = audited and collector != "Shenandoah"
        wait_until(lambda: not audited or audit_rows(tracer), "the audit")
        assert not jvm.gc_safepoints(log)
        tracer.off_cpu = timing.OffCpu(favoured(target.pid))
        tracer.answers = [target.ask(order) for order in orders]
        tracer.off_cpu.stop()
        assert target.finish() == 0
        tracer.log = log
        tracer.ended()
        if audited:
            assert_audit_agrees(tracer)
        else:
            assert not audit_rows(tracer)
        return tracer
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


def assert_old_times_agree(tracer, pairs):
    pauses = [row for row, _ in pairs]
    for traced, own in [(lambda row: row["pause_ns"], "total_ns"),
                        (lambda row: row["counters"]["sync_ns"], "sync_ns")]:
        timing.assert_times_agree(
            [timing.Pair(row["generation"], traced(row), getattr(each, own),
                         SLOWEST_PROBES_NS) for row, each in pairs],
            tracer.off_cpu.most_ns(pauses), SLOWEST_PROBES_NS)


def assert_equal_to_an_old_log(tracer):
    pairs = list(zip(tracer.pauses(), jvm_to_11.gc_safepoints(tracer.log),
                     strict=True))
    assert len(pairs) > 8
    assert not tracer.events("unfinished") and not tracer.warnings
    assert_old_times_agree(tracer, pairs)
    for row, each in pairs:
        if jvm_to_11.GC_OPERATION.match(each.operation):
            assert row["phase"] == each.operation
        if each.reports:
            assert row["generation"] == jvm_to_11.generation_in(each.reports)
        if row["generation"] == "young" and row["heap_bytes"] is None:
            assert all(map(jvm_to_11.freed_nothing, each.reports))
        elif row["generation"] in ("young", "mixed", "full"):
            assert any(f"({row['cause']})" in line for line in each.reports)
            assert row["heap_bytes"] in jvm_to_11.heap_after(each.reports[-1])


@pytest.mark.slow
@pytest.mark.parametrize("collector", STOPPING)
@pytest.mark.parametrize("name", OLD_JDKS)
def test_old_releases_that_stop_the_world(jdk, run, name, collector):
    build = jdk(name)
    tracer = run(build, collector, ["critical 50", *ORDERS, "counts"])
    assert_equal_to_an_old_log(tracer)
    pauses = tracer.pauses()
    assert total(pauses, "collections") == sum(tracer.answers[-1].values())
    if collector == "G1":
        assert {"mixed", "old"} <= {row["generation"] for row in pauses}
    attach, = tracer.events("attach")
    assert attach["version"] == build.version


@pytest.mark.slow
@pytest.mark.parametrize("name", OLD_JDKS)
def test_old_releases_with_cms(jdk, run, name):
    """System.gc() waits for a cycle, and exhaustion cuts others short."""
    tracer = run(jdk(name), "ConcMarkSweep", [*ORDERS, "exhaust", "gc 1"],
                 flags=["-XX:+ExplicitGCInvokesConcurrent"])
    assert_equal_to_an_old_log(tracer)
    assert {("CMS_Initial_Mark", "old", 0), ("CMS_Final_Remark", "old", 1)} < {
        (row["phase"], row["generation"], row["collections"])
        for row in tracer.pauses()}
    assert "full" in {row["generation"] for row in tracer.pauses()}


@pytest.mark.slow
def test_zgc_of_11(jdk, run):
    tracer = run(jdk("openjdk-11"), "Z", ORDERS)
    assert_equal_to_an_old_log(tracer)
    assert_cycles_equal_the_log(tracer)


@pytest.mark.slow
@pytest.mark.parametrize("strip, method", [(True, "usdt"), (False, "code")])
def test_either_way_alone_serves_8(jdk, run, strip, method):
    tracer = run(jdk("openjdk-8", strip), "G1", [*ORDERS, "counts"],
                 "--method", method)
    pauses = tracer.pauses()
    assert len(pauses) == len(jvm_to_11.gc_safepoints(tracer.log))
    assert total(pauses, "collections") == sum(tracer.answers[-1].values())
    assert len(tracer.warnings) == strip


@pytest.mark.parametrize("name, collector, flag, audited", [
    (DEFAULT, "Serial", NO_COUNTERS, False),
    (DEFAULT, "Parallel", NO_COUNTERS, True),
    pytest.param("openjdk-8", "ConcMarkSweep",
                 "-XX:-UseCMSCompactAtFullCollection", False,
                 marks=pytest.mark.slow),
    pytest.param("openjdk-8", None, "-XX:+NeverActAsServerClassMachine", True,
                 marks=pytest.mark.slow)])
def test_flags_decide_whether_a_counter_fits(jdk, run, name, collector, flag,
                                             audited):
    tracer = run(jdk(name), collector, ["go"], flags=[flag], audited=audited)
    assert tracer.pauses() and not tracer.warnings


def test_a_fork_is_not_held_to_its_parents_count(jdk, spawn, trace, folder):
    """By default the counters are in a shared mapping of a file."""
    agent = builds.compile_c("forking_agent", folder / "agent.so", "-shared",
                             "-fPIC")
    target = spawn(jvm.command(jdk(), None, "G1", "-XX:-PerfDisableSharedMem",
                               f"-agentpath:{agent}")).ready()
    tracer = trace("-i", "0.1", "-r", "jvm")
    wait_until(lambda: audit_rows(tracer), "the audit")
    os.kill(target.pid, signal.SIGUSR1)
    wait_until(lambda: len(tracer.events("attach")) == 2, "the worker")
    for _ in range(4):
        readings = len(audit_rows(tracer))
        target.ask("gc 10")
        wait_until(lambda: len(audit_rows(tracer)) > readings, "a reading")
    assert target.finish() == 0
    assert not tracer.stop().warnings
    assert_audit_agrees(tracer)


def test_a_cycle_that_jni_puts_off_counts_once(jdk, run):
    if jdk().release >= (23,):
        pytest.skip("generational ZGC waits for JNI before its pause")
    tracer = run(jdk(), "Z", ["critical 300"])
    starts = [row for row in tracer.pauses() if "MarkStart" in row["phase"]]
    assert len(starts) > total(starts, "collections")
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
    assert_audit_agrees(tracer)

    untraced = subprocess.check_output(jvm.command(build, None), input=b"go\n")
    assert answer == int(untraced.split()[1])


def test_the_probes_are_preferred(jdk):
    assert elf.inspect(jdk().probed)["method"] == "usdt"
    assert "no collector" in elf.inspect(jdk().program)["reason"]


def test_library_with_neither_probes_nor_symbols_is_sampled(jdk, folder):
    bare = builds.copy_file(jdk().probed, folder / "libjvm.so")
    elf.remove_usdt(bare)
    plan = elf.inspect(bare)
    assert plan["method"] == "sample" and not plan["probes"]
    assert "symbols are missing" in plan["note"]
    assert "safepoint__begin" in plan["note"]


@pytest.mark.parametrize("release, reason", [
    (b"1.7.", "older than 8"), (b"14.", "12 to 16 are not supported")])
def test_some_old_releases_are_refused(jdk, folder, release, reason):
    library = builds.copy_file(jdk().probed, folder / "libjvm.so")
    jvm.pretend_release(library, release)
    assert reason in elf.inspect(library)["reason"]


@pytest.mark.parametrize("renamed, note", [
    (b"report_young_gc_pause", "pause's type was not found"),
    (b"_current_type", "symbols are not the expected ones")])
def test_a_later_release_is_traced_as_far_as_it_fits(jdk, folder, renamed,
                                                     note):
    library = builds.copy_file(jdk().probed, folder / "libjvm.so", False)
    jvm.pretend_release(library, b"99.")
    library.write_bytes(library.read_bytes().replace(renamed, renamed.upper()))
    plan = elf.inspect(library)
    assert plan["version"].startswith("99.") and note in plan["note"]


def test_the_audit_catches_a_wrong_guess_at_a_later_release(folder, spawn,
                                                            trace):
    build = jvm.private_copy(DEFAULT, folder / "jdk")
    jvm.pretend_release(build.probed, b"99.")
    jvm.swap_symbols(build.probed, "GCMemoryManager6gc_end",
                     "HeapDumper4dump")
    target = spawn(jvm.command(build, None)).ready()
    tracer = trace("-i", "0.1", "-p", target.pid)
    wait_until(lambda: audit_rows(tracer), "the audit")
    target.ask()
    tracer.await_message("the audit differs")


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
