"""When gctrace itself lacks something, it says what, and for which process."""
import os
import pathlib
import re
import resource
import shutil
import signal

import pytest

from support import descriptors, golang, prometheus
from support.expected import PYTHON_GO
from support.processes import run_gctrace, wait_until
from support.rows import collections_of

NO_DESCRIPTORS = "gctrace is out of file descriptors; raise ulimit -n"


def limit_descriptors(pid, count=None):
    """Without a count, lifts the limit again."""
    most = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (count or most, most))


def reasons_for(tracer, pid):
    return re.findall(rf"cannot trace pid {pid}: (.*)", tracer.stderr)


def assert_traced_in_the_end(tracer, target):
    tracer.await_event("attach", target.pid)
    target.ask()
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO


@pytest.mark.alone
def test_more_programs_than_descriptors(folder, spawn, trace):
    program = golang.program(folder).program
    tracer = trace("--match", "orders-", "--listen", "127.0.0.1:0")
    limit_descriptors(tracer.pid, len(descriptors.at_rest(tracer.pid)) + 24)
    targets = {}
    for number in range(22):
        target = spawn([shutil.copy(program, f"{program}-{number}")]).ready()
        targets[target.pid] = target
        wait_until(lambda: tracer.events("attach", target.pid)
                   or reasons_for(tracer, target.pid), "a verdict")

    def counts_agree():
        page = prometheus.scrape(tracer)
        traced = {row["pid"] for row in tracer.events("attach")}
        return prometheus.total(page, "processes",
                                state="traced") == len(traced) and traced

    traced = wait_until(counts_agree, "the metrics to count only the traced")
    assert 0 < len(traced) < len(targets)
    assert prometheus.total(prometheus.scrape(tracer), "processes",
                            state="refused")
    for pid in targets.keys() - traced:
        assert reasons_for(tracer, pid)
    assert all(NO_DESCRIPTORS in line for line in tracer.warnings
               if "serving metrics" not in line), tracer.stderr

    limit_descriptors(tracer.pid)
    for pid in targets:
        tracer.await_event("attach", pid)


@pytest.mark.parametrize("free", range(5))
def test_each_step_that_lacks_a_descriptor_names_that(python, start, trace,
                                                      free):
    """With each further one, gctrace gets a step further with the process."""
    tracer = trace("--match", "orders")
    used = set(descriptors.at_rest(tracer.pid))
    limit_descriptors(tracer.pid, sorted(set(range(1024)) - used)[free])
    target = start(python)
    wait_until(lambda: reasons_for(tracer, target.pid), "it to be named")
    if not free:
        tracer.await_message("cannot list the processes")
    assert all(NO_DESCRIPTORS in line for line in tracer.warnings)
    if free in (0, 4):
        limit_descriptors(tracer.pid)
        assert_traced_in_the_end(tracer, target)


@pytest.mark.parametrize("most", [12, 20, 28, 38, 40, 42])
def test_too_few_descriptors_to_start(python, start, most):
    result = run_gctrace("-p", start(python).pid, "-d", "1ms",
                         wrapper=["prlimit", f"--nofile={most}"])
    assert result.returncode == 1
    for line in result.stderr.splitlines():
        assert "raise ulimit -n" in line


def helper_of(tracer):
    """The process that forks the analyses, or None."""
    children = pathlib.Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children")
    for pid in children.read_text().split():
        if pathlib.Path(f"/proc/{pid}/comm").read_text() == "gctrace-helper\n":
            return int(pid)


@pytest.mark.sanitized
@pytest.mark.parametrize("with_command", [False, True])
def test_the_analyser_is_killed(python, trace, start, with_command):
    """With a command, gctrace reaps its children in two places."""
    tracer = (trace(env=python.env, command=[
        "sh", "-c", 'read -r line; exec "$@"', "sh",
        *python.command("orders")]) if with_command
        else trace("--match", "orders"))
    for times in 1, 2:
        helper = wait_until(lambda: helper_of(tracer), "a helper")
        os.kill(helper, signal.SIGKILL)
        tracer.await_message("was killed; starting another", times)

    if with_command:
        tracer.tell()
        tracer.ready().ask()
        assert tracer.finish() == 0
        assert collections_of(tracer.pauses(), cause="explicit") == PYTHON_GO
    else:
        assert_traced_in_the_end(tracer, start(python))
    assert len(tracer.warnings) == 2


def test_a_new_analyser_holds_nothing_of_the_tracers(trace):
    tracer = trace("--match", "orders")
    os.kill(helper_of(tracer), signal.SIGKILL)
    tracer.await_message("was killed")
    helper = wait_until(lambda: helper_of(tracer), "a helper")
    assert "bpf-map" in pathlib.Path(f"/proc/{tracer.pid}/maps").read_text()
    assert "bpf-map" not in pathlib.Path(f"/proc/{helper}/maps").read_text()
    tracer.stop()
    assert not os.path.exists(f"/proc/{helper}")


def test_the_analyser_cannot_start_an_analysis(python, trace, start):
    tracer = trace("--match", "orders")
    limit_descriptors(helper_of(tracer), 4)
    target = start(python)
    reasons = wait_until(lambda: reasons_for(tracer, target.pid), "a reason")
    assert NO_DESCRIPTORS in reasons[0]
