"""What a run of PHP's cycle collector costs when it is traced."""
import statistics

from bench.lab import cpu_ns
from bench.overhead import pin
from support import php

ROUNDS, RUNS = 21, 2000


def per_run(lab):
    """Each run comes with a second call that has nothing to do."""
    traced, untraced = (lab.start(php.private_copy("debian", lab.new_path()))
                        for _ in "12")
    tracer = lab.gctrace("-q", "-p", traced.pid)
    costs = {traced: [], untraced: []}
    for _ in range(ROUNDS):
        for target, each in costs.items():
            pin(target.pid, -1)
            before = cpu_ns([target.pid])
            target.ask(f"asked {RUNS}")
            each.append(cpu_ns([target.pid]) - before)
    assert len(tracer.stop().pauses()) == ROUNDS * RUNS
    with_probes, without = map(statistics.median, costs.values())
    yield None, f"{(with_probes - without) / (2 * RUNS) / 1000:.1f} us a call"
