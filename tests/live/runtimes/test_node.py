"""Node.js's numbers equal those of --trace-gc in the same run.

GCTRACE_TEST_NODE names other builds: prefixes, with commas.
"""
import collections
import os
import pathlib
import shutil
import subprocess

import pytest

from support import builds, elf, node, saved, timing
from support.node import logged_collections, traced_collections
from support.own_counts import assert_audited, await_count, await_reading
from support.processes import run_gctrace, wait_until
from support.rows import collections_of

CONDA = builds.conda_names("node")
BUILDS = [node.DISTRIBUTION,
          *(pytest.param(name, marks=pytest.mark.slow) for name in CONDA)]
if "GCTRACE_TEST_NODE" in os.environ:
    BUILDS = os.environ["GCTRACE_TEST_NODE"].split(",")
STAND_IN = builds.TESTS / "fuzz/standin_node.c"
# The log gives times to a tenth of a millisecond.
LOG_PRECISION_NS = 100_000
MIB = 1 << 20


@pytest.fixture(scope="module", params=BUILDS)
def build(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    yield node.private_copy(request.param, folder)
    shutil.rmtree(folder)


def labels_by_heap(found):
    heaps = collections.defaultdict(list)
    for each in found:
        heaps[each.heap].append((each.generation, each.cause))
    return sorted(heaps.values())


@pytest.fixture
def run(build, trace, folder, favoured):
    """Traces the workload through its orders, and compares it with its log."""
    def traced(orders, *flags):
        log = folder / "gc.log"
        tracer = trace(command=node.command(build, log, *flags),
                       env=build.env).ready()
        tracer.off_cpu = timing.OffCpu(favoured(tracer.own_pid))
        tracer.answers = [tracer.ask(order) for order in orders]
        tracer.off_cpu.stop()
        assert tracer.finish() == 0
        assert not tracer.warnings
        tracer.logged = logged_collections(log)
        tracer.traced = traced_collections(tracer.pauses())
        assert labels_by_heap(tracer.traced) == labels_by_heap(tracer.logged)
        return tracer
    return traced


def test_each_collection_equals_the_log(build, run, spawn, folder):
    orders = ["snapshot", "churn 60", "major 2", "minor 3"]
    tracer = run(orders)

    assert {("scavenge", "allocation-failure"), ("scavenge", "testing"),
            ("mark-compact", "testing"), ("mark-compact", "heap-profiler")
            } <= {(each.generation, each.cause) for each in tracer.traced}
    assert [each.left_mib for each in tracer.traced] == pytest.approx(
        [each.left_mib for each in tracer.logged], abs=0.051)
    whole = [row for row in tracer.pauses() if row["collections"]]
    assert len({row["collection"] for row in whole}) == len(whole)
    assert {(row["phase"], row["cpu_ns"]) for row in whole} == {(None, None)}
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"]) == ("node", build.version)

    untraced = spawn(node.command(build, folder / "other.log"),
                     build.env).ready()
    assert tracer.answers == [untraced.ask(order) for order in orders]


def test_marking_steps_belong_to_the_coming_mark_compact(build, run):
    tracer = run(["churn 120", "major 1"])
    steps = [row for row in tracer.pauses() if not row["collections"]]

    assert len(steps) > 5
    assert sum(each.steps for each in tracer.traced) == len(steps)
    if build.release[0] != 22:  # Its log has their time, but a count of 0.
        assert ([each.steps for each in tracer.traced]
                == [each.steps for each in tracer.logged])
    assert {(row["generation"], row["phase"], row["cause"])
            for row in steps} == {("mark-compact", "marking-step", None)}
    assert all(0 <= row["cpu_ns"] <= row["pause_ns"] for row in steps)


def test_times_equal_the_log(build, run):
    """Without helpers the steps do all the marking. With them a step can be so
    short that the cost of its probes is over 5% of it."""
    tracer = run(["churn 150", "major 1"], "--single-threaded-gc",
                 "--heap-growing-percent=20")
    both = list(zip(tracer.traced, tracer.logged))
    pairs = [timing.Pair(logged.generation, traced.ms * 1e6, logged.ms * 1e6)
             for traced, logged in both]
    # Node.js 18 reads its clock around the probed function, so its log has the
    # whole cost of both probes.
    probes_ns = 30_000 if build.release < (20,) else 0
    pairs += [timing.Pair("steps", traced.steps_ms * 1e6, own.steps_ms * 1e6,
                          own.steps * probes_ns)
              for traced, own in both if own.steps_ms]
    assert {pair.kind for pair in pairs} == {"scavenge", "mark-compact",
                                             "steps"}
    timing.assert_times_agree(pairs, tracer.off_cpu.most_ns(tracer.pauses()),
                              LOG_PRECISION_NS)


def test_heap_equals_v8s_statistics(run):
    tracer = run(["churn 60", "statistics", "workers 1"],
                 "--max-old-space-size=300", "--max-semi-space-size=4")
    own, process = tracer.answers[1], saved.only_process(tracer.record)
    counters = process["counters"]
    assert counters["heap_bytes_now"] == pytest.approx(own["used_heap_size"],
                                                       rel=0.02)
    assert counters["heap_limit_bytes_now"] == 300 * MIB
    assert own["heap_size_limit"] == (300 + 3 * 4) * MIB
    assert process["settings"].items() >= {
        "max-old-space-size": 300 * MIB,
        "max-semi-space-size": 4 * MIB}.items()
    assert counters["allocated_bytes"] == pytest.approx(
        node.allocated_mib(tracer.logged) * MIB, rel=0.02)


def threads_cpu_ns(pid):
    """The main thread's comes first."""
    return [int((task / "schedstat").read_text().split()[0])
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()]


@pytest.mark.alone
def test_helpers_count_while_they_collect(build, spawn, trace, folder):
    """These flags leave them little else to do."""
    target = spawn(node.command(build, folder / "gc.log", "--no-opt",
                                "--no-concurrent-sweeping"), build.env).ready()
    before = threads_cpu_ns(target.pid)
    tracer = trace("-p", target.pid)
    target.ask("churn 150")
    target.ask("major 1")  # No marking goes on after this.
    helpers_ns = sum(threads_cpu_ns(target.pid)[1:]) - sum(before[1:])
    target.ask("hash 4")
    counters = saved.only_process(tracer.stop().record)["counters"]
    used_ns = sum(threads_cpu_ns(target.pid)) - sum(before)

    assert 0.7 * helpers_ns < counters["gc_cpu_ns_est"] < 1.05 * helpers_ns
    assert counters["process_cpu_ns"] == pytest.approx(used_ns, rel=0.02)
    assert counters["gc_cpu_ns"] == sum(
        row["counters"].get("thread_cpu_ns", row["cpu_ns"])
        for row in tracer.pauses())
    assert "GC took about " in " ".join(tracer.stdout.split())


def test_workers_have_heaps_of_their_own(run):
    tracer = run(["major 1", "workers 2"])
    assert len({each.heap for each in tracer.traced}) == 3
    assert len({row["pid"] for row in tracer.pauses()}) == 1
    assert tracer.answers[1] == [sum(range(40)), sum(range(60))]
    threads = {(row["collection"], row["tid"]) for row in tracer.pauses()}
    assert len(threads) == len(dict(threads))


def test_minor_collector(build, run):
    if build.release < (20,):
        pytest.skip("this version's minor collector is unfinished")
    flag = "--minor-ms" if build.release >= (22,) else "--minor-mc"
    tracer = run(["churn 30", "minor 1"], flag)
    assert "minor-mark-sweep" in {each.generation for each in tracer.traced}


def test_running_process(build, spawn, trace, folder):
    workload = node.Workload(spawn, build, folder / "gc.log")
    tracer = trace("-p", workload.child.pid)
    workload.child.ask("go")
    counts = collections_of(tracer.stop().pauses())
    assert counts == workload.collections()
    assert set(counts) == {"scavenge", "mark-compact"}


def test_audit_counts_the_first_thread(build, spawn, trace, folder):
    workload = node.Workload(spawn, build, folder / "gc.log")
    target = workload.child
    target.ask("major 1")
    before = logged_collections(workload.log)
    tracer = await_reading(trace("-p", target.pid, "-i", "200ms"), target.pid)
    for order in "workers 1", "churn 10", "major 1":
        target.ask(order)
    heaps = [each.heap for each in logged_collections(workload.log)]
    assert len(set(heaps)) == 2
    assert_audited(tracer.stop(), target.pid,
                   heaps.count(before[0].heap) - len(before))
    assert not tracer.warnings


@pytest.mark.slow
def test_stripping_moves_no_probe(folder):
    """The current version exports none of the collector's symbols."""
    library = builds.need(builds.CACHE / "conda" / CONDA[-1] / "lib")
    named, = library.glob("libnode.so.*")
    stripped = builds.copy_file(named, folder / "stripped")
    assert "GCTracer" not in elf.tool("nm", "-D", stripped)
    assert elf.inspect(stripped)["probes"] == elf.inspect(named)["probes"]


def stand_in(folder, *flags, old="", new=""):
    """A stripped one, with none of the collector's symbols."""
    source, program = folder / "standin.c", folder / "standin"
    assert old in STAND_IN.read_text()
    source.write_text(STAND_IN.read_text().replace(old, new))
    subprocess.run(["clang", "-O1", "-s", "-rdynamic", *flags, "-o", program,
                    source], check=True)
    return program


def labels(tracer):
    return [(row["generation"], row["cause"], row["collection"])
            for row in tracer.ended().pauses()]


@pytest.mark.parametrize("flags", [
    pytest.param([], marks=pytest.mark.core), ["-fno-pic", "-no-pie"]],
    ids=["relative", "absolute"])
def test_reasons_are_numbered_as_the_file_says(trace, folder, flags):
    tracer = trace(command=[stand_in(folder, *flags)])
    assert labels(tracer) == [("mark-compact", None, 1),
                              ("scavenge", "allocation-failure", 2),
                              ("mark-compact", "testing", 1)]
    assert not tracer.warnings


@pytest.mark.parametrize("old, new, warning, last", [
    ('"testing"', '"a new reason"', "reason is not one",
     ("mark-compact", None, 1)),
    ('"allocation failure"', '"task"', "causes are left empty",
     ("mark-compact", None, 1)),
    ("int state;", "int state, more;", "causes are left empty",
     ("mark-compact", None, 1)),
    ("collect(2, 2)", "collect(6, 2)", "kind is not one", (None, None, 3)),
    ("long after;", "long more, after;", "size was not found",
     ("mark-compact", "testing", 1)),
    ("used -= 2000", "used = -1", "size is not where",
     ("mark-compact", "testing", 1)),
    ("3 * heap->semi_space + ", "heap->used + heap->semi_space + ",
     "limits were not found", ("mark-compact", "testing", 1)),
    ("64 << 20", "64", "limits are not where",
     ("mark-compact", "testing", 1)),
    ("Step: origin", "Stride", "those pauses are missed",
     ("mark-compact", "testing", 2)),
    ("\tstep();", "", "those pauses are missed",
     ("mark-compact", "testing", 2))])
def test_what_is_not_known_is_said(trace, folder, old, new, warning, last):
    tracer = trace(command=[stand_in(folder, old=old, new=new)])
    assert labels(tracer)[-1] == last
    said, = tracer.warnings
    assert warning in said


@pytest.mark.parametrize("old, new, reason", [
    ("node.js/v99", "node.js/v16", "older than 18"),
    ("start(&tracer, now());", "", "start of a collection was not found"),
    ("\tstep();", "\tprint(&tracer);", "end of a collection was not found"),
    ("node_module_register", "other_embedder", "no collector"),
    ("steps since", "strides since", "no collector")])
def test_refusals(folder, old, new, reason):
    assert reason in elf.inspect(stand_in(folder, old=old, new=new))["reason"]


@pytest.fixture
def two_heaps(spawn, trace, folder):
    target = spawn([builds.compile_c("two_heaps", folder / "node", "-O1", "-s",
                                     "-rdynamic")]).ready()
    tracer = trace("-p", target.pid, "-i", "200ms")
    return target, await_reading(tracer, target.pid)


def keep_busy(target, tracer, order):
    """For long enough that the audit tries several readings."""
    enough = len(tracer.snapshots()) + 4
    wait_until(lambda: target.ask(order) and len(tracer.snapshots()) > enough,
               "four intervals")


def test_a_second_heap_on_the_first_thread_is_no_gap(two_heaps):
    target, tracer = two_heaps
    for _ in range(5):
        target.ask("other 20")
        own = target.ask("own 1")
        await_count(tracer, target.pid, own)
    target.ask("enter")
    keep_busy(target, tracer, "other 1")
    target.ask("leave")
    assert_audited(tracer.stop(), target.pid, own)


def test_a_heap_that_has_gone_is_not_read_at_exit(two_heaps):
    target, tracer = two_heaps
    await_count(tracer, target.pid, target.ask("own 3"))
    keep_busy(target, tracer, "dispose")
    assert target.finish() == 0
    assert_audited(tracer.ended(), target.pid, 3)


def test_collections_that_the_probes_miss_are_a_gap(two_heaps):
    target, tracer = two_heaps
    target.ask("unseen 17")
    tracer.await_message("17 collections fewer")


def test_chromium_is_not_taken_for_node():
    result = run_gctrace("inspect", builds.need("/usr/lib/chromium/chromium"))
    assert result.returncode == 1 and "no collector" in result.stderr
