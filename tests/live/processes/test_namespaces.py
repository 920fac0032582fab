"""gctrace itself runs in a container's cgroup, time or PID namespace."""
import json
import os
import time

import pytest

from support import cgroups
from support.processes import run_gctrace, wait_until
from support.rows import seconds

NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]
HINT = "a container needs --pid=host"


@pytest.fixture
def tree(python, start):
    """A group for gctrace, and a process in or near it under each name."""
    with cgroups.cgroup() as top:
        pids = {}
        for name in "pod/own", "pod/own/inner", "pod/next", "far away":
            (top / name).mkdir(parents=True)
            pids[name] = start(python).pid
            cgroups.join(top / name, pids[name])
        yield top, pids


def names_listed(tree, given, *wrapper):
    top, pids = tree
    result = run_gctrace("list", "--json", "--cgroup", given, wrapper=[
        *cgroups.joining(top / "pod/own"), *wrapper])
    assert result.returncode == 0, result.stderr
    found = {each["pid"] for each in json.loads(result.stdout)["processes"]}
    assert found <= set(pids.values())
    return {name for name, pid in pids.items() if pid in found}


def mounting(source, target):
    return ["unshare", "--mount", "sh", "-c",
            f'mount --bind "{source}" "{target}" && exec "$@"', "sh"]


@pytest.mark.parametrize("given, wanted", [
    ("{top}", {"pod/own", "pod/own/inner", "pod/next", "far away"}),
    ("{top}/pod", {"pod/own", "pod/own/inner", "pod/next"}),
    ("{top}/pod/own", {"pod/own", "pod/own/inner"}),
    ("{top}/pod/next", {"pod/next"}),
    ("{top}/far away", {"far away"}),
    ("/{top.name}/pod/next", {"pod/next"}),
    ("/inner", {"pod/own/inner"}),
    ("/../next", {"pod/next"})])
def test_cgroup_filter_in_a_cgroup_namespace(tree, given, wanted):
    assert names_listed(tree, given.format(top=tree[0]),
                        "unshare", "--cgroup") == wanted


@pytest.mark.parametrize("namespace", [[], ["unshare", "--cgroup"]])
@pytest.mark.parametrize("part, below, wanted", [
    ("far away", "", "far away"), ("pod/own", "inner", "pod/own/inner")])
def test_only_a_part_of_the_cgroups_is_mounted(tree, folder, namespace, part,
                                               below, wanted):
    assert names_listed(tree, folder / below, *namespace,
                        *mounting(tree[0] / part, folder)) == {wanted}


def test_a_missing_cgroup_in_a_cgroup_namespace():
    result = run_gctrace("list", "--cgroup", "/no/such/group",
                         wrapper=["unshare", "--cgroup"])
    assert result.returncode == 2 and "--cgroupns=host" in result.stderr


@pytest.mark.parametrize("monotonic, boottime", [(86400, 7200), (-20, -30)])
def test_dates_in_a_time_namespace(python, start, trace, monotonic, boottime):
    """A tracer on the host's clocks is the witness."""
    wait_until(lambda: time.monotonic() > 30, "the clocks to allow a shift")
    target = start(python)
    tracers = trace("-p", target.pid), trace("-p", target.pid, wrapper=[
        "unshare", "--time", f"--monotonic={monotonic}",
        f"--boottime={boottime}"])
    assert len({os.readlink(f"/proc/{tracer.pid}/ns/time")
                for tracer in tracers}) == 2
    target.ask("full")
    target.finish()
    usual, shifted = (tracer.ended() for tracer in tracers)

    for event, column in [("pause", "time"), ("detach", "time"),
                          ("attach", "started")]:
        assert seconds(shifted.events(event)[0][column]) == pytest.approx(
            seconds(usual.events(event)[0][column]), abs=0.01)
    times = [row["time"] for row in shifted.events()
             if row["event"] != "sample"]
    assert times == sorted(times)


def test_finding_nothing_in_a_pid_namespace(python, start, trace):
    outside = start(python)
    assert HINT in run_gctrace("list", wrapper=NEW_PID_NAMESPACE).stderr
    assert HINT in run_gctrace("-d", "1ms", wrapper=NEW_PID_NAMESPACE).stderr
    assert HINT in run_gctrace("-p", outside.pid + 1000,
                               wrapper=NEW_PID_NAMESPACE).stderr
    assert HINT not in run_gctrace("list").stderr + trace().stderr
