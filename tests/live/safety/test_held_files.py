"""A file, its mount and its slot are held no longer than its processes."""
import os
import shutil
import signal
import subprocess
import time

import pytest

from support import breakpoints, builds, descriptors, golang, mounts
from support.expected import PYTHON_GO
from support.processes import wait_until
from support.rows import collections_of, total

NOBODY = 65534
# More than the files that one user may have probed at a time.
PROGRAMS = 300
# More than gctrace closes at a time, so that no thread is left over by luck.
STALLED_FILES = 40


def files_held(tracer, prefix):
    return [path for path in descriptors.held(tracer.pid).values()
            if path.startswith(str(prefix))]


@pytest.fixture
def disk(folder):
    with mounts.tmpfs(folder / "disk", "32m") as path:
        yield path


class Container:
    """With index=on, its upper folder can be in only one mount at a time."""

    def __init__(self, image, folder):
        for part in "upper", "work", "root":
            (folder / part).mkdir(parents=True)
        self.root = folder / "root"
        script = (f"mount -t overlay none -o index=on,lowerdir={image},"
                  f"upperdir={folder}/upper,workdir={folder}/work {self.root}"
                  ' && exec "$@"')
        self.wrapper = ["unshare", "--mount", "sh", "-c", script, "sh"]

    def can_start(self):
        return not subprocess.call([*self.wrapper, "true"],
                                   stderr=subprocess.DEVNULL)

    def command(self):
        return [*self.wrapper, self.root / "python3",
                builds.WORKLOADS / "orders.py"]


def test_a_container_restarts_while_another_of_its_image_runs(python, disk,
                                                              spawn, trace):
    def start_traced(container):
        target = spawn(container.command(), python.env).ready()
        tracer.await_event("attach", target.pid)
        return target

    builds.copy_file(python.program, disk / "image/python3", strip=False)
    first, second = (Container(disk / "image", disk / name) for name in "ab")
    tracer = trace("--match", "orders")
    stopping, staying = start_traced(first), start_traced(second)
    assert not first.can_start()
    assert stopping.finish() == 0
    wait_until(first.can_start, "the first container's mount to be let go")

    targets = staying, start_traced(first)
    for target in targets:
        target.ask()
    tracer.stop()
    for target in targets:
        assert collections_of(tracer.pauses(target.pid),
                              cause="explicit") == PYTHON_GO


def run_traced(tracer, targets):
    """Returns each one's own count of its collections, by its PID."""
    own = {}
    for target in targets:
        # Parsing so many rows at each look would take most of the time.
        row = f",attach,{target.pid},"
        wait_until(lambda: row in tracer.record.read_text() or tracer.warnings,
                   f"the attach row of {target.pid}")
        assert not tracer.warnings
        target.ask("collect 2")
        own[target.pid] = golang.own_figures(target)["NumGC"]
        assert target.finish() == 0
    return own


def assert_all_counted(tracer, own):
    pauses = tracer.stop().pauses()
    assert len(own) == PROGRAMS and all(own.values())
    assert {pid: total([row for row in pauses if row["pid"] == pid],
                       "collections") for pid in own} == own


def test_deleted_programs_give_their_space_back(folder, disk, spawn, trace):
    program, own = golang.program(folder).program, {}
    assert PROGRAMS * program.stat().st_size > shutil.disk_usage(disk).total
    tracer = trace("-r", "go")
    for number in range(PROGRAMS):
        copy = builds.copy_file(program, disk / str(number), strip=False)
        own |= run_traced(tracer, [spawn([copy], user=NOBODY).ready()])
        copy.unlink()
    wait_until(lambda: not shutil.disk_usage(disk).used, "the space")
    assert_all_counted(tracer, own)


def start_from_memory(spawn, code):
    """The process is then all that keeps the file in being."""
    with open(os.memfd_create("orders"), "wb") as writer:
        writer.write(code)
        writer.flush()
        reader = open(f"/proc/self/fd/{writer.fileno()}", "rb")
    with reader:
        return spawn([f"/proc/self/fd/{reader.fileno()}"], user=NOBODY,
                     pass_fds=[reader.fileno()]).ready()


def test_programs_in_memory_give_their_slots_back(folder, spawn, trace):
    code, own = golang.program(folder).program.read_bytes(), {}
    tracer, at_once = trace("-r", "go"), 20
    for _ in range(PROGRAMS // at_once):
        own |= run_traced(tracer, [start_from_memory(spawn, code)
                                   for _ in range(at_once)])
    wait_until(lambda: not files_held(tracer, "/memfd:orders"), "the closes")
    assert_all_counted(tracer, own)


@pytest.fixture
def stalling(folder, spawn):
    """The server of a mount. It ends first, which frees all that hang."""
    builds.need("/usr/include/fuse3")
    server = builds.compile_c("stalling_fs", folder / "fs", "-lfuse3")
    (folder / "mount").mkdir()
    files = spawn([server, golang.program(folder).program,
                   folder / "mount"]).ready()
    yield files
    files.process.kill()
    subprocess.run(["umount", "--lazy", folder / "mount"], check=True)


def start_stuck(spawn, folder):
    return [spawn([folder / f"mount/python3-{number}", "chosen"]).ready()
            for number in range(STALLED_FILES)]


def await_hung_closes(stalling):
    def no_more_begin():
        before = stalling.ask("count")
        time.sleep(0.5)
        return 0 < before == stalling.ask("count")
    wait_until(no_more_begin, "the closes to hang")


def await_removal(target, build):
    wait_until(lambda: not breakpoints.changed_offsets(
        target.pid, build.probed), f"the probes of {target.pid} to go")


def assert_a_stop_removes_probes(stalling, tracer, target, build):
    assert breakpoints.changed_offsets(target.pid, build.probed)
    tracer.signal(signal.SIGINT)
    await_removal(target, build)
    assert stalling.ask("count") > 0
    stalling.ask("resume")
    tracer.ended()


def test_closes_that_hang_keep_no_other_probe_in_place(stalling, folder, spawn,
                                                       start, trace, python):
    leaving, staying = start(python, "chosen"), start(python, "chosen")
    tracer = trace("--match", " chosen$")
    stalling.ask("stall_closes")
    start_stuck(spawn, folder)
    await_hung_closes(stalling)

    assert breakpoints.changed_offsets(leaving.pid, python.probed)
    leaving.tell(" ".join(["execute", *python.command("orders")]))
    await_removal(leaving.ready(), python)
    assert_a_stop_removes_probes(stalling, tracer, staying, python)


def test_closes_that_hang_hold_up_no_other_users_analysis(stalling, folder,
                                                          spawn, start, trace,
                                                          python):
    tracer = trace("--match", " chosen$")
    stalling.ask("stall_closes")
    start_stuck(spawn, folder)
    await_hung_closes(stalling)
    tracer.await_event("attach", start(python, "chosen", user=NOBODY).pid)


@pytest.mark.slow
def test_closes_that_hang_keep_no_probe_on_a_file(stalling, folder, spawn,
                                                  start, trace):
    """Probed files are closed 20 s after their last processes."""
    python = builds.private_copy("python", folder / "kept")
    staying, stuck = start(python, "chosen"), start_stuck(spawn, folder)
    tracer = trace("--probe-files", "--match", " chosen$")
    stalling.ask("stall_closes")
    for target in stuck:
        assert target.finish() == 0
    await_hung_closes(stalling)
    assert_a_stop_removes_probes(stalling, tracer, staying, python)
