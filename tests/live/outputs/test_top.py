"""gctrace top, as a user sees it through tmux."""
import os
import pathlib
import re
import signal
import socket
import time
import urllib.request

import pytest

from support import builds, rows, tmux
from support.processes import GCTRACE, run_gctrace, wait_until

pytestmark = pytest.mark.sanitized


@pytest.fixture
def terminal(folder, spawn):
    return tmux.Terminal(folder, spawn)


@pytest.fixture
def top(terminal):
    """Starts top, and waits for its view. Returns its process id."""
    def run(*options, env=()):
        pid = terminal.run("env", *env, GCTRACE, "top", "-i", "200ms",
                           *options)
        terminal.shows(r"^gctrace top  last")
        return pid
    return run


def pids_of(*workloads):
    return "-p", ",".join(str(workload.pid) for workload in workloads)


def pause_for(workload, seconds):
    assert workload.ask(f"slow_finalizer {seconds}") == "inside"
    return workload.answer()


def in_order(*workloads):
    return "COMMAND\n" + "".join(rf" *{w.pid} .*\n" for w in workloads) + "\n"


def test_sorting_filtering_and_grouping(python, start, terminal, top):
    busy, slow, twin = start(python), start(python), start(python)
    for workload, title in (busy, "busy"), (slow, "shop"), (twin, "shop"):
        workload.ask(f"retitle {title}")
    top(*pids_of(busy, slow, twin))
    busy.ask("young 500")
    pause_for(slow, 0.3)
    terminal.shows(in_order(slow, busy, twin))
    terminal.press("r")
    terminal.shows(in_order(twin, busy, slow))
    terminal.press("r", "s", "s", "s")
    terminal.shows("by RATE")
    terminal.shows(in_order(busy, slow, twin))
    terminal.type("/SHO")
    terminal.shows(in_order(slow, twin))
    twin.ask("young 4")
    terminal.press("g")
    terminal.shows(r"PROCS.*\n +2 python .* shop\n\n")
    terminal.press("Enter")
    terminal.shows(r"2 processes: shop[\s\S]*^0 +4 +4 .*\n2 +1 +1 ")
    terminal.press("Left")
    terminal.type("/x")
    terminal.shows("Nothing matches")
    terminal.press("Escape")
    terminal.shows(r"^ +1 python .* busy")
    terminal.press("?")
    terminal.shows("Group by workload")


def test_one_process_has_the_runtimes_own_counts(python, start, terminal, top,
                                                 folder):
    workload = start(python)
    before = workload.ask("stats")
    top(*pids_of(workload), "--stacks", "--csv", "gc.csv", "-w", "pauses.csv")
    workload.ask("go")
    pause_for(workload, 0.15)
    counts = {generation: count - before[generation]
              for generation, count in workload.ask("stats").items()}
    terminal.press("Enter")
    for generation, count in counts.items():
        terminal.shows(rf"^{generation} +{count} +{count} ")
    text = terminal.shows(r"PLACE\n[\d:.]{12} \S+ +(\d+)ms 2 +explicit "
                          r".*orders.py:\d+").string
    bands = re.findall(r"^(?:\S+s-\S+|[<>]=? \S+) +(\d+)", text, re.M)
    assert sum(map(int, bands)) == sum(counts.values())
    terminal.press("q")
    assert f"{sum(counts.values())} pauses, 0 lost" in terminal.ended()
    longest = max(row["pause_ns"] or 0
                  for row in rows.read_csv(folder / "pauses.csv"))
    assert re.search(rf"PLACE\n\S+ \S+ +{longest / 1e6:.0f}ms", text)
    assert sum(row["collections"] or 0 for row in rows.read_csv(
        folder / "gc.csv")) == sum(counts.values())


def test_a_pause_in_progress_shows_and_leaves_the_window(python, start,
                                                         terminal, top):
    workload = start(python)
    top(*pids_of(workload), "-i", "30ms")
    assert workload.ask("blocked_finalizer") == "inside"
    terminal.shows(r"[▇█] \(in progress\) orders.py")
    workload.ask()
    terminal.lacks("in progress")
    terminal.shows(rf"{workload.pid} python +- +- +0.0 +0.0/s .* orders.py")


def test_ended_processes_fade_unless_the_view_is_frozen(python, start,
                                                        terminal, top):
    workload = start(python)
    top("--match", "orders.py")
    workload.ask("go")
    terminal.press("Enter")
    terminal.shows(r"^2 +3 +3 ")
    terminal.press("Left")
    terminal.press("f")
    frozen = terminal.shows(r"FROZEN[\s\S]*thaw").string
    workload.ask("go")
    workload.ask("nap 0.3")
    terminal.press("C-l")
    assert terminal.shows("thaw").string == frozen
    terminal.press("Enter")
    terminal.shows(r"^0 +23 +23 ")
    terminal.press("f")
    terminal.shows(r"^0 +46 +46 ")
    workload.finish()
    terminal.shows(", ended")
    terminal.press("Left")
    terminal.shows(r"\(ended\) orders.py")
    terminal.shows("No traced process is running")


def test_every_page_survives_every_size(python, start, terminal, top):
    workload = start(python)
    top(*pids_of(workload))
    workload.ask("go")
    for size in (1, 1), (2, 40), (200, 1), (9, 3), (30, 6), (300, 90):
        terminal.resize(*size)
        for key in "Enter", "End", "?", "w", "Left", "g", "/", "Enter":
            terminal.press(key)
        workload.ask("nap 0.15")
    terminal.resize(40, 8)
    terminal.shows(r"^ +PID +MAX +%GC COMMAND\n.* orders.py\n{5}q quit")
    terminal.resize(100, 30)
    terminal.shows(r"RUNTIME +MAX +P99 +%GC +RATE GC-CPU +HEAP HISTORY")
    terminal.press("q")
    terminal.ended()


@pytest.mark.parametrize("locale, shown, spark", [
    ("C.UTF-8", "店e\u0301", "[▇█]"), ("C", r"\xe5\xba\x97e\xcc\x81", "[*#]")])
def test_commands_stay_text(python, start, terminal, top, locale, shown,
                            spark):
    workload = start(python, "x" * 400)
    title = "店e\u0301".encode() + b"\x1b[2J\xff%n" + "店".encode() * 80
    workload.ask(f"retitle_hex {title.hex()}")
    terminal.resize(130, 30)
    top(*pids_of(workload), env=[f"LC_ALL={locale}"])
    pause_for(workload, 0.12)
    text = terminal.shows(
        spark + " +" + re.escape(shown + r"\x1b[2J\xff%n") + ".*\n\n").string
    assert text.isascii() == (locale == "C")


@pytest.mark.parametrize("refusal", ["", "1"])
def test_no_color(python, start, terminal, top, refusal):
    workload = start(python)
    top(*pids_of(workload), env=[f"NO_COLOR={refusal}"])
    pause_for(workload, 0.12)
    text = terminal.shows("[▇█]", "-e").string
    assert bool(re.search(r"\x1b\[(\d+;)*3[0-7]m", text)) == (not refusal)


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 0), ("exit", 0), ("SIGTERM", 0), ("SIGHUP", 0),
    ("SIGSEGV", 139), ("SIGABRT", 134), ("SIGQUIT", 131)])
def test_the_terminal_is_restored(python, start, terminal, top, ending,
                                  status):
    workload = start(python)
    pid = top(*pids_of(workload))
    workload.ask("go")
    assert terminal.state() != terminal.usual
    if ending == "exit":
        workload.finish()
    elif ending.startswith("SIG"):
        os.kill(pid, signal.Signals[ending])
    else:
        terminal.press(ending)
    assert ("33 pauses, 0 lost" in terminal.ended(status)) == (not status)


def test_job_control(python, start, terminal, top):
    workload = start(python)
    top(*pids_of(workload))
    terminal.press("C-z")
    terminal.ended(128 + signal.SIGTSTP)
    terminal.resize(60, 20)
    terminal.type("bg")
    workload.ask("go")
    workload.ask("nap 0.3")
    assert terminal.state() == terminal.usual
    terminal.type("fg")
    terminal.shows(r"PID +MAX +P99 +%GC HISTORY")
    terminal.press("Right")
    terminal.shows(r"^0 +23 +23 ")
    terminal.press("q")
    terminal.shows("^Longest: ")
    terminal.await_restored()


def test_the_run_ends_with_its_terminal(python, start, terminal, top):
    pid = top(*pids_of(start(python)))
    terminal.server.kill()
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/exe"), "top to end")


def test_a_stalled_terminal_stalls_nothing(start, terminal, top, folder):
    python = builds.private_copy("python", folder / "own")
    probed, workload = pathlib.Path(python.command("orders")[0]), start(python)
    pid = top("-i", "50ms", "--match", "orders.py", "--csv", "gc.csv",
              "--probe-files")
    terminal.press("C-s", "?")
    workload.ask("go")
    wait_until(lambda: sum(row["pauses"] or 0 for row in rows.read_csv(
        folder / "gc.csv")) == 33, "the snapshots")
    workload.finish()

    def lease_is_given_up():
        try:
            return not os.close(os.open(probed, os.O_WRONLY | os.O_NONBLOCK))
        except BlockingIOError:
            return False
    asked = time.monotonic()
    assert not lease_is_given_up()
    wait_until(lease_is_given_up, "the lease")
    forced = pathlib.Path("/proc/sys/fs/lease-break-time").read_text()
    assert time.monotonic() - asked < int(forced), "the kernel took the lease"
    assert "Group by workload" not in terminal.text(), "it was not stalled"
    os.kill(pid, signal.SIGTERM)
    assert "33 pauses, 0 lost" in terminal.ended()


def test_warnings_show_and_are_printed_afterwards(python, start, terminal,
                                                  top):
    top(*pids_of(start(python)), "--csv", "/dev/full")
    terminal.shows(r"^w 1 warning: cannot write to /dev/full.*\nq quit")
    terminal.press("w")
    terminal.shows("the latest first\ncannot write to /dev/full")
    terminal.press("q")
    messages, summary = terminal.ended(1).split("\n\n")[:2]
    assert "\ngctrace: tracing" in messages
    assert "\ngctrace: cannot write to /dev/full" in messages
    assert "1 process" in summary


def test_metrics_are_served_beside_the_view(python, start, terminal, top):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    top(*pids_of(start(python)), "--listen", port)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/metrics") as answer:
        assert b"gctrace_" in answer.read()


@pytest.mark.parametrize("kind, options, complaint", [
    ("nonesuch", [], "does not know the terminal TERM='nonesuch'"),
    ("dumb", [], "cannot move the cursor"),
    ("screen", ["--csv", "/dev/tty"], "/dev/tty"),
    ("screen", ["--csv", "no/gc.csv"], "no/gc.csv"),
    ("screen", ["-p", "4194000"], "4194000")])
def test_failures_are_told(terminal, kind, options, complaint):
    terminal.run("env", f"TERM={kind}", GCTRACE, "top", *options)
    assert re.search(f"^gctrace: .*{complaint}", terminal.ended(1), re.M)


@pytest.mark.parametrize("options, status, remedy", [
    ([], 1, "gctrace without top"), (["-e"], 2, "gctrace --each"),
    (["--json"], 2, "gctrace --json"), (["-q"], 2, "gctrace --quiet"),
    (["--csv", "-"], 2, "gctrace --csv -"), (["-w-"], 2, "gctrace --record -"),
    (["--", "true"], 2, "gctrace -- COMMAND"), (["12"], 2, "-p PID"),
    (["-m", "5"], 2, "add -w FILE")])
def test_refusals_name_a_remedy(options, status, remedy):
    result = run_gctrace("top", "-p", os.getpid(), *options)
    assert (result.returncode, result.stdout) == (status, "")
    assert remedy in result.stderr and result.stderr.count("\n") == 1
