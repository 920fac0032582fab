"""What following each piece of advice for Go gains."""
from bench.advice import falls
from support import cgroups, go_scenes, golang
from support.go_scenes import advice_of, settings_in

ORDER = "serve 60000"


def before_and_after(stage, name, env, order=ORDER, wrapper=()):
    before = stage.play(order, env, wrapper)
    change = settings_in(advice_of(before)[name])
    return before, stage.play(order, {**env, **change}, wrapper)


def figures(runs, name, unit=1e6):
    return [run["counters"][name] / unit for run in runs]


def room_gains(stage, name, env):
    runs = before_and_after(stage, name, env)
    yield falls(f"{name}, GC's CPU", *figures(runs, "gc_cpu_ns_est"), 2)
    yield None, ("{}, the process's CPU: {:,.0f} ms to {:,.0f} ms; resident: "
                 "{:.0f} MiB to {:.0f} MiB").format(
        name, *figures(runs, "process_cpu_ns"),
        *figures(runs, "rss_anon_bytes_now", 1 << 20))


def quota_gains(stage):
    with cgroups.cgroup() as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group)
        runs = before_and_after(stage, "go-maxprocs", go_scenes.MANY_PROCS,
                                "serve 15000", cgroups.joining(group))
    yield falls("go-maxprocs, the process's CPU",
                *figures(runs, "process_cpu_ns"), 1.1)
    yield None, "go-maxprocs, longest pause: {:.2f} ms to {:.2f} ms".format(
        *(run["max_ns"] / 1e6 for run in runs))


def gains(lab):
    stage = go_scenes.Stage(golang.program(lab.folder, name="busy").program,
                            lab.folder, lab.children)
    yield from room_gains(stage, "go-gogc", {})
    yield from room_gains(stage, "go-memory-limit", go_scenes.TIGHT_LIMIT)
    yield from quota_gains(stage)
