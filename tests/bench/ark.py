"""The CPU time that tracing adds to a pause of the stand-in for Ark."""
import random
import statistics

from bench.lab import cpu_ns
from bench.overhead import pin
from support import ark

ROUNDS, COLLECTIONS = 31, 2000
# An unoptimised function starts with a push, as the real ones do.
FLAGS = "-O0", ark.HIDDEN


def added_per_pause(lab, version):
    """Each way of tracing has its own copy and process. They take turns."""
    copies = {way: ark.standin(lab.new_path(), version, *FLAGS)
              for way in ("nothing", "floor", "gctrace")}
    targets = {way: lab.spawn([build.program]).ready()
               for way, build in copies.items()}
    lab.floor(copies["floor"])
    tracer = lab.gctrace("-q", "-p", targets["gctrace"].pid)

    costs = {way: [] for way in targets}
    order = random.Random(1)
    for target in targets.values():
        pin(target.pid, -1)
    for _ in range(ROUNDS):
        for way in order.sample(sorted(targets), len(targets)):
            before = cpu_ns([targets[way].pid])
            targets[way].ask(f"young {COLLECTIONS}")
            costs[way].append(cpu_ns([targets[way].pid]) - before)
    assert len(tracer.stop().pauses()) == ROUNDS * COLLECTIONS
    untraced = statistics.median(costs.pop("nothing"))
    return {way: (statistics.median(each) - untraced) / COLLECTIONS / 1000
            for way, each in costs.items()}


def per_pause(lab):
    for version in "5.0+", "3.2":
        us = added_per_pause(lab, version)
        yield (us["gctrace"] <= 1.35 * us["floor"],
               f"stand-in for Ark {version}: {us['gctrace']:.2f} us a pause, "
               f"{us['gctrace'] / us['floor']:.2f}x the floor of "
               f"{us['floor']:.2f} us (target: 1.35x)")
