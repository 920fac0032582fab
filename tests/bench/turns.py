"""Processes take turns on one core, so the machine's noise falls on each."""
import os
import random
import statistics
import time

from bench.lab import cpu_ns


def pin(pid, cpu=-1):
    os.sched_setaffinity(pid, {sorted(os.sched_getaffinity(0))[cpu]})


def median_ns(targets, order, rounds, clock):
    """What the order costs each of the targets, which are given by name."""
    costs, turns = {way: [] for way in targets}, random.Random(1)
    for target in targets.values():
        pin(target.pid)
    for _ in range(rounds):
        for way in turns.sample(sorted(targets), len(targets)):
            before = clock(targets[way])
            targets[way].ask(order)
            costs[way].append(clock(targets[way]) - before)
    return {way: statistics.median(each) for way, each in costs.items()}


def median_cpu_ns(targets, order, rounds):
    return median_ns(targets, order, rounds,
                     lambda target: cpu_ns([target.pid]))


def median_wall_ns(targets, order, rounds):
    """This takes in their children's time, and their waits in the kernel."""
    return median_ns(targets, order, rounds, lambda _: time.monotonic_ns())


def added_us(costs, way, count):
    """For each of so many pauses, over the way that is called "nothing"."""
    return (costs[way] - costs["nothing"]) / count / 1000


def times(costs, way):
    return costs[way] / costs["nothing"]
