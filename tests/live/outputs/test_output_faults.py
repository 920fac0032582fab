"""Outputs that fill up, stall, close or are rotated."""
import fcntl
import os
import pathlib
import re
import signal
import subprocess

import pytest

from support.expected import PYTHON_GO
from support.processes import GCTRACE, Tracer, run_gctrace, wait_until
from support.rows import collections_of, parse_csv, read_csv, total

pytestmark = pytest.mark.sanitized
NOBODY = 65534
# Each of these bytes is written as four, so few processes make a long backlog.
BULKY_ARGUMENT = "\x01" * 4000


@pytest.fixture
def small_disk(folder, children):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "none", disk],
                   check=True)
    (disk / "ballast").write_bytes(bytes(480 * 1024))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def heap_kib(tracer):
    status = pathlib.Path(f"/proc/{tracer.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1])


def await_heap_below(tracer, kib):
    """ASan holds on to freed memory, so only the usual build is measured."""
    if "sanitized" not in GCTRACE:
        wait_until(lambda: heap_kib(tracer) < kib, "memory to level off")


class JsonFollower:
    """Adds up the pauses in a tracer's JSON, reading each line once."""

    def __init__(self, tracer):
        self.path, self.offset, self.pauses = tracer.folder / "stdout", 0, 0

    def has(self, pauses):
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            text = file.read()
        text = text[:text.rfind(b"\n") + 1]
        self.offset += len(text)
        self.pauses += sum(map(int, re.findall(rb'"pauses":(\d+)', text)))
        return self.pauses >= pauses

    def await_pauses(self, pauses):
        wait_until(lambda: self.has(pauses), f"{pauses} pauses in the JSON")

    def follow_forks(self, master, count, at_once=250):
        """Keeps in step. A tracer that fell behind by a thousand bulky
        processes would fill any output's backlog in one go."""
        for _ in range(count // at_once):
            master.ask(f"fork_many {at_once}")
            self.await_pauses(self.pauses + 3 * at_once)


def test_the_disk_fills_and_is_freed(python, start, trace, small_disk):
    target, path = start(python), small_disk / "run.csv"
    tracer = trace("-p", target.pid, "-w", path, save=False)
    target.ask("young 2003")
    tracer.await_message("No space left on device; free some space")
    target.ask()
    (small_disk / "ballast").unlink()
    tracer.await_message(f"writing to {path} again").stop()
    assert collections_of(read_csv(path)) == {**PYTHON_GO, "0": 2003 + 23}


def test_the_disk_stays_full(python, start, trace, small_disk):
    target, path = start(python), small_disk / "run.csv"
    tracer = trace("-p", target.pid, "-w", path, "--json", "--each",
                   save=False)
    target.ask("young 2003")
    tracer.await_message("No space left on device")
    tracer.signal(signal.SIGINT)
    tracer.ended(1)

    assert "the rest of it is lost" in tracer.stderr
    assert len(tracer.json_lines("pause")) == 2003
    assert path.read_text().endswith(",\n")
    written = len(read_csv(path))
    assert 100 < written < 2003
    events = 2003 + 2 + len(tracer.json_lines("sample"))
    assert f"{path} lacks {events - written} rows" in tracer.stderr


@pytest.mark.alone
@pytest.mark.parametrize("option, rows_each", [("--csv", 1), ("-w", 3)])
def test_a_full_disk_costs_only_its_own_rows(python, start, trace, small_disk,
                                             option, rows_each):
    master, path = start(python, BULKY_ARGUMENT), small_disk / "run.csv"
    tracer = trace("-p", master.pid, option, path, "--json", "-q",
                   "-i", "100ms", save=False)
    healthy = JsonFollower(tracer)
    healthy.follow_forks(master, 2000)
    before = heap_kib(tracer)
    master.ask("young 7")
    healthy.await_pauses(3 * 2000 + 7)
    healthy.follow_forks(master, 1000)
    await_heap_below(tracer, before + 4096)

    subprocess.run(["mount", "-o", "remount,size=64m", small_disk], check=True)
    tracer.await_message(f"{path} lacks")
    tracer.signal(signal.SIGINT)
    tracer.ended(1)
    warning, = [line for line in tracer.warnings if "dropped" in line]
    assert str(path) in warning and "free some space" in warning
    dropped, = map(int, re.findall(r"lacks (\d+) rows", tracer.stderr))
    rows = read_csv(path)
    assert collections_of(rows, pid=master.pid) == {"0": 7}
    assert dropped >= 1000 * rows_each
    # A child that straddles two intervals has two snapshots.
    assert total(rows, "pauses") + 3 * dropped // rows_each >= 3 * 3000 + 7


@pytest.mark.alone
def test_a_long_interval_keeps_few_ended_processes(python, start, trace):
    master = start(python)
    tracer = trace("-p", master.pid, "--json", "-q", "-i", "1h")
    master.ask("fork_many 1000")
    tracer.await_event("detach", None, times=1000)
    before = heap_kib(tracer)
    master.ask("fork_many 3000")
    JsonFollower(tracer).await_pauses(3 * (4000 - 512))
    await_heap_below(tracer, before + 6144)

    tracer.stop()
    for rows in tracer.snapshots(), tracer.json_lines("snapshot"):
        assert len(rows) == 4001 and total(rows, "pauses") == 3 * 4000
    assert not tracer.warnings


def test_two_tracers_share_a_file_that_a_third_tore(python, start, trace,
                                                    folder):
    path, targets = folder / "gc.csv", [start(python), start(python)]
    tracers = []
    for target in targets:
        tracers.append(trace("-p", target.pid, "--csv", path, "-i", "1h",
                             save=False))
        wait_until(lambda: path.stat().st_size, "the header")
        with open(path, "a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            file.write("2026-12-25T10:00:00.000000Z,1000")
    for target, tracer in zip(targets, tracers):
        target.ask()
        tracer.stop()

    rows = read_csv(path)
    assert len(rows) == 2 * len(PYTHON_GO)
    for target in targets:
        assert collections_of(rows, pid=target.pid) == PYTHON_GO


def test_a_lock_that_is_never_released_is_named(python, start, trace, folder):
    target, path = start(python), folder / "gc.csv"
    with open(path, "a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        tracer = trace("-p", target.pid, "--csv", path, save=False)
        target.ask()
        tracer.await_message(f"another process keeps {path} locked")
        target.finish()
        tracer.ended(1)
    assert "33 pauses" in tracer.stdout and not path.read_text()


@pytest.mark.parametrize("restriction, cause", [
    ("--bounding-set=-setuid", "setfsuid was refused"),
    ("--bounding-set=-setgid", "setgroups was refused"),
    ("--securebits=+no_setuid_fixup", "no_setuid_fixup is set")])
def test_no_file_is_opened_as_root_for_the_sudo_user(python, start, folder,
                                                     restriction, cause):
    path = folder / "roots.csv"
    result = run_gctrace(
        "-p", start(python).pid, "-d", "0.1", "--csv", path,
        wrapper=["setpriv", restriction],
        env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert not path.exists()
    assert result.returncode == 1
    assert cause in result.stderr and "unset SUDO_UID" in result.stderr


def test_a_closed_pipe_ends_a_run_with_no_other_output(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-e", save=False, stdout=subprocess.PIPE)
    tracer.process.stdout.close()
    target.ask()
    tracer.ended()
    assert target.ask("young 1") is None


def test_a_closed_pipe_leaves_the_files_going(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-e", stdout=subprocess.PIPE)
    tracer.process.stdout.close()
    target.ask("young 5")
    tracer.await_message("nothing reads standard output any more")
    target.ask()
    assert collections_of(tracer.stop().snapshots()) == {**PYTHON_GO, "0": 28}


def test_a_stalled_pipe_stalls_nothing_else(python, start, trace, folder):
    target, path = start(python), folder / "gc.csv"
    tracer = trace("-p", target.pid, "-w", "-", "--csv", path, "-q",
                   "--ring-size", "64M", save=False, stdout=subprocess.PIPE)
    target.ask("young 300007")
    wait_until(lambda: total(read_csv(path), "pauses") == 300_007,
               "the snapshots")
    assert not total(read_csv(path), "lost")
    tracer.await_message("not being written fast enough")

    tracer.signal(signal.SIGINT)
    rows = parse_csv(tracer.process.stdout.read().decode())
    tracer.ended()
    assert total(rows, "pauses") == 300_007 > len(rows)
    assert "lost" in {row["event"] for row in rows}


def test_a_signal_ends_a_run_whose_reader_never_returns(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-e", stdout=subprocess.PIPE)
    target.ask("young 5003")
    tracer.signal(signal.SIGTERM)
    tracer.ended(1)
    assert "nothing is reading standard output" in tracer.stderr
    assert collections_of(tracer.snapshots()) == {"0": 5003}


def test_a_signal_after_the_end_loses_nothing(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-e", stdout=subprocess.PIPE)
    target.ask("young 5003")
    target.finish()
    tracer.await_event("detach", target.pid)
    tracer.signal(signal.SIGINT)
    assert b"5003 pauses, 0 lost" in tracer.process.stdout.read()
    tracer.ended()


def test_rotation_by_renaming(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "100ms")
    target.ask("young 5")
    wait_until(lambda: total(tracer.snapshots(), "pauses") == 5, "a snapshot")
    for path in tracer.csv, tracer.record:
        path.rename(path.with_suffix(".1"))
    tracer.signal(signal.SIGHUP)
    tracer.await_event("attach", target.pid)
    target.ask()
    tracer.stop()

    for path in tracer.csv, tracer.record:
        assert collections_of(read_csv(path.with_suffix(".1"))) == {"0": 5}
        assert collections_of(read_csv(path)) == PYTHON_GO


def test_sighup_without_rotation_changes_nothing(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    tracer.signal(signal.SIGHUP)
    target.ask()
    wait_until(lambda: len(tracer.pauses()) == 33, "the pauses")
    assert len(tracer.stop().events_but_samples()) == 33 + 2
    assert not os.path.exists(f"{tracer.record}.old")


def test_rotation_by_truncating(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "1h")
    tracer.await_event("attach", target.pid)
    for path in tracer.csv, tracer.record:
        os.truncate(path, 0)
    target.ask()
    tracer.stop()
    assert collections_of(tracer.snapshots()) == PYTHON_GO
    assert collections_of(tracer.events()) == PYTHON_GO


def test_no_probe_is_placed_while_a_pipe_awaits_its_reader(python, folder,
                                                           start, children):
    target, pipe = start(python), folder / "pipe"
    os.mkfifo(pipe)
    tracer = Tracer(folder / "run", ["-v", "-p", target.pid, "-w", pipe],
                    save=False)
    children.append(tracer)
    wait_until(lambda: "partner" in pathlib.Path(
        f"/proc/{tracer.pid}/wchan").read_text(), "gctrace to open the pipe")
    assert "placed" not in tracer.stderr
    with open(pipe) as reader:
        tracer.await_message("gctrace: tracing")
        target.ask("young 3")
        tracer.stop()
        assert reader.read().count(",pause,") == 3
