"""Workloads, filters and rotation in live runs."""
import json
import re
import signal

import pytest

from support import builds, cgroups, jvm, prometheus, saved
from support.processes import run_gctrace, wait_until
from support.rows import read_csv, total

pytestmark = pytest.mark.sanitized


def test_a_worker_has_its_masters_workload(python, spawn, trace):
    """Whether it was forked before the run or during it."""
    master = spawn(python.command("prefork"), python.env).ready()
    early = master.ask()
    tracer = trace("-p", master.pid)
    late = master.ask()
    wait_until(lambda: {row["pid"] for row in tracer.events("attach")
                        if "busy" in row["command"]} == {early, late},
               "the workers' titles")

    assert {row["workload"] for row in tracer.stop().events("attach")} == {
        "prefork.py"}
    assert {each["pid"] for each in saved.processes(
        "-p", master.pid, tracer.record)} == {master.pid, early, late}


def test_a_unit_names_its_workload(python, start):
    with cgroups.cgroup("system.slice", "shop.service") as group:
        start(python, "--in-a-unit", wrapper=cgroups.joining(group))
        options = "list", "--match", "in-a-unit"
        listed, = json.loads(saved.output(*options, "--json"))["processes"]
        assert listed["workload"] == "shop.service"
        assert " shop.service: orders.py" in saved.output(*options)


def test_exclude(python, start, trace):
    wanted, _ = start(python, "--wanted"), start(python, "--unwanted")
    tracer = trace("--match", "wanted", "--exclude", "-un")
    start(python, "--unwanted").ask()
    assert {row["pid"] for row in tracer.stop().events()} == {wanted.pid}


def test_idle_one_shots_get_no_snapshots(python, spawn, trace):
    master = spawn(python.command("prefork"), python.env).ready()
    tracer = trace("-p", master.pid, "-i", "1h")
    brief = master.ask("brief")
    tracer.await_event("detach", brief)
    assert {row["pid"] for row in tracer.stop().snapshots()} == {master.pid}


def test_a_service_after_many_scripts_keeps_its_name(python, folder, spawn,
                                                     start, trace):
    tracer = trace("-q", "--listen", "0", "--match", "one-shot|orders")
    for number in range(340):
        script = folder / f"one-shot-{number}.py"
        script.write_text("import gc, sys; sys.stdin.read(); gc.collect()")
        child = spawn([python.program, "-S", script], python.env)
        wait_until(lambda: f"one-shot-{number}.py"
                   in tracer.record.read_text(),
                   "its attach row")
        child.finish()
    start(python)
    wait_until(lambda: prometheus.total(prometheus.scrape(tracer),
                                        "workload_info", workload="orders.py"),
               "the service's series")
    assert 'workload="other"' not in prometheus.scrape(tracer)


def test_a_jvms_every_generation_starts_at_zero(jdk, spawn, trace):
    """Otherwise rate() would miss the first full collection."""
    target = spawn(jvm.command(jdk(), None)).ready()
    tracer = trace("-q", "--listen", "0", "-p", target.pid)
    assert re.search(r'^gctrace_pause_seconds_count{.*generation="full",.*'
                     r'workload="Orders"} 0$', prometheus.scrape(tracer), re.M)


def test_restarts_lose_no_recording(python, start, trace, folder):
    target, path = start(python), folder / "gc.csv"
    for count in 7, 20, 300:
        tracer = trace("-p", target.pid, "-w", path, "--rotate", "1M",
                       save=False)
        target.ask(f"young {count}")
        tracer.stop()

    assert [each.name for each in folder.glob("gc.csv*")] == ["gc.csv"]
    assert saved.only_process(path)["generations"][0]["pauses"] == 327


def test_rotation_keeps_so_many_whole_files(python, start, trace, folder):
    target, path = start(python), folder / "gc.csv"
    path.write_text((saved.FORMATS / "1/recording.csv").read_text())
    tracer = trace("-p", target.pid, "-w", path, "--rotate", "64K", "--keep",
                   "3", "--stacks", save=False)
    older = [folder / f"gc.csv.{age}" for age in (1, 2, 3)]
    assert older[0].read_text().startswith(",".join(saved.COLUMNS) + "\n")
    for _ in range(4):
        inode = path.stat().st_ino
        target.ask("young 500")
        wait_until(lambda: older[0].exists()
                   and older[0].stat().st_ino == inode
                   and path.exists(), "a rotation")
    tracer.stop()

    assert sorted(folder.glob("gc.csv*")) == [path, *older]
    for file in older:
        assert saved.only_process(file)["workload"] == "orders.py"
        assert "(cut)" not in saved.output("report", "-f", "folded", file)
    assert 1500 <= sum(total(read_csv(file), "pauses")
                       for file in (path, *older)) < 2000


def test_a_reload_does_not_put_the_rotation_off(python, start, trace, folder):
    target, path = start(python), folder / "gc.csv"
    tracer = trace("-p", target.pid, "-w", path, "--rotate", "64K", save=False)
    for times in range(1, 11):
        target.ask("young 100")
        wait_until(lambda: times * 100 == sum(
            total(read_csv(file), "pauses")
            for file in folder.glob("gc.csv*")), "the rows")
        tracer.signal(signal.SIGHUP)
    tracer.stop()
    assert (folder / "gc.csv.1").exists()


@pytest.mark.parametrize("rotation, status", [([], 0), (["--rotate=1M"], 1)])
def test_a_link_to_a_descriptor_is_never_moved(python, start, folder, rotation,
                                               status):
    """It runs with a /dev of its own, in case it does move the link."""
    path = folder / "gc.csv"
    path.write_text(",".join(saved.LATEST_COLUMNS) + "\n")
    result = run_gctrace(
        "-p", start(python).pid, "-d", "1ms", "-q", "-w", "/dev/stdout",
        *rotation, wrapper=[
            "unshare", "--mount", "sh", "-c",
            "mount -t tmpfs none /dev; mknod /dev/null c 1 3; "
            'ln -s /proc/self/fd/1 /dev/stdout; "$@" >>"$0"; status=$?; '
            "ls /dev; exit $status", path])
    assert result.stdout.split() == ["null", "stdout"]
    assert result.returncode == status
    assert bool(read_csv(path)) == (not status)


@pytest.mark.parametrize("options", [
    ["--rotate", "1M"], ["-w", "-", "--rotate", "1M"],
    ["-w", "gc.csv", "--keep", "3"], ["-w", "gc.csv", "--rotate", "1K"]])
def test_rotation_needs_a_file_and_a_size(options, folder):
    result = run_gctrace(*options, "--", builds.need("/bin/true"), cwd=folder)
    assert result.returncode == 2 and "--rotate" in result.stderr
