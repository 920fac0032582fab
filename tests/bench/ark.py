"""The CPU time that tracing adds to a pause of the stand-in for Ark."""
from bench.turns import added_us, median_cpu_ns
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

    costs = median_cpu_ns(targets, f"young {COLLECTIONS}", ROUNDS)
    assert len(tracer.stop().pauses()) == ROUNDS * COLLECTIONS
    return {way: added_us(costs, way, COLLECTIONS) for way in costs}


def per_pause(lab):
    for version in "5.0+", "3.2":
        us = added_per_pause(lab, version)
        yield (us["gctrace"] <= 1.5 * us["floor"],
               f"stand-in for Ark {version}: {us['gctrace']:.2f} us a pause, "
               f"{us['gctrace'] / us['floor']:.2f}x the floor of "
               f"{us['floor']:.2f} us (target: 1.5x)")
