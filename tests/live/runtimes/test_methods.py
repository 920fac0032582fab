"""The ways of probing: what a file offers, and what if that fails."""
import glob
import json

import pytest

from support import builds, elf
from support.expected import PYTHON_GO, RUBY_GO, change
from support.processes import run_gctrace
from support.rows import collections_of, counter, total


@pytest.fixture
def own_python(folder):
    """A copy that the test may change."""
    return builds.private_copy("python", folder / "python")


@pytest.fixture
def own_ruby(folder):
    build = builds.private_copy("ruby", folder / "ruby")
    build.env["RUBYOPT"] = "--disable-gems"  # They would notice the change.
    return build


def need_usdt(build):
    if not elf.has_usdt(build.probed):
        pytest.skip(f"this distribution's {build.runtime} has no USDT probes")


def trace_go(build, start, trace, *options):
    target = start(build)
    tracer = trace("-p", target.pid, *options)
    target.ask()
    return tracer.stop()


@pytest.mark.parametrize("removal", [elf.remove_usdt,
                                     elf.remove_section_headers])
def test_without_usdt_or_even_sections(own_python, start, trace, removal):
    removal(own_python.probed)
    assert not elf.has_usdt(own_python.probed)
    tracer = trace_go(own_python, start, trace)
    assert collections_of(tracer.snapshots(), method="code") == PYTHON_GO


@pytest.mark.slow
def test_with_symbols_only(folder, start, trace):
    build = builds.private_copy("python-3.13", folder / "python", strip=False)
    assert "gc_collect_main" in elf.tool("nm", build.probed)
    assert not elf.has_usdt(build.probed)
    tracer = trace_go(build, start, trace)
    assert collections_of(tracer.snapshots(), method="code") == PYTHON_GO


def test_a_program_that_embeds_python_and_exports_nothing(folder, start,
                                                          trace):
    archives = glob.glob("/usr/lib/python3*/*/libpython*[0-9].a")
    if not archives:
        raise builds.Missing("libpython3-dev is not installed")
    # Some archives lack parts of modules that the workload does not use.
    program = builds.compile_c("static_embed", folder / "server", "-no-pie",
                               "-s", archives[0], "-lm",
                               "-Wl,--unresolved-symbols=ignore-all")
    assert "PyGC_Collect" not in elf.tool("nm", "-D", program)
    build = builds.Build("python", program, program, {"PYTHONHOME": "/usr"})
    tracer = trace_go(build, start, trace)
    assert collections_of(tracer.pauses(), cause="explicit") == PYTHON_GO


@pytest.mark.core
def test_python_by_usdt(python, start, trace):
    need_usdt(python)
    target = start(python)
    tracer = trace("-p", target.pid, "--method", "usdt")
    own = target.ask("automatic 50000")
    pauses = tracer.stop().pauses()

    assert [[row["generation"], row["counters"]["collected_est"]]
            for row in pauses] == [[g, found + kept] for g, found, kept in own]
    assert {(row["cause"], row["collected"]) for row in pauses} == {
        (None, None)}
    assert tracer.snapshots()[0]["method"] == "usdt"
    assert "causes and exact object counts are left empty" in tracer.stderr


def test_ruby_by_usdt_is_a_labelled_lower_bound(ruby, start, trace):
    need_usdt(ruby)
    target = start(ruby)
    before = target.ask("settle")
    tracer = trace("-p", target.pid, "--method", "usdt")
    own = change(before, target.ask("automatic 300000"), ["count",
                                                          "total_time"])
    tracer.stop()

    assert collections_of(tracer.snapshots(), method="usdt-partial") == {
        None: own["count"]}
    assert 0 < total(tracer.pauses(), "cpu_ns") < own["total_time"]
    assert "lower bounds" in tracer.stdout and "lower bounds" in tracer.stderr


def test_a_newer_and_unlike_python_gets_usdt(own_python, start, trace):
    need_usdt(own_python)
    elf.claim_python_version(own_python.probed, 99)
    tracer = trace_go(own_python, start, trace)
    assert collections_of(tracer.snapshots(), method="usdt") == PYTHON_GO
    assert "3.99 is newer than" in tracer.warnings[0]


def test_a_refused_process_is_named_everywhere(own_python, python, start,
                                               trace):
    elf.claim_python_version(own_python.probed, 99)
    elf.remove_usdt(own_python.probed)
    refused, traced = start(own_python), start(python)
    message = (f"{own_python.probed}: code analysis: 3.99 is newer than 3.15, "
               "the newest that this gctrace knows, and keeps its statistics "
               "in another way; USDT: it has no python:gc__start probe; use "
               "CPython 3.8 to 3.15")

    result = run_gctrace("-p", refused.pid)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert f"cannot trace pid {refused.pid}: {message}" in result.stderr
    assert f"cannot trace pid {refused.pid}: {message}" in trace(
        ).stop().stderr
    assert message in run_gctrace("list").stdout

    listed = {row["pid"]: row for row in json.loads(
        run_gctrace("list", "--json").stdout)["processes"]}
    assert [(listed[pid]["version"], listed[pid]["method"])
            for pid in (refused.pid, traced.pid)] == [
        ("3.99.0", None), (python.version, "code")]
    assert listed[traced.pid]["reason"] is None


def test_list_places_no_probes(python, ruby, start):
    start(python)
    target = start(ruby)
    result = run_gctrace("list", "-r", "ruby", "-v")
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["PID", "RUNTIME", "VERSION", "METHOD", "COMMAND"],
        [str(target.pid), "ruby", ruby.version, "code", "orders.rb"]]
    assert "placed" not in result.stderr


def test_a_python_with_another_layout_gives_less(own_python, start, trace):
    elf.claim_python_version(own_python.probed, 8)
    tracer = trace_go(own_python, start, trace)

    assert collections_of(tracer.pauses(), cause=None, collected=None) == {
        None: sum(PYTHON_GO.values())}
    warning, = tracer.warnings
    assert "state is not where this version keeps it" in warning


def test_a_newer_ruby_gives_what_checks_out(own_ruby, start, trace):
    elf.patch_symbol(own_ruby.probed, "ruby_version", b"9.9")
    tracer = trace_go(own_ruby, start, trace)
    assert collections_of(tracer.pauses(), collected=None,
                          counters={}) == RUBY_GO


def test_a_ruby_with_another_layout_gives_less(own_ruby, start, trace):
    elf.patch_symbol(own_ruby.probed, "ruby_version", b"4.0")
    tracer = trace_go(own_ruby, start, trace)

    assert collections_of(tracer.pauses(), collected=None) == RUBY_GO
    assert not counter(tracer.events(), "runtime_ns")
    warning, = tracer.warnings
    assert "size pools are not where" in warning
