"""Each piece of advice: a program that earns it, the same program after
following it, and one that has no need of it.

Improvement is judged by counts and CPU time, which a busy machine leaves
alone. With -s, the figures are printed.
"""
import dataclasses
import json
import pathlib
import re
import shutil
import signal
import subprocess
import time

import pytest

from support import builds, cgroups, lua, services
from support.processes import Tracer, run_gctrace
from support.rows import total

SCENES = builds.WORKLOADS / "advice"


def advice_in(path):
    """By process, then by id."""
    result = run_gctrace("report", "--format", "json", path)
    assert result.returncode == 0, result.stderr
    return {process["pid"]: {piece["id"]: piece for piece in process["advice"]}
            for process in json.loads(result.stdout)["processes"]}


def cpu_ns(pauses):
    return total(pauses, "cpu_ns")


def collections(pauses):
    return total(pauses, "collections")


def assert_falls(what, before, after, factor):
    print(f"\n{what}: {before:,.0f} -> {after:,.0f}")
    assert before > 0 and before >= factor * after, what


@dataclasses.dataclass
class Run:
    tracer: Tracer
    pid: int

    def __post_init__(self):
        self.all = self.tracer.pauses(self.pid)
        self.automatic = self.pauses(cause="threshold")
        self.advice = advice_in(self.tracer.record)[self.pid]

    def pauses(self, **wanted):
        return [row for row in self.all if wanted.items() <= row.items()]

    def earned(self, name):
        assert name in self.advice, self.tracer.stderr
        print("\n", self.advice[name]["evidence"])
        return self.advice[name]

    def from_snapshots(self):
        return advice_in(self.tracer.csv)[self.pid]

    def waited_more_than_it_worked(self):
        timed = [row for row in self.all if row["cpu_ns"] is not None]
        return total(timed, "pause_ns") > 2 * cpu_ns(timed)

    def assert_healthy(self):
        """A busy machine can earn any program the advice on waiting."""
        assert self.all
        excused = {"off-cpu"} if self.waited_more_than_it_worked() else set()
        assert set(self.advice) <= excused
        assert set(self.from_snapshots()) <= excused


@pytest.fixture
def play(children, folder):
    """Runs a scene under gctrace, to its end."""
    def run(build, *arguments, env=None, wrapper=(), options=()):
        command = ([build.program] if build.runtime == "ghc"
                   else build.command("advice/scenes"))
        tracer = Tracer(folder / f"run-{len(children)}", options,
                        [*wrapper, *command, *arguments],
                        {**build.env, **(env or {})})
        children.append(tracer)
        return Run(tracer.ended(), tracer.pauses()[0]["pid"])
    return run


def settings_in(piece):
    return dict(re.findall(r"(RUBY_GC_\w+)=(\d+)", piece["remedy"]))


def longest_cpu_ns(run):
    return max(row["cpu_ns"] for row in run.automatic)


def test_python_freeze(any_python, play):
    before = play(any_python, "large_heap")
    full = before.pauses(generation="2", cause="threshold")
    if any_python.incremental or any_python.free_threaded:
        assert before.all and not full
        assert "python-freeze" not in before.advice
        return
    piece = before.earned("python-freeze")
    assert "gc.freeze()" in piece["remedy"]
    assert piece["evidence"].startswith(f"{len(full)} automatic full")
    assert f", {total(full, 'collected')} (" in piece["evidence"]
    after = play(any_python, "large_heap", "freeze")
    assert "python-freeze" not in after.advice
    assert_falls("longest pause", longest_cpu_ns(before),
                 longest_cpu_ns(after), 3)


def test_full_collections_that_free_much_earn_no_freeze(python, play):
    run = play(python, "old_garbage")
    assert len(run.pauses(generation="2")) >= 7
    assert "python-freeze" not in {**run.advice, **run.from_snapshots()}


def test_python_freeze_in_a_gunicorn_worker(python, spawn, trace):
    def serve(**env):
        builds.need("/usr/lib/python3/dist-packages/gunicorn")
        port = services.free_port()
        server = spawn([python.program, "-m", "gunicorn", "--preload",
                        "--chdir", SCENES, "--bind", f"127.0.0.1:{port}",
                        "--log-level", "error", "shop:application"],
                       {**python.env, "PYTHONDONTWRITEBYTECODE": "1", **env})
        services.await_port(port)
        worker = int(pathlib.Path(
            f"/proc/{server.pid}/task/{server.pid}/children").read_text())
        tracer = trace("-p", worker)
        least = time.monotonic() + 1.1
        services.load(port, 200)
        time.sleep(max(0, least - time.monotonic()))
        tracer.stop()
        server.process.send_signal(signal.SIGTERM)
        return Run(tracer, worker)

    before, after = serve(), serve(FREEZE="1")
    before.earned("python-freeze")
    assert total(before.pauses(generation="2"), "collected") > 2000
    assert "Advice (python-freeze): " in before.tracer.stdout
    assert "python-freeze" not in after.advice
    assert_falls("longest pause", longest_cpu_ns(before),
                 longest_cpu_ns(after), 3)


def test_python_threshold(any_python, play):
    before = play(any_python, "churn")
    # That may wait for the heap to grow, and then collects too seldom.
    if any_python.free_threaded and len(before.automatic) < 100:
        assert "python-threshold" not in before.advice
        return
    remedy = before.earned("python-threshold")["remedy"]
    assert "python-threshold" in before.from_snapshots()
    default = any_python.evaluate("import gc; print(gc.get_threshold()[0])")
    assert f"the default is {default.strip()})" in remedy
    after = play(any_python, "churn",
                 re.search(r"set_threshold\((\w+)\)", remedy)[1])
    assert "python-threshold" not in after.advice
    assert_falls("collections", len(before.automatic), len(after.automatic),
                 20)
    assert_falls("CPU time", cpu_ns(before.all), cpu_ns(after.all), 5)
    play(any_python, "light_churn").assert_healthy()


def test_python_explicit(python, play):
    before = play(python, "requests", 1, options=["--stacks"])
    evidence = before.earned("python-explicit")["evidence"]
    # Finalization makes one more call.
    assert evidence.startswith("31 explicit collections")
    lines = (SCENES / "scenes.py").read_text().splitlines()
    call = 1 + [line.strip() for line in lines].index("gc.collect()")
    assert re.search(rf"scenes\.py:{call}\b", evidence)
    assert "python-explicit" not in before.from_snapshots()
    after = play(python, "requests", 0)
    after.assert_healthy()
    before, after = (cpu_ns(run.all) - cpu_ns(run.pauses(cause="shutdown"))
                     for run in (before, after))
    assert_falls("CPU time", before, after, 4)
    play(python, "requests", 15).assert_healthy()


def test_ruby_malloc(any_ruby, play):
    before = play(any_ruby, "short_lived_buffers")
    after = play(any_ruby, "short_lived_buffers",
                 env=settings_in(before.earned("ruby-malloc")))
    assert_falls("collections", collections(before.all),
                 collections(after.all), 3)
    assert_falls("CPU time", cpu_ns(before.all), cpu_ns(after.all), 1.5)
    assert "ruby-malloc" not in before.from_snapshots()


def test_ruby_oldmalloc(any_ruby, play):
    # Spare slots keep most other reasons for a major out of it.
    room = {f"RUBY_GC_HEAP_{pool}_INIT_SLOTS": "100000" if pool else "2000000"
            for pool in range(5)}
    before = play(any_ruby, "long_lived_buffers", env=room)
    if any_ruby.release[:2] == (3, 4):
        # It gives nofree as the reason for most, so the evidence is lacking.
        majors = before.pauses(generation="major")
        assert 2 * collections([row for row in majors if row["cause"].endswith(
            "/nofree")]) > collections(majors)
        assert "ruby-oldmalloc" not in before.advice
        return
    after = play(any_ruby, "long_lived_buffers",
                 env={**room, **settings_in(before.earned("ruby-oldmalloc"))})
    before, after = (run.pauses(generation="major") for run in (before, after))
    assert_falls("majors", collections(before), collections(after), 2)
    assert_falls("their CPU time", cpu_ns(before), cpu_ns(after), 2)


def test_small_objects_earn_neither_of_rubys_limits(ruby, play):
    run = play(ruby, "small_objects")
    assert collections(run.all) >= 20
    run.assert_healthy()


def test_luajit_atomic(folder, play):
    luajit = lua.private_copy("luajit", folder)
    before, after = play(luajit, "one_table"), play(luajit, "split_tables")
    before.earned("luajit-atomic")
    after.assert_healthy()
    before, after = (run.pauses(phase="atomic") for run in (before, after))
    assert_falls("CPU time of an atomic phase", cpu_ns(before) / len(before),
                 cpu_ns(after) / len(after), 5)
    play(luajit, "small_table").assert_healthy()


@pytest.fixture(scope="module")
def haskell(tmp_path_factory):
    place = tmp_path_factory.mktemp("haskell")
    program = place / "scenes"
    subprocess.run([builds.need("/usr/bin/ghc"), "-v0", "-O", "-rtsopts",
                    "-threaded", "-outputdir", place, "-o", program,
                    SCENES / "Scenes.hs"], check=True)
    yield builds.Build("ghc", program, program, {})
    shutil.rmtree(place)


def rts_option_in(piece):
    return re.search(r"\+RTS (-\w+)", piece["remedy"])[1]


def test_ghc_allocation_area(haskell, play):
    before = play(haskell, "churn", 1000)
    option = rts_option_in(before.earned("ghc-allocation-area"))
    assert "ghc-allocation-area" in before.from_snapshots()
    after = play(haskell, "churn", 1000, "+RTS", option)
    after.assert_healthy()
    assert_falls("collections", len(before.all), len(after.all), 10)
    assert_falls("CPU time", cpu_ns(before.all), cpu_ns(after.all), 3)
    play(haskell, "churn", 5).assert_healthy()


def test_ghc_idle(haskell, play):
    # The usual wait of 0.3 s would only make the test longer.
    soon = "+RTS", "-I0.03"
    before = play(haskell, "serve", 1_000_000, *soon)
    after = play(haskell, "serve", 1_000_000, *soon,
                 rts_option_in(before.earned("ghc-idle")))
    assert "ghc-idle" not in {**after.advice, **before.from_snapshots()}
    before, after = (run.pauses(cause="idle") for run in (before, after))
    assert_falls("idle collections", len(before), len(after), 5)
    assert_falls("their CPU time", cpu_ns(before), cpu_ns(after), 2)
    small = play(haskell, "serve", 100, *soon)
    assert len(small.pauses(cause="idle")) >= 5
    small.assert_healthy()


def favour(group):
    """So that other processes do not hold it up in the quota's place."""
    for name, most in ("cpu.weight", 10000), ("cpu.shares", 100000):
        if (group / name).exists():
            (group / name).write_text(str(most))


def test_off_cpu(python, play):
    scene = "collections", 6, 200_000
    with cgroups.cgroup() as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group)
        before = play(python, *scene, wrapper=cgroups.joining(group))
    assert "quota" in before.earned("off-cpu")["remedy"]
    assert "off-cpu" in before.from_snapshots()
    with cgroups.cgroup() as group:
        favour(group)
        after = play(python, *scene, wrapper=cgroups.joining(group))
    assert "off-cpu" not in after.advice or after.waited_more_than_it_worked()
    before, after = (total(run.all, "pause_ns") / cpu_ns(run.all)
                     for run in (before, after))
    assert_falls("pause as a percentage of its CPU time", 100 * before,
                 100 * after, 2)
