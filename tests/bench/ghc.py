"""The CPU time that tracing adds to a Haskell program, also with --deep."""
from bench.turns import added_us, median_cpu_ns, times
from support import builds, haskell

ROUNDS, COLLECTIONS, CHURN, STABLE_POINTERS = 31, 500, 100, 10_000
WAYS = {"nothing": None, "gctrace": [], "--deep": ["--deep"]}


def start_targets(lab):
    """Each way of tracing has its own copy and process."""
    build = haskell.Programs(lab.new_path()).get("threaded", stripped=False)
    targets = {}
    for way, options in WAYS.items():
        copy = builds.copy_file(build.program, lab.new_path(), strip=False)
        targets[way] = lab.spawn([copy, "+RTS", "-I0"]).ready()
        if options is not None:
            tracer = lab.gctrace("-q", *options, "-p", targets[way].pid)
            assert not tracer.warnings
    return targets


def describe(label, costs, way):
    return (f"{label}, {way}: {added_us(costs, way, COLLECTIONS):.1f} us each,"
            f" {times(costs, way):.2f}x the untraced CPU time")


def overhead(lab):
    targets = start_targets(lab)
    costs = median_cpu_ns(targets, f"churn {CHURN}", ROUNDS)
    yield None, (f"a program that only allocates: "
                 f"{times(costs, 'gctrace'):.3f}x the untraced CPU time, "
                 f"{times(costs, '--deep'):.3f}x with --deep")

    costs = median_cpu_ns(targets, f"minor {COLLECTIONS}", ROUNDS)
    for way in "gctrace", "--deep":
        yield None, describe("empty collections", costs, way)

    for target in targets.values():
        target.ask(f"stable {STABLE_POINTERS}")
    costs = median_cpu_ns(targets, f"minor {COLLECTIONS}", ROUNDS)
    yield None, describe(f"collections with {STABLE_POINTERS:,} stable "
                         "pointers", costs, "--deep")
