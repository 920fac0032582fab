"""Tracing leaves a program's file, its memory and its exit status alone."""
import os
import pathlib
import re
import subprocess
import tarfile

import pytest

from support import breakpoints, builds, golang, lua
from support.processes import PATIENCE, run_gctrace, wait_until
from support.rows import total


def stored_by_git(path):
    """git maps a large file to read it, and so sees what a process would."""
    def git(*words):
        return subprocess.check_output(
            [builds.need("/usr/bin/git"), "-c", "core.compression=0", *words],
            cwd=path.parent, timeout=PATIENCE,
            env={"GIT_DIR": ".git", "GIT_WORK_TREE": "."})

    git("init", "-q")
    git("add", path.name)
    return git("cat-file", "blob", f":{path.name}")


@pytest.fixture(params=["go", pytest.param("python", marks=pytest.mark.core)])
def running(request, folder, spawn, start):
    """A process and its file. Go's compiler is too slow for a guest."""
    if request.param == "go":
        build = golang.program(folder)
        return spawn([build.program]).ready(), build.probed
    build = builds.private_copy("python", folder)
    return start(build), build.probed


def end_and_await_detach(tracer, target):
    assert target.finish() == 0
    tracer.await_event("detach", target.pid)


@pytest.mark.parametrize("ended", [False, True], ids=["running", "ended"])
def test_git_stores_the_bytes_of_the_file(running, ended, trace):
    target, path = running
    tracer = trace("--match", "orders")
    assert breakpoints.changed_offsets(target.pid, path)
    if ended:
        end_and_await_detach(tracer, target)
    stored, original = stored_by_git(path), path.read_bytes()
    assert len(stored) == len(original)
    assert not list(breakpoints.differences(stored, original))


def overwrite_with_tar(path, source):
    """tar opens with O_NONBLOCK, so a lease makes it fail rather than wait."""
    archive, inode = path.parent / "new.tar", path.stat().st_ino
    with tarfile.open(archive, "w") as members:
        members.add(source, path.name)
    subprocess.run(["tar", "--overwrite", "-xf", archive, "-C", path.parent],
                   check=True, timeout=PATIENCE)
    assert path.stat().st_ino == inode


@pytest.mark.core
def test_tar_overwrites_a_program_that_has_ended(folder, start, trace):
    build = builds.private_copy("python", folder)
    target = start(build)
    tracer = trace("--match", "orders")
    end_and_await_detach(tracer, target)
    overwrite_with_tar(build.probed, builds.need("/bin/echo"))
    assert subprocess.check_output([build.probed, "new"]) == b"new\n"


def test_what_tar_wrote_is_traced_at_its_own_sites(folder, spawn, trace):
    old, new = (golang.program(folder, way).program
                for way in ("stripped", "pie"))
    assert breakpoints.sites(old) != breakpoints.sites(new)
    target = spawn([old]).ready()
    tracer = trace("--match", "orders")
    end_and_await_detach(tracer, target)
    overwrite_with_tar(old, new)

    target = spawn([old]).ready()
    tracer.await_event("attach", target.pid)
    assert breakpoints.changed_offsets(target.pid, old) == breakpoints.sites(
        new)
    target.ask()
    own = golang.own_figures(target)["NumGC"]
    assert total(tracer.stop().pauses(target.pid), "collections") == own > 0


def shared_kib(pid):
    """Memory that it still has in common with its parent."""
    rollup = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(r"Shared_Dirty: *(\d+)", rollup)[1])


def test_deep_leaves_a_forked_workers_pages_shared(folder, start, trace):
    tables = 300_007
    master = start(lua.private_copy("luajit", folder))
    heap_kib = master.ask(f"hold {tables} 0 0")["heap"] / 1024
    worker = master.ask("fork")["pid"]
    before = shared_kib(worker)
    assert before > 0.9 * heap_kib

    tracer = trace("--deep", "-p", worker)
    master.ask("step")
    wait_until(lambda: any(
        row["counters"].get("gc_tabnum_now_est", 0) > tables
        for row in tracer.events("sample", worker)), "a walk of the heap")
    assert shared_kib(worker) > 0.95 * before


@pytest.fixture
def sanitized(folder):
    """gcc brings its sanitizers along, which clang does not."""
    subprocess.run(["gcc", "-fsanitize=address", "-o", folder / "program",
                    builds.WORKLOADS / "leak.c"], check=True)
    return {"cwd": folder,
            "env": {**os.environ, "ASAN_OPTIONS": "detect_leaks=1"}}


@pytest.mark.parametrize("command", [
    ["./program"], ["sh", "-c", "./program"],
    ["sh", "-c", "./program && ./program; exit $?"]], ids=" ".join)
def test_leak_sanitizer_passes_a_sound_program(sanitized, command):
    """It stops its own threads with ptrace, which a second tracer prevents."""
    result = run_gctrace("--", *command, **sanitized)
    assert result.returncode == 0, result.stderr
    assert "LeakSanitizer" not in result.stderr


def test_leak_sanitizer_still_finds_a_leak(sanitized):
    command = ["sh", "-c", "./program one two three"]
    untraced = subprocess.run(command, capture_output=True, **sanitized)
    result = run_gctrace("--", *command, **sanitized)
    assert result.returncode == untraced.returncode != 0
    assert "detected memory leaks" in result.stderr
