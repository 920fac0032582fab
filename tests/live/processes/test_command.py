"""gctrace -- COMMAND."""
import json
import os
import pathlib
import signal
import time

import pytest

from support import builds
from support.processes import run_gctrace, wait_until
from support.rows import collections_of

pytestmark = pytest.mark.sanitized
NOBODY = 65534
UNDER_SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def tracer_of(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.split("TracerPid:")[1].split()[0])


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 128 + signal.SIGTERM)])
def test_the_status_is_the_commands(script, status):
    result = run_gctrace("--", "sh", "-c", script)
    assert result.returncode == status
    assert "sh ran nothing that gctrace traces" in result.stderr


def test_a_command_that_cannot_run(folder):
    (folder / "data").write_text("")
    for name, status in ("missing", 127), ("data", 126):
        result = run_gctrace("-w", folder / "out", "--", folder / name)
        assert result.returncode == status
        assert result.stderr.startswith("gctrace: cannot run ")
        assert result.stderr.count("\n") == 1
    assert not (folder / "out").exists()


def test_the_command_owns_standard_output(python):
    result = run_gctrace("--", python.program, "-c", "print('mine')",
                         env={**os.environ, **python.env})
    assert result.stdout == "mine\n"
    assert "Longest: " in result.stderr


def inheritance(child):
    """Signals 32 and 33 are libc's own, and starting a thread changes them."""
    *rest, blocked, ignored = child.process.stdout.read().splitlines()
    return rest, blocked, int(ignored.split()[1], 16) & ~(3 << 31)


def test_the_command_inherits_nothing_of_gctraces(spawn, trace):
    report = ["sh", "-c", "ls /proc/$$/fd; ulimit -n; "
              "exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    limited = ["prlimit", "--nofile=500:"]
    plain = spawn([*limited, *report])
    traced = trace(command=report, wrapper=limited)
    assert inheritance(traced) == inheritance(plain)


@pytest.mark.core
def test_wrappers_are_followed_to_each_runtime(python, ruby, trace):
    script = " ".join([*ruby.command("orders", "go"), "; (exec",
                       *python.command("orders"), "); exit 3"])
    tracer = trace(command=["sh", "-c", script],
                   env={**python.env, **ruby.env})
    own_ruby = tracer.answer()
    tracer.ready()
    own_python = tracer.ask()
    assert tracer_of(tracer.own_pid) == 0, "a runtime is let go at once"
    assert tracer.finish() == 3

    assert collections_of(tracer.pauses()) == {
        **own_python, "minor": own_ruby["minor"], "major": own_ruby["major"]}


def test_a_runtime_that_another_starts(python, ruby, folder, trace):
    """Its child is caught only if gctrace sees the exec within 20 ms."""
    def start_a_child_that_is_caught():
        child = tracer.ask(f"spawn sh {folder / 'start'}")
        time.sleep(0.1)
        if tracer_of(child):
            return True
        assert tracer.ask("leave") == 1

    (folder / "start").write_text(" ".join([
        "echo $$; read order; [ $order = go ] && exec",
        *ruby.command("orders", "go")]))
    tracer = trace(command=python.command("orders"),
                   env={**python.env, **ruby.env}).ready()
    wait_until(start_a_child_that_is_caught, "gctrace to catch a child")
    own = tracer.ask()
    assert tracer.answer() == tracer.finish() == 0
    assert collections_of(tracer.pauses(), runtime="ruby") == {
        "minor": own["minor"], "major": own["major"]}


def test_duration_ends_the_tracing_and_not_the_command(python, trace):
    tracer = trace("-d", "2s", command=python.command("orders"),
                   env=python.env).ready()
    tracer.await_message(" lost\n")
    assert tracer.ask("young 3") is None
    assert tracer.finish() == 0
    assert not collections_of(tracer.pauses(), cause="explicit")


def test_duration_that_ends_before_a_runtime_starts(trace):
    tracer = trace("-d", "10ms", command=["cat"])
    tracer.await_message("the time was up before cat had started anything")
    assert tracer.finish() == 0


def test_a_signal_is_passed_on(python, trace):
    tracer = trace(command=python.command("orders"), env=python.env).ready()
    tracer.ask()
    tracer.signal(signal.SIGTERM)
    assert "Longest: " in tracer.ended(128 + signal.SIGTERM).stderr


@pytest.mark.core
def test_the_command_outlives_a_killed_tracer(python, trace):
    script = 'echo $$; read -r line; exec "$@"'
    tracer = trace(command=["sh", "-c", script, "sh",
                            *python.command("orders")], env=python.env).ready()
    tracer.signal(signal.SIGKILL)
    tracer.wait()
    wait_until(lambda: tracer_of(tracer.own_pid) == 0, "the shell's release")
    tracer.tell()
    assert tracer.ready().ask()["2"] >= 3


@pytest.mark.parametrize("options, uid", [([], NOBODY), (["--as-root"], 0)])
def test_under_sudo_it_is_the_users(python, folder, options, uid):
    os.chown(folder, NOBODY, NOBODY)
    code = "import json, os; print(json.dumps(os.getresuid()))"
    result = run_gctrace(*options, "--csv", folder / "out.csv", "--",
                         python.program, "-c", code,
                         env={**os.environ, **python.env, **UNDER_SUDO})
    assert json.loads(result.stdout) == [uid] * 3
    assert (folder / "out.csv").stat().st_uid == NOBODY
    assert "Longest: " in result.stderr


@pytest.mark.parametrize("option", ["--csv", "--record"])
def test_under_sudo_roots_files_are_safe(folder, option):
    precious = folder / "precious"
    precious.write_text("root's\n")
    result = run_gctrace(option, precious, "--", "true",
                         env={**os.environ, **UNDER_SUDO})
    assert result.returncode == 1 and "Permission denied" in result.stderr
    assert [path.read_text() for path in folder.iterdir()] == ["root's\n"]


def test_a_debugger_can_be_the_command(python, trace):
    builds.need("/usr/bin/strace")
    tracer = trace(command=["strace", "-o", "/dev/null",
                            *python.command("orders")], env=python.env).ready()
    assert tracer_of(tracer.own_pid) not in (0, tracer.pid)
    assert tracer.finish() == 0
