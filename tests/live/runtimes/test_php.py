"""PHP's cycle collector against gc_status().

GCTRACE_TEST_PHP names other builds: prefixes, with commas.
"""
import collections
import json
import os
import urllib.request

import pytest

from support import builds, php, saved
from support.own_counts import assert_audited, await_reading, readings
from support.processes import PATIENCE, await_listener, wait_until
from support.rows import total

SERVER = "127.0.0.1:8074"  # The tests have a network of their own.
DEFAULT_LIMIT = 128 << 20
BUILDS = ["debian", pytest.param("php", marks=pytest.mark.slow)]
if "GCTRACE_TEST_PHP" in os.environ:
    BUILDS = os.environ["GCTRACE_TEST_PHP"].split(",")


@pytest.fixture(params=BUILDS)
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


def test_a_command_that_is_slow_to_start_is_still_held(folder, trace):
    """PHP waits for its settings, which are in a named pipe."""
    build, settings = php.private_copy("debian", folder), folder / "slow.ini"
    os.mkfifo(settings)
    tracer = trace(env=build.env, command=[
        build.program, "-c", settings, "-r",
        "$a = []; $a[] = &$a; unset($a); gc_collect_cycles();"])
    tracer.await_message("its runtime has not started")
    settings.write_text("zend.enable_gc=1\n")
    assert total(tracer.ended().pauses(), "collected") == 1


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


def test_audit_counts_runs_in_a_script_and_its_fork(any_php, start, trace):
    target = start(any_php)
    target.ask("asked 5")
    tracer = await_reading(trace("-p", target.pid), target.pid)
    own = [target.ask(order)["runs"]
           for order in ("automatic 50021", "mortals 11", "nested")]
    child = target.ask("hand_over")["pid"]
    await_reading(tracer, child)
    childs = target.ask("mortals 7")["runs"]
    tracer.stop()
    assert_audited(tracer, target.pid, sum(own))
    assert_audited(tracer, child, childs)
    assert all(own) and childs and not tracer.warnings


def test_heap_and_settings_equal_phps_own(any_php, start, trace):
    target = start(any_php)
    tracer = trace("-p", target.pid)
    target.ask("automatic 100003")
    own = target.ask("hoard 20")["now"]
    process = saved.only_process(tracer.stop().record)
    assert process["counters"]["heap_bytes_now"] == pytest.approx(own["used"],
                                                                  rel=0.001)
    assert process["counters"]["heap_limit_bytes_now"] == DEFAULT_LIMIT
    assert process["counters"]["gc_cpu_ns"] == total(tracer.pauses(), "cpu_ns")
    assert process["settings"].items() >= {
        "gc": "enabled", "threshold": own["threshold"],
        "memory_limit": DEFAULT_LIMIT}.items()


def test_no_limit_and_no_collector(any_php, spawn, trace):
    target = spawn([any_php.program, "-d", "memory_limit=-1", "-d",
                    "zend.enable_gc=0", builds.WORKLOADS / "orders.php"],
                   any_php.env).ready()
    tracer = trace("-p", target.pid)
    target.ask("automatic 1000003")
    settings = saved.only_process(tracer.stop().record)["settings"]
    assert (settings["gc"], settings["memory_limit"]) == ("disabled", "none")


def test_the_built_in_server_is_not_audited(any_php, spawn, trace, folder):
    """Each request sets the count to 0."""
    log = folder / "server.log"
    with open(log, "w") as errors:
        server = spawn([any_php.program, "-S", SERVER,
                        builds.WORKLOADS / "orders.php"],
                       {**any_php.env, "ORDER": "asked 3"}, stderr=errors)
    wait_until(lambda: "started" in log.read_text(), "the server")
    tracer = trace("-p", server.pid)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    answers = [json.load(direct.open(f"http://{SERVER}", timeout=PATIENCE))
               for _ in range(5)]
    assert_equal_to_status(tracer.stop().pauses(), *answers)
    assert not readings(tracer, server.pid) and not tracer.warnings
    process = saved.only_process(tracer.record)
    assert process["settings"]["memory_limit"] == DEFAULT_LIMIT
    assert "heap_bytes_now" not in process["counters"]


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
    assert not readings(tracer, target.pid)


def test_fpm_workers_come_and_go_and_survive_fatal_errors(folder, spawn,
                                                          trace):
    build = php.private_copy("fpm", folder)
    master = spawn(php.fpm_command(build, folder, 5, workers=1), build.env)
    await_listener(folder / "fpm.sock")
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
    assert not any(readings(tracer, worker) for worker in answers)
    assert [row["collected"] for row in tracer.pauses()].count(None) == 1
    for worker, own in answers.items():
        assert_equal_to_status([row for row in tracer.pauses(worker)
                                if row["collected"] is not None], *own)
