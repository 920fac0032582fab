"""The CPU time that tracing adds to a Node.js program."""
from bench.turns import added_us, median_cpu_ns, times
from support import node

ROUNDS, CHURN, SCAVENGES = 21, 16, 200


def start(lab):
    """Each process has its own copy."""
    build = node.private_copy(node.DISTRIBUTION, lab.new_path())
    return lab.spawn(node.command(build, lab.new_path(), "--no-trace-gc",
                                  "--single-threaded-gc"), build.env).ready()


def overhead(lab):
    targets = {"nothing": start(lab), "gctrace": start(lab)}
    tracer = lab.gctrace("-q", "-p", targets["gctrace"].pid)
    costs = median_cpu_ns(targets, f"minor {SCAVENGES}", ROUNDS)
    yield None, (f"empty scavenges: "
                 f"{added_us(costs, 'gctrace', SCAVENGES):.1f} us each, "
                 f"{times(costs, 'gctrace'):.2f}x the untraced CPU time")

    costs = median_cpu_ns(targets, f"churn {CHURN}", ROUNDS)
    yield None, (f"a program that only allocates: "
                 f"{times(costs, 'gctrace'):.3f}x the untraced CPU time")
    assert len(tracer.stop().pauses()) > ROUNDS * SCAVENGES
    assert not tracer.warnings
