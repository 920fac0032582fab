"""What tracing adds to a Go program, and how long its analysis takes."""
import collections
import statistics
import time

from bench.lab import cpu_ns
from bench.overhead import median_with_interval
from bench.turns import added_us, median_cpu_ns, pin, times
from support import builds, elf, go_scenes, golang

ROUNDS, CYCLES, CHURN = 31, 200, 40
PAIRS, SPINS, SAMPLING_PERIOD_NS = 25, 5, 10**9 // 47
# About 15 cycles a CPU second, as it would make by itself.
REQUESTS_AND_CYCLES = (["serve 40"] * 25 + ["live"]) * 12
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
    seconds = []
    for _ in range(9):
        began = time.perf_counter()
        assert "probes" in elf.inspect(path)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds) * 1000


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


def start_service(lab, build):
    """It collects on orders alone, since one cycle more or less would outweigh
    all that is to be measured."""
    copy = builds.copy_file(build.program, lab.new_path(), strip=False)
    target = lab.spawn([copy], {"GOGC": "off"},
                       preexec_fn=lambda: pin(0)).ready()
    for order in f"keep {go_scenes.KEPT_MIB}", *REQUESTS_AND_CYCLES:
        target.ask(order)
    return target


def sampled(lab, target):
    return go_scenes.await_reading(lab.gctrace("-q", "-p", target.pid))


def cpu_for(target, order):
    before = cpu_ns([target.pid])
    target.ask(order)
    return cpu_ns([target.pid]) - before


def first_over_second(twins):
    """The median ratio of their CPU times for each order, weighted by time."""
    ratios, weights = collections.defaultdict(list), collections.Counter()
    for order in REQUESTS_AND_CYCLES:
        first, second = (cpu_for(target, order) for target in twins)
        # A thread that is still running has not been charged its time yet.
        ratios[order].append(first / max(second, 1))
        weights[order] += first + second
    return statistics.fmean([*map(statistics.median, ratios.values())],
                            [*weights.values()])


def percent_over_a_twin(lab, twins):
    """Each is traced in turn, which cancels their difference. They keep their
    order, since the first to answer needs several percent more."""
    ratios = []
    for target in twins:
        tracer = sampled(lab, target)
        ratios.append(first_over_second(twins))
        assert go_scenes.reported(tracer.stop())["generations"]
        assert not tracer.warnings
    return 100 * ((ratios[0] / ratios[1]) ** 0.5 - 1)


def ns_of_a_sample(lab, target):
    tracer = sampled(lab, target)
    lengths = [target.ask(f"find-interruption {SAMPLING_PERIOD_NS}")
               for _ in range(SPINS)]
    tracer.stop()
    assert statistics.median(lengths), "nothing recurs with that period"
    return statistics.median(lengths)


def daemons_percent(lab, target):
    target.ask("gogc 100")
    tracer = sampled(lab, target)
    before = cpu_ns([tracer.pid]), time.monotonic_ns()
    target.ask("serve-for 5000")
    after = cpu_ns([tracer.pid]), time.monotonic_ns()
    tracer.stop()
    return 100 * (after[0] - before[0]) / (after[1] - before[1])


def busy_service(lab):
    """A CPU's timer interrupts the untraced twin too, and few turns have a
    sample, so the samples' cost is measured apart."""
    build = golang.program(lab.folder, name="busy")
    twins = [start_service(lab, build) for _ in range(2)]
    over_twin, low, high = median_with_interval(
        [percent_over_a_twin(lab, twins) for _ in range(PAIRS)])
    yield None, (f"the probes: {over_twin:+.2f}% of CPU, "
                 f"within {low:+.2f}% to {high:+.2f}%")
    sample_ns = ns_of_a_sample(lab, twins[0])
    timer = 100 * sample_ns / SAMPLING_PERIOD_NS
    yield None, (f"a sample of 32 frames, with its interrupt: "
                 f"{sample_ns / 1000:.1f} us, so {timer:.2f}% of CPU")
    added = over_twin + timer
    yield added < 0.5, f"together: {added:+.2f}% (target: under 0.5%)"
    yield None, (f"gctrace itself: {daemons_percent(lab, twins[0]):.2f}% of a "
                 "core")
