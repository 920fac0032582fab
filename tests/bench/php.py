"""What a run of PHP's cycle collector costs when it is traced."""
from bench.turns import added_us, median_cpu_ns
from support import php

ROUNDS, RUNS = 21, 2000


def per_run(lab):
    """Each run comes with a second call that has nothing to do."""
    targets = {way: lab.start(php.private_copy("debian", lab.new_path()))
               for way in ("nothing", "gctrace")}
    tracer = lab.gctrace("-q", "-p", targets["gctrace"].pid)
    costs = median_cpu_ns(targets, f"asked {RUNS}", ROUNDS)
    assert len(tracer.stop().pauses()) == ROUNDS * RUNS
    yield None, f"{added_us(costs, 'gctrace', 2 * RUNS):.1f} us a call"
