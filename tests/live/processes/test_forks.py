"""Forks inherit their parent's probes, or gctrace says that they do not."""
import collections
import os
import sys

import pytest

from support import breakpoints, builds
from support.expected import PYTHON_GO
from support.processes import wait_until
from support.rows import collections_of, total

LATE = "are not traced in their first moments"
inherits = pytest.mark.skipif("GCTRACE_TEST_GUEST" in os.environ,
                              reason="forks inherit no probes on this kernel")


def assert_forks_are_complete(tracer, parent, count):
    """Each of fork_many's children collects three times, at once."""
    counts = collections.Counter(row["pid"] for row in tracer.pauses()
                                 if row["pid"] != parent)
    assert list(counts.values()) == [3] * count
    assert not tracer.warnings


@inherits
@pytest.mark.parametrize("way", ["", "in_thread"], ids=["main", "thread"])
def test_from_their_first_collection(python, start, trace, way):
    parent = start(python)
    tracer = trace("-p", parent.pid)
    parent.ask(f"{way} fork_many 50")
    assert_forks_are_complete(tracer.stop(), parent.pid, 50)


@inherits
def test_a_forks_exec_leaves_its_parent_traced(python, start, trace):
    parent = start(python)
    tracer = trace("-p", parent.pid)
    parent.ask("subprocesses 50")
    before = parent.ask("stats")
    assert parent.ask() != before
    parent.ask("fork_many 5")
    tracer.stop()
    assert collections_of(tracer.pauses(parent.pid)) == PYTHON_GO
    assert_forks_are_complete(tracer, parent.pid, 5)


@inherits
@pytest.mark.parametrize("order", ["leave", "execute /bin/sleep 1000"],
                         ids=["exit", "exec"])
def test_they_outlive_their_parent(python, start, trace, order):
    first = start(python)
    tracer = trace("--match", "orders")
    heir = first.ask(f"hand_over {order}")
    for _ in range(20):
        first.ask("young 100")
        first.ask("nap 0.01")
    first.ask("fork_many 5")
    assert not tracer.stop().warnings
    assert collections_of(tracer.pauses(heir)) == {"0": 2000}
    assert_forks_are_complete(tracer, heir, 5)


@inherits
def test_a_parents_next_program_is_clean_while_its_forks_go_on(python, start,
                                                               trace):
    first = start(python, "chosen")
    tracer = trace("--match", " chosen$")
    heir = first.ask(f"hand_over execute {python.program} -c "
                     "__import__('time').sleep(1000)")
    wait_until(lambda: breakpoints.code_mappings(first.pid, python.probed)
               and not breakpoints.changed_offsets(first.pid, python.probed),
               "the breakpoints to go")
    first.ask()
    assert collections_of(tracer.stop().pauses(heir)) == PYTHON_GO


@inherits
def test_no_hit_counts_twice_while_a_new_program_changes_route(folder, spawn,
                                                               trace):
    """A new program gets links first, and a trace event 50 ms later."""
    python = builds.private_copy("python", folder / "own")
    tracer = trace("-v", "--ring-size", "64M", "--match", "orders")
    for times in range(1, 4):
        target = spawn(python.command("orders"), python.env)
        # One order always waits behind the one that runs.
        target.tell("young 2000")
        target.ready()
        wait_until(lambda: target.ask("young 2000")
                   or tracer.stderr.count("as a trace event") >= times,
                   "the trace event")
        target.finish()
        tracer.await_event("detach", target.pid)
        numbers = [row["collection"] for row in tracer.pauses(target.pid)
                   if row["cause"] == "explicit"]
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert "as links" in tracer.stop().stderr
    assert not tracer.events("unfinished")


def assert_forks_are_followed(tracer, parent, reason):
    children = [parent.ask("fork go") for _ in range(3)]
    for child in children:
        tracer.await_event("attach", child)
        parent.ask(f"release {child}")
    tracer.stop()

    for child in children:
        assert collections_of(tracer.pauses(child)) == PYTHON_GO
    said, = tracer.warnings
    assert LATE in said and reason in said


@pytest.mark.core
def test_without_tracefs_they_are_followed(python, start, trace):
    parent = start(python)
    no_tracefs = [sys.executable, builds.WORKLOADS / "deny.py", "fsopen",
                  "unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs none /sys/kernel/tracing && exec "$@"', "sh"]
    assert_forks_are_followed(trace("-p", parent.pid, wrapper=no_tracefs),
                              parent, "CAP_SYS_ADMIN")


@pytest.mark.guest
@pytest.mark.skipif("GCTRACE_TEST_GUEST" not in os.environ,
                    reason="only `make test-kernels` runs these kernels")
def test_older_kernels_follow_them(python, start, trace):
    parent = start(python)
    reason = {"6.1": "cannot pass probes", "6.12": "delay every subprocess"}
    assert_forks_are_followed(trace("-p", parent.pid), parent,
                              reason[os.environ["GCTRACE_TEST_GUEST"]])


def test_a_crowd_is_traced_and_probe_files_is_suggested(python, start, trace):
    parent = start(python)
    children = [parent.ask("fork young 2") for _ in range(300)]
    tracer = trace("-p", parent.pid, "-q")
    for child in children:
        parent.ask(f"release {child}")
    tracer.stop()

    assert total(tracer.pauses(), "collections") == 2 * len(children)
    said, = tracer.warnings
    assert "301 traced processes" in said and "--probe-files" in said
