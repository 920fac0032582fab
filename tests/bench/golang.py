"""What tracing adds to a Go program, and how long its analysis takes."""
import statistics
import time

from bench.turns import added_us, median_cpu_ns, pin, times
from support import builds, elf, golang

ROUNDS, CYCLES, CHURN = 31, 200, 40
LARGE_PROGRAM = builds.CACHE / "unpacked/prometheus/usr/bin/prometheus"


def start_targets(lab, build):
    """Each has its own copy, and all its threads share one CPU."""
    targets = {}
    for way in "nothing", "gctrace":
        copy = builds.copy_file(build.program, lab.new_path(), strip=False)
        targets[way] = lab.spawn([copy],
                                 preexec_fn=lambda: pin(0)).ready()
    assert not lab.gctrace("-q", "-p", targets["gctrace"].pid).warnings
    return targets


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
    costs = median_cpu_ns(targets, f"collect {CYCLES}", ROUNDS)
    yield None, (f"empty cycles: {added_us(costs, 'gctrace', CYCLES):.1f} us "
                 f"each, {times(costs, 'gctrace'):.2f}x the untraced CPU time")
    costs = median_cpu_ns(targets, f"churn {CHURN}", ROUNDS)
    yield None, (f"a program that only allocates: "
                 f"{times(costs, 'gctrace'):.3f}x the untraced CPU time")
    for path in build.program, builds.need(LARGE_PROGRAM):
        yield None, (f"inspecting a program of {path.stat().st_size / 1e6:.0f}"
                     f" MB: {inspection_ms(path):.0f} ms")
