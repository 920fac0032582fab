"""Tests that change a machine-wide setting, and so run only in a guest."""
import os
import pathlib
import time

import pytest

from support.expected import PYTHON_GO
from support.processes import run_gctrace, wait_until
from support.rows import collections_of, seconds

pytestmark = [
    pytest.mark.guest,
    pytest.mark.skipif(not os.environ.get("GCTRACE_TEST_GUEST"),
                       reason="only `make test-kernels` may run these")]
LOCKDOWN = pathlib.Path("/sys/kernel/security/lockdown")


def step_clock(by):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + by)


def test_the_attach_route_is_the_kernels_own(python, start, trace):
    series = os.environ["GCTRACE_TEST_GUEST"]
    route = {"6.1": "perf events", "6.12": "uprobe_multi links"}[series]
    assert os.uname().release.startswith(series + ".")
    assert f"probes with {route}" in trace("-p", start(python).pid,
                                           "-v").stderr


@pytest.mark.parametrize("step", [3600, -3600])
def test_the_clock_is_stepped_in_mid_pause(python, start, trace, step):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "200ms")
    assert target.ask("blocked_finalizer") == "inside"
    step_clock(step)
    snapshots = len(tracer.snapshots())
    wait_until(lambda: len(tracer.snapshots()) > snapshots + 1, "intervals")
    own = target.ask("the finalizer may end")
    later = target.ask("full")
    first, second = tracer.stop().pauses()

    assert 0.2e9 < first["pause_ns"] <= own["wall_ns"]
    assert seconds(second["time"]) == pytest.approx(later["start"], abs=5)
    assert max(row["interval_ns"] for row in tracer.snapshots()) < 60e9


@pytest.mark.last
def test_lockdown(python, start, trace):
    """It cannot be undone, so this test comes last."""
    target = start(python)
    LOCKDOWN.write_text("integrity")
    tracer = trace("-p", target.pid)
    target.ask()
    assert collections_of(tracer.stop().snapshots()) == PYTHON_GO

    LOCKDOWN.write_text("confidentiality")
    result = run_gctrace("-p", target.pid, "-d", "1")
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "lockdown in confidentiality mode" in result.stderr
