"""--stacks gives the stacks that each runtime's own backtrace does."""
import os
import signal

import pytest

from support import builds, golang, php, saved, stacks
from support.processes import run_gctrace, wait_until
from support.rows import read_csv, total

MAX_DEPTH = 256
JIT = ["--yjit", "--yjit-call-threshold=2"]


@pytest.fixture
def traced(spawn, trace):
    def run(command, env=None, *options):
        target = spawn(command, env).ready()
        return target, trace("-p", target.pid, "--stacks", *options)
    return run


@pytest.mark.core
@pytest.mark.sanitized
def test_python(any_python, traced):
    target, tracer = traced(any_python.command("places"), any_python.env,
                            "--ring-size", "32M")
    own = []
    for order in ("kinds", "names", "in_thread", "allocate 20000", "deep 200",
                  "short_lived_code"):
        target.ask(order)
        own += target.ask("backtraces")

    assert stacks.of_collections(tracer.stop()) == own
    assert max(map(len, own)) > 200
    assert not tracer.warnings


def test_a_stack_beyond_the_limit_is_marked(any_python, traced):
    target, tracer = traced(any_python.command("places"), any_python.env)
    target.ask("deep 400")
    own, = target.ask("backtraces")

    assert stacks.of_collections(tracer.stop()) == [
        [stacks.CUT, *own[-MAX_DEPTH:]]]


def assert_equals_rubys_own(stack, backtrace):
    """Ruby lists a method in C with its caller's file and line. From 3.4 it
    does that for its built-in code too, puts a class in each label, and gives
    a rescue clause no frame of its own."""
    stack = [frame for frame in stack if not frame.startswith("<internal:")]
    own = [frame for frame in backtrace
           if not frame[0].startswith("<internal:")]
    if "rescuing" in str(own) and "rescue in" not in str(own):
        at, = (n for n, frame in enumerate(stack) if "rescue in" in frame)
        stack[at - 1:at + 1] = [stack[at].replace("rescue in ", "")]
    for frame in stack:
        path, line, label = own.pop(0)
        words = label.split(" ")
        words[-1] = words[-1].split("#")[-1].removeprefix("Shop.")
        if path in ("évalué.rb", "large.rb") and "<compiled>" in frame:
            words = ["<compiled>"]
        assert frame == f"{path}:{line} in {' '.join(words)}"
        while own and own[0][:2] == [path, line] and own[0][2].split(
                "#")[-1] in ("call", "eval", "times"):
            own.pop(0)
    assert stack and not own


def assert_all_equal_rubys_own(target, tracer, *orders):
    own = [backtrace for order in orders for backtrace in target.ask(order)]
    found = stacks.of_collections(tracer.stop())
    assert len(found) == len(own) > 0
    for stack, backtrace in zip(found, own):
        assert_equals_rubys_own(stack, backtrace)
    assert not tracer.warnings


@pytest.mark.core
@pytest.mark.sanitized
def test_ruby(any_ruby, traced):
    assert_all_equal_rubys_own(
        *traced(any_ruby.command("stacks"), any_ruby.env),
        "kinds", "fibers", "threads", "deep 200")


def test_ruby_with_yjit(any_ruby, traced):
    if "YJIT" not in any_ruby.evaluate("p RubyVM.constants"):
        pytest.skip("this Ruby was built without YJIT")
    program, script = any_ruby.command("stacks")
    target, tracer = traced([program, *JIT, script], any_ruby.env)

    assert target.ask("jit_is_on") == [True]
    assert_all_equal_rubys_own(target, tracer, "hot", "hot", "kinds", "kinds",
                               "kinds", "fibers", "fibers", "fibers")


def test_ruby_names_what_allocates(any_ruby, traced):
    target, tracer = traced(any_ruby.command("stacks"), any_ruby.env)
    line, collections = target.ask("allocate")
    found = stacks.of_collections(tracer.stop())

    assert len(found) == collections
    assert {stack[-1] for stack in found} == {
        f"{builds.WORKLOADS}/stacks.rb:{line} in block in allocate"}


@pytest.mark.parametrize("name", [
    pytest.param("debian", marks=pytest.mark.core),
    pytest.param("php", marks=pytest.mark.slow)])
def test_php(name, folder, traced):
    build = php.private_copy(name, folder)
    target, tracer = traced(build.command("stacks"), build.env)
    own = target.ask("kinds") + target.ask("deep 200")
    too_deep, = target.ask("deep 400")

    assert stacks.of_collections(tracer.stop()) == [
        *own, [stacks.CUT, *too_deep[-MAX_DEPTH:]]]
    assert not tracer.warnings


def is_cut_from(stack, whole):
    return (len(stack) > 1 and stack[0] == stacks.CUT
            and stack[1:] == whole[1 - len(stack):])


@pytest.mark.sanitized
@pytest.mark.parametrize("way", ["stripped", "pie"])
@pytest.mark.parametrize("toolchain", [
    golang.DISTRIBUTION, pytest.param(golang.CURRENT, marks=pytest.mark.slow)])
def test_go(toolchain, way, folder, traced):
    build = golang.program(folder, way, toolchain, name="stacks")
    target, tracer = traced([build.program])
    own = target.ask("kinds")
    too_deep, = target.ask("deep")
    target.ask("allocate")
    *found, cut = stacks.of_collections(tracer.stop(), cause="explicit")
    by_allocation = stacks.of_collections(tracer, cause="allocation")

    assert is_cut_from(cut, too_deep)
    if builds.CPU == "aarch64" and build.release < (1, 21):
        # There a stack ends where it last grew.
        assert all(stack == whole or is_cut_from(stack, whole)
                   for stack, whole in zip(found, own, strict=True))
    else:
        assert found == own and len(cut) > MAX_DEPTH - 10
    assert {stack[-1].split(" in ")[1] for stack in by_allocation} == {
        "main.allocate"}
    assert not tracer.warnings


@pytest.fixture
def recorded(python, traced):
    """A stopped run, whose collections are set off inside a library."""
    target, tracer = traced(python.command("places"), python.env)
    target.ask("through_library")
    tracer.own = target.ask("backtraces")
    return tracer.stop()


def test_the_applications_own_code_leads(recorded):
    *_, own_code, in_library, also_in_library = recorded.own[0]
    assert "through_library" in own_code and "/lib/python3" in in_library
    process = saved.only_process(recorded.record)

    assert [each["origin"] for each in process["origins"]] == [own_code]
    assert [each["where"] for each in process["places"]] == [also_in_library]
    for summary in recorded.stdout, saved.output("report", recorded.record):
        assert own_code in summary


def test_folded_stacks_add_up_to_the_time_paused(recorded):
    line, = saved.output("report", "-f", "folded",
                         recorded.record).splitlines()
    frames, microseconds = line.rsplit(" ", 1)

    assert frames.split(";") == recorded.own[0]
    assert abs(int(microseconds) - total(recorded.pauses(), "pause_ns") / 1000
               ) <= 0.5


def test_folded_needs_stacks():
    result = run_gctrace("report", "-f", "folded",
                         saved.FORMATS / "1/recording.csv")
    assert result.returncode == 1 and "--stacks" in result.stderr


def test_json_gives_a_list_of_frames(python, traced):
    target, tracer = traced(python.command("places"), python.env, "--each",
                            "--json")
    target.ask("kinds")
    own = target.ask("backtraces")

    assert [line["stack"] for line in tracer.stop().json_lines("pause")] == own


def test_a_rotated_file_defines_its_stacks_anew(python, traced):
    target, tracer = traced(python.command("places"), python.env)
    target.ask("deep 3")
    wait_until(tracer.pauses, "the first pause")
    os.rename(tracer.record, tracer.folder / "old.csv")
    tracer.signal(signal.SIGHUP)
    wait_until(lambda: read_csv(tracer.record), "the new file")
    target.ask("deep 3")
    own = target.ask("backtraces")

    assert stacks.of_collections(tracer.stop()) == own
