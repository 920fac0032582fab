"""Each piece of advice: a program that earns it, the same program after
following it, and one that has no need of it.

What a remedy saves in time is measured by the benchmark, in bench/advice.py.
"""
import re
import shutil

import pytest

from support import advice, cgroups, lua
from support.advice import (GHC_IDLE_SOON, RUBY_SPARE_SLOTS, SCENES,
                            rts_option_in, settings_in, threshold_in)
from support.rows import total


def collections(pauses):
    return total(pauses, "collections")


def assert_falls(what, before, after, factor):
    assert before > 0 and before >= factor * after, what


@pytest.fixture
def play(children, folder):
    def run(build, *arguments, **settings):
        return advice.play(folder / f"run-{len(children)}", children, build,
                           *arguments, **settings)
    return run


def test_python_freeze(any_python, play):
    before = play(any_python, "large_heap")
    full = before.pauses(generation="2", cause="threshold")
    if any_python.incremental or any_python.free_threaded:
        assert before.all and not full
        assert "python-freeze" not in before.advice
        return
    piece = before.earned("python-freeze")
    assert "gc.freeze()" in piece["remedy"]
    assert piece["evidence"].startswith(f"{len(full)} automatic full")
    walked = int(re.search(r"walked about (\d+)", piece["evidence"])[1])
    assert 600_000 < walked < 800_000
    after = play(any_python, "large_heap", "freeze")
    assert "python-freeze" not in after.advice


def test_full_collections_that_free_much_earn_no_freeze(python, play):
    run = play(python, "old_garbage")
    assert len(run.pauses(generation="2")) >= 7
    assert "python-freeze" not in {**run.advice, **run.from_snapshots()}


def test_python_freeze_in_a_gunicorn_worker(python, spawn, trace):
    before = advice.serve(python, spawn, trace)
    after = advice.serve(python, spawn, trace, FREEZE="1")
    before.earned("python-freeze")
    assert total(before.pauses(generation="2"), "collected") > 2000
    assert "Advice (python-freeze): " in before.tracer.stdout
    assert "python-freeze" not in after.advice


def test_python_freeze_for_djangos_workers(python, spawn, trace):
    workers = advice.serve_django(python, spawn, trace)
    assert len(workers) == 2
    for worker in workers:
        worker.earned("python-freeze")
    summary = " ".join(workers[0].tracer.stdout.split())
    assert "See its advice below: " in summary
    assert summary.count("Call gc.freeze()") == 1
    full = [row for worker in workers for row in worker.pauses(generation="2")]
    assert total(full, "collected") > 10_000
    for worker in advice.serve_django(python, spawn, trace, 60, FREEZE="1"):
        assert "python-freeze" not in worker.advice


def test_python_threshold(any_python, play):
    before = play(any_python, "churn")
    # That may wait for the heap to grow, and then collects too seldom.
    if any_python.free_threaded and len(before.automatic) < 100:
        assert "python-threshold" not in before.advice
        return
    piece = before.earned("python-threshold")
    assert "python-threshold" in before.from_snapshots()
    default = any_python.evaluate("import gc; print(gc.get_threshold()[0])")
    assert f"it is {default.strip()} now)" in piece["remedy"]
    after = play(any_python, "churn", threshold_in(piece))
    assert "python-threshold" not in after.advice
    assert_falls("collections", len(before.automatic), len(after.automatic),
                 20)
    play(any_python, "light_churn").assert_healthy()


def test_python_explicit(python, play):
    before = play(python, "requests", 1, options=["--stacks"])
    evidence = before.earned("python-explicit")["evidence"]
    # Finalization makes one more call.
    assert evidence.startswith("31 explicit collections")
    lines = (SCENES / "scenes.py").read_text().splitlines()
    call = 1 + [line.strip() for line in lines].index("gc.collect()")
    assert re.search(rf"scenes\.py:{call}\b", evidence)
    assert "python-explicit" not in before.from_snapshots()
    after = play(python, "requests", 0)
    after.assert_healthy()
    play(python, "requests", 15).assert_healthy()


def test_ruby_malloc(any_ruby, play):
    before = play(any_ruby, "short_lived_buffers")
    after = play(any_ruby, "short_lived_buffers",
                 env=settings_in(before.earned("ruby-malloc")))
    assert_falls("collections", collections(before.all),
                 collections(after.all), 3)
    assert "ruby-malloc" not in before.from_snapshots()


def test_ruby_oldmalloc(any_ruby, play):
    before = play(any_ruby, "long_lived_buffers", env=RUBY_SPARE_SLOTS)
    if any_ruby.release[:2] == (3, 4):
        # It gives nofree as the reason for most, so the evidence is lacking.
        majors = before.pauses(generation="major")
        assert 2 * collections([row for row in majors if row["cause"].endswith(
            "/nofree")]) > collections(majors)
        assert "ruby-oldmalloc" not in before.advice
        return
    after = play(any_ruby, "long_lived_buffers",
                 env={**RUBY_SPARE_SLOTS,
                      **settings_in(before.earned("ruby-oldmalloc"))})
    before, after = (run.pauses(generation="major") for run in (before, after))
    assert_falls("majors", collections(before), collections(after), 2)


def test_ruby_heap_growth(any_ruby, play):
    before = play(any_ruby, "start_up")
    after = play(any_ruby, "start_up",
                 env=settings_in(before.earned("ruby-heap-growth")))
    assert "ruby-heap-growth" not in after.advice
    assert_falls("collections", collections(before.all),
                 collections(after.all), 2)


def test_small_objects_earn_no_advice_for_ruby(ruby, play):
    run = play(ruby, "small_objects")
    assert collections(run.all) >= 20
    run.assert_healthy()


def test_luajit_atomic(folder, play):
    luajit = lua.private_copy("luajit", folder)
    before, after = play(luajit, "one_table"), play(luajit, "split_tables")
    before.earned("luajit-atomic")
    after.assert_healthy()
    play(luajit, "small_table").assert_healthy()


@pytest.fixture(scope="module")
def haskell(tmp_path_factory):
    place = tmp_path_factory.mktemp("haskell")
    yield advice.haskell_scenes(place)
    shutil.rmtree(place)


def test_ghc_allocation_area(haskell, play):
    before = play(haskell, "churn", 1000)
    option = rts_option_in(before.earned("ghc-allocation-area"))
    assert "ghc-allocation-area" in before.from_snapshots()
    after = play(haskell, "churn", 1000, "+RTS", option)
    after.assert_healthy()
    assert_falls("collections", len(before.all), len(after.all), 10)
    play(haskell, "churn", 5).assert_healthy()


def test_ghc_idle(haskell, play):
    before = play(haskell, "serve", 1_000_000, *GHC_IDLE_SOON)
    after = play(haskell, "serve", 1_000_000, *GHC_IDLE_SOON,
                 rts_option_in(before.earned("ghc-idle")))
    assert "ghc-idle" not in {**after.advice, **before.from_snapshots()}
    before, after = (run.pauses(cause="idle") for run in (before, after))
    assert_falls("idle collections", len(before), len(after), 5)
    small = play(haskell, "serve", 100, *GHC_IDLE_SOON)
    assert len(small.pauses(cause="idle")) >= 5
    small.assert_healthy()


def test_off_cpu(python, play):
    scene = "collections", 6, 200_000
    with cgroups.cgroup() as group:
        cgroups.limit_to_a_tenth_of_a_cpu(group)
        before = play(python, *scene, wrapper=cgroups.joining(group))
    assert "quota" in before.earned("off-cpu")["remedy"]
    assert "off-cpu" in before.from_snapshots()
    with cgroups.cgroup() as group:
        cgroups.favour(group)
        after = play(python, *scene, wrapper=cgroups.joining(group))
    assert "off-cpu" not in after.advice or after.waited_more_than_it_worked()
