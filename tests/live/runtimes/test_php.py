"""PHP's cycle collector against gc_status()."""
import collections
import json

import pytest

from support import builds, php
from support.processes import wait_until
from support.rows import total


@pytest.fixture(params=["debian", pytest.param("php", marks=pytest.mark.slow)])
def any_php(request, folder):
    return php.private_copy(request.param, folder)


def assert_equal_to_status(pauses, *answers):
    for column, own in ("collections", "runs"), ("collected", "collected"):
        assert total(pauses, column) == sum(each[own] for each in answers) > 0


def test_runs_and_objects_equal_gc_status(any_php, start, trace):
    target = start(any_php)
    tracer = trace("-p", target.pid)
    answers = target.ask("automatic 300007"), target.ask("asked 23")
    pauses = tracer.stop().pauses()
    assert_equal_to_status(pauses, *answers)
    assert [row["cause"] for row in pauses] == (
        ["threshold"] * answers[0]["runs"] + ["explicit"] * 23)
    assert pauses[0]["counters"]["buffered_roots"] == 10_000
    assert not tracer.warnings


@pytest.mark.core
def test_a_few_runs(folder, start, trace):
    target = start(php.private_copy("debian", folder))
    tracer = trace("-p", target.pid)
    answer = target.ask("asked 7")
    assert_equal_to_status(tracer.stop().pauses(), answer)


@pytest.mark.slow
def test_time_is_within_a_twentieth_of_collector_time(folder, start, trace):
    target = start(php.private_copy("php", folder))
    tracer = trace("-p", target.pid)
    own = target.ask("automatic 3000017")["collector_time"]
    assert total(tracer.stop().pauses(), "pause_ns") / 1e9 == pytest.approx(
        own, rel=0.05)


def test_a_destructor_is_part_of_the_pause(any_php, start, trace):
    target = start(any_php)
    tracer = trace("-p", target.pid)
    answer = target.ask("nested")
    pause, = tracer.stop().pauses()
    assert_equal_to_status([pause], answer)
    assert pause["pause_ns"] > 50e6


def test_a_build_whose_state_is_out_of_reach(folder, start, trace):
    build = php.private_copy("debian", folder)
    build.program.write_bytes(build.program.read_bytes().replace(
        b"\0zend_gc_get_status\0", b"\0zend_gc_get_statuz\0"))
    target = start(build)
    tracer = trace("-p", target.pid)
    answer = target.ask("automatic 100003")
    assert_equal_to_status(tracer.stop().pauses(), answer)
    assert {row["cause"] for row in tracer.pauses()} == {None}
    assert "causes are left empty" in tracer.warnings[0]


def test_fpm_workers_come_and_go_and_survive_fatal_errors(folder, spawn,
                                                          trace):
    build = php.private_copy("fpm", folder)
    master = spawn(php.fpm_command(build, folder, 5, workers=1), build.env)
    wait_until((folder / "fpm.sock").exists, "php-fpm")
    untraced = php.ask_fpm(folder, "fatal")
    tracer = trace("-p", master.pid)
    assert php.ask_fpm(folder, "fatal") == untraced
    assert str(builds.WORKLOADS) in untraced
    answers = collections.defaultdict(list)
    for number in range(2, 19):
        # A new worker's first request may come before its probes.
        order = "automatic 30011" if number % 5 else "asked 0"
        answer = json.loads(php.ask_fpm(folder, order))
        tracer.await_event("attach", answer["pid"])
        answers[answer["pid"]].append(answer)
    tracer.stop()
    assert len(answers) > 2 and not tracer.events("unfinished")
    assert [row["collected"] for row in tracer.pauses()].count(None) == 1
    for worker, own in answers.items():
        assert_equal_to_status([row for row in tracer.pauses(worker)
                                if row["collected"] is not None], *own)
