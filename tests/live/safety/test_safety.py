"""Nothing that happens to gctrace, or that it does, harms a target."""
import dataclasses
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import breakpoints, builds, descriptors, elf
from support.expected import PYTHON_GO
from support.processes import GCTRACE, PATIENCE, run_gctrace, wait_until
from support.rows import collections_of

NOBODY = 65534


@pytest.mark.core
def test_a_target_with_a_seccomp_allow_list(python, start, trace):
    target = start(python)
    assert target.ask("strict_seccomp") == 0
    tracer = trace("-p", target.pid)
    target.ask()
    assert target.finish() == 0
    assert collections_of(tracer.ended().snapshots()) == PYTHON_GO


@pytest.mark.core
@pytest.mark.parametrize("runtime", ["python", "ruby"])
def test_the_tracer_is_killed_in_mid_work(runtime, copy_of, start, trace):
    build = copy_of(runtime)
    target = start(build)
    tracer = trace("-p", target.pid)
    assert breakpoints.all_placed(target.pid, build.probed,
                                  breakpoints.sites(build.probed))
    target.tell("automatic 200000")
    wait_until(tracer.pauses, "the first pause")
    tracer.signal(signal.SIGKILL)
    tracer.wait()

    assert target.answer()
    wait_until(lambda: not breakpoints.changed_offsets(target.pid,
                                                       build.probed),
               "the kernel to remove the probes")
    assert target.ask() and target.finish() == 0


@pytest.fixture
def own_python(python, folder):
    path = builds.copy_file(python.program, folder / "python3", strip=False)
    return dataclasses.replace(python, program=path, probed=path)


def overwrite_with_another_program(build, folder):
    """Wherever a probe was, a breakpoint would now change the result."""
    probes = elf.inspect(build.probed)["probes"]
    size = max(probe["offset"] for probe in probes)
    other = builds.compile_c("checksum", folder / "other", f"-DBYTES={size}")
    expected = subprocess.check_output([other])
    subprocess.run(["cp", other, build.probed], check=True, timeout=PATIENCE)
    return expected


@pytest.mark.core
def test_a_probed_file_is_overwritten_in_place(own_python, folder, start,
                                               trace):
    target = start(own_python)
    tracer = trace("--match", "orders", "-v", "--probe-files")
    target.finish()
    expected = overwrite_with_another_program(own_python, folder)
    assert subprocess.check_output([own_python.probed]) == expected
    tracer.await_message("it is being opened for writing")


@pytest.mark.core
def test_without_a_lease_the_probes_go_with_the_last_process(
        own_python, folder, start, trace):
    os.chown(own_python.probed, NOBODY, NOBODY)
    target = start(own_python)
    tracer = trace("--match", "orders", "-v", "--probe-files",
                   wrapper=["setpriv", "--bounding-set", "-lease"])
    assert "without a lease" in tracer.stderr
    target.ask("fork young 1")
    target.kill()
    tracer.await_message("no process runs it")
    wait_until(lambda: str(own_python.probed)
               not in descriptors.held(tracer.pid).values(), "the close")
    expected = overwrite_with_another_program(own_python, folder)
    assert subprocess.check_output([own_python.probed]) == expected


def test_tracing_resumes_after_a_writer_leaves(folder, start, trace):
    build = builds.private_copy("python+lib", folder / "embedded")
    target = start(build)
    tracer = trace("-p", target.pid, "--probe-files")
    target.ask()
    with open(build.probed, "r+b"):
        tracer.await_message("it is open for writing")
        assert not breakpoints.changed_offsets(target.pid, build.probed)
        target.ask("young 5")
    tracer.await_event("attach", target.pid, times=2)
    target.ask()
    tracer.stop()

    assert len(tracer.events("detach")) == 2
    assert collections_of(tracer.snapshots()) == {
        generation: 2 * count for generation, count in PYTHON_GO.items()}


def test_a_runtime_written_over_another_program(own_python, python, spawn,
                                                start, trace):
    shutil.copyfile("/bin/cat", own_python.program)
    other = spawn([own_python.program])
    assert other.ask("0") == 0
    tracer = trace()
    other.finish()
    shutil.copyfile(python.program, own_python.program)
    target = start(own_python)
    tracer.await_event("attach", target.pid)
    target.ask()
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO


@pytest.mark.core
def test_a_runtime_written_over_a_program_of_its_size(python, folder, spawn,
                                                      trace):
    """As by rsync --inplace, which restores the time of modification too."""
    path = builds.copy_file("/bin/cat", folder / "program")
    os.truncate(path, python.program.stat().st_size)
    before = path.stat()
    other = spawn([path])
    assert other.ask("0") == 0
    tracer = trace("--match", "program")
    other.finish()
    shutil.copyfile(python.program, path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    target = spawn([path, *python.command("orders")[1:]], python.env).ready()
    tracer.await_event("attach", target.pid)
    target.ask()
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO


def test_a_file_system_that_hangs_holds_up_nobody_else(python, folder, spawn,
                                                       start, trace):
    builds.need("/usr/include/fuse3")
    server = builds.compile_c("stalling_fs", folder / "fs", "-lfuse3")
    (folder / "mount").mkdir()
    files = spawn([server, python.program, folder / "mount"]).ready()
    try:
        stuck = start(dataclasses.replace(python,
                                          program=folder / "mount/python3"))
        healthy = start(python)
        files.ask("stall")
        tracer = trace("--match", "orders")
        healthy.ask()
        wait_until(lambda: collections_of(tracer.snapshots()) == PYTHON_GO,
                   "the healthy process's snapshot")
        assert f"cannot trace pid {stuck.pid}" in tracer.stderr
        assert "does not answer" in tracer.stderr

        files.ask("resume")
        tracer.await_event("attach", stuck.pid)
        stuck.ask()
        assert collections_of(tracer.stop().pauses(stuck.pid)) == PYTHON_GO
    finally:
        files.kill()
        subprocess.run(["umount", "--lazy", folder / "mount"], check=True)


def test_a_file_system_that_keeps_gctrace_out(python, folder, spawn, start):
    """FUSE lets in only the user and the group that mounted it."""
    builds.need("/usr/include/fuse3")
    server = builds.compile_c("stalling_fs", folder / "fs", "-lfuse3")
    (folder / "mount").mkdir()
    spawn([server, python.program, folder / "mount"]).ready()
    try:
        target = start(dataclasses.replace(python,
                                           program=folder / "mount/python3"))
        result = run_gctrace("-p", target.pid, "-d", "1", group=NOBODY)
        assert "mount FUSE with allow_root" in result.stderr
    finally:
        subprocess.run(["umount", "--lazy", folder / "mount"], check=True)


def with_capabilities(*names):
    listed = ",".join(f"+{name}" for name in names)
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
            "--clear-groups", f"--inh-caps={listed}",
            f"--ambient-caps={listed}"]


@pytest.fixture
def runnable_by_anyone(folder, monkeypatch):
    monkeypatch.setattr("support.processes.GCTRACE",
                        shutil.copy(GCTRACE, folder))


def has_multi_links(target):
    return "uprobe_multi" in run_gctrace("-v", "-d", "1ms", "-p",
                                         target.pid).stderr


@pytest.mark.core
@pytest.mark.usefixtures("runnable_by_anyone")
def test_with_only_bpf_and_perfmon(python, folder, start, spawn, trace):
    wrapper = with_capabilities("bpf", "perfmon")
    script = shutil.copy(builds.WORKLOADS / "orders.py", folder)
    own = spawn([python.program, script], python.env, user=NOBODY,
                group=NOBODY).ready()
    result = run_gctrace("-p", start(python).pid, wrapper=wrapper)
    assert result.returncode == 1
    assert "add CAP_SYS_PTRACE" in result.stderr.splitlines()[-1]

    if has_multi_links(own):
        tracer = trace("-p", own.pid, "--json", wrapper=wrapper, save=False)
        own.ask()
        assert collections_of(tracer.stop().json_lines("summary")) == PYTHON_GO
    else:
        result = run_gctrace("-p", own.pid, wrapper=wrapper)
        assert result.returncode == 1
        assert "needs CAP_SYS_ADMIN" in result.stderr.splitlines()[-1]


@pytest.mark.core
@pytest.mark.usefixtures("runnable_by_anyone")
def test_with_the_documented_capabilities(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--json", save=False,
                   wrapper=with_capabilities("sys_admin", "sys_ptrace",
                                             "dac_read_search", "lease"))
    target.ask()
    assert collections_of(tracer.stop().json_lines("summary")) == PYTHON_GO
    assert not tracer.warnings


def denying(*calls):
    return [sys.executable, builds.WORKLOADS / "deny.py", ",".join(calls)]


def test_setrlimit_is_denied(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, wrapper=denying("setrlimit", "prlimit64"))
    target.ask()
    assert collections_of(tracer.stop().snapshots()) == PYTHON_GO


def test_a_rescan_finds_what_no_event_told_of(python, folder, start, trace):
    embedded = builds.private_copy("python+lib", folder / "embedded")
    if not has_multi_links(start(python)):
        pytest.skip("this kernel needs perf events for the probes themselves")
    tracer = trace(wrapper=denying("perf_event_open"))
    target = start(embedded, env={"EMBED_DELAY": "2"})
    tracer.await_event("attach", target.pid)
    target.ask()
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO
    assert "up to a second late" in tracer.stderr


@pytest.mark.parametrize("wrapper, words", [
    (denying("bpf"), "a security policy"),
    (["unshare", "--user", "--map-root-user"], "user namespace"),
    (["unshare", "--mount", "sh", "-c",
      'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"], "no BTF"),
])
@pytest.mark.usefixtures("runnable_by_anyone")
def test_the_real_obstacle_is_named(python, start, wrapper, words):
    result = run_gctrace("-p", start(python).pid, "-d", "1", wrapper=wrapper)
    assert result.returncode == 1
    assert words in result.stderr and result.stderr.count("\n") == 1
