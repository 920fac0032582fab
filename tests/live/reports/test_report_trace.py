"""report --format trace: what a viewer would draw."""
import collections
import decimal
import json
import random

import pytest

from support import recordings, rows, saved
from support.recordings import EPOCH_US, SAMPLES, attach, pause, row, stand_in


class Trace:
    def __init__(self, *paths):
        run = recordings.report("trace", *paths)
        assert run.returncode == 0, run.stderr
        self.messages = run.stderr
        self.events = json.loads(
            run.stdout, parse_float=decimal.Decimal)["traceEvents"]
        self.slices = self.of("X")
        self.processes = {e["pid"]: e["args"]["name"] for e in self.of("M")
                          if e["name"] == "process_name"}
        self.threads = {e["tid"]: e["args"]["name"] for e in self.of("M")
                        if e["name"] == "thread_name"}
        self.check_tracks()

    def of(self, phase):
        return [event for event in self.events if event["ph"] == phase]

    def check_tracks(self):
        """Viewers drop slices that overlap, and join equal thread numbers."""
        ends, owners = collections.defaultdict(int), {}
        for event in sorted(self.slices, key=lambda e: (e["ts"], e["dur"])):
            track = event["tid"]
            assert event["ts"] >= ends[track]
            ends[track] = event["ts"] + event["dur"]
            assert owners.setdefault(track, event["pid"]) == event["pid"]
            assert track in self.threads and event["pid"] in self.processes


@pytest.fixture
def traced(folder):
    return lambda *files: Trace(*(
        saved.write(folder / f"{number}.csv", file)
        for number, file in enumerate(files)))


def test_each_pause_of_the_released_sample_is_a_slice():
    trace = Trace(SAMPLES / "recording.csv")
    pauses = [r for r in rows.read_csv(SAMPLES / "recording.csv")
              if r["event"] == "pause"]
    assert len(trace.slices) == len(pauses) == 36
    for drawn, given in zip(trace.slices, pauses):
        assert drawn["ts"] == round(rows.seconds(given["time"]) * 1e6)
        assert drawn["dur"] * 1000 == given["pause_ns"]
        assert (drawn["pid"], drawn["tid"]) == (given["pid"], given["tid"])
        for name in ("time", "generation", "phase", "cause", "collection",
                     "cpu_ns", "examined", "collected", "counters"):
            assert drawn["args"].get(name) == given[name]
    assert trace.processes[4597] == \
        "./python3 orders.py a, b [python, PID 4597 on web1]"
    assert trace.slices[-1]["name"] == "GC minor sweep"


def test_a_track_per_thread_and_one_for_the_heap(traced):
    trace = traced([attach(), pause(10, 7, tid=101, heap_bytes=4096),
                    pause(10, 50_001, tid=102)])
    assert trace.threads == {101: "thread 101", 102: "thread 102"}
    assert [str(e["dur"]) for e in trace.slices] == ["0.007", "50.001"]
    assert [e["args"] for e in trace.of("C")] == [{"bytes": 4096}]


def test_equal_pids_are_kept_apart(traced):
    trace = traced([attach(), pause(10, 9000), row("detach", 50),
                    attach(60, command="second"), pause(70, 9000)],
                   [attach(host="web2"), pause(12, 9000)])
    assert [trace.processes[e["pid"]] for e in trace.slices] == [
        "python3 shop.py [python, PID 100 on web1]",
        "second [python, PID 100 on web1]",
        "python3 shop.py [python, PID 100 on web2]"]
    assert len({e["pid"] for e in trace.slices}) == 3


def test_what_was_not_seen_whole_does_not_pass_for_a_pause(traced):
    trace = traced([attach(), stand_in("lost", 10, 5, 9000, 4000),
                    stand_in("omitted", 20, 3, 60, 30),
                    row("unfinished", 30, tid=100, generation="2",
                        pause_ns=2500)])
    [unfinished] = trace.slices
    assert unfinished["name"] == "GC 2 (unfinished)"
    assert unfinished["args"]["at_least_ns"] == 2500
    assert "pause_ns" not in unfinished["args"]
    assert [(e["name"], e["args"]["pauses"], e["args"]["max_ns"])
            for e in trace.of("i")] == [("GC 0 (lost)", 5, 4000),
                                        ("GC 0 (omitted)", 3, 30)]


def test_pauses_that_overlap_only_by_rounding_share_a_track(traced):
    trace = traced([attach(), pause(10, 5700), pause(15, 3000)])
    assert [e["ts"] - EPOCH_US for e in trace.slices] == [10, 16]
    assert len(trace.threads) == 1


def test_no_pause_is_dropped_however_they_overlap(traced):
    chance = random.Random(1)
    pauses = [pause(chance.randrange(10**5), chance.randrange(10**6))
              for _ in range(500)]
    trace = traced([attach(), *pauses])
    assert "thread 100 (overlapping)" in trace.threads.values()
    assert [e["args"]["pause_ns"] for e in trace.events if "cat" in e] == \
        [p["pause_ns"] for p in pauses]


def test_text_stays_text(traced):
    words = 'a "b", \\x1b[2J \\xff \\\\ é}]'
    trace = traced([attach(command=words), pause(
        1, 1, where=words, cause='"}', counters='a"b=-3')])
    assert trace.slices[0]["args"]["where"] == words
    assert trace.slices[0]["args"]["cause"] == '"}'
    assert trace.slices[0]["args"]["counters"] == {'a"b': -3}
    assert trace.processes[100].startswith(words)


def test_snapshots_are_refused():
    run = recordings.report("trace", SAMPLES / "snapshots.csv")
    assert (run.returncode, run.stdout) == (1, "")
    assert "snapshots.csv" in run.stderr and "--record" in run.stderr


def test_a_recording_without_pauses_is_refused(folder):
    run = recordings.report(
        "trace", saved.write(folder / "idle.csv", [attach()]))
    assert (run.returncode, run.stdout) == (1, "")
    assert "has none" in run.stderr
