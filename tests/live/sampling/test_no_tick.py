"""A process on a CPU with no tick is named, and is not taken for idle."""
import os
import pathlib

import pytest

from support.rows import collections_of

TICKLESS_CPU = 1
pytestmark = [
    pytest.mark.guest,
    pytest.mark.skipif(
        f"nohz_full={TICKLESS_CPU}" not in
        pathlib.Path("/proc/cmdline").read_text().split(),
        reason="only `make test-kernels` boots such a kernel")]


def test_it_gets_its_counts_and_a_warning(python, spawn, trace):
    target = spawn(python.command("sampled"), python.env).ready()
    os.sched_setaffinity(target.pid, {TICKLESS_CPU})
    tracer = trace("--method", "sample", "-p", target.pid)
    own = target.ask("run 8")
    tracer.stop()
    assert "CPU in GC" not in tracer.stdout
    assert "sampled too seldom" in " ".join(tracer.stdout.split())
    assert "no scheduler tick" in tracer.stderr
    assert collections_of(tracer.snapshots()) == {
        name: count for name, count in own["counts"].items() if count}
