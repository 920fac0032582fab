"""What LuaJIT's probes cost a traced process, and a bystander."""
from bench.turns import added_us, median_cpu_ns, times
from support import lua
from support.rows import total

ROUNDS, RECORDS = 21, 100_000


def per_step(lab):
    """The first three run one file; the untraced one has its own copy."""
    shared, own = (lua.private_copy("luajit", lab.new_path()) for _ in "12")
    targets = {way: lab.start(shared)
               for way in ("traced", "deep", "bystander")}
    targets["nothing"] = lab.start(own)
    tracer = lab.gctrace("-q", "-p", targets["traced"].pid)
    lab.gctrace("-q", "--deep", "-p", targets["deep"].pid)

    costs = median_cpu_ns(targets, f"allocate {RECORDS}", ROUNDS)
    steps = total(tracer.stop().snapshots(), "pauses") / ROUNDS
    yield None, (f"{added_us(costs, 'traced', steps):.2f} us a step, at "
                 f"{steps / costs['nothing'] * 1e9:.0f} steps a second: "
                 f"{times(costs, 'traced'):.2f}x the CPU; with --deep "
                 f"{times(costs, 'deep'):.1f}x")
    spared = times(costs, "bystander")
    yield spared < 1.05, (f"a bystander: {spared:.2f}x the CPU (target: the "
                          "same, within 5%)")
