"""Snapshots, the recording and the summary agree, whatever is left out."""
import signal

import pytest

from support.expected import PYTHON_GO
from support.processes import wait_until
from support.rows import collections_of, paused_ns, seconds, total, totals

pytestmark = pytest.mark.sanitized


def assert_outputs_agree(tracer):
    snapshots = totals(tracer.snapshots())
    assert snapshots
    assert totals(tracer.events()) == snapshots
    assert totals(tracer.json_lines("summary")) == snapshots
    assert totals(tracer.json_lines("snapshot")) == snapshots


@pytest.mark.parametrize("options", [[], ["-m", "100us"], ["-m", "1h"],
                                     ["--ring-size", "4K", "-m", "50us"]])
def test_every_output_has_the_same_totals(python, ruby, start, trace, options):
    targets = start(python), start(ruby)
    tracer = trace("-p", ",".join(str(target.pid) for target in targets),
                   "--json", "-i", "50ms", *options)
    for target in targets:
        target.tell("automatic 300000")
    for target in targets:
        target.answer()
    tracer.stop()

    assert_outputs_agree(tracer)
    assert bool(tracer.events("omitted")) == ("-m" in options)
    if "100us" in options:
        assert min(map(paused_ns, tracer.pauses())) >= 100_000
        assert all(row["counters"]["max_ns"] < 100_000
                   for row in tracer.events("omitted"))


@pytest.mark.core
def test_totals_survive_a_full_ring(python, start, trace):
    busy, quiet = start(python), start(python)
    tracer = trace("-p", f"{busy.pid},{quiet.pid}", "--ring-size", "4K",
                   "--json")
    tracer.signal(signal.SIGSTOP)
    busy.ask("young 100003")
    assert quiet.ask("slow_finalizer 0.3") == "inside"
    long_pause = quiet.answer()
    quiet.finish()
    tracer.signal(signal.SIGCONT)
    tracer.stop()

    assert_outputs_agree(tracer)
    assert collections_of(tracer.snapshots(busy.pid)) == {"0": 100_003}
    lost = total(tracer.snapshots(), "lost")
    assert lost == 100_004 - len(tracer.pauses()) > 99_000
    assert f"{lost} pauses are in the totals" in tracer.stderr
    row, = [row for row in tracer.snapshots(quiet.pid) if row["pauses"]]
    assert 0.3e9 <= row["max_ns"] == row["total_ns"] <= long_pause["wall_ns"]
    assert (row["lost"], row["p50_ns"], row["cpu_ns"]) == (1, None, None)


def test_each_interval_of_losses_has_its_own_maximum(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--ring-size", "4K", "-i", "100ms")
    for number, length in enumerate((0.5, 0.05), 1):
        tracer.signal(signal.SIGSTOP)
        target.ask("young 1000")
        target.ask(f"slow_finalizer {length}")
        target.answer()
        tracer.signal(signal.SIGCONT)
        wait_until(lambda: collections_of(tracer.snapshots()).get("2")
                   == number, "the loss to be noticed")
    rows = [row for row in tracer.stop().snapshots()
            if row["generation"] == "2"]
    assert [row["max_ns"] for row in rows] == [row["total_ns"] for row in rows]


@pytest.mark.alone
def test_processes_that_came_and_went_while_stopped(python, start, trace):
    """There are more than the ring of forks and exits can hold."""
    master = start(python)
    tracer = trace("-p", master.pid, "--ring-size", "4K", "--json")
    tracer.signal(signal.SIGSTOP)
    master.ask("fork_many 6007")
    tracer.signal(signal.SIGCONT)
    tracer.stop()

    assert_outputs_agree(tracer)
    assert list(totals(tracer.snapshots()).values())[0][:2] == (3, 3)
    assert collections_of(tracer.snapshots()) == {"0": 3 * 6007}
    assert "some lack a command line" in tracer.stderr


def test_percentiles_are_within_two_percent(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "1h")
    target.ask("automatic 500000")
    tracer.stop()

    for row in tracer.snapshots():
        exact = sorted(pause["pause_ns"] for pause in tracer.pauses()
                       if pause["generation"] == row["generation"])
        assert (row["min_ns"], row["max_ns"]) == (exact[0], exact[-1])
        for percent in 50, 90, 99:
            rank = -(-len(exact) * percent // 100)
            assert row[f"p{percent}_ns"] == pytest.approx(exact[rank - 1],
                                                          rel=0.02)
        counts = [int(pair.split(":")[1]) for pair in row["histogram"].split()]
        assert sum(counts) == len(exact)


def test_intervals_cover_the_run_without_gaps(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "100ms")
    target.ask("nap 0.35")
    target.ask()
    target.ask("nap 0.35")
    tracer.stop()

    rows = tracer.snapshots()
    intervals = {row["time"]: row["interval_ns"] for row in rows}
    attach, detach = tracer.events("attach") + tracer.events("detach")
    assert sum(intervals.values()) / 1e9 == pytest.approx(
        seconds(detach["time"]) - seconds(attach["time"]), abs=1e-4)
    assert collections_of(rows) == PYTHON_GO
    assert any(row["pauses"] == 0 and row["generation"] is None
               for row in rows)
    assert all(row["rss_bytes"] > 1e6 for row in rows)
