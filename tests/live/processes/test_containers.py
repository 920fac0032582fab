"""Namespaces, overlays, cgroups, and paths that lead to other files."""
import dataclasses
import os
import pathlib
import subprocess

import pytest

from support import builds, cgroups, descriptors
from support.expected import PYTHON_GO
from support.processes import run_gctrace, wait_until
from support.rows import collections_of

pytestmark = pytest.mark.core
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]
CONTAINER = "3f4e8a9b2c1d" + "0" * 52


def with_program(build, program):
    return dataclasses.replace(build, program=program, probed=program)


def assert_each_counts_once(tracer, *targets):
    for target in targets:
        target.ask()
    tracer.stop()
    for target in targets:
        assert collections_of(tracer.pauses(target.pid),
                              cause="explicit") == PYTHON_GO


def only_child(pid):
    return int(pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text())


@pytest.fixture
def overlaid(python, folder):
    """Starts the workload in a mount namespace with an overlay of its own."""
    builds.copy_file(python.program, folder / "lower/python3", strip=False)

    def settings(name, preparation="true"):
        upper, work, merged = (folder / name / part
                               for part in ("upper", "work", "merged"))
        merged.mkdir(parents=True)
        script = (f"mount -t tmpfs none {merged.parent} && "
                  f"mkdir {upper} {work} {merged} && "
                  f"mount -t overlay none -o lowerdir={folder}/lower,"
                  f"upperdir={upper},workdir={work} {merged} && "
                  f'cd {merged} && {preparation} && exec "$@"')
        return {"build": with_program(python, merged / "python3"),
                "wrapper": ["unshare", "--mount", "sh", "-c", script, "sh"]}
    return settings


@pytest.mark.parametrize("options, placements", [([], 2),
                                                 (["--probe-files"], 1)])
def test_two_overlays_of_one_file_are_not_doubled(overlaid, start, trace,
                                                  options, placements):
    targets = start(**overlaid("a")), start(**overlaid("b"))
    tracer = trace("-v", "--match", "orders", *options)
    assert_each_counts_once(tracer, *targets)
    assert tracer.stderr.count("placed 2 probes") == placements


def test_a_file_that_was_copied_up_is_another(overlaid, start, trace):
    targets = (start(**overlaid("a")),
               start(**overlaid("b", "chmod g+w python3")))
    tracer = trace("-v", "--match", "orders", "--probe-files")
    assert_each_counts_once(tracer, *targets)
    assert tracer.stderr.count("placed 2 probes") == 2


def test_a_copy_up_under_a_running_process_is_named(overlaid, start):
    settings = overlaid("a")
    target = start(**settings)
    os.chmod(f"/proc/{target.pid}/root{settings['build'].program}", 0o775)
    result = run_gctrace("-p", target.pid)
    assert result.returncode == 1
    assert "has been replaced" in result.stderr


def test_the_path_holds_something_else_in_our_namespace(python, ruby, folder,
                                                        start, trace):
    path = builds.copy_file(ruby.probed, folder / "python3", strip=False)
    target = start(with_program(python, path), wrapper=[
        "unshare", "--mount", "sh", "-c",
        f'mount --bind {python.program} {path} && exec "$@"', "sh"])
    assert_each_counts_once(trace("-p", target.pid), target)


def test_after_chroot(python, folder, start, trace):
    target = start(python)
    target.ask(f"chroot {folder}")
    assert_each_counts_once(trace("-p", target.pid), target)


def test_deleted_and_replaced_binaries(python, folder, start, trace):
    path = folder / "a folder/my python"
    build = with_program(python, builds.copy_file(python.program, path, False))
    deleted = start(build)
    path.unlink()
    builds.copy_file(python.program, path, strip=False)
    replaced = start(build)
    tracer = trace("--match", "orders")
    builds.copy_file(python.program, folder / "new", strip=False).rename(path)
    newest = start(build)
    tracer.await_event("attach", newest.pid)
    assert_each_counts_once(tracer, deleted, replaced, newest)


def open_files(pid):
    return descriptors.held(pid).values()


def test_a_probed_file_is_let_go_in_the_end(python, folder, start, trace):
    path = builds.copy_file(python.program, folder / "python3", strip=False)
    target = start(with_program(python, path))
    tracer = trace("--match", "orders", "-v", "--probe-files")
    assert str(path) in open_files(tracer.pid)
    target.finish()
    tracer.await_message("no process runs it")
    wait_until(lambda: str(path) not in open_files(tracer.pid), "the close")

    again = start(with_program(python, path))
    tracer.await_event("attach", again.pid)
    assert_each_counts_once(tracer, again)


def test_the_tracer_is_outside_the_targets_pid_namespace(python, start, trace):
    deeper = start(python, wrapper=NEW_PID_NAMESPACE)
    deepest = start(python, wrapper=NEW_PID_NAMESPACE * 2)
    tracer = trace("-p", f"{deeper.pid},{deepest.pid}")
    for target in deeper, deepest:
        assert target.own_pid == 1
        target.ask()
    tracer.stop()

    for pid in only_child(deeper.pid), only_child(only_child(deepest.pid)):
        assert collections_of(tracer.pauses(pid), tid=pid) == PYTHON_GO


def test_a_target_outside_the_tracers_namespace_is_ignored(python, start,
                                                           trace):
    outside = start(python)
    tracer = trace(command=python.command("orders"), env=python.env,
                   wrapper=NEW_PID_NAMESPACE).ready()
    outside.ask("young 5")
    tracer.ask()
    assert tracer.finish() == 0

    assert {row["pid"] for row in tracer.events()} == {tracer.own_pid}
    assert collections_of(tracer.pauses(), cause="explicit") == PYTHON_GO


def test_whole_host_mode_ignores_outsiders_too(python, start, trace):
    outside = start(python)
    script = '"$0" "$1" <&3 >/dev/null & shift; exec "$@"'
    tracer = trace("-v", "--probe-files", env=python.env, wrapper=[
        *NEW_PID_NAMESPACE, "sh", "-c", "exec 3<&0; " + script,
        *python.command("orders")])
    tracer.await_message("placed 2 probes")
    outside.ask()
    os.kill(only_child(tracer.pid), 2)
    tracer.ended()

    assert not collections_of(tracer.pauses(), cause="explicit")
    assert "(66 in other processes)" in tracer.stderr


def test_another_namespaces_proc_is_refused():
    result = run_gctrace("-p", 1, wrapper=["unshare", "--pid", "--fork"])
    assert result.returncode == 1 and "--mount-proc" in result.stderr


def test_container_column_and_cgroup_filter(python, start, trace):
    with cgroups.cgroup(f"docker-{CONTAINER}.scope") as group:
        inside, outside = start(python, wrapper=cgroups.joining(group)), start(
            python)
        everything = trace()
        narrowed = trace("--cgroup", group.parent)
        later = start(python, wrapper=cgroups.joining(group))
        for tracer in everything, narrowed:
            tracer.await_event("attach", later.pid)
        for target in inside, outside, later:
            target.ask()
        everything.stop()
        narrowed.stop()

    assert [everything.snapshots(target.pid)[-1]["container"]
            for target in (inside, outside, later)] == [
        CONTAINER[:12], everything.snapshots(os.getpid())[0]["container"],
        CONTAINER[:12]]
    assert {row["pid"] for row in narrowed.snapshots()} == {inside.pid,
                                                            later.pid}
    assert collections_of(narrowed.pauses(later.pid),
                          cause="explicit") == PYTHON_GO


def test_a_mount_is_free_again_after_the_run(python, folder, start, trace):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "none", disk], check=True)
    try:
        path = builds.copy_file(python.program, disk / "python3", False)
        target = start(with_program(python, path))
        tracer = trace("-p", target.pid, save=False)
        target.finish()
        tracer.ended()
    finally:
        assert subprocess.call(["umount", disk]) == 0
