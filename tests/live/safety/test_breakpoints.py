"""Only a process that is being traced has a breakpoint."""
import os
import pathlib
import signal
import subprocess

import pytest

from support import breakpoints, builds, elf, golang, lua, php, tracefs
from support.breakpoints import changed_offsets
from support.expected import PYTHON_GO
from support.processes import run_gctrace, wait_until
from support.rows import collections_of


@pytest.fixture
def program(request, copy_of, folder):
    """A build, and the command of its workload."""
    if request.param == "go":
        build = golang.program(folder)
        return build, [build.program]
    makers = {"php": lambda: php.private_copy("debian", folder),
              "luajit": lambda: lua.private_copy("luajit", folder)}
    build = makers.get(request.param, lambda: copy_of(request.param))()
    return build, build.command("orders")


def assert_probed(pid, build):
    assert changed_offsets(pid, build.probed) >= breakpoints.sites(
        build.probed)


def assert_untouched(build, *pids):
    for pid in pids:
        assert not changed_offsets(pid, build.probed)


def await_untouched(build, pid):
    wait_until(lambda: not changed_offsets(pid, build.probed),
               f"the breakpoints of {pid} to go")


@pytest.mark.parametrize("program", [
    pytest.param("python", marks=pytest.mark.core), "ruby", "php", "luajit",
    "go"], indirect=True)
def test_a_bystander_has_none(program, spawn, trace):
    build, command = program
    target, older = (spawn(command, build.env).ready() for _ in range(2))
    trace("-p", target.pid)
    newer = spawn(command, build.env).ready()
    assert_probed(target.pid, build)
    assert_untouched(build, older.pid, newer.pid)


def test_one_that_match_leaves_out_has_none(python, start, trace):
    older = start(python)
    tracer = trace("--match", "orders.py chosen")
    newer, target = start(python), start(python, "chosen")
    tracer.await_event("attach", target.pid)
    assert_probed(target.pid, python)
    assert_untouched(python, older.pid, newer.pid, newer.ask("fork young 1"))


def test_one_that_the_runtime_filter_leaves_out_has_none(python, ruby, start,
                                                         trace):
    older = start(python)
    tracer = trace("-r", "ruby")
    newer, target = start(python), start(ruby)
    tracer.await_event("attach", target.pid)
    assert_probed(target.pid, ruby)
    assert_untouched(python, older.pid, newer.pid)


@pytest.mark.core
def test_they_go_at_an_exec_that_no_longer_matches(python, start, trace):
    target, other = start(python, "chosen"), start(python, "chosen")
    tracer = trace("--match", "orders.py chosen")
    assert_probed(target.pid, python)
    target.tell(" ".join(["execute", *python.command("orders")]))
    await_untouched(python, target.ready().pid)

    assert target.ask() and other.ask()
    tracer.stop()
    assert not collections_of(tracer.pauses(target.pid), cause="explicit")
    assert collections_of(tracer.pauses(other.pid)) == PYTHON_GO


@pytest.mark.core
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL],
                         ids=lambda ending: ending.name)
def test_they_go_with_gctrace(python, ending, start, trace):
    """Also from a fork, which got its own with its parent's pages."""
    target = start(python)
    tracer = trace("-p", target.pid)
    worker = target.ask("fork young 1")
    for pid in target.pid, worker:
        assert_probed(pid, python)
    tracer.signal(ending)
    tracer.ended(0 if ending == signal.SIGINT else -ending)

    for pid in target.pid, worker:
        await_untouched(python, pid)
    assert target.ask(f"release {worker}") == 0
    assert target.ask() and target.finish() == 0


@pytest.mark.core
@pytest.mark.alone
def test_a_killed_gctrace_leaves_no_trace_event(python, start, trace):
    earlier, target = tracefs.events_of(python.probed), start(python)
    tracer = trace("-p", target.pid)
    own = tracefs.events_of(python.probed) - earlier
    assert own
    tracer.signal(signal.SIGKILL)
    wait_until(lambda: not own & tracefs.events_of(python.probed),
               "the events to go")


@pytest.mark.core
@pytest.mark.alone
def test_the_next_start_clears_what_is_left(python, start, trace):
    earlier, target = tracefs.events_of(python.probed), start(python)
    living = trace("-p", target.pid)
    used = tracefs.events_of(python.probed) - earlier
    killed = trace("-p", target.pid)
    left = tracefs.events_of(python.probed) - earlier - used
    helper = pathlib.Path(f"/proc/{killed.pid}/task/{killed.pid}/children")
    os.kill(int(helper.read_text()), signal.SIGKILL)
    killed.kill()
    assert left and left <= tracefs.events_of(python.probed)

    def cleared():
        run_gctrace("-p", target.pid, "-d", "1ms")
        return not left & tracefs.events_of(python.probed)
    wait_until(cleared, "the events to go")
    target.ask()
    assert collections_of(living.stop().pauses()) == PYTHON_GO


@pytest.mark.x86_64
def test_no_call_is_probed_under_a_shadow_stack(folder, start):
    """Few machines have one, so the process's status only claims so."""
    luajit = lua.private_copy("luajit", folder)
    addresses = [probe["address"]
                 for probe in elf.inspect(luajit.probed, "--deep")["probes"]]
    probed = elf.instructions_at(luajit.probed, addresses)
    assert any("call" in text for text in probed.values())
    target = start(luajit)
    status = pathlib.Path(f"/proc/{target.pid}/status")
    (folder / "status").write_text(status.read_text().replace(
        "\nUid:", "\nx86_Thread_features:\tshstk\nUid:"))
    result = run_gctrace("-p", target.pid, "--deep", "-d", "1ms", wrapper=[
        "unshare", "--mount", "sh", "-c",
        f'mount --bind {folder}/status {status} && exec "$@"', "sh"])
    assert result.returncode == 1 and "shadow stack" in result.stderr


def test_sites_that_share_their_offset_within_a_page(folder, trace):
    """A trace event tells its sites apart by that offset."""
    program = folder / "standin"
    source = (builds.TESTS / "fuzz/standin_python.c").read_text()
    source = source.replace('\tUSDT("python"',
                            '\t__asm__(".balign 4096");\n\tUSDT("python"')
    source = source.replace("usleep(1000000)", "usleep(1)").replace(
        "return pause();", "interpreter = calloc(1, 999);\n"
        "getppid();\nreturn !collect(1);")
    subprocess.run(["clang", "-O2", "-rdynamic", "-I", builds.TESTS / "fuzz",
                    "-o", program, "-xc", "-"], input=source.encode(),
                   check=True)
    probes = elf.inspect(program, "--method", "usdt")["probes"]
    assert len({probe["offset"] % 4096 for probe in probes}) < len(probes)
    tracer = trace("--method", "usdt", command=[program])
    assert tracer.finish() == 0
    assert collections_of(tracer.pauses()) == {"1": 1}
