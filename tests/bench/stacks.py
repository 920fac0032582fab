"""What --stacks and --garbage add to a collection, and to a recording."""
from bench.turns import median_cpu_ns
from support import advice

ROUNDS, COLLECTIONS, FRAMES, MOST_US = 21, 500, 50, 10
# The workload, and an order that collects so many times.
CASES = [
    ("--stacks", "python", "places", f"descend {FRAMES - 5} {COLLECTIONS}"),
    ("--stacks", "python-3.13", "places",
     f"descend {FRAMES - 5} {COLLECTIONS}"),
    ("--stacks", "ruby", "stacks", f"repeat {FRAMES - 6} {COLLECTIONS}"),
    ("--garbage", "python", "garbage", f"litter 20 {COLLECTIONS}"),
    ("--garbage", "python-3.13", "garbage", f"litter 20 {COLLECTIONS}")]


def added_us(lab, option, name, workload, order):
    """Over a process that is traced without the option. The two take turns."""
    ways, targets = {"plain": [], "with": [option]}, {}
    for way in ways:
        build = lab.copy(name)
        targets[way] = lab.spawn(build.command(workload), build.env).ready()
    tracers = {way: lab.gctrace("-q", "-p", targets[way].pid, *ways[way])
               for way in ways}
    costs = median_cpu_ns(targets, order, ROUNDS)
    rows = tracers["with"].stop().events()
    assert any(row["stack"] or row["garbage_type"] for row in rows)
    assert not tracers["with"].warnings + tracers["plain"].stop().warnings
    return (costs["with"] - costs["plain"]) / COLLECTIONS / 1000


def bytes_for_each_pause(lab, *options):
    worker, _ = advice.serve_django(lab.copy("python"), lab.spawn, lab.gctrace,
                                    400, options)
    return worker.tracer.record.stat().st_size / len(worker.tracer.pauses())


def per_collection(lab):
    for option, name, *work in CASES:
        added = added_us(lab, option, name, *work)
        yield added <= MOST_US, (f"{name}: {option} adds {added:.1f} us a "
                                 f"collection (target: {MOST_US} us)")
    plain, larger = (bytes_for_each_pause(lab, *options)
                     for options in ([], ["--stacks"]))
    yield larger <= 2 * plain, (
        f"Django's recording with --stacks: {larger:.0f} bytes a pause, "
        f"{larger / plain:.2f}x that without (target: 2x)")
