"""The CPU time that tracing adds to a Node.js program."""
import random
import statistics

from bench.lab import cpu_ns
from bench.overhead import pin
from support import node

ROUNDS, CHURN, SCAVENGES = 21, 16, 200


def start_targets(lab):
    """Untraced, then traced. Each has its own copy and process."""
    targets = []
    for _ in range(2):
        build = node.private_copy(node.DISTRIBUTION, lab.new_path())
        command = node.command(build, lab.new_path(), "--no-trace-gc",
                               "--single-threaded-gc")
        targets.append(lab.spawn(command, build.env).ready())
        pin(targets[-1].pid, -1)
    return targets, lab.gctrace("-q", "-p", targets[1].pid)


def median_cpu_ns(targets, order):
    costs, turns = {target: [] for target in targets}, random.Random(1)
    for _ in range(ROUNDS):
        for target in turns.sample(targets, len(targets)):
            before = cpu_ns([target.pid])
            target.ask(order)
            costs[target].append(cpu_ns([target.pid]) - before)
    return [statistics.median(costs[target]) for target in targets]


def overhead(lab):
    targets, tracer = start_targets(lab)
    untraced, traced = median_cpu_ns(targets, f"minor {SCAVENGES}")
    yield None, (f"empty scavenges: "
                 f"{(traced - untraced) / SCAVENGES / 1000:.1f} us each, "
                 f"{traced / untraced:.2f}x the untraced CPU time")

    untraced, traced = median_cpu_ns(targets, f"churn {CHURN}")
    yield None, (f"a program that only allocates: {traced / untraced:.3f}x "
                 "the untraced CPU time")
    assert len(tracer.stop().pauses()) > ROUNDS * SCAVENGES
    assert not tracer.warnings
