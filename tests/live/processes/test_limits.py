"""A user who reaches a limit is named, and crowds nobody else out."""
import pathlib
import shutil
import subprocess

import pytest

from support import builds, prometheus
from support.expected import PYTHON_GO
from support.processes import wait_until
from support.rows import collections_of

NOBODY = 65534
METRICS = "--listen", "127.0.0.1:0"


@pytest.fixture
def standin(folder):
    """A tiny program that passes for CPython, and never collects."""
    subprocess.run(["clang", "-O2", "-rdynamic", "-o", folder / "standin",
                    builds.TESTS / "fuzz/standin_python.c"], check=True)
    return folder / "standin"


def others_traced_beside_a_new_process(tracer, target):
    tracer.await_event("attach", target.pid)
    page = prometheus.scrape(tracer)
    assert prometheus.total(page, "processes", state="refused") == 1
    assert prometheus.total(page, "processes", state="traced") == len(
        {row["pid"] for row in tracer.events("attach")})
    target.ask()
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO
    return {row["pid"] for row in tracer.events("attach")} - {target.pid}


@pytest.mark.alone
def test_files_of_one_user(python, standin, spawn, start, trace):
    for number in range(257):
        spawn([shutil.copy(standin, f"{standin}-{number}")], user=NOBODY)
    tracer = trace("--match", "standin|orders", *METRICS)
    tracer.await_message("has reached the limit of 256 probed files")
    assert len(others_traced_beside_a_new_process(tracer,
                                                  start(python))) == 256


@pytest.mark.slow
@pytest.mark.alone
def test_processes_of_one_user(python, standin, spawn, start, trace):
    spawn([standin, 16384], user=NOBODY)
    tracer = trace("--match", "standin|orders", "-q", "-i", "1h",
                   "--probe-files", *METRICS)
    tracer.await_message("has reached the limit of 16384 traced processes")
    assert len(others_traced_beside_a_new_process(tracer,
                                                  start(python))) == 16384


@pytest.mark.slow
@pytest.mark.alone
def test_processes_of_one_file(standin, spawn, trace):
    crowd = spawn([standin, 2504], user=NOBODY)
    wait_until(lambda: len(pathlib.Path(
        f"/proc/{crowd.pid}/task/{crowd.pid}/children").read_text().split())
        == 2504, "the forks")
    tracer = trace("--match", "standin", "-q", "-i", "1h", *METRICS)
    wait_until(lambda: len(tracer.events("attach")) == 2500, "the limit")
    tracer.await_message("2500 processes of this file are traced")

    assert prometheus.total(prometheus.scrape(tracer), "processes",
                            state="refused") == 5
