"""LuaJIT and Tarantool against counts that their own Lua code keeps."""
import collections
import os
import pathlib
import signal
import time

import pytest

from support import breakpoints, builds, lua, services
from support.own_counts import readings
from support.processes import wait_until
from support.rows import collections_of, counter, total

# No package has Tarantool's counters. This names programs that do.
WITH_METRICS = os.environ.get("GCTRACE_TEST_TARANTOOLS", "").split()
EVERY_BUILD = [*lua.DISTRIBUTION, *WITH_METRICS,
               *(pytest.param(f"conda/{name}", marks=pytest.mark.slow)
                 for name in builds.conda_names("luajit"))]


@pytest.fixture
def luajit(folder):
    return lua.private_copy("luajit", folder)


@pytest.fixture(params=EVERY_BUILD)
def any_luajit(request, folder):
    return lua.private_copy(request.param, folder)


def faults(tracer):
    """These workloads do nothing but allocate, so their probes are costly."""
    return [line for line in tracer.warnings if "probes take" not in line]


def level(tracer, name):
    levels = [row["counters"][name] for row in tracer.events("sample")
              if name in row["counters"]]
    return levels[-1] if levels else None


def check_cycles(build, start, trace, rounds):
    target = start(build)
    tracer = trace("-p", target.pid)
    cycles = target.ask(f"allocate {rounds}")["cycles"]
    full = target.ask("full 7")
    pauses = tracer.stop().pauses()
    assert collections_of(tracer.snapshots()) == {"incremental": cycles,
                                                  "full": 7}
    assert full["cycles"] == 7 and not faults(tracer)
    assert 0 <= full["heap"] - pauses[-1]["heap_bytes"] < 1024
    assert level(tracer, "heap_bytes_now") == pauses[-1]["heap_bytes"]
    return tracer, [row for row in pauses if row["generation"] != "full"]


def test_a_newer_version_is_judged_by_its_code(luajit, start, trace):
    luajit.program.write_bytes(luajit.program.read_bytes().replace(
        b"LuaJIT 2.", b"LuaJIT 7."))
    tracer, _ = check_cycles(luajit, start, trace, 10_007)
    attach, = tracer.events("attach")
    assert attach["version"].startswith("7.")
    assert not readings(tracer, attach["pid"])


def test_cycles_equal_a_count_kept_in_lua(any_luajit, start, trace):
    tracer, steps = check_cycles(any_luajit, start, trace, 100_003)
    by_cycle = collections.defaultdict(list)
    for step in steps:
        by_cycle[step["collection"]].append(step["phase"])
    assert len(by_cycle) == total(steps, "collections") > 3
    for phases in by_cycle.values():
        assert phases[0] == "pause" and phases.count("atomic") == 1
    assert steps[0]["cause"] == "allocation"
    assert steps[-1]["cause"] == "explicit"
    line, = (line for line in tracer.stdout.splitlines()
             if line.endswith("incremental, atomic"))
    assert int(line.split()[0]) == len(by_cycle)


def test_the_heaps_level_is_from_a_cycles_end(luajit, start, trace):
    target = start(luajit)
    tracer = trace("-p", target.pid)
    target.ask("hold 20000 0 0")
    target.ask("allocate 10007")
    ended = tracer.stop().pauses()[-1]["heap_bytes"]
    assert level(tracer, "heap_bytes_now") == ended

    tracer = trace("-p", target.pid)
    target.ask("step")
    assert tracer.stop().pauses() and not level(tracer, "heap_bytes_now")


@pytest.mark.core
def test_a_few_cycles(luajit, start, trace):
    check_cycles(luajit, start, trace, 503)


def test_compiled_code_is_traced_from_the_start(any_luajit, trace):
    tracer = trace(command=any_luajit.command("orders", "allocate", 300_007),
                   env=any_luajit.env)
    cycles = tracer.answer()["cycles"]
    atomic = [row for row in tracer.ended().pauses()
              if row["phase"] == "atomic"]
    # The script runs a cycle before it counts, and so may its host.
    assert 3 < cycles < len(atomic) == collections_of(
        tracer.snapshots())["incremental"]


def test_aborts_and_restores_equal_jit_attach(any_luajit, start, trace):
    target = start(any_luajit)
    tracer = trace("-p", target.pid)
    target.ask("full 1")
    tracer.await_event("sample", target.pid)
    seen = target.ask("jit")
    rows = tracer.stop().snapshots()
    assert counter(rows, "jit_trace_abort") == seen["aborts"] > 20
    assert counter(rows, "jit_snap_restore") == seen["exits"] > 20


def test_counters_survive_an_exit_and_a_full_ring(luajit, start, trace):
    target = start(luajit)
    tracer = trace("-p", target.pid, "--ring-size", "4K")
    tracer.signal(signal.SIGSTOP)
    cycles = target.ask("allocate 100003")["cycles"]
    seen = target.ask("jit")
    target.finish()
    tracer.signal(signal.SIGCONT)
    rows = tracer.ended().snapshots()
    assert total(rows, "lost") and total(rows, "collections") == cycles
    assert counter(rows, "jit_trace_abort") == seen["aborts"]


def test_a_throwing_finalizer_changes_nothing(any_luajit, start, trace):
    untraced, target = start(any_luajit), start(any_luajit)
    tracer = trace("-p", target.pid)
    answer = target.ask("throw 20")
    assert answer == untraced.ask("throw 20")
    target.ask("throw_and_rest")
    assert target.finish() == untraced.finish() == 0
    assert collections_of(tracer.ended().snapshots())["full"] == 11
    assert not tracer.events("unfinished")


def test_a_collection_in_a_finalizer_is_part_of_the_pause(luajit, start,
                                                          trace):
    target = start(luajit)
    tracer = trace("-p", target.pid)
    target.ask("nest")
    pause, = tracer.stop().pauses()
    assert pause["collections"] == 2 and pause["pause_ns"] > 50e6


def test_estimates_of_bytes_follow_the_heap(luajit, start, trace):
    target = start(luajit)
    tracer = trace("-p", target.pid)
    target.ask("full 1")
    target.ask("allocate 100003")
    rows, pauses = tracer.stop().snapshots(), tracer.pauses()
    allocated = counter(rows, "gc_allocated_est")
    growth = pauses[-1]["heap_bytes"] - pauses[0]["heap_bytes"]
    # A table of two and a short string each round.
    assert 100 < allocated / 100_003 < 160
    assert abs(allocated - counter(rows, "gc_freed_est") - growth) < 100_000
    assert not any(name.startswith(("gc_steps", "strhash_hit", "gc_tabnum"))
                   for row in rows for name in row["counters"])


def test_deep_counts(any_luajit, start, trace):
    target = start(any_luajit)
    names = [f"gc_{kind}num_now" for kind in ("tab", "udata", "cdata")]
    levels = []
    for order in "hold 0 0 0", "hold 5003 701 1009":
        tracer = trace("-p", target.pid, "--deep")
        target.ask(order)
        tracer.stop()
        levels.append([level(tracer, name) or level(tracer, f"{name}_est")
                       for name in names])
    made = [after - before for before, after in zip(*levels)]
    assert made[:2] == [5003, 701] and abs(made[2] - 1009) < 3

    tracer = trace("-p", target.pid, "--deep")
    target.ask("full 1")
    tracer.await_event("sample", target.pid)
    target.ask("intern 1009 3")
    rows = tracer.stop().snapshots()
    hits, misses = (counter(rows, name) + counter(rows, f"{name}_est")
                    for name in ("strhash_hit", "strhash_miss"))
    assert 1009 <= misses < 1050 and 3027 <= hits < 5000
    assert counter(rows, "gc_steps_atomic") in (1, 2)
    assert counter(rows, "gc_steps_propagate") > 5003


@pytest.mark.parametrize("program", WITH_METRICS or [pytest.param(
    None, marks=pytest.mark.skip(
        "set GCTRACE_TEST_TARANTOOLS to builds with misc.getmetrics()"))])
def test_own_counters_equal_getmetrics(program, folder, trace):
    build = lua.private_copy(program, folder)
    tracer = trace(command=build.command("orders"))
    tracer.ready()
    for order in "allocate 100003", "jit", "hold 5003 701 1009", "metrics":
        tracer.ask(order)
    before, after = tracer.ask("metrics"), tracer.ask("metrics")
    wait_until(lambda: counter(tracer.events("sample"), "strhash_hit")
               > after["strhash_hit"], "a poll")
    tracer.finish()
    rows = tracer.snapshots()
    compared = 0
    for name, value in after.items():
        read = level(tracer, f"{name}_now") or counter(rows, name)
        # Giving the answer moves some on, by no more than an order does.
        if name not in ("gc_total", "gc_strnum", "jit_mcode_size",
                        "jit_trace_num"):
            assert value <= read <= 2 * value - before[name], name
            compared += 1
    assert compared == 15


def test_each_thread_may_have_a_state_of_its_own(folder, trace):
    build = lua.private_copy("luajit2", folder)
    tracer = trace(command=build.command("orders", "full", 13),
                   env={**build.env, "THREADS": "11"})
    full = [row for row in tracer.ended().pauses()
            if row["generation"] == "full"]
    assert len({row["collection"] for row in full}) == len(full) == 11 * 13
    assert len({row["tid"] for row in full}) == 11


def has_breakpoints(pid, build):
    return bool(breakpoints.changed_offsets(pid, build.probed))


@pytest.mark.core
def test_bystanders_get_no_probes(luajit, start, trace):
    target, older = start(luajit), start(luajit)
    tracer = trace("-p", target.pid)
    newer = start(luajit)
    assert has_breakpoints(target.pid, luajit)
    assert not has_breakpoints(older.pid, luajit)
    assert not has_breakpoints(newer.pid, luajit)
    tracer.stop()
    assert not has_breakpoints(target.pid, luajit)


@pytest.mark.core
def test_forks_and_execs_are_counted_once(luajit, start, trace):
    target = start(luajit)
    tracer = trace("-p", target.pid)
    child = target.ask("fork")["pid"]
    tracer.await_event("attach", child)
    target.ask("full 3")
    target.tell("exec " + " ".join(luajit.command("orders")))
    target.ready()
    tracer.await_event("attach", child, 2)
    target.ask("full 5")
    assert collections_of(tracer.stop().snapshots(child))["full"] == 8


def test_the_whole_host_probes_it_only_if_named(luajit, start, trace):
    targets = [start(luajit), start(luajit)]
    tracer = trace("--method", "code")
    tracer.await_message("2 luajit processes are left out")
    assert not has_breakpoints(targets[0].pid, luajit)
    targets[0].ask("full 3")
    assert not tracer.stop().pauses(targets[0].pid)

    tracer = trace("-r", "luajit")
    targets.append(start(luajit))
    tracer.await_event("attach", targets[-1].pid)
    for target in targets:
        target.ask("full 3")
    assert collections_of(tracer.stop().snapshots())["full"] == 9
    assert not tracer.warnings


def test_only_costly_probes_earn_a_warning(luajit, start, trace):
    target = start(luajit)
    target.ask("hold 200003 0 0")
    tracer = trace("-p", target.pid, "-i", "100ms")
    began = time.monotonic()
    while time.monotonic() < began + 1:
        target.ask("full 5")
    assert not tracer.stop().warnings

    target = start(luajit)
    tracer = trace("-p", target.pid, "-i", "100ms")
    wait_until(lambda: target.ask("allocate 100003") and tracer.warnings,
               "the warning")
    warning, = tracer.stop().warnings
    assert f"% of the CPU time of pid {target.pid}" in warning


def test_nginx_is_traced_through_its_workers(folder, spawn, trace):
    port = services.free_port()
    master = spawn(*lua.nginx(folder, port))
    services.await_port(port)
    children = pathlib.Path(f"/proc/{master.pid}/task/{master.pid}/children")
    while len({services.get(port).split()[0] for _ in range(9)}) < 2:
        continue
    maps = pathlib.Path(f"/proc/{master.pid}/maps").read_text()
    assert maps.count("libluajit") == maps.count(f"{folder}/lib/libluajit")
    tracer = trace("-p", master.pid)
    cycles = collections.Counter()
    for _ in range(41):
        worker, count = map(int, services.get(port).split())
        cycles[worker] += count
    tracer.stop()
    assert set(cycles) == set(map(int, children.read_text().split()))
    for worker, count in cycles.items():
        assert collections_of(tracer.snapshots(worker)) == {
            "incremental": count}
    assert not faults(tracer)
