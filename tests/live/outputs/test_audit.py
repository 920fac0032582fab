"""The audit: the runtime's own count, as a second witness to the probes'."""
import json
import pathlib
import signal
import subprocess

import pytest

from support import builds, tmux
from support.own_counts import await_reading
from support.processes import GCTRACE, run_gctrace, wait_until
from support.prometheus import scrape, total
from support.rows import counter

MISPLACING = pathlib.Path(GCTRACE).parent / "tests/misplacing"
GO = 33  # The collections of the order "go".


def reported(path):
    """Each process of the file's JSON report."""
    done = run_gctrace("report", "--format", "json", path)
    return json.loads(done.stdout)["processes"]


def verdicts(tracer):
    """By PID. The recording and the snapshots must tell the same."""
    first, second = ({process["pid"]: process["audit"]
                      for process in reported(path)}
                     for path in (tracer.record, tracer.csv))
    # Snapshots leave out a brief process that never paused.
    assert first == {**dict.fromkeys(first), **second}
    return first


def sampled(tracer, pid, name):
    return counter(tracer.events("sample", pid), name)


@pytest.fixture
def wrong_plan(python):
    """The environment that moves the entry probe to code that never runs."""
    symbols = subprocess.check_output(["nm", "-D", python.probed], text=True)
    address, = (line.split()[0] for line in symbols.splitlines()
                if line.endswith(" PyOS_Readline"))
    return {"MISPLACE_AT": "0x" + address}


def test_a_misplaced_probe_is_reported_in_every_output(
        python, start, trace, wrong_plan, folder):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "300ms", "--listen", "0",
                   program=MISPLACING, env=wrong_plan)
    await_reading(tracer, target.pid)
    assert total(scrape(tracer), "audit_differs") == 0
    target.ask()
    tracer.await_message("the audit differs")
    wait_until(lambda: total(scrape(tracer), "audit_differs", runtime="python",
                             service="orders.py") == 1, "the metric")
    target.ask()
    tracer.stop()

    warning, = (line for line in tracer.warnings if "audit" in line)
    assert f"pid {target.pid}, {python.probed}" in warning
    assert "try --method usdt" in warning
    assert tracer.pauses() == []
    assert "1 process, 0 pauses, 0 lost, audit differs for 1" in tracer.stdout
    assert f"count are {2 * GO} collections" in tracer.stdout
    assert verdicts(tracer) == {target.pid: "differs"}
    for form in "text", "markdown", "html":
        page = folder / f"report.{form}"
        run_gctrace("report", "--format", form, "-o", page, tracer.record)
        assert "he audit differs" in page.read_text()
    for command in (["report", "--format", "trace", "-o", folder / "trace"],
                    ["diff", tracer.csv]):
        assert (f"pid {target.pid}: the audit differs"
                in run_gctrace(*command, tracer.record).stderr)


def test_a_gap_is_reported_within_three_intervals(python, start, trace,
                                                  wrong_plan):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "1s", program=MISPLACING,
                   env=wrong_plan)
    await_reading(tracer, target.pid)
    target.ask()
    before = len(tracer.snapshots())
    wait_until(lambda: len(tracer.snapshots()) >= before + 3, "3 intervals")
    tracer.stop()
    assert counter(tracer.snapshots()[:before + 3], "audit_gap_now") > 0


def test_top_marks_a_process_whose_audit_differs(python, start, wrong_plan,
                                                 folder, spawn):
    target, terminal = start(python), tmux.Terminal(folder, spawn)
    terminal.run("env", f"MISPLACE_AT={wrong_plan['MISPLACE_AT']}",
                 MISPLACING, "top", "-i", "200ms", "-p", target.pid)
    terminal.shows(r"orders\.py")
    terminal.press("Enter")
    wait_until(lambda: "python 3" in (screen := terminal.text())
               and "not audited" not in screen, "the first reading")
    target.ask()
    terminal.shows(", audit differs")
    terminal.press("Escape")
    terminal.shows(r"\(audit differs\) orders\.py")


def test_a_short_command_with_a_misplaced_probe_does_not_pass_for_idle(
        python, trace, wrong_plan):
    tracer = trace(command=python.command("orders"), program=MISPLACING,
                   env={**python.env, **wrong_plan}).ready()
    await_reading(tracer, tracer.own_pid)
    tracer.ask()
    tracer.await_message("the audit differs")
    tracer.finish()
    assert verdicts(tracer) == {tracer.own_pid: "differs"}
    assert "idle" not in tracer.stderr


@pytest.mark.core
@pytest.mark.sanitized
def test_forks_and_execs_are_no_gap(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "200ms")
    await_reading(tracer, target.pid)
    target.ask()
    child = target.ask("fork go")
    await_reading(tracer, child)
    target.ask(f"release {child}")
    target.ask("fork_many 30")
    target.tell("execute " + " ".join(python.command("orders")))
    target.ready()
    tracer.await_event("attach", target.pid, times=2)
    target.ask()
    tracer.stop()
    assert "audit differs" not in tracer.stderr + tracer.stdout
    assert verdicts(tracer)[target.pid] == verdicts(tracer)[child] == "agrees"


def test_lost_pauses_are_no_gap(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "200ms", "--ring-size", "64K")
    await_reading(tracer, target.pid)
    for _ in range(3):
        tracer.signal(signal.SIGSTOP)
        target.ask("young 5000")
        tracer.signal(signal.SIGCONT)
        target.ask("race 3 5000")
    tracer.stop()
    rows = tracer.snapshots()
    assert sum(row["lost"] for row in rows) > 0
    assert verdicts(tracer) == {target.pid: "agrees"}
    assert (sampled(tracer, target.pid, "runtime_collections")
            == sum(row["collections"] for row in rows))


def is_read_since_exec(tracer, pid):
    attaches = 0
    for row in tracer.events(pid=pid):
        attaches += row["event"] == "attach"
        if attaches == 2 and "audit_gap_now" in row["counters"]:
            return True
    return False


def test_collections_before_the_probes_are_untimed_and_no_fault(
        python, start, trace, folder):
    target, other = start(python), builds.private_copy("python", folder / "b")
    tracer = trace("-p", target.pid, "-i", "200ms")
    await_reading(tracer, target.pid)
    tracer.signal(signal.SIGSTOP)
    target.tell("execute " + " ".join(other.command("orders")))
    early = sum(target.ready().ask().values())
    tracer.signal(signal.SIGCONT)
    wait_until(lambda: is_read_since_exec(tracer, target.pid), "a reading")
    target.ask()
    tracer.stop()
    assert len(tracer.pauses()) == GO
    assert sampled(tracer, target.pid, "untimed_collections") == early
    assert sampled(tracer, target.pid, "runtime_collections") == early + GO
    assert verdicts(tracer) == {target.pid: "agrees"}
    assert f"Untimed: {early} collections" in " ".join(tracer.stdout.split())


def test_the_count_is_the_runtimes_own(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid, "-i", "200ms")
    await_reading(tracer, target.pid)
    before = sum(target.ask("stats").values())
    target.ask("automatic 20000")
    after = sum(target.ask().values())
    tracer.stop()
    assert sampled(tracer, target.pid, "runtime_collections") == after - before
    assert verdicts(tracer) == {target.pid: "agrees"}
    assert "The audit agrees" in tracer.stdout
