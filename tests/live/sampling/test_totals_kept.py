"""Go, HotSpot and Node.js are sampled by the totals that they keep.

These are slow in the x86-64 guests. The arm64 guests run one of each, and have
the same two kernels. Tests of a pause's length run alone: while its threads
wait for each other and for a CPU, no sample is taken.
"""
import collections

import pytest

from support import builds, golang, jvm, node, sampling, timing
from support.rows import collections_of

SAMPLE = "--method", "sample"
JVMS = [(jvm.DEFAULT, "Serial"), (jvm.DEFAULT, "Parallel"),
        (jvm.DEFAULT, "G1"),
        *(pytest.param(name, collector, marks=pytest.mark.slow)
          for name in builds.conda_names("openjdk")
          for collector in ("Serial", "G1"))]
NODES = [node.DISTRIBUTION, *(pytest.param(name, marks=pytest.mark.slow)
                              for name in builds.conda_names("node"))]


@pytest.mark.parametrize("toolchain", [
    golang.DISTRIBUTION, pytest.param(golang.CURRENT, marks=pytest.mark.slow)])
def test_go_equals_memstats(folder, spawn, trace, toolchain):
    build = golang.program(folder, "stripped", toolchain)
    target = spawn([build.program]).ready()
    tracer = trace(*SAMPLE, "-p", target.pid)
    target.ask("go")
    own = golang.own_figures(target)
    sampling.assert_untouched(target.pid, build)
    tracer.stop()

    assert collections_of(tracer.snapshots()) == {"full": own["NumGC"]}
    assert round(sampling.paused_seconds(tracer) * 1e9) == own["PauseTotalNs"]
    assert [row["pause_ns"] for row in tracer.pauses()] == [
        ns for ns in own["PauseNs"] if ns >= 2e9 * sampling.TICK]
    assert not tracer.warnings


def test_gos_long_pauses_are_its_own(folder, spawn, trace):
    """A goroutine that cannot be preempted holds the stop up."""
    build = golang.program(folder)
    target = spawn([build.program], {"GODEBUG": "asyncpreemptoff=1",
                                     "GOMAXPROCS": "2"}).ready()
    tracer = trace(*SAMPLE, "-p", target.pid)
    target.ask("hold-up 3")
    long = [ns for ns in golang.own_figures(target)["PauseNs"]
            if ns >= 2e9 * sampling.TICK]
    assert long and long == [row["pause_ns"] for row in tracer.stop().pauses()]


def longest_wait(off_cpu):
    """Of any one thread, in seconds."""
    off_cpu.stop()
    return max(off_cpu.delays.values(), default=0) / 1e9


@pytest.fixture
def sample_jvm(spawn, trace, favoured):
    def run(build, collector, orders, *flags, options=SAMPLE):
        target = spawn(jvm.command(build, None, collector, *flags)).ready()
        tracer = trace(*options, "-p", target.pid)
        stolen, in_all = sampling.Stolen(), timing.OffCpu(favoured(target.pid))
        tracer.answers = [target.ask(order) for order in orders[:-1]]
        off_cpu = timing.OffCpu(target.pid)
        tracer.answers.append(target.ask(orders[-1]))
        tracer.waited, tracer.waited_in_all = map(longest_wait,
                                                  (off_cpu, in_all))
        sampling.assert_untouched(target.pid, build)
        tracer.stolen, tracer.target = stolen, target
        return tracer.stop()
    return run


def assert_equal_to_the_beans(tracer):
    *_, counts, milliseconds = tracer.answers
    counts.pop("G1 Concurrent GC", None)
    assert collections_of(tracer.snapshots()) == {
        "full" if "Mark" in name or "Old" in name else "young": count
        for name, count in counts.items()}
    # The beans leave out G1's marking pauses, and round each sum down. A long
    # pause's length is an estimate, which later short ones make up for. The
    # counter that gctrace reads runs a moment longer than a bean's timer, and
    # the collector can lose its CPU in that moment.
    own = sum(milliseconds.values()) / 1000
    paused = sampling.paused_seconds(tracer)
    closest = min(max(paused, own), own + tracer.waited_in_all)
    assert paused == pytest.approx(
        closest, rel=0.1, abs=(len(tracer.pauses()) + 1) * sampling.TICK)


@pytest.mark.parametrize("name, collector", JVMS)
def test_hotspot_equals_its_beans(jdk, sample_jvm, name, collector):
    tracer = sample_jvm(jdk(name), collector,
                        ["garbage 400", "gc 3", "counts", "times"])
    assert_equal_to_the_beans(tracer)
    assert not tracer.warnings


@pytest.mark.slow
def test_hotspot_without_symbols_or_usdt_is_sampled(jdk, sample_jvm):
    tracer = sample_jvm(jdk("openjdk-21", strip=True), "Serial",
                        ["garbage 400", "gc 3", "counts", "times"], options=())
    assert_equal_to_the_beans(tracer)
    warning, = tracer.warnings
    assert "symbols are missing" in warning and "so it is sampled" in warning


@pytest.mark.alone
@pytest.mark.parametrize("collector, flags", [
    ("Serial", []), ("G1", []), ("Parallel", ["-XX:-UsePerfData"])])
def test_hotspots_long_pauses(jdk, sample_jvm, collector, flags):
    tracer = sample_jvm(jdk(), collector, ["small 6000", "timed-gc 3"],
                        "-Xmx512m", "-XX:ParallelGCThreads=1", *flags)
    own = [sampling.Pause(start / 1e3, length / 1e9, tracer.waited)
           for start, length in tracer.answers[-1]]
    sampling.assert_long_pauses_found(tracer, own, tracer.stolen)
    assert tracer.pauses()[-1]["generation"] == "full"


@pytest.mark.alone
def test_a_young_collection_that_turns_full_is_one_pause(jdk, sample_jvm):
    """Parallel begins System.gc() with a young one, here of much live data."""
    tracer = sample_jvm(jdk(), "Parallel", ["small 2000", "timed-gc 1"],
                        "-Xms1g", "-Xmx1g", "-XX:ParallelGCThreads=1")
    (start, length), = tracer.answers[-1]
    assert collections_of(tracer.snapshots()) == {"young": 1, "full": 1}
    sampling.assert_long_pauses_found(
        tracer, [sampling.Pause(start / 1e3, length / 1e9, tracer.waited)],
        tracer.stolen)


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_hotspots_concurrent_collectors(jdk, sample_jvm, collector):
    tracer = sample_jvm(jdk(), collector, ["churn 400", "gc 3", "counts"],
                        "-XX:-ZProactive")
    counted = collections_of(tracer.snapshots())
    if collector == "Z":
        # The bean counts a cycle at its end, and the heap at its start.
        # ZGC may start further cycles while the program is idle.
        assert (tracer.answers[-1]["ZGC Cycles"] <= counted["cycle"]
                <= tracer.target.ask("counts")["ZGC Cycles"] + 1)
    else:
        assert not counted
    assert any(row["counters"].get("gc_cpu_ns")
               for row in tracer.events("sample"))
    assert not tracer.warnings


@pytest.fixture
def sample_node(spawn, trace, folder):
    """Returns the tracer, and what V8 logged while that ran."""
    def run(name, orders, *flags):
        build, log = node.private_copy(name, folder / "copy"), folder / "log"
        target = spawn(node.command(build, log, *flags), build.env).ready()
        tracer = trace(*SAMPLE, "-p", target.pid)
        earlier = len(node.logged_collections(log))
        tracer.stolen, off_cpu = sampling.Stolen(), timing.OffCpu(target.pid)
        tracer.answers = [target.ask(order) for order in orders]
        off_cpu.stop()
        tracer.waited = off_cpu.delays[target.pid] / 1e9
        sampling.assert_untouched(target.pid, build)
        return tracer.stop(), node.logged_collections(log)[earlier:]
    return run


@pytest.mark.alone
@pytest.mark.parametrize("name", NODES)
def test_node_equals_its_log(sample_node, name):
    tracer, logged = sample_node(name, ["churn 60", "hold 3000",
                                        "timed_major 3"])
    assert collections_of(tracer.snapshots()) == collections.Counter(
        each.generation for each in logged)
    sampling.assert_long_pauses_found(
        tracer, [sampling.Pause(*each) for each in tracer.answers[-1]],
        tracer.stolen)
    assert tracer.pauses()[-1]["generation"] == "mark-compact"
    assert not tracer.warnings


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("flags", [
    ["--no-allocation-site-pretenuring", "--v8-pool-size=1"],
    ["--min-semi-space-size=16"]], ids=["young", "old"])
def test_nodes_share_of_ten_seconds(sample_node, flags):
    """V8 logs wall time. Samples leave out a short pause's waits for a CPU.

    With one helper there are hardly any. In the second case V8 allocates in
    the old space. Neither growing that nor its helpers' marking is a pause."""
    tracer, logged = sample_node(node.DISTRIBUTION, ["churn_for 10"], *flags)
    assert sum(each.steps for each in logged) > 100
    own = sum(each.ms + each.steps_ms for each in logged) / 1000
    paused = sampling.paused_seconds(tracer)
    closest = min(max(paused, own - tracer.waited), own)
    sampling.assert_share_agrees(10 * paused, 10 * closest)
