"""Adds orders that collect in many kinds of place.

Each answers with where sys._getframe() was at every collection that counted.
`backtraces` gives the whole stacks of the last order.
"""
import gc
import os
import sched
import sys
import threading

import orders

seen, counted, kept = [], [0], []


def collections():
    return sum(row["collections"] for row in gc.get_stats())


def note(phase, info):
    # 3.14.0 to 3.14.4 also call back for steps that they do not count.
    if phase == "stop" and collections() != counted[0]:
        counted[0] = collections()
        frame, stack = sys._getframe().f_back, []
        while frame:
            code = frame.f_code
            line = "" if frame.f_lineno is None else f":{frame.f_lineno}"
            stack.insert(0, f"{code.co_filename}{line} in {code.co_name}")
            frame = frame.f_back
        seen.append(stack)


def backtraces():
    return seen


def order(function):
    def watched(*arguments):
        seen.clear()
        counted[0] = collections()
        gc.callbacks.append(note)
        function(*arguments)
        gc.disable()
        gc.callbacks.clear()
        return [stack[-1] for stack in seen]

    setattr(orders, function.__name__, watched)
    return function


def generator():
    yield gc.collect(0)
    yield gc.collect(0)


async def coroutine():
    gc.collect(0)


class Constructed:
    def __init__(self):
        gc.collect(0)


def run(source, file="<made>"):
    exec(compile(source, file, "exec"), {"gc": gc})


@order
def kinds():
    gc.collect()
    list(generator())
    next(coroutine().__await__(), None)
    (lambda: gc.collect(0))()
    [gc.collect(0) for _ in "1"]
    Constructed()
    list(map(gc.collect,
             [0]))
    run("\n\ngc.collect(0)\nclass Body:\n    gc.collect(0)")
    # Lines that jump far, forwards and then back.
    run("max(0," + "\n" * 700 + "gc.collect(0), gc.collect(0" + "\n" * 300
        + "))")


@order
def in_thread():
    thread = threading.Thread(target=lambda: (kinds(), allocate(20_000)))
    thread.start()
    thread.join()


def with_cell(value):
    """Allocates before its first line, where its frame is not yet whole."""
    return lambda: value


def pairs(value):
    yield [value]
    yield [value]


class Holder:
    def __init__(self, value):
        self.value = [value]


@order
def allocate(rounds):
    usual = gc.get_threshold()
    gc.set_threshold(101)
    gc.enable()
    for number in range(int(rounds)):
        kept.append(with_cell(number))
        kept.append(Holder(number))
        if number % 3:
            kept.extend(pairs(number))
    gc.disable()
    gc.set_threshold(*usual)


def run_named(file, name):
    def function():
        gc.collect(0)

    function.__code__ = function.__code__.replace(co_filename=file,
                                                  co_name=name)
    function()


class Text(str):
    pass


@order
def names():
    for word in "café", "注文", "𠮷田", 'a,"b"', "x" * 100, "é" * 250:
        run_named(f"/srv/{word}.py", "handler")
        run_named("/srv/app.py", word)
    run_named(Text("/srv/subclass.py"), Text("données"))


@order
def hostile_name():
    run_named("/srv/\udcff\x1b[2J\n.py", "a\\b")


@order
def long_names(file, name):
    run_named("f" * int(file), "n" * int(name))


@order
def large(lines):
    """Collects on the first and the last line of a function."""
    run("def large(a):\n    gc.collect(0)\n"
        + "    a = -a\n" * int(lines) + "    gc.collect(0)\nlarge(1)")


@order
def repeat(times):
    for _ in range(int(times)):
        gc.collect(0)


def descend(depth, times):
    if depth:
        return descend(depth - 1, times)
    for _ in range(times):
        gc.collect(0)


@order
def deep(depth):
    descend(int(depth), 1)


@order
def through_library():
    scheduler = sched.scheduler()
    scheduler.enter(0, 0, threading.Thread(target=gc.collect).run)
    scheduler.run()


@order
def short_lived_code():
    """Each caller is likely to get the address of the one before it."""
    for number in range(50):
        exec(compile("\n" * number + "descend(1, 1)", f"<made {number}>",
                     "exec"))


def in_subinterpreter():
    """Answers twice, first from there. 3.9 runs no callbacks in one."""
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    kept.append(interpreters.create())
    interpreters.run_string(kept[-1], """if True:
        import gc, os, sys
        def inner():
            return gc.collect(), sys._getframe().f_lineno
        file, line = inner.__code__.co_filename, inner()[1]
        os.write(1, f'"{file}:{line} in inner"\\n'.encode())""")


if __name__ == "__main__":
    orders.in_subinterpreter = in_subinterpreter
    orders.backtraces = backtraces
    orders.descend = lambda depth, times: descend(int(depth), int(times))
    orders.say(os.getpid())
    orders.obey()
