"""CRuby's numbers equal the interpreter's own, on every build."""
import itertools

import pytest

from support import builds, elf
from support.expected import RUBY_GO, change
from support.own_counts import assert_audited, await_count, await_reading
from support.rows import collections_of, counter, total

KINDS = "minor", "major"


def traced_order(build, start, trace, order, *options, **settings):
    """Keeps the workload alive until gctrace has detached."""
    target = start(build, **settings)
    before = target.ask("settle")
    tracer = await_reading(trace("-p", target.pid, *options), target.pid)
    after = target.ask(order)
    tracer.stop()
    assert target.finish() == 0
    assert collections_of(tracer.snapshots()) == change(before, after, KINDS)
    assert_audited(tracer, target.pid, after["count"] - before["count"])
    assert not tracer.warnings
    return tracer, before, after


@pytest.mark.core
def test_standard_workload(any_ruby, start, trace):
    tracer, _, own = traced_order(any_ruby, start, trace, "go")

    pauses = tracer.pauses()
    assert collections_of(pauses) == RUBY_GO
    assert [row["cause"] for row in pauses] == own["causes"]
    assert {row["phase"] for row in pauses} == {"mark+sweep"}
    attach, = tracer.events("attach")
    assert (attach["runtime"], attach["version"], attach["method"]) == (
        "ruby", any_ruby.version, "code")


def test_command_is_traced_from_its_first_collection(any_ruby, trace):
    tracer = trace(command=any_ruby.command("orders", "automatic", 20000),
                   env=any_ruby.env)
    own = tracer.answer()
    assert collections_of(tracer.ended().pauses()) == {
        kind: own[kind] for kind in KINDS if own[kind]}


def test_automatic_collections_equal_gc_stat(any_ruby, start, trace):
    """Two million live objects, so that majors come by themselves."""
    tracer, before, after = traced_order(
        any_ruby, start, trace, "automatic 2000000", "--ring-size", "32M")
    pauses, snapshots = tracer.pauses(), tracer.snapshots()

    assert after["major"] - before["major"] >= 3
    assert total(pauses, "collections") == after["count"] - before["count"]
    assert len(pauses) > 3 * total(pauses, "collections")
    assert {row["phase"] for row in pauses} == {"mark", "sweep", "mark+sweep"}
    assert all(row["cause"].startswith(("newobj", "malloc"))
               for row in pauses)

    numbers = []
    for number, group in itertools.groupby(pauses, lambda r: r["collection"]):
        first, *later = group
        numbers.append(number)
        assert first["collections"] == 1 and not total(later, "collections")
        assert {row["generation"] for row in later} <= {first["generation"]}
    assert numbers == list(range(before["count"] + 1, after["count"] + 1))

    split = counter(pauses, "mark_ns") + counter(pauses, "sweep_ns")
    if before["total_time"] is None:
        assert not counter(snapshots, "runtime_ns")
    else:
        own_ns = after["total_time"] - before["total_time"]
        assert counter(tracer.events(), "runtime_ns") == own_ns
        assert counter(snapshots, "runtime_ns") == own_ns
        assert total(pauses, "cpu_ns") == pytest.approx(own_ns, rel=0.1)
    assert split == (own_ns if any_ruby.release >= (3, 3)
                     else total(pauses, "pause_ns"))


def test_objects_freed_equal_gc_stat(any_ruby, start, trace):
    tracer, _, own = traced_order(any_ruby, start, trace, "freed")
    later = [row for row in tracer.pauses()
             if row["collection"] > own["first"]]
    assert total(later, "collected") == own["freed"] > 100_000


def test_fibers_threads_and_finalizers(any_ruby, start, trace):
    untraced = start(any_ruby).ask("mixed")
    tracer, _, after = traced_order(any_ruby, start, trace, "mixed")
    assert after["sum"] == untraced["sum"]
    assert len({row["tid"] for row in tracer.pauses()}) > 1


def test_compaction(any_ruby, start, trace):
    tracer, _, _ = traced_order(any_ruby, start, trace, "compact")
    phases = {row["phase"] for row in tracer.pauses()}
    # 2.7 compacts between two collections, outside any pause of its own.
    assert ("compact" in phases) == (any_ruby.release >= (3, 0))


def test_ractors(any_ruby, start, trace):
    if any_ruby.release < (3, 0):
        pytest.skip("Ractors came with 3.0")
    tracer, _, _ = traced_order(any_ruby, start, trace, "ractors")
    assert len({row["tid"] for row in tracer.pauses()}) > 1


def test_with_yjit(any_ruby, start, trace):
    yjit = {"RUBY_YJIT_ENABLE": "1"}
    if not start(any_ruby, env=yjit).ask("yjit"):
        pytest.skip("this build has no YJIT")
    tracer, _, _ = traced_order(any_ruby, start, trace, "automatic 200000",
                                env=yjit)
    assert tracer.pauses()


def test_audit_follows_a_fork_and_an_exec(any_ruby, start, trace):
    target = start(any_ruby)
    before = target.ask("stats")["count"]
    tracer = await_reading(trace("-p", target.pid, "-i", "200ms"), target.pid)
    at_fork = target.ask("go")["count"]
    child = target.ask("hand_over")
    await_reading(tracer, child)
    at_exec = target.ask("automatic 100000")["count"]
    await_count(tracer, child, at_exec - at_fork)
    target.tell("exec " + " ".join(any_ruby.command("orders")))
    target.ready()
    tracer.await_event("attach", child, 2)
    after_exec = target.ask("go")["count"]
    tracer.stop()

    assert_audited(tracer, target.pid, at_fork - before)
    assert_audited(tracer, child, at_exec - at_fork + after_exec)
    assert not tracer.warnings


def test_usdt_probes_are_audited_too(ruby, start, trace):
    if not elf.has_usdt(ruby.probed):
        pytest.skip("this distribution's ruby has no USDT probes")
    target = start(ruby)
    tracer = await_reading(trace("-p", target.pid, "--method", "usdt"),
                           target.pid)
    target.ask("go")
    assert_audited(tracer.stop(), target.pid, sum(RUBY_GO.values()))


@pytest.mark.slow
def test_a_newer_ruby_that_kept_the_layout_gives_everything(folder, start,
                                                            trace):
    build = builds.private_copy(builds.conda_names("ruby")[-1], folder / "new")
    build.env["RUBYOPT"] = "--disable-gems"  # They would notice the change.
    elf.patch_symbol(build.probed, "ruby_version", b"9.9")
    tracer, _, own = traced_order(build, start, trace, "freed")
    later = [row for row in tracer.pauses()
             if row["collection"] > own["first"]]
    assert total(later, "collected") == own["freed"] > 100_000
