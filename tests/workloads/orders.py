"""Does what each line of standard input says, and answers with a line of JSON.

It greets with its PID, collects only when told to, and leaves by os._exit so
that shutting down adds no collections. "go" is the standard workload: 23, 7
and 3 collections of generations 0, 1 and 2.
"""
import gc
import json
import os
import signal
import sys
import threading
import time

gc.disable()


def say(value):
    os.write(1, (json.dumps(value) + "\n").encode())


def stats():
    return {str(generation): row["collections"]
            for generation, row in enumerate(gc.get_stats())}


def go():
    for generation, times in enumerate((23, 7, 3)):
        for _ in range(times):
            gc.collect(generation)
    return stats()


def young(times):
    for _ in range(int(times)):
        gc.collect(0)


class Cycle:
    def __init__(self):
        self.me = self


class Finalized(Cycle):
    def __init__(self, action):
        super().__init__()
        self.action = action

    def __del__(self):
        self.action()


def timed(function):
    start, cpu, wall = time.time(), time.thread_time_ns(), time.monotonic_ns()
    function()
    return {"wall_ns": time.monotonic_ns() - wall, "start": start,
            "cpu_ns": time.thread_time_ns() - cpu}


def grow(objects):
    grow.heap = [[] for _ in range(int(objects))]


def full():
    return timed(gc.collect)


def count_objects():
    return len(gc.get_objects())


def set_threshold(threshold):
    gc.set_threshold(int(threshold))
    return gc.get_threshold()


def keep_batches(rounds, size, kept):
    """Twice a second, makes a batch of objects, and keeps the latest ones."""
    batches = []
    for number in range(int(rounds)):
        batches.append([[] for _ in range(int(size) + number % 5)])
        del batches[:-int(kept)]
        gc.collect()
        time.sleep(0.5)


def nap(seconds):
    return timed(lambda: time.sleep(float(seconds)))


def slow_finalizer(seconds):
    """Says "inside" once the pause has begun."""
    Finalized(lambda: (say("inside"), time.sleep(float(seconds))))
    return full()


def blocked_finalizer():
    """The pause lasts until the next line of input."""
    Finalized(lambda: (say("inside"), sys.stdin.readline()))
    return full()


def automatic(rounds):
    """Returns what gc.callbacks saw of the collections that were counted."""
    seen, counted = [], [stats()]

    def note(phase, info):
        # 3.14.0 to 3.14.4 also call back for steps that they do not count.
        if phase == "stop" and stats() != counted[0]:
            counted[0] = stats()
            seen.append([str(info["generation"]), info["collected"],
                         info["uncollectable"]])

    kept = []
    gc.callbacks.append(note)
    gc.enable()
    for number in range(int(rounds)):
        Cycle()
        kept.append([number])
    gc.disable()
    gc.callbacks.clear()
    return seen


def uncollectable():
    """Only a type with the old tp_del slot still makes such garbage."""
    import _testcapi

    @_testcapi.with_tp_del
    class Legacy(Cycle):
        def __tp_del__(self):
            pass

    before = gc.get_stats()[2]
    Legacy()
    gc.collect()
    return {key: gc.get_stats()[2][key] - before[key] for key in before}


def examine():
    """Collects each generation, and returns how many objects it held."""
    sizes = [0, 0, 0]
    for generation in 2, 0, 1:
        kept = [[] for _ in range(1009 * (generation + 1))]
        held = 0
        for younger in range(generation + 1):
            held += len(gc.get_objects(younger))
        gc.collect(generation)
        sizes[generation] = held
        del kept
    return sizes


def nested():
    """Finalizers that collect again, and that raise."""
    results = []
    sys.unraisablehook = lambda failure: results.append("raised")
    for _ in range(5):
        Finalized(lambda: results.append(gc.collect()))
        Finalized(lambda: 1 / 0)
        gc.collect()
    return results


def greenlets():
    """Finalizers that switch to a greenlet, which collects and comes back."""
    import greenlet

    def other():
        while True:
            results.append(gc.collect())
            main.switch()

    results, main, side = [], greenlet.getcurrent(), greenlet.greenlet(other)
    for _ in range(50):
        Finalized(side.switch)
        gc.collect()
    greenlets.side = side
    return results


def abandon_thread():
    """Leaves a thread for good from inside a finalizer."""
    import ctypes

    def leave():
        ctypes.CDLL(None).syscall(60, 0)

    Finalized(leave)
    thread = threading.Thread(target=gc.collect, daemon=True)
    thread.start()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        time.sleep(0.01)


def thread_start():
    """Starts a thread that does the standard workload at thread_go."""
    gate = threading.Event()
    thread = threading.Thread(target=lambda: (gate.wait(), go()))
    thread.start()
    thread_start.latest = gate, thread
    return thread.native_id


def thread_go():
    gate, thread = thread_start.latest
    gate.set()
    thread.join()


def race(threads, times):
    """Returns how many of the racing calls really collected."""
    before = sum(stats().values())
    racers = [threading.Thread(target=young, args=[times])
              for _ in range(int(threads))]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    return sum(stats().values()) - before


def subinterpreter():
    """Answers twice: first with the subinterpreter's own statistics."""
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    subinterpreter.kept = interpreters.create()
    interpreters.run_string(subinterpreter.kept, """if True:
        import gc, os
        for _ in range(11):
            gc.collect(0)
        gc.disable()
        counts = [row["collections"] for row in gc.get_stats()]
        os.write(1, f"{counts}\\n".encode())""")
    return stats()


def main_thread_exits():
    import ctypes
    threading.Thread(target=lambda: (say(None), obey())).start()
    ctypes.CDLL(None).syscall(60, 0)


def fork(*order):
    """The child waits for SIGUSR1, obeys that one order, and exits."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    child = os.fork()
    if child:
        return child
    signal.sigwait([signal.SIGUSR1])
    carry_out(order)
    os._exit(0)


def release(child):
    os.kill(int(child), signal.SIGUSR1)
    return os.waitpid(int(child), 0)[1]


def fork_many(count):
    """Short processes, one after another, each with three collections."""
    for _ in range(int(count)):
        child = os.fork()
        if not child:
            young(3)
            os._exit(0)
        os.waitpid(child, 0)


def in_thread(*order):
    thread = threading.Thread(target=carry_out, args=[order])
    thread.start()
    thread.join()


def hand_over(*order):
    """The child takes the further orders, once the parent has obeyed this one,
    which must not return."""
    reader, writer = os.pipe()
    if os.fork():
        carry_out(order)
    os.close(writer)
    os.read(reader, 1)
    return os.getpid()


def leave():
    os._exit(0)


def map_code(count):
    """Leaves that many more mappings of code in the process."""
    import mmap
    with open(sys.executable, "rb") as file:
        map_code.kept = [mmap.mmap(file.fileno(), 1, mmap.MAP_PRIVATE,
                                   mmap.PROT_READ | mmap.PROT_EXEC)
                         for _ in range(int(count))]


def fork_idle(count):
    """Children that collect once, and then stay."""
    for _ in range(int(count)):
        if not os.fork():
            young(1)
            signal.pause()


def fork_ticking(times, gap):
    """The child collects at once, and then after each gap. Answers twice:
    first with the child's PID and each collection's delay from the fork."""
    began, delays = time.monotonic(), []
    child = os.fork()
    if child:
        return os.waitpid(child, 0)[1]
    for _ in range(int(times)):
        delays.append(time.monotonic() - began)
        young(1)
        time.sleep(float(gap))
    say([os.getpid(), delays])
    os._exit(0)


def longest_fork():
    """Forks until the next line of input. Returns the most seconds for one."""
    import select
    longest = 0
    say("forking")
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        began = time.monotonic()
        if not os.fork():
            os._exit(0)
        longest = max(longest, time.monotonic() - began)
        os.wait()
    sys.stdin.readline()
    return longest


def threads(count):
    for _ in range(int(count)):
        thread = threading.Thread()
        thread.start()
        thread.join()


def subprocesses(count):
    for _ in range(int(count)):
        spawn("/bin/true")


def execute(*command):
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    os.execv(command[0], command)


def spawn(*command):
    import subprocess
    return subprocess.call(command)


def chroot(folder):
    os.chroot(folder)


def retitle(title):
    retitle_hex(title.encode().hex())


def retitle_hex(title):
    """Overwrites the arguments, as setproctitle does."""
    with open("/proc/self/stat") as status:
        start, end = map(int, status.read().rsplit(")")[1].split()[45:47])
    with open("/proc/self/mem", "r+b") as memory:
        memory.seek(start)
        memory.write(bytes.fromhex(title).ljust(end - start, b"\0"))


def strict_seccomp():
    """From here on, any other system call kills the process."""
    import ctypes
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(0x80000000))
    for name in b"read write brk mmap munmap exit_group clock_gettime".split():
        number = seccomp.seccomp_syscall_resolve_name(name)
        seccomp.seccomp_rule_add(rules, 0x7fff0000, number, 0)
    return seccomp.seccomp_load(rules)


def carry_out(words):
    return globals()[words[0]](*words[1:])


def obey():
    for line in sys.stdin:
        say(carry_out(line.split()))
    os._exit(0)


if __name__ == "__main__":
    say(os.getpid())
    obey()
