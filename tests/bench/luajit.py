"""What LuaJIT's probes cost a traced process, and a bystander."""
import random
import statistics

from bench.lab import cpu_ns
from bench.overhead import pin
from support import lua
from support.rows import total

ROUNDS, RECORDS = 21, 100_000


def per_step(lab):
    """The first three run one file; the untraced one has its own copy."""
    shared, own = (lua.private_copy("luajit", lab.new_path()) for _ in "12")
    targets = {way: lab.start(shared)
               for way in ("traced", "deep", "bystander")}
    targets["untraced"] = lab.start(own)
    tracer = lab.gctrace("-q", "-p", targets["traced"].pid)
    lab.gctrace("-q", "--deep", "-p", targets["deep"].pid)

    costs, order = {way: [] for way in targets}, random.Random(1)
    for target in targets.values():
        pin(target.pid, -1)
    for _ in range(ROUNDS):
        for way in order.sample(sorted(targets), len(targets)):
            before = cpu_ns([targets[way].pid])
            targets[way].ask(f"allocate {RECORDS}")
            costs[way].append(cpu_ns([targets[way].pid]) - before)
    steps = total(tracer.stop().snapshots(), "pauses") / ROUNDS
    ns = {way: statistics.median(each) for way, each in costs.items()}
    times = {way: ns[way] / ns["untraced"] for way in ns}
    yield (None, f"{(ns['traced'] - ns['untraced']) / steps / 1000:.2f} us a "
           f"step, at {steps / ns['untraced'] * 1e9:.0f} steps a second: "
           f"{times['traced']:.2f}x the CPU; with --deep {times['deep']:.1f}x")
    yield (times["bystander"] < 1.05, f"a bystander: {times['bystander']:.2f}x"
           " the CPU (target: the same, within 5%)")
