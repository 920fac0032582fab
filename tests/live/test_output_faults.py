"""Outputs that fill up, stall, close or are rotated."""
import os
import pathlib
import signal
import subprocess

import pytest

from support.expected import PYTHON_GO
from support.processes import Tracer, wait_until
from support.rows import collections_of, parse_csv, read_csv, total


@pytest.fixture
def small_disk(folder, children):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "none", disk],
                   check=True)
    (disk / "ballast").write_bytes(bytes(480 * 1024))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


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
    tracer = trace("-p", target.pid, "-w", path, save=False)
    target.ask("young 2003")
    tracer.await_message("No space left on device")
    tracer.signal(signal.SIGINT)
    tracer.ended(1)

    assert "the rest of it is lost" in tracer.stderr
    assert "2003 pauses, 0 lost" in tracer.stdout
    assert path.read_text().endswith(",\n")
    assert 100 < len(read_csv(path)) < 2003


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
    assert "not being written fast enough" in tracer.stderr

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
    assert len(tracer.stop().events()) == 33 + 2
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
