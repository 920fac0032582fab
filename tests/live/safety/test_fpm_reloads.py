"""php-fpm with huge code pages serves on through its reloads."""
import collections
import contextlib
import json
import os
import pathlib
import signal

import pytest

from support import breakpoints, copiers, php
from support.copiers import Starts
from support.processes import LAUNCHER, await_listener, wait_until

RELOADS = 10


class Fpm:
    """php-fpm with huge code pages. Each reload moves another part."""

    def __init__(self, folder):
        self.folder, self.copier = folder, copiers.Php(folder, "fpm")
        self.build, self.env = self.copier.build, self.copier.env
        self.command = php.fpm_command(self.build, folder, 0)
        self.master, self.generation = None, 0

    def serve(self):
        """Returns the worker that answered, and how often it collected."""
        body = php.ask_fpm(self.folder, "asked 3")
        assert body, "a worker died in the request"
        answer = json.loads(body)
        return answer["pid"], answer["runs"]

    def await_workers(self):
        """The log has this line once they are forked and signals are read."""
        self.generation += 1
        log = self.folder / "fpm.log"
        wait_until(lambda: log.exists() and log.read_text().count(
            "ready to handle connections") >= self.generation, "php-fpm")
        self.master = int(log.read_text().split("is running, pid ")[1]
                          .split()[0])
        listed = f"/proc/{self.master}/task/{self.master}/children"
        return list(map(int, pathlib.Path(listed).read_text().split()))

    def generations(self):
        """Yields each one's workers, and whether they run a copied site."""
        for number in (starts := Starts(1 + RELOADS)):
            if number:
                os.kill(self.master, signal.SIGUSR2)
            workers = self.await_workers()
            yield workers, starts.note(
                self.copier.has_copied_a_site(self.master))

    def assert_no_worker_died(self):
        assert "on signal" not in (self.folder / "fpm.log").read_text()


@pytest.fixture
def fpm(folder):
    """It starts a session of its own, and so outlives whatever ran it."""
    server = Fpm(folder / "fpm")
    yield server
    if server.master:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.master, signal.SIGKILL)


def serve_through_reloads(fpm, tracer):
    """Returns what assert_traced_or_named takes, for each worker that ran."""
    outcomes = []
    for workers, copied in fpm.generations():
        for pid in workers:
            fpm.copier.await_verdict(tracer, pid)
        runs = collections.Counter()
        for worker, count in (fpm.serve() for _ in range(4)):
            runs[worker] += count
        assert not breakpoints.changed_offsets(fpm.master, fpm.build.probed)
        outcomes += [(pid, copied, count) for pid, count in runs.items()]
    return outcomes


def assert_only_workers_were_probed(fpm, tracer, outcomes):
    fpm.assert_no_worker_died()
    assert {row["method"] for row in tracer.events("attach", fpm.master)} <= {
        "sample"}
    for outcome in outcomes:
        fpm.copier.assert_traced_or_named(tracer, *outcome)


def test_fpm_reloads_as_the_command(fpm, trace):
    tracer = trace(command=fpm.command, env=fpm.env)
    outcomes = serve_through_reloads(fpm, tracer)
    os.kill(fpm.master, signal.SIGQUIT)
    assert_only_workers_were_probed(fpm, tracer.ended(), outcomes)


@pytest.mark.parametrize("whole_host", [True, False], ids=["host", "parent"])
def test_fpm_reloads_as_a_later_start(fpm, whole_host, python, spawn, start,
                                      trace):
    if whole_host:
        tracer = trace()
        spawn(fpm.command, fpm.env)
    else:
        parent = start(python, LAUNCHER, env=fpm.env)
        tracer = trace("-p", parent.pid)
        parent.tell(" ".join(map(str, ["spawn", *fpm.command])))
    outcomes = serve_through_reloads(fpm, tracer)
    tracer.stop()
    assert all(fpm.serve() for _ in range(4))
    assert_only_workers_were_probed(fpm, tracer, outcomes)


def test_fpm_reloads_as_a_bystander(fpm, folder, spawn, trace):
    other = spawn(php.fpm_command(fpm.build, folder, 0), fpm.build.env)
    await_listener(folder / "fpm.sock")
    worker = json.loads(php.ask_fpm(folder, "asked 1"))["pid"]
    tracer = trace("-p", other.pid)
    tracer.await_event("attach", worker)
    spawn(fpm.command, fpm.env)
    for workers, _ in fpm.generations():
        assert all(fpm.serve() for _ in range(4))
        for pid in fpm.master, *workers:
            assert not breakpoints.changed_offsets(pid, fpm.build.probed)
    tracer.stop()
    assert all(fpm.serve() for _ in range(4))
    fpm.assert_no_worker_died()
    assert not tracer.pauses() and not tracer.warnings
