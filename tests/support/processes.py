"""Workloads and gctrace as child processes."""
import json
import os
import pathlib
import select
import signal
import socket
import subprocess
import time

from support import builds, rows

GCTRACE = os.environ.get("GCTRACE", str(builds.TESTS.parent / "build/gctrace"))
# Only there to turn a hang into a failure. Emulated guests raise it.
PATIENCE = float(os.environ.get("GCTRACE_TEST_PATIENCE", 240))
IS_EMULATED = "GCTRACE_TEST_GUEST" in os.environ
# The last argument of a workload whose forks only start other programs.
LAUNCHER = "launcher"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


def await_listener(path):
    """A Unix socket's file is there a moment before it takes connections."""
    def takes_a_connection():
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(path)) == 0
    wait_until(takes_a_connection, f"a listener on {path}")


def in_own_pid_namespace():
    """tools/isolated makes one in which every runtime is a private copy."""
    return (os.environ.get("GCTRACE_TEST_NAMESPACE")
            == os.readlink("/proc/self/ns/pid"))


def without_launches(events):
    """Leaves out the forks of pytest, and of a LAUNCHER, up to their exec.

    gctrace announces such a fork as a Python if it lasts 100 ms, as it can on
    a busy machine. A test would take that for the program that it started.
    """
    launchers, before_exec, to_detach = {}, set(), set()
    for row in events:
        pid, command = row["pid"], row["command"]
        if row["event"] == "attach":
            before_exec.discard(pid)
            if (row["parent"], command) in launchers.items():
                before_exec.add(pid)
                to_detach.add(pid)
            elif pid == os.getpid() or (command or "").endswith(LAUNCHER):
                launchers[pid] = command
        # The fork's detach row can come after the program's first rows.
        if row["event"] == "detach" and pid in to_detach:
            to_detach.remove(pid)
        elif pid not in before_exec:
            yield row


class Child:
    """A process that takes orders on standard input and answers in lines."""

    def __init__(self, command, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        self.process = subprocess.Popen(
            [w if isinstance(w, bytes) else str(w) for w in command],
            stdin=subprocess.PIPE, bufsize=0,
            env={**os.environ, **(env or {})}, start_new_session=True,
            **options)
        self.pid = self.process.pid

    def tell(self, order="go"):
        self.process.stdin.write(f"{order}\n".encode())

    def line(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], \
            "the workload does not answer"
        line = self.process.stdout.readline()
        assert line, f"the workload ended with {self.process.wait()}"
        return line.decode()

    def has_answered(self):
        return bool(select.select([self.process.stdout], [], [], 0)[0])

    def answer(self):
        return json.loads(self.line())

    def ask(self, order="go"):
        self.tell(order)
        return self.answer()

    def ready(self):
        """Waits for the greeting, which is the workload's own PID."""
        self.own_pid = int(self.line())
        return self

    def wait(self):
        return self.process.wait(PATIENCE)

    def finish(self):
        self.process.stdin.close()
        return self.wait()

    def kill(self):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.process.wait()
        for pipe in self.process.stdin, self.process.stdout:
            if pipe:
                pipe.close()


class Tracer(Child):
    """A gctrace run that saves snapshots and a recording in its folder."""

    def __init__(self, folder, options, command=None, env=None, save=True,
                 wrapper=(), program=GCTRACE, **popen):
        assert command or "-p" in options or in_own_pid_namespace(), \
            "whole-host runs need tests/tools/isolated"
        self.folder = pathlib.Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.csv = self.folder / "snapshots.csv"
        self.record = self.folder / "recording.csv"
        words = [*wrapper, program, *options]
        if save:
            words += ["--csv", self.csv, "-w", self.record]
        if command:
            words += ["--", *command]
        with open(self.folder / "stdout", "wb") as stdout, \
                open(self.folder / "stderr", "wb") as stderr:
            if not command:
                popen.setdefault("stdout", stdout)
            popen.setdefault("stderr", stderr)
            super().__init__(words, env, **popen)

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def await_message(self, text, times=1):
        def said():
            ended = self.process.poll() is not None
            found = self.stderr.count(text) >= times
            assert found or not ended, f"gctrace ended: {self.stderr}"
            return found
        wait_until(said, f"gctrace to say {text!r}")
        return self

    def await_event(self, event, pid, times=1):
        wait_until(lambda: len(self.events(event, pid)) >= times,
                   f"the {event} row of {pid}")

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGINT)
        return self.ended()

    def ended(self, status=0):
        assert self.wait() == status, self.stderr
        return self

    @property
    def warnings(self):
        """Under emulation a runtime can really take that long to start."""
        return [line for line in self.stderr.splitlines()
                if line.startswith("gctrace: ")
                and not line.startswith("gctrace: tracing")
                and not (IS_EMULATED and "has not started" in line)]

    def snapshots(self, pid=None):
        return [row for row in rows.read_csv(self.csv)
                if pid in (None, row["pid"])]

    def events(self, event=None, pid=None):
        return [row for row in without_launches(rows.read_csv(self.record))
                if event in (None, row["event"]) and pid in (None, row["pid"])]

    def events_but_samples(self):
        """How many samples there are depends on how long the run took."""
        return [row for row in self.events() if row["event"] != "sample"]

    def pauses(self, pid=None):
        return self.events("pause", pid)

    def json_lines(self, kind):
        lines = map(json.loads, self.stdout.splitlines())
        return [line for line in lines if line["type"] == kind]


def run_gctrace(*arguments, wrapper=(), **options):
    return subprocess.run([*wrapper, GCTRACE, *map(str, arguments)], text=True,
                          capture_output=True, timeout=PATIENCE, **options)
