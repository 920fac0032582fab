"""What --stacks adds to the cost of tracing a collection."""
import statistics

from bench.turns import median_cpu_ns

ROUNDS, COLLECTIONS = 31, 2000


def measure(lab, name):
    """CPU time and reported pause, in us. The two targets take turns."""
    ways = {"plain": [], "stacks": ["--stacks"]}
    targets = {way: lab.start(lab.copy(name)) for way in ways}
    tracers = {way: lab.gctrace("-q", "-p", targets[way].pid, *ways[way])
               for way in ways}

    costs = median_cpu_ns(targets, f"young {COLLECTIONS}", ROUNDS)
    pauses = {way: tracers[way].stop().pauses() for way in ways}
    placed = sum(bool(row["where"]) for row in pauses["stacks"])
    assert placed == ROUNDS * COLLECTIONS
    return ({way: costs[way] / COLLECTIONS / 1000 for way in ways},
            {way: statistics.median(row["pause_ns"] for row in rows) / 1000
             for way, rows in pauses.items()})


def per_collection(lab):
    for name, label in ("python", "Debian"), ("python-3.13", "conda-forge"):
        cpu, pause = measure(lab, name)
        yield (None, f"{label}: --stacks adds "
               f"{cpu['stacks'] - cpu['plain']:.2f} us a collection, "
               f"{cpu['stacks'] / cpu['plain']:.2f}x an empty one traced "
               f"without it; that pause reads {pause['stacks']:.2f} us, "
               f"against {pause['plain']:.2f} us")
