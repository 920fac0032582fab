"""The CPU time that tracing adds to a pause of HotSpot."""
import os
import statistics

from bench.lab import cpu_ns
from support import jvm

ROUNDS, BATCHES, ORDER = 9, 9, "garbage 50"
# Nothing survives in this, so pauses are as short and as many as they can be.
YOUNG_GENERATION = "-Xmn1m"


def cpu_ns_per_pause(target):
    costs = []
    for _ in range(BATCHES):
        pauses, before = target.ask("counts")["Copy"], cpu_ns([target.pid])
        target.ask(ORDER)
        spent = cpu_ns([target.pid]) - before
        costs.append(spent / (target.ask("counts")["Copy"] - pauses))
    return statistics.median(costs)


def per_pause(lab):
    """One process is traced on and off: two JVMs differ by more than that."""
    build = jvm.private_copy("java", lab.new_path())
    target = lab.spawn(["taskset", "-c", max(os.sched_getaffinity(0)),
                        *jvm.command(build, None, "Serial", YOUNG_GENERATION)
                        ]).ready()
    cpu_ns_per_pause(target)  # For the compilers to finish.
    untraced, added = [], []
    for _ in range(ROUNDS):
        untraced.append(cpu_ns_per_pause(target))
        tracer = lab.gctrace("-q", "-p", target.pid)
        added.append(cpu_ns_per_pause(target) - untraced[-1])
        assert tracer.stop().pauses()
    untraced_us, added_us = (statistics.median(each) / 1000
                             for each in (untraced, added))
    yield None, (f"Serial, with a 1 MiB young generation: {added_us:.1f} us a "
                 f"pause, {1 + added_us / untraced_us:.3f}x the untraced CPU "
                 "time")
