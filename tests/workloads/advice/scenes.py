"""Programs that earn a piece of advice, follow it, or have no need of it.

Usage: scenes.py SCENE [ARGUMENT...]
"""
import gc
import sys
import time


class Node:
    def __init__(self, cyclic=False):
        self.link = self if cyclic else None


def load(count, frozen=False):
    gc.disable()
    heap = [[number] for number in range(count)]
    if frozen:
        gc.freeze()
    gc.enable()
    return heap


def batches(rounds, size, cyclic=False):
    """Each batch is in use for long enough to be promoted."""
    for _ in range(rounds):
        batch = [Node(cyclic) for _ in range(size)]
        del batch


def large_heap(remedy=None):
    heap = load(600_000, frozen=remedy == "freeze")
    batches(40, 50_000)
    return heap


def old_garbage():
    """Its full collections are as long, but they are needed."""
    batches(8, 300_000, cyclic=True)


def churn(threshold=None):
    if threshold:
        gc.set_threshold(int(threshold))
    for _ in range(600):
        rows = [[number] * 12 for number in range(6000)]
        del rows


def light_churn():
    batches(10, 6000)


def requests(collect_every):
    heap = load(100_000)
    for number in range(1, 31):
        batches(1, 100, cyclic=True)
        if int(collect_every) and number % int(collect_every) == 0:
            gc.collect()
    return heap


def collections(count, objects):
    heap = load(int(objects))
    for _ in range(int(count)):
        gc.collect()
    return heap


started = time.monotonic()
globals()[sys.argv[1]](*sys.argv[2:])
# A run of under a second gets no advice at all.
time.sleep(max(0, started + 1.1 - time.monotonic()))
