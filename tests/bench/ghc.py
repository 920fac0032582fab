"""The CPU time that tracing adds to a Haskell program, also with --deep."""
import random
import statistics

from bench.lab import cpu_ns
from bench.overhead import pin
from support import builds, haskell

ROUNDS, COLLECTIONS, CHURN, STABLE_POINTERS = 31, 500, 100, 10_000
WAYS = {"nothing": None, "gctrace": [], "--deep": ["--deep"]}


def start_targets(lab):
    """Each way of tracing has its own copy and process."""
    build = haskell.Programs(lab.new_path()).get("threaded", stripped=False)
    targets = {}
    for way, options in WAYS.items():
        copy = builds.copy_file(build.program, lab.new_path(), strip=False)
        targets[way] = lab.spawn([copy, "+RTS", "-I0"]).ready()
        pin(targets[way].pid, -1)
        if options is not None:
            tracer = lab.gctrace("-q", *options, "-p", targets[way].pid)
            assert not tracer.warnings
    return targets


def median_cpu_ns(targets, order):
    costs, turns = {way: [] for way in targets}, random.Random(1)
    for _ in range(ROUNDS):
        for way in turns.sample(sorted(targets), len(targets)):
            before = cpu_ns([targets[way].pid])
            targets[way].ask(order)
            costs[way].append(cpu_ns([targets[way].pid]) - before)
    return {way: statistics.median(each) for way, each in costs.items()}


def describe(label, costs, way):
    added_us = (costs[way] - costs["nothing"]) / COLLECTIONS / 1000
    return (f"{label}, {way}: {added_us:.1f} us each, "
            f"{costs[way] / costs['nothing']:.2f}x the untraced CPU time")


def overhead(lab):
    """Only the first figure has a target; the rest are the worst cases."""
    targets = start_targets(lab)
    costs = median_cpu_ns(targets, f"churn {CHURN}")
    plain, deep = (costs[way] / costs["nothing"]
                   for way in ("gctrace", "--deep"))
    yield plain < 1.02, (f"a program that only allocates: {plain:.3f}x the "
                         f"untraced CPU time (target: 1.02x), {deep:.3f}x "
                         "with --deep")

    costs = median_cpu_ns(targets, f"minor {COLLECTIONS}")
    for way in "gctrace", "--deep":
        yield None, describe("empty collections", costs, way)

    for target in targets.values():
        target.ask(f"stable {STABLE_POINTERS}")
    costs = median_cpu_ns(targets, f"minor {COLLECTIONS}")
    yield None, describe(f"collections with {STABLE_POINTERS:,} stable "
                         "pointers", costs, "--deep")
