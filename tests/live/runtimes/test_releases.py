"""Builds from older and newer compilers count exactly, as the usual ones do.

Each gets one run. `--builds debian-13/python` gives a Python or a Ruby from
these lists every test of its runtime.
"""
import collections
import dataclasses
import pathlib
import typing

import pytest

from support import builds, haskell, node, own_counts, roots
from support.expected import change
from support.processes import Tracer
from support.rows import collections_of

pytestmark = pytest.mark.slow
NOT_AUDITED = {"luajit"}


@dataclasses.dataclass
class Run:
    start: typing.Callable
    trace: typing.Callable
    folder: pathlib.Path
    tracer: Tracer = None

    def attached(self, build):
        target = self.start(build)
        if build.runtime == "ruby":
            target.ask("settle")
        self.tracer = self.trace("-p", target.pid)
        if build.runtime not in NOT_AUDITED:
            own_counts.await_reading(self.tracer, target.pid)
        return target


# Each runs a workload, and returns the runtime's own count by generation.
def run_python(build, run):
    target = run.attached(build)
    before = target.ask("stats")
    target.ask("automatic 50000")
    own = change(before, target.ask("go"))
    run.tracer.stop()
    return own


def run_ruby(build, run):
    target = run.attached(build)
    before = target.ask("settle")
    target.ask("automatic 100000")
    own = change(before, target.ask("go"), ["minor", "major"])
    run.tracer.stop()
    return own


def run_php(build, run):
    target = run.attached(build)
    answers = target.ask("automatic 100003"), target.ask("asked 23")
    run.tracer.stop()
    return {"full": sum(answer["runs"] for answer in answers)}


def run_luajit(build, run):
    target = run.attached(build)
    own = {"incremental": target.ask("allocate 20003")["cycles"],
           "full": target.ask("full 7")["cycles"]}
    run.tracer.stop()
    return own


def run_node(build, run):
    log = run.folder / "gc.log"
    run.tracer = run.trace(command=node.command(build, log),
                           env=build.env).ready()
    run.tracer.ask("churn 120")
    run.tracer.ask("major 1")
    # Node.js frees its count before it exits.
    own_counts.await_count(run.tracer, run.tracer.own_pid,
                           len(node.logged_collections(log)))
    assert run.tracer.finish() == 0
    assert any(row["phase"] == "marking-step" for row in run.tracer.pauses())
    return collections.Counter(
        each.generation for each in node.logged_collections(log))


def run_shellcheck(build, run):
    script = run.folder / "script"
    script.write_text('for x in a b; do echo "$x"; done\n' * 300)
    run.tracer = run.trace(
        "-q",  # The table would split the lines of the log.
        command=[build.program, "-s", "sh", script, "+RTS", "-S"]).ended()
    return collections.Counter(
        each[0] for each in haskell.logged_collections(run.tracer.stderr))


WORKLOADS = {"python": run_python, "ruby": run_ruby, "php": run_php,
             "luajit": run_luajit, "node": run_node, "ghc": run_shellcheck}


@pytest.mark.parametrize("name", [*builds.conda_names("old"), *roots.names()])
def test_collections_equal_the_runtimes_own(name, folder, start, trace):
    source = roots if name in roots.names() else builds
    build = source.private_copy(name, folder / "copy")
    run = Run(start, trace, folder)
    own = WORKLOADS[build.runtime](build, run)

    assert collections_of(run.tracer.snapshots(), method="code") == own, \
        run.tracer.stderr
    assert sum(own.values()) > 5
    if build.runtime not in NOT_AUDITED:
        attach, = run.tracer.events("attach")
        audited = sum(own.values())
        if build.runtime == "ghc" and not own_counts.READS_AT_EXIT:
            # It cannot be made to wait, so its last collections go unread.
            audited = own_counts.own_count(run.tracer, attach["pid"])
            assert 0 < audited <= sum(own.values())
        own_counts.assert_audited(run.tracer, attach["pid"], audited)
    # LuaJIT's workload does nothing but allocate, so its probes are costly.
    assert not [line for line in run.tracer.warnings
                if "probes take" not in line]


@pytest.mark.parametrize("name", [name for name in roots.names()
                                  if name.endswith("python")])
def test_a_command_is_probed_before_it_runs(name, folder, trace):
    """How a program leaves its loader depends on the C library's build."""
    build = roots.private_copy(name, folder / "copy")
    tracer = trace(command=[build.program, "-Sc", "import gc; gc.collect()"],
                   env=build.env).ended()
    assert collections_of(tracer.pauses(), cause="explicit")["2"] >= 1
    assert "Untimed" not in tracer.stderr
