"""The CPU time that tracing adds to a pause of HotSpot."""
import random
import statistics

from bench.lab import cpu_ns
from support import jvm

ROUNDS, CHURN_MIB = 21, 200
# A young generation of 1 MiB, for as many pauses as a program can have.
FLAGS = "-Xmn1m", "-XX:MaxTenuringThreshold=0"


def start_targets(lab):
    """Each way of tracing has its own copy and process."""
    targets = {}
    for way in "nothing", "gctrace":
        build = jvm.private_copy("java", lab.new_path())
        targets[way] = lab.spawn(jvm.command(build, None, "Serial",
                                             *FLAGS)).ready()
        targets[way].ask(f"churn {5 * CHURN_MIB}")
    return targets


def per_pause(lab):
    targets = start_targets(lab)
    tracer = lab.gctrace("-q", "-p", targets["gctrace"].pid)
    costs, turns = {way: [] for way in targets}, random.Random(1)
    for _ in range(ROUNDS):
        for way in turns.sample(sorted(targets), len(targets)):
            before = cpu_ns([targets[way].pid])
            targets[way].ask(f"churn {CHURN_MIB}")
            costs[way].append(cpu_ns([targets[way].pid]) - before)
    pauses = len(tracer.stop().pauses()) / ROUNDS
    untraced, traced = (statistics.median(costs[way])
                        for way in ("nothing", "gctrace"))
    yield None, (f"Serial with a 1 MiB young generation: "
                 f"{(traced - untraced) / pauses / 1000:.1f} us a pause, "
                 f"{traced / untraced:.3f}x the untraced CPU time")
