"""A heap with known contents. It takes orders as orders.py does."""
import collections
import functools
import gc
import json
import os
import sys
import threading
import time

gc.disable()


class Product:
    def __init__(self, number):
        self.tags = [number]


class Slotted:
    __slots__ = ("parts",)


class Session:
    def __init__(self):
        self.items = [Slotted() for _ in range(3)]


class Cache:
    def __init__(self, count):
        self.by_id = {number: Session() for number in range(count)}


class Link:
    def __init__(self, following):
        self.following = following


def kind(name):
    return type(name, (), {})


Frozen, Young, Queued, Member, Paired, Memo, Shared, Churned, Leaked = map(
    kind,
    "Frozen Young Queued Member Paired Memo Shared Churned Leaked".split())
Odd = kind("Größe\x1b[31m<b>")


@functools.lru_cache(maxsize=100_000)
def remember(number):
    return Memo()


def fill(count):
    """Makes frozen objects, then old ones, then young ones."""
    global FROZEN, CACHE, PRODUCTS, FEATURED, QUEUE, MEMBERS, PAIRS, CHAIN
    global ODD, YOUNG
    numbers = range(int(count))
    FROZEN = [Frozen() for _ in numbers]
    gc.freeze()
    CACHE = Cache(len(numbers))
    PRODUCTS = {number: Product(number) for number in numbers}
    FEATURED = PRODUCTS[0]
    QUEUE = collections.deque(Queued() for _ in numbers)
    MEMBERS = {Member() for _ in numbers}
    PAIRS = tuple((number, Paired()) for number in numbers)
    Cache.shared = [Shared() for _ in numbers]
    ODD = [Odd() for _ in numbers]
    CHAIN = None
    for number in numbers:
        CHAIN = Link(CHAIN)
        remember(number)
    gc.collect()
    YOUNG = [Young() for _ in numbers]


def bulk(count):
    global BULK
    BULK = [Product(number) for number in range(int(count) // 2)]
    gc.collect()


def name_of(cls):
    module = cls.__module__
    return (cls.__name__ if module == "builtins"
            else f"{module}.{cls.__name__}")


def truth():
    """Objects and bytes by type. It thaws the heap, to see all of it."""
    gc.unfreeze()
    objects, sizes = collections.Counter(), collections.Counter()
    for each in gc.get_objects():
        objects[type(each)] += 1
        sizes[type(each)] += sys.getsizeof(each)
    return {name_of(cls): [count, sizes[cls]]
            for cls, count in objects.items() if count >= 1000}


def churn(count):
    """A thread keeps replacing so many objects, and collecting."""
    pool, full = [None] * int(count), threading.Event()

    def replace():
        while True:
            for position in range(len(pool)):
                pool[position] = Churned()
            full.set()
            gc.collect()
    gc.enable()
    threading.Thread(target=replace, daemon=True).start()
    full.wait()


LEAK = []


def leak(count):
    LEAK.extend(Leaked() for _ in range(int(count)))


def keep_moving(count):
    """A thread keeps moving a list's items, and reusing their old room. The
    list right before it in memory takes a while to walk."""
    global SLOW, MOVING
    lists = sorted(([] for _ in range(500)), key=id)
    SLOW, MOVING = next(pair for pair in zip(lists, lists[1:])
                        if id(pair[0]) >> 12 == id(pair[1]) >> 12)
    count, blockers = int(count), collections.deque(maxlen=8)
    SLOW += [None] * 500_000
    MOVING += [Leaked() for _ in range(count)]

    def move():
        while True:
            room = (sys.getsizeof(MOVING) - sys.getsizeof([])) // 8
            MOVING.extend([None] * 4 * count)
            blockers.append([None] * room)
            del MOVING[count:]
            time.sleep(0.005)
    threading.Thread(target=move, daemon=True).start()


def ballast(mib):
    global BALLAST
    BALLAST = b"x" * (int(mib) << 20)


def hand_over():
    """A fork takes the orders from here on, and answers with its PID."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        os._exit(0)
    return os.getpid()


def reserve(mib):
    """Maps memory, and touches a page of it here and there."""
    import mmap
    global RESERVE
    RESERVE = mmap.mmap(-1, int(mib) << 20, mmap.MAP_PRIVATE)
    RESERVE.madvise(mmap.MADV_NOHUGEPAGE)
    for offset in range(0, len(RESERVE), 1 << 20):
        RESERVE[offset] = 1


print(os.getpid(), flush=True)
for line in sys.stdin:
    order, *arguments = line.split()
    print(json.dumps(globals()[order](*arguments)), flush=True)
os._exit(0)
