"""Python, Ruby, PHP and LuaJIT are sampled by the flag that each keeps."""
import re

import pytest

from support import builds, copiers, lua, php, roots, sampling, saved
from support.rows import collections_of

SAMPLE = "--method", "sample"
OTHERS = [
    pytest.param("php", "debian", marks=pytest.mark.core),
    pytest.param("lua", "luajit", marks=pytest.mark.core),
    ("lua", "luajit2"),
    pytest.param("php", "php", marks=pytest.mark.slow),
    pytest.param("lua", "conda/luajit-openresty", marks=pytest.mark.slow),
]


@pytest.fixture
def sampled(spawn, trace, favoured):
    """Returns the workload, and a tracer that samples it."""
    def run(build, *options):
        target = spawn(build.command("sampled"), build.env).ready()
        return target, trace(*SAMPLE, *options, "-p", favoured(target.pid))
    return run


@pytest.fixture
def build_of(copy_of, folder):
    def copy(kind, name):
        if kind in ("php", "lua"):
            return {"php": php, "lua": lua}[kind].private_copy(name, folder)
        return copy_of(name)
    return copy


def check_counts_and_pauses(sampled, build, order):
    target, tracer = sampled(build)
    stolen = sampling.Stolen()
    own = target.ask(order)
    sampling.assert_untouched(target.pid, build)
    tracer.stop()

    for rows in tracer.snapshots(), tracer.events():
        counted = [row for row in rows if row.get("event") in (None,
                                                               "estimate")]
        if own["counts"] is None:
            assert any(row["collections"] is None for row in counted)
        assert collections_of(counted) == {
            name: count for name, count in (own["counts"] or {}).items()
            if count}
    sampling.assert_long_pauses_found(tracer, sampling.own_pauses(own), stolen)
    assert not tracer.warnings
    return own, tracer


@pytest.mark.core
@pytest.mark.sanitized
def test_python_and_ruby(any_build, sampled):
    check_counts_and_pauses(sampled, any_build, "run 0.5")


@pytest.mark.parametrize("kind, name", OTHERS)
def test_php_and_luajit(build_of, sampled, kind, name):
    check_counts_and_pauses(sampled, build_of(kind, name), "run 0.5")


@pytest.mark.slow
@pytest.mark.parametrize("name", [
    name for name in roots.names()
    if name.split("/")[1] in ("python", "ruby", "php", "luajit")])
def test_other_releases(copy_of, sampled, name):
    check_counts_and_pauses(sampled, copy_of(name), "run 0.3")


@pytest.mark.slow
@pytest.mark.parametrize("kind, name, order", [
    ("python", "python", "run"), ("python", "python", "beside_hashing"),
    ("python", "python-3.13", "beside_hashing"), ("ruby", "ruby", "run"),
    ("php", "debian", "run"), ("lua", "luajit", "run")])
def test_gcs_share_of_ten_seconds(build_of, sampled, kind, name, order):
    own, tracer = check_counts_and_pauses(sampled, build_of(kind, name),
                                          f"{order} 10")
    sampling.assert_share_agrees(sampling.gc_cpu_percent(tracer),
                                 100 * own["gc_cpu"] / own["cpu"])


def test_a_thread_without_the_gil_is_not_blamed(any_python, sampled):
    own, tracer = check_counts_and_pauses(sampled, any_python,
                                          "beside_hashing 1")
    assert {row["tid"] for row in tracer.pauses()} == {own["tid"]}


def test_a_subinterpreters_pause(any_python, sampled):
    target, tracer = sampled(any_python)
    stolen = sampling.Stolen()
    own = {"pauses": [target.ask("in_subinterpreter")]}
    target.answer()
    sampling.assert_long_pauses_found(tracer.stop(), sampling.own_pauses(own),
                                      stolen)


def test_luajits_steps_are_not_taken_for_one_pause(build_of, sampled):
    """A cycle in steps lasts about as long as a full collection."""
    own, tracer = check_counts_and_pauses(sampled, build_of("lua", "luajit"),
                                          "run 1")
    full = sampling.own_pauses(own)
    steps = [seen for seen in sampling.found_pauses(tracer)
             if all(sampling.overlap(seen, each) <= 0 for each in full)]
    assert sum(each.length for each in steps) < \
        0.75 * sum(each.length for each in full)


def check_stack(sampled, build):
    target, tracer = sampled(build, "--stacks")
    target.ask("run 0.3")
    longest = max(tracer.stop().pauses(), key=lambda row: row["pause_ns"])
    source = builds.WORKLOADS / f"sampled{builds.SUFFIXES[build.runtime]}"
    assert re.search(rf" in (Object#)?run;{source}:\d+ in (Object#)?collect",
                     saved.output("report", "--format", "folded",
                                  tracer.record))
    assert longest["stack"] and not tracer.warnings


@pytest.mark.core
def test_a_long_pause_has_its_stack(any_build, sampled):
    check_stack(sampled, any_build)


def test_a_long_pause_of_php_has_its_stack(build_of, sampled):
    check_stack(sampled, build_of("php", "debian"))


def test_a_fork_is_counted_from_its_start(python, sampled):
    target, tracer = sampled(python)
    child = target.ask("hand_over")
    tracer.await_event("attach", child)
    own = target.ask("run 0.3")
    counted = collections_of(tracer.stop().snapshots(child))
    assert sum(counted.values()) == sum(own["counts"].values()) + 1


def test_a_pause_shows_while_the_process_sleeps_after_it(python, start, trace):
    """No later sample sees it end."""
    target = start(python)
    target.ask("grow 2000000")
    tracer = trace(*SAMPLE, "-i", "0.2", "-p", target.pid)
    target.ask("full")
    tracer.await_event("pause", target.pid)
    assert len(tracer.stop().pauses()) == 1


def test_a_process_under_valgrind_is_not_called_idle(folder, spawn, trace):
    valgrind = copiers.Valgrind(folder)
    target = spawn(valgrind.command(), valgrind.env).ready()
    trace(*SAMPLE, "-p", target.pid).await_message(
        f"pid {target.pid} is not being sampled").await_message("Valgrind")
