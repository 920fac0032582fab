"""For tests of sampling. Each order answers with what Python itself measured.

The same script exists for Ruby, PHP and LuaJIT. `run SECONDS` uses that much
CPU time, on short collections and other work, with a long pause now and then.
"""
import gc
import hashlib
import json
import os
import sys
import threading
import time

LONG_PAUSE, ROUNDS_PER_LONG_PAUSE = 0.05, 40
kept = []


def keep_enough_for_a_long_pause():
    """A busy machine can triple one timing. So a heap that is too small for a
    fast machine, but right for an emulated one, must take far longer."""
    gc.disable()
    took = 0
    while took < LONG_PAUSE * (4 if len(kept) < 2_000_000 else 1):
        kept.extend([] for _ in range(max(len(kept) // 2, 300_000)))
        gc.collect()
        began = time.thread_time()
        gc.collect()
        took = time.thread_time() - began


def counts():
    return {str(generation): row["collections"]
            for generation, row in enumerate(gc.get_stats())}


def collect(generation, own):
    start, cpu = time.time(), time.thread_time()
    gc.collect(generation)
    cpu = time.thread_time() - cpu
    own["gc_cpu"] += cpu
    if generation:
        own["pauses"].append([start, time.time() - start, cpu])


def run(seconds):
    own, before, rounds = {"gc_cpu": 0, "pauses": []}, counts(), 0
    began = time.process_time()
    while time.process_time() - began < float(seconds):
        young = [[] for _ in range(20_000)]
        collect(0, own)
        sum(number * number for number in range(len(young) * 4))
        if rounds % ROUNDS_PER_LONG_PAUSE == 0:
            collect(2, own)
        rounds += 1
    own["cpu"] = time.process_time() - began
    own["counts"] = {name: count - before[name]
                     for name, count in counts().items()}
    return own


def beside_hashing(seconds):
    """Another thread is busy all the while, without the GIL."""
    def hash_until_done():
        while not done.is_set():
            hashlib.pbkdf2_hmac("sha256", b"", b"", 500_000)

    done, began = threading.Event(), time.process_time()
    hasher = threading.Thread(target=hash_until_done)
    hasher.start()
    own = run(seconds)
    done.set()
    hasher.join()
    return {**own, "cpu": time.process_time() - began,
            "tid": threading.get_native_id()}


def in_subinterpreter():
    """Its collection is one long pause, and the main interpreter has none."""
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    in_subinterpreter.kept = interpreters.create()
    interpreters.run_string(in_subinterpreter.kept, f"""if True:
        import gc, os, time
        gc.disable()
        kept = [[] for _ in range({len(kept)})]
        start, cpu = time.time(), time.thread_time()
        gc.collect()
        pause = [start, time.time() - start, time.thread_time() - cpu]
        os.write(1, f"{{pause}}\\n".encode())""")


def hand_over():
    """A fork takes the orders from here on."""
    if os.fork():
        os.wait()
        os._exit(0)
    gc.collect(0)
    return os.getpid()


keep_enough_for_a_long_pause()
print(os.getpid(), flush=True)
for line in sys.stdin:
    name, *arguments = line.split()
    print(json.dumps(globals()[name](*arguments)), flush=True)
os._exit(0)
