"""--stacks names the place that sys._getframe() does, on every build."""
import signal

import pytest

from support import builds, elf, lua
from support.rows import total


@pytest.fixture
def traced(spawn, trace):
    """Starts the `places` workload, and gctrace on it."""
    def run(build, *options):
        target = spawn(build.command("places"), build.env).ready()
        return target, trace("-p", target.pid, "--stacks", *options)
    return run


def places(tracer):
    """One for each collection, whose pauses must agree."""
    found = {}
    for row in tracer.pauses():
        if row["collection"]:
            first = found.setdefault(row["collection"], row["where"])
            assert first == row["where"]
    return [found[number] for number in sorted(found)]


@pytest.mark.core
def test_every_kind_of_code_and_name(any_python, traced):
    target, tracer = traced(any_python)
    own = target.ask("kinds") + target.ask("names")
    tracer.stop()

    assert places(tracer) == own
    assert {"<made>:3 in <module>", "<made>:5 in Body",
            "<made>:701 in <module>"} < set(own)
    assert {"generator", "coroutine", "<lambda>", "__init__", "𠮷田"} < {
        place.split(" in ")[1] for place in own}
    assert not tracer.warnings


def test_automatic_collections_and_other_threads(any_python, traced):
    target, tracer = traced(any_python, "--ring-size", "32M")
    automatic = target.ask("allocate 20000")
    own = automatic + target.ask("in_thread")
    tracer.stop()

    assert len(automatic) >= 5
    assert places(tracer) == own
    assert not tracer.warnings


def test_subinterpreters(any_python, traced):
    target, tracer = traced(any_python)
    own = target.ask("in_subinterpreter")
    target.answer()
    tracer.stop()

    assert places(tracer)[-1] == own
    assert not tracer.warnings


def test_a_process_that_is_gone_before_its_records_are_read(python, traced):
    target, tracer = traced(python)
    tracer.signal(signal.SIGSTOP)
    own = target.ask("kinds")
    target.finish()
    tracer.signal(signal.SIGCONT)

    assert own and places(tracer.ended()) == own


def test_a_forked_child_that_exits_at_once(any_python, traced):
    target, tracer = traced(any_python)
    target.ask("fork_many 2")
    tracer.stop()

    assert len({row["pid"] for row in tracer.pauses()}) == 2
    place, = {row["where"] for row in tracer.pauses()}
    assert place.endswith(" in young")
    assert not tracer.warnings


def test_a_command_and_its_shutdown(any_python, trace):
    code = "import gc\ngc.collect()"
    tracer = trace("--stacks", command=[any_python.program, "-c", code],
                   env=any_python.env).ended()

    assert "<string>:2 in <module>" in places(tracer)
    assert {row["where"] for row in tracer.pauses()
            if row["cause"] == "shutdown"} == {None}
    assert not tracer.warnings


def test_names_up_to_the_limit(any_python, traced):
    target, tracer = traced(any_python)
    own = target.ask("long_names 4096 4096")
    target.ask("long_names 4097 1")
    target.ask("long_names 1 4097")

    assert places(tracer.stop()) == [*own, None, None]


def test_large_functions(any_python, traced):
    target, tracer = traced(any_python)
    own = [place for lines in (50, 300, 1000, 5000, 15000)
           for place in target.ask(f"large {lines}")]

    assert own[-1] == "<made>:15003 in large"
    assert places(tracer.stop()) == own


def test_beyond_the_limit_of_a_line_table_nothing_is_said(any_python, traced):
    target, tracer = traced(any_python)
    first, _ = target.ask("large 140000")

    assert places(tracer.stop()) == [first, None]


def test_a_full_ring_costs_places_but_no_totals(python, traced):
    target, tracer = traced(python, "--ring-size", "4K")
    tracer.signal(signal.SIGSTOP)
    own = target.ask("repeat 500")
    tracer.signal(signal.SIGCONT)
    tracer.stop()

    assert total(tracer.snapshots(), "collections") == len(own) == 500
    assert 0 < total(tracer.snapshots(), "lost") < 500
    assert set(places(tracer)) - {None} == {own[0]}
    assert tracer.stderr.count("no room for some stacks") == 1


def test_each_shows_the_place_as_text(python, traced):
    target, tracer = traced(python, "--each")
    own, = target.ask("repeat 1")
    hostile, = target.ask("hostile_name")
    lines = tracer.stop().stdout.splitlines()

    number = hostile.split(":")[1].split()[0]
    assert lines[1].endswith(f"  at {own}")
    assert lines[2].endswith(rf"  at /srv/\xff\x1b[2J\x0a.py:{number} in a\\b")


def test_json_has_the_place(python, traced):
    target, tracer = traced(python, "--each", "--json")
    own = target.ask("names")

    assert [line["where"] for line in tracer.stop().json_lines("pause")] == own


def test_without_the_flag_there_are_none(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid)
    target.ask("young 3")

    assert places(tracer.stop()) == [None] * 3


def test_other_runtimes_are_said_once_to_have_none(folder, start, trace):
    luajit = lua.private_copy("luajit", folder)
    one, other = start(luajit), start(luajit)
    tracer = trace("-p", f"{one.pid},{other.pid}", "--stacks")
    one.ask("full 3")
    tracer.stop()

    warning, = tracer.warnings
    assert "--stacks has no stacks for luajit" in warning
    assert {row["where"] for row in tracer.pauses()} == {None}


def test_usdt_is_said_to_give_none(python, traced):
    if not elf.has_usdt(python.probed):
        raise builds.Missing("the distribution's Python has no USDT probes")
    target, tracer = traced(python, "--method", "usdt")
    target.ask("repeat 3")

    assert places(tracer.stop()) == [None] * 3
    assert tracer.stderr.count("no stacks for python that is traced by") == 1
