"""Which processes are traced, as they fork, exec, start threads and exit."""
import dataclasses
import os
import pathlib
import signal

import pytest

from support import builds
from support.expected import PYTHON_GO, RUBY_GO, change
from support.processes import wait_until
from support.rows import collections_of, seconds

pytestmark = pytest.mark.sanitized


def paused_pids(tracer):
    return {row["pid"] for row in tracer.pauses()}


@pytest.mark.core
def test_whole_host_finds_old_and_new_processes(python, ruby, start, trace):
    old = start(python)
    tracer = trace("--match", "orders")
    new = start(ruby)
    tracer.await_event("attach", new.pid)
    old.ask()
    new.ask()
    tracer.stop()

    assert collections_of(tracer.snapshots(old.pid)) == PYTHON_GO
    assert collections_of(tracer.pauses(new.pid), cause="method") == {
        "minor": RUBY_GO["minor"]}
    assert paused_pids(tracer) == {old.pid, new.pid}


@pytest.mark.core
def test_short_processes_of_a_probed_file_are_complete(python, start, trace):
    start(python)
    tracer = trace("--probe-files")
    own = {}
    for _ in range(5):
        short = start(python)
        own[short.pid] = short.ask()
        short.finish()
    tracer.stop()

    for pid, counts in own.items():
        assert collections_of(tracer.snapshots(pid)) == counts
        assert collections_of(tracer.pauses(pid),
                              cause="explicit") == PYTHON_GO
        assert tracer.snapshots(pid)[-1]["command"].endswith("orders.py")


@pytest.mark.core
def test_a_family_of_workers(python, ruby, start, trace):
    master = start(python, env={"LD_LIBRARY_PATH":
                                ruby.env["LD_LIBRARY_PATH"]})
    workers = [master.ask("fork go") for _ in range(2)]
    tracer = trace("-p", master.pid, "-i", "1h")
    workers += [master.ask("fork go") for _ in range(2)]
    becomes_ruby = master.ask("fork execute " + " ".join(
        ruby.command("orders", "once_released")))
    for worker in workers:
        tracer.await_event("attach", worker)
        assert master.ask(f"release {worker}") == 0
    workers.append(master.ask("fork go"))
    tracer.await_event("attach", workers[-1])
    master.ask(f"release {workers[-1]}")

    tracer.await_event("attach", becomes_ruby)
    os.kill(becomes_ruby, signal.SIGUSR1)
    master.answer()
    tracer.await_event("attach", becomes_ruby, times=2)
    master.ask(f"release {becomes_ruby}")
    master.answer()
    tracer.stop()

    assert "and 2 children" in tracer.stderr
    for worker in workers:
        assert collections_of(tracer.snapshots(worker)) == PYTHON_GO
    idle, = tracer.snapshots(master.pid)
    assert (idle["pauses"], idle["generation"]) == (0, None)
    attaches = tracer.events("attach", becomes_ruby)
    assert [row["runtime"] for row in attaches] == ["python", "ruby"]
    assert len({row["started"] for row in attaches}) == 1
    assert [row["runtime"] for row in tracer.snapshots(becomes_ruby)
            if row["pauses"]] == ["ruby", "ruby"]
    explicit = [row for row in tracer.pauses(becomes_ruby)
                if row["cause"].startswith("method")]
    assert collections_of(explicit) == RUBY_GO


@pytest.mark.core
def test_a_reused_pid_is_another_process(python, start, trace):
    master = start(python)
    tracer = trace("-p", master.pid, "-i", "1h")
    first = master.ask("fork go")
    tracer.await_event("attach", first)
    master.ask(f"release {first}")

    def forked_with_the_same_pid():
        # This setting belongs to the tests' own PID namespace.
        pathlib.Path("/proc/sys/kernel/ns_last_pid").write_text(str(first - 1))
        second = master.ask("fork young 5")
        tracer.await_event("attach", second, times=1 + (second == first))
        master.ask(f"release {second}")
        return second == first

    wait_until(forked_with_the_same_pid, "the PID to be reused")
    tracer.stop()

    rows = tracer.snapshots(first)
    earlier, later = sorted({row["started"] for row in rows})
    assert collections_of(rows, started=earlier) == PYTHON_GO
    assert collections_of(rows, started=later) == {"0": 5}


@pytest.mark.core
def test_threads_old_and_new_and_a_thread_id(python, start, trace):
    target = start(python)
    old = target.ask("thread_start")
    tracer = trace("-p", old)
    target.ask("thread_go")
    new = target.ask("thread_start")
    target.ask("thread_go")
    tracer.stop()

    assert f"tracing {target.pid} " in tracer.stderr
    for tid in old, new:
        assert collections_of(tracer.pauses(target.pid), tid=tid) == PYTHON_GO


@pytest.mark.core
@pytest.mark.parametrize("when", ["before", "after"])
def test_the_main_thread_has_exited(python, start, trace, when):
    target = start(python)

    def lose_main_thread():
        target.ask("main_thread_exits")
        wait_until(lambda: ") Z" in pathlib.Path(
            f"/proc/{target.pid}/stat").read_text(), "the thread to exit")

    if when == "before":
        lose_main_thread()
    tracer = trace("-p", target.pid, "-i", "250ms")
    if when == "after":
        lose_main_thread()
    wait_until(lambda: len(tracer.snapshots()) > 4, "several scans")
    target.ask()
    target.finish()

    assert collections_of(tracer.ended().snapshots()) == PYTHON_GO
    assert tracer.snapshots()[-1]["command"].endswith("orders.py")


@pytest.mark.core
def test_two_tracers_share_a_binary(python, start, trace):
    targets = [start(python), start(python)]
    tracers = [trace("-p", target.pid) for target in targets]
    for target, tracer in zip(targets, tracers):
        target.ask()
        tracer.stop()
        assert paused_pids(tracer) == {target.pid}
        assert collections_of(tracer.pauses()) == PYTHON_GO


@pytest.mark.core
def test_a_process_with_hundreds_of_mappings(python, start, trace):
    """The kernel lists those in parts, and then repeats the last for ever."""
    target = start(python)
    target.ask("map_code 900")
    tracer = trace("-p", target.pid)
    target.ask()
    assert collections_of(tracer.stop().pauses()) == PYTHON_GO
    assert not tracer.warnings


def test_several_pids_end_the_run_with_the_last(python, ruby, start, trace):
    one, other = start(python), start(ruby)
    tracer = trace("-p", f"{one.pid},{other.pid}")
    one.ask()
    one.finish()
    tracer.await_event("detach", one.pid)
    other.ask()
    other.finish()
    assert collections_of(tracer.ended().pauses()) == {**PYTHON_GO, **RUBY_GO}


def test_started_is_the_start_and_the_same_in_every_run(python, start, trace):
    clock = start(python)
    earliest = clock.ask("nap 0")["start"]
    target = start(python)
    latest = clock.ask("nap 0")["start"]
    starts = {trace("-p", target.pid).stop().snapshots()[0]["started"]
              for _ in range(2)}
    assert len(starts) == 1
    assert earliest - 0.001 <= seconds(starts.pop()) <= latest + 0.001


def test_a_fork_that_only_execs_is_no_process(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "1h")
    for _ in range(5):
        assert target.ask("spawn true") == 0
    assert {row["pid"] for row in tracer.stop().snapshots()} == {target.pid}


def test_runtime_filter(python, ruby, start, trace):
    targets = start(python), start(ruby)
    tracer = trace("-r", "ruby")
    for target in targets:
        target.ask()
    assert {row["pid"] for row in tracer.stop().snapshots()} == {
        targets[1].pid}


def test_match_filter_follows_a_new_title(python, start, trace):
    wanted, unwanted = start(python, "blue-7"), start(python, "green-7")
    tracer = trace("--match", "blue-[0-9]+")
    retitled = start(python, "red")
    retitled.ask("retitle blue-8")
    tracer.await_event("attach", retitled.pid)
    for target in wanted, unwanted, retitled:
        target.ask()
    tracer.stop()

    assert {row["pid"] for row in tracer.snapshots()} == {wanted.pid,
                                                          retitled.pid}
    assert collections_of(tracer.pauses(retitled.pid),
                          cause="explicit") == PYTHON_GO


def test_a_new_title_is_recorded(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    target.ask("retitle worker-3")
    target.ask()
    tracer.await_event("attach", target.pid, times=2)
    assert tracer.stop().events("attach")[1]["command"] == "worker-3"


def test_a_renamed_interpreter_and_a_script_named_like_one(
        python, folder, start, spawn, trace):
    renamed = dataclasses.replace(python, program=builds.copy_file(
        python.program, folder / "my web server"))
    script = folder / "python3"
    script.write_text("#!/bin/sh\necho $$; read -r line\n")
    script.chmod(0o755)
    target, impostor = start(renamed), spawn([script]).ready()
    tracer = trace()
    target.ask()
    tracer.stop()

    assert collections_of(tracer.snapshots(target.pid)) == PYTHON_GO
    assert not tracer.snapshots(impostor.pid)


def test_behind_a_shell_wrapper(python, start, trace):
    wrapper = start(python, wrapper=["sh", "-c", '"$@"; exit', "sh"])
    tracer = trace("-p", wrapper.pid)
    wrapper.ask()
    wrapper.finish()
    assert collections_of(tracer.ended().pauses(wrapper.own_pid)) == PYTHON_GO


@pytest.mark.core
def test_loaded_by_dlopen_two_seconds_in(folder, start, trace):
    embedded = builds.private_copy("python+lib", folder / "embedded")
    tracer = trace()
    target = start(embedded, env={"EMBED_DELAY": "2"})
    tracer.await_event("attach", target.pid)
    before = target.ask("stats")
    assert change(before, target.ask()) == PYTHON_GO
    assert collections_of(tracer.stop().pauses(target.pid),
                          cause="explicit") == PYTHON_GO


def test_match_reads_a_long_command_line(python, start, trace):
    padding = ["x" * 100_000, "y" * 100_000]
    early, other = (start(python, *padding, word) for word in ("hay", "straw"))
    tracer = trace("--match", "orders.* hay$|x$")
    later = start(python, *padding, "hay")
    tracer.await_event("attach", later.pid)
    other.ask()
    attached = tracer.stop().events("attach")
    assert {row["pid"] for row in attached} == {early.pid, later.pid}
    assert {len(row["command"]) for row in attached} == {4096}
