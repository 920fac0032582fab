"""What it costs that each process has probes of its own."""
import collections
import math
import os
import statistics
import subprocess
import time

from bench.lab import Lab, cpu_ns, family, memory_mib
from bench.turns import added_us, median_cpu_ns, median_wall_ns, times
from support import breakpoints
from support.processes import PATIENCE, wait_until
from support.rows import total

ROUNDS, COLLECTIONS, CROWD = 61, 5000, 200
THREADS, SUBPROCESSES = 200, 40
STARTS, FORKS, IDLE = 200, 100, 2000
# Seconds from one look for probes to the next, and the looks of a fork.
GAP, LOOKS = 0.0002, 400


def trace_all(lab, targets, *options):
    pids = [target.pid for target in targets]
    tracer = lab.gctrace("-q", *options, "-p", ",".join(map(str, pids)))
    await_attached(tracer, len(pids))
    return tracer


def await_attached(tracer, count):
    def attached():
        time.sleep(0.1)  # Reading the rows takes a core from gctrace.
        return len({row["pid"] for row in tracer.events("attach")}) >= count
    wait_until(attached, f"{count} processes to be traced")


def per_collection(lab):
    """Each way has its own copy, but the bystander runs that of "one"."""
    copies = {way: lab.copy("python")
              for way in ("nothing", "files", "one", "crowd")}
    copies["bystander"] = copies["one"]
    targets = {way: lab.start(build) for way, build in copies.items()}
    # The first to be attached is the last that the kernel finds at a hit.
    crowd = [targets["crowd"],
             *(lab.start(copies["crowd"]) for _ in range(CROWD - 1))]
    tracers = [trace_all(lab, [targets["files"]], "--probe-files"),
               trace_all(lab, [targets["one"]]), trace_all(lab, crowd)]

    costs = median_cpu_ns(targets, f"young {COLLECTIONS}", ROUNDS)
    for tracer in tracers:
        assert total(tracer.stop().snapshots(),
                     "pauses") == ROUNDS * COLLECTIONS
    files, one, many = (added_us(costs, way, COLLECTIONS)
                        for way in ("files", "one", "crowd"))
    yield (one <= 1.05 * files,
           f"one process: {one:.2f} us a collection, {one / files:.2f}x the "
           f"{files:.2f} us with --probe-files (target: 1.05x)")
    yield (many <= 2 * one,
           f"{CROWD} processes of one file: {many:.2f} us a collection, "
           f"{many / one:.2f}x that with one (target: 2x)")
    spared = times(costs, "bystander")
    yield spared < 1.05, (f"a bystander: {spared:.2f}x the CPU (target: the "
                          "same, within 5%)")


def threads_and_subprocesses(lab):
    targets = {way: lab.start(lab.copy("python"))
               for way in ("nothing", "gctrace")}
    tracer = trace_all(lab, [targets["gctrace"]])
    for order, count, most in (("threads", THREADS, None),
                               ("subprocesses", SUBPROCESSES, 1.25)):
        before = cpu_ns([tracer.pid])
        costs = median_wall_ns(targets, f"{order} {count}", ROUNDS)
        own_us = (cpu_ns([tracer.pid]) - before) / ROUNDS / count / 1000
        ratio = times(costs, "gctrace")
        yield (most and ratio <= most,
               f"{order} in a loop: {ratio:.2f}x the untraced time, "
               f"{added_us(costs, 'gctrace', count):.0f} us more each, and "
               f"{own_us:.0f} us of gctrace's CPU"
               + (f" (target: {most}x)" if most else ""))
    targets["gctrace"].ask("young 1")
    assert len(tracer.stop().pauses()) == 1


def collections_by_pid(tracer):
    counts = collections.Counter()
    for row in tracer.stop().snapshots():
        counts[row["pid"]] += row["collections"] or 0
    return counts


def one_after_another(lab):
    """A shell starts them, and no other process runs their file."""
    python, tracer = lab.copy("python"), lab.gctrace("-q")
    loop = f'for each in $(seq {STARTS}); do "$@"; done'
    lines = subprocess.check_output(
        ["sh", "-c", loop, "sh", *python.command("brief")],
        env={**os.environ, **python.env}).splitlines()
    own = dict(map(int, line.split()) for line in lines)
    traced = collections_by_pid(tracer)
    assert len(own) == STARTS and all(traced[pid] <= own[pid] for pid in own)
    complete = sum(traced[pid] == own[pid] for pid in own) / STARTS
    seen = sum(traced[pid] for pid in own) / sum(own.values())
    yield (complete >= 0.95,
           f"{STARTS} programs, one after another: {complete:.1%} complete, "
           f"{seen:.1%} of their collections seen (target: 95% complete)")


def median_and_p95(seconds):
    ordered = sorted(seconds)
    p95 = ordered[math.ceil(0.95 * len(ordered)) - 1]
    return (f"median {statistics.median(ordered) * 1000:.1f} ms, "
            f"p95 {p95 * 1000:.1f} ms")


def seconds_until_probed(lab, python, sites):
    """From just before the vfork that leads to the exec."""
    began = time.monotonic()
    target = lab.spawn(python.command("orders"), python.env)
    while not breakpoints.all_placed(target.pid, python.probed, sites):
        assert time.monotonic() < began + PATIENCE, "it gets no probes"
        time.sleep(GAP)
    seconds = time.monotonic() - began
    assert target.ready().finish() == 0
    return seconds


def delay_after_exec(lab):
    python = lab.copy("python")
    sites = breakpoints.sites(python.probed)
    lab.gctrace("-q")
    first, *later = (seconds_until_probed(lab, python, sites)
                     for _ in range(1 + STARTS))
    yield None, (f"from an exec to its probes: {median_and_p95(later)}; "
                 f"{first * 1000:.1f} ms for a file that is new to gctrace")


def delay_after_fork(lab):
    """A fork has its parent's breakpoints whether it is traced or not, so the
    sign is the first of its collections that gctrace sees."""
    parent, forks = lab.start(lab.copy("python")), []
    tracer = trace_all(lab, [parent])
    for _ in range(FORKS):
        forks.append(parent.ask(f"fork_ticking {LOOKS} {GAP}"))
        assert parent.answer() == 0
    traced = collections_by_pid(tracer)
    seconds = [delays[LOOKS - traced[pid]] if traced[pid] else math.inf
               for pid, delays in forks]
    complete = sum(traced[pid] == LOOKS for pid, _ in forks) / FORKS
    yield None, (f"from a fork to its first traced collection: "
                 f"{median_and_p95(seconds)}; to its first of all, "
                 f"{median_and_p95(delays[0] for _, delays in forks)}; "
                 f"{complete:.0%} complete")


def beside_forks(forker, work):
    """The work's result and seconds, and the longest fork meanwhile in ms."""
    forker.ask("longest_fork")
    began = time.monotonic()
    result = work()
    return result, time.monotonic() - began, forker.ask("enough") * 1000


def many_idle(lab):
    """They are there before gctrace, so each has to be attached."""
    def attach():
        tracer = lab.gctrace("-q", "-p", master.pid)
        await_attached(tracer, IDLE)
        return tracer

    master, forker = (lab.start(lab.copy("python")) for _ in range(2))
    master.ask(f"fork_idle {IDLE - 1}")
    _, _, usual_ms = beside_forks(forker, lambda: time.sleep(3))
    tracer, seconds, attaching_ms = beside_forks(forker, attach)
    time.sleep(2)
    memory = memory_mib(family(tracer.pid), "VmHWM")
    _, stop_seconds, stopping_ms = beside_forks(forker, tracer.stop)
    yield (seconds <= 30 and memory <= 48,
           f"{IDLE:,} idle processes: traced in {seconds:.1f} s, with a peak "
           f"of {memory:.1f} MiB (target: 30 s; 48 MiB); let go in "
           f"{stop_seconds:.1f} s")
    yield (max(attaching_ms, stopping_ms) - usual_ms <= 50,
           f"the longest fork elsewhere: {attaching_ms:.1f} ms as they were "
           f"attached, {stopping_ms:.1f} ms as they were let go, "
           f"{usual_ms:.1f} ms without gctrace (target: 50 ms more)")


def probes_for_each(_):
    """Each part has a lab of its own, as some need a quiet host."""
    for part in (per_collection, threads_and_subprocesses, one_after_another,
                 delay_after_exec, delay_after_fork, many_idle):
        with Lab() as lab:
            yield from part(lab)
