"""Plays the scenes in workloads/advice, and reads the advice that they earn.

The live tests check the advice, and the benchmark what following it gains.
"""
import dataclasses
import json
import pathlib
import re
import signal
import subprocess
import time

from support import builds, node, services
from support.processes import Tracer, run_gctrace
from support.rows import total

SCENES = builds.WORKLOADS / "advice"
# Spare slots keep most of Ruby's other reasons for a major out of a scene.
RUBY_SPARE_SLOTS = {
    f"RUBY_GC_HEAP_{pool}_INIT_SLOTS": "100000" if pool else "2000000"
    for pool in range(5)}
# The usual wait of 0.3 s would only make a scene longer.
GHC_IDLE_SOON = "+RTS", "-I0.03"
# For each, the advice that it earns, its flags, and its arguments.
JAVA_SCENES = {
    "crowded": ("jvm-heap", "-XX:+UseG1GC -Xmx64m", "churn 48 600"),
    "narrow": ("jvm-heap", "-XX:+UseSerialGC -Xms256m -Xmx256m -Xmn2m",
               "requests 2000"),
    "explicit": ("jvm-explicit", "-XX:+UseSerialGC -Xms256m -Xmx256m",
                 "explicit 8"),
    "humongous": ("jvm-humongous", "-XX:+UseG1GC -Xms128m -Xmx128m",
                  "arrays 600 12000"),
    "stalling": ("jvm-stall", "-XX:+UseZGC -Xmx64m", "churn 40 600"),
    "late": ("jvm-safepoint", "-XX:+UseSerialGC -Xms64m -Xmx64m", "loop 8"),
}


def advice_in(path):
    """By process, then by id."""
    result = run_gctrace("report", "--format", "json", path)
    assert result.returncode == 0, result.stderr
    return {process["pid"]: {piece["id"]: piece for piece in process["advice"]}
            for process in json.loads(result.stdout)["processes"]}


def cpu_ns(pauses):
    return total(pauses, "cpu_ns")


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


def play(folder, children, build, *arguments, env=None, wrapper=(),
         options=()):
    """Runs a scene under gctrace, to its end. The tracer joins `children`."""
    command = ([build.program] if build.runtime == "ghc"
               else build.command("advice/scenes"))
    tracer = Tracer(folder, options, [*wrapper, *command, *arguments],
                    {**build.env, **(env or {})})
    children.append(tracer)
    return Run(tracer.ended(), tracer.pauses()[0]["pid"])


def play_java(folder, children, build, flags, *arguments, status=0,
              wrapper=()):
    """The same for Scenes.java."""
    tracer = Tracer(folder, ["-i", "200ms"], [*wrapper, *build.java(
        "-XX:+PerfDisableSharedMem", *flags, "-cp", build.home / "classes",
        "Scenes", *arguments)])
    children.append(tracer)
    return Run(tracer.ended(status), tracer.events("attach")[0]["pid"])


def play_node(folder, children, build, *arguments, flags=""):
    return play(folder, children, build, *arguments,
                env={"NODE_OPTIONS": flags}, wrapper=node.in_its_folder(build))


def serve(python, spawn, trace, **env):
    """Traces a gunicorn worker of shop.py under load."""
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


def start_django(python, spawn, workers=2, **env):
    """Serves library.py with gunicorn. Returns the master, and its port."""
    builds.need("/usr/lib/python3/dist-packages/django")
    port = services.free_port()
    server = spawn([python.program, "-m", "gunicorn", "--preload",
                    "--workers", workers, "--chdir", SCENES,
                    "--log-level", "error", "--bind", f"127.0.0.1:{port}",
                    "library:application"],
                   {**python.env, "PYTHONDONTWRITEBYTECODE": "1", **env})
    services.await_port(port)
    return server, port


def serve_django(python, spawn, trace, requests=120, options=(), **env):
    """Traces gunicorn and two workers of library.py. Returns their runs."""
    server, port = start_django(python, spawn, **env)
    tracer = trace("-p", server.pid, *options)
    assert len(services.load(port, requests)) == 1
    tracer.stop()
    server.process.send_signal(signal.SIGTERM)
    workers = {row["pid"] for row in tracer.pauses()} - {server.pid}
    return [Run(tracer, worker) for worker in workers]


def haskell_scenes(folder):
    folder.mkdir(exist_ok=True)
    program = folder / "scenes"
    subprocess.run([builds.need("/usr/bin/ghc"), "-v0", "-O", "-rtsopts",
                    "-threaded", "-outputdir", folder, "-o", program,
                    SCENES / "Scenes.hs"], check=True)
    return builds.Build("ghc", program, program, {})


def settings_in(piece):
    return dict(re.findall(r"(RUBY_GC_\w+)=(\d+)", piece["remedy"]))


def java_flags_in(piece):
    """Those that the remedy says to start Java with."""
    return re.search(r"tart Java with((?: -X[\w:+=]+)+)",
                     piece["remedy"])[1].split()


def rts_option_in(piece):
    return re.search(r"\+RTS (-\w+)", piece["remedy"])[1]


def node_options_in(piece):
    return re.search(r"--max-\S+-size=\d+", piece["remedy"])[0]


def threshold_in(piece):
    return re.search(r"set_threshold\((\w+)\)", piece["remedy"])[1]
