"""What tracing adds to a Go program, and how long its analysis takes."""
import random
import statistics
import time

from bench.lab import cpu_ns
from bench.overhead import pin
from support import builds, elf, golang

ROUNDS, CYCLES, CHURN = 31, 200, 40
LARGE_PROGRAM = builds.CACHE / "unpacked/prometheus/usr/bin/prometheus"


def start_targets(lab, build):
    """Each has its own copy, and all its threads share one CPU."""
    targets = {}
    for way in "nothing", "gctrace":
        copy = builds.copy_file(build.program, lab.new_path(), strip=False)
        targets[way] = lab.spawn([copy],
                                 preexec_fn=lambda: pin(0, -1)).ready()
    assert not lab.gctrace("-q", "-p", targets["gctrace"].pid).warnings
    return targets


def median_cpu_ns(targets, order):
    costs, turns = {way: [] for way in targets}, random.Random(1)
    for _ in range(ROUNDS):
        for way in turns.sample(sorted(targets), len(targets)):
            before = cpu_ns([targets[way].pid])
            targets[way].ask(order)
            costs[way].append(cpu_ns([targets[way].pid]) - before)
    return [statistics.median(costs[way]) for way in ("nothing", "gctrace")]


def inspection_ms(path):
    times = []
    for _ in range(9):
        began = time.perf_counter()
        assert "probes" in elf.inspect(path)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def per_cycle(lab):
    build = golang.program(lab.folder)
    targets = start_targets(lab, build)
    untraced, traced = median_cpu_ns(targets, f"collect {CYCLES}")
    yield None, (f"empty cycles: {(traced - untraced) / CYCLES / 1000:.1f} us "
                 f"each, {traced / untraced:.2f}x the untraced CPU time")
    untraced, traced = median_cpu_ns(targets, f"churn {CHURN}")
    yield None, (f"a program that only allocates: {traced / untraced:.3f}x "
                 "the untraced CPU time")
    for path in build.program, builds.need(LARGE_PROGRAM):
        yield None, (f"inspecting a program of {path.stat().st_size / 1e6:.0f}"
                     f" MB: {inspection_ms(path):.0f} ms")
