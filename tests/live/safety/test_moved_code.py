"""Programs that copy their own code live, however gctrace comes upon them."""
import pathlib
import re
import shlex
import subprocess

import pytest

from support import breakpoints, builds, copiers
from support.copiers import Starts
from support.processes import LAUNCHER, run_gctrace, wait_until
from support.rows import total

KINDS = {"node": copiers.Node, "php": copiers.Php,
         "preload": copiers.Preloaded, "whole": copiers.WhollyPreloaded,
         "valgrind": copiers.Valgrind}
PHP_STARTS = 30


def cases(*core, php_starts=PHP_STARTS):
    """Each kind, with its least starts. The guests run those named."""
    few = [pytest.param(kind, 1, marks=[pytest.mark.core] * (kind in core))
           for kind in KINDS if kind != "php" or kind in core]
    return pytest.mark.parametrize("copier, least",
                                   [*few, ("php", php_starts)],
                                   indirect=["copier"])


@pytest.fixture
def copier(request, folder):
    return KINDS[request.param](folder / "copier")


@pytest.fixture
def ordinary(copier, spawn):
    """Runs the same file without copying it, and so gets it probed."""
    return spawn(copier.plain_command(), copier.build.env).ready()


def collect_once_seen(copier, tracer, child, starts):
    """Returns the process, whether it copied a site, and its own count."""
    copied = starts.note(copier.has_copied_a_site(child.own_pid))
    copier.await_verdict(tracer, child.own_pid)
    return child.own_pid, copied, copier.collect(child)


def assert_live_on(copier, children):
    for child in children:
        assert copier.collect(child)
        assert child.finish() == 0


@cases("preload", "node")
def test_as_the_command(copier, least, trace):
    for _ in (starts := Starts(least)):
        tracer = trace(command=copier.command(), env=copier.env).ready()
        outcome = collect_once_seen(copier, tracer, tracer, starts)
        assert tracer.finish() == 0
        copier.assert_traced_or_named(tracer, *outcome)


@cases("preload", "php")
def test_as_a_later_start_on_the_whole_host(copier, least, ordinary, spawn,
                                            trace):
    tracer, children, outcomes = trace(), [], []
    tracer.await_event("attach", ordinary.pid)
    for _ in (starts := Starts(least)):
        children.append(spawn(copier.command(), copier.env).ready())
        outcomes.append(collect_once_seen(copier, tracer, children[-1],
                                          starts))
    tracer.stop()
    assert_live_on(copier, children)
    for outcome in outcomes:
        copier.assert_traced_or_named(tracer, *outcome)


def script_that_starts(copier, folder):
    settings = [f"{name}={value}" for name, value in copier.env.items()]
    words = map(str, ["exec", "env", *settings, *copier.command()])
    (folder / "start").write_text(shlex.join(words))
    return folder / "start"


@cases("preload", php_starts=1)
def test_under_a_traced_parent(copier, least, ordinary, python, folder, start,
                               trace):
    """A parent that runs the same file has the most to pass on."""
    build = copier.build if copier.build.runtime == "python" else python
    script = script_that_starts(copier, folder)
    for _ in (starts := Starts(least)):
        parent = start(build, LAUNCHER)
        tracer = trace("-p", f"{parent.pid},{ordinary.pid}")
        parent.tell(f"spawn /bin/sh {script}")
        assert parent.ready().own_pid > 0, "that is how its child died"
        outcome = collect_once_seen(copier, tracer, parent, starts)
        tracer.stop()
        assert copier.collect(parent)
        parent.process.stdin.close()
        assert parent.answer() == 0
        copier.assert_traced_or_named(tracer, *outcome)


def stand_by(copier, least, ordinary, spawn, tracer):
    assert breakpoints.changed_offsets(ordinary.pid, copier.build.probed)
    children = []
    for _ in (starts := Starts(least)):
        children.append(spawn(copier.command(), copier.env).ready())
        starts.note(copier.has_copied_a_site(children[-1].pid))
        assert copier.collect(children[-1])
    tracer.stop()
    assert_live_on(copier, children)
    assert {row["pid"] for row in tracer.events()} == {ordinary.pid}
    assert not tracer.warnings


@cases("preload", "php", "node")
def test_as_a_bystander(copier, least, ordinary, spawn, trace):
    stand_by(copier, least, ordinary, spawn, trace("-p", ordinary.pid))


@pytest.mark.parametrize("copier", ["node", "php"], indirect=True)
def test_probe_files_spares_php_and_node(copier, ordinary, spawn, trace):
    stand_by(copier, 1, ordinary, spawn,
             trace("--probe-files", "-p", ordinary.pid))


@pytest.mark.parametrize("copier", KINDS, indirect=True)
def test_one_that_copied_before_the_attach_gets_no_probes(copier, spawn):
    for _ in (starts := Starts(1)):
        child = spawn(copier.command(), copier.env).ready()
        starts.note(copier.has_copied_a_site(child.pid))
    result = run_gctrace("-d", "1", "--method", "code", "-p", child.pid)
    assert result.returncode == 1
    assert copier.is_named(child.pid, result.stderr), result.stderr
    assert_live_on(copier, [child])


@pytest.mark.parametrize("copier", ["preload", "whole"], indirect=True)
def test_one_that_copied_before_the_attach_is_never_idle(copier, spawn, trace):
    child = spawn(copier.command(), copier.env).ready()
    assert copier.reason in run_gctrace("list", "--method", "code").stdout
    assert re.search(rf"{child.pid} python .* sample ",
                     run_gctrace("list").stdout)
    for options in [], ["--probe-files"]:
        tracer = trace("--match", "orders", *options)
        asked = copier.collect(child)
        copier.assert_traced_or_named(tracer.stop(), child.pid, True, asked)
        assert total(tracer.snapshots(), "collections") == asked
    assert_live_on(copier, [child])


@pytest.mark.parametrize("layout", [
    "-z,noseparate-code", "-z,noseparate-code,-z,max-page-size=0x200000",
    "-z,separate-code,-z,max-page-size=0x200000"])
def test_all_code_has_moved_whatever_the_layout(folder, spawn, layout):
    """The file's header goes with the code, or lies far ahead of it."""
    program = folder / "standin"
    subprocess.run(["clang", "-O2", "-rdynamic", f"-Wl,{layout}", "-o",
                    program, builds.TESTS / "fuzz/standin_python.c"],
                   check=True)
    library = builds.compile_c("move_code", folder / "move_code.so",
                               "-shared", "-fPIC")
    child = spawn([program], {"LD_PRELOAD": str(library), "MOVE_ALL_CODE": "1",
                              "MOVE_CODE_OF": str(program)})
    maps = pathlib.Path(f"/proc/{child.pid}/maps")
    wait_until(lambda: re.search(r"r-xp 0+ 00:00 0 $", maps.read_text(), re.M)
               and not re.search(f"r-xp .*{program}", maps.read_text()),
               "the code to move")
    assert copiers.Copier.reason in run_gctrace(
        "-d", "1", "--method", "code", "-p", child.pid).stderr
