"""--garbage names the types that gc.DEBUG_SAVEALL keeps."""
import re

import pytest

from support import saved

SAMPLE, LARGEST_SAMPLE = 48, 900


@pytest.fixture
def leave(spawn, trace):
    """Returns Python's own count by type, and the stopped tracer."""
    def run(build, order, *options):
        target = spawn(build.command("garbage"), build.env).ready()
        tracer = trace("-p", target.pid, "--garbage", *options)
        return target.ask(f"leave {order}"), tracer.stop()
    return run


def garbage_in(tracer, field="objects_est"):
    return {each["type"]: each[field]
            for each in saved.only_process(tracer.record)["garbage"]}


@pytest.mark.core
@pytest.mark.sanitized
@pytest.mark.parametrize("maker", ["Order", "kept_exception",
                                   "recursive_closure"])
def test_a_little_garbage_is_counted_exactly(any_python, leave, maker):
    own, tracer = leave(any_python, f"{maker} 5")

    assert 10 <= sum(own.values()) <= SAMPLE
    assert garbage_in(tracer) == own
    assert not tracer.warnings


def test_much_garbage_is_sampled_and_said_to_be(any_python, leave):
    own, tracer = leave(any_python, "Order 10000")
    everything = sum(own.values())

    sampled = sum(garbage_in(tracer, "sampled").values())
    assert SAMPLE < sampled <= LARGEST_SAMPLE
    assert f"{sampled} of {everything} objects sampled" in tracer.stdout
    assert set(garbage_in(tracer)) <= set(own)
    assert abs(sum(garbage_in(tracer).values()) - everything) <= len(own)
    # Without the GIL the list is in the order of memory, so by size.
    if not any_python.free_threaded:
        for name, count in own.items():
            assert abs(garbage_in(tracer)[name] - count) < 0.05 * everything


def test_a_class_at_a_freed_ones_address_has_its_own_name(python, spawn,
                                                          trace):
    target = spawn(python.command("garbage"), python.env).ready()
    tracer = trace("-p", target.pid, "--garbage")
    addresses = target.ask("passing_classes 8")
    found = garbage_in(tracer.stop())

    assert len(set(addresses)) < 8
    assert [found.get(f"Passing{number}") for number in range(8)] == [1] * 8


def test_deep_takes_a_larger_sample(python, leave):
    own, tracer = leave(python, "Order 200", "--deep")
    assert garbage_in(tracer) == own


@pytest.mark.parametrize("maker, culprits", [
    ("Order", []), ("kept_exception", ["kept exception"]),
    ("recursive_closure", ["closure that names itself"])])
def test_the_usual_culprits_are_named(python, leave, maker, culprits):
    _, tracer = leave(python, f"{maker} 1000")

    for summary in tracer.stdout, saved.output("report", tracer.record):
        assert re.findall("kept exception|closure that names itself",
                          " ".join(summary.split())) == culprits


def test_it_adds_no_stacks(python, leave):
    _, tracer = leave(python, "Order 5")
    assert {row["stack"] for row in tracer.pauses()} == {None}


def test_another_runtime_is_said_to_give_none(ruby, start, trace):
    tracer = trace("-p", start(ruby).pid, "--garbage")
    warning, = tracer.await_message("--garbage").stop().warnings
    assert "ruby" in warning
