"""Adds orders that leave cycles and collect them.

`leave` answers with the types that gc.DEBUG_SAVEALL kept.
"""
import collections
import gc
import os

import orders


class Order:
    def __init__(self):
        self.lines = [Line(self), Line(self)]


class Line:
    __slots__ = "order",

    def __init__(self, order):
        self.order = order


def kept_exception():
    try:
        raise ValueError
    except ValueError as error:
        kept = error
    return bool(kept)


def recursive_closure():
    def walk():
        return walk
    walk()


def leave(maker, count):
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    for _ in range(int(count)):
        globals()[maker]()
    gc.collect()
    gc.set_debug(0)
    # What is kept stays, so that no collection finds it a second time.
    return collections.Counter(type(each).__name__ for each in gc.garbage)


def passing_classes(count):
    """Each is freed before the next is made. Answers with their addresses."""
    addresses = []
    for number in range(int(count)):
        kind = type(f"Passing{number}", (), {"__slots__": ["itself"]})
        instance = kind()
        instance.itself = instance
        addresses.append(id(kind))
        del kind, instance
        gc.collect()
    return addresses


def litter(count, times):
    for _ in range(int(times)):
        for _ in range(int(count)):
            Order()
        gc.collect(0)


if __name__ == "__main__":
    orders.leave, orders.litter = leave, litter
    orders.passing_classes = passing_classes
    gc.disable()
    gc.collect()
    orders.say(os.getpid())
    orders.obey()
