"""gctrace diff: processes are matched by command, and compared as rates."""
import json

import pytest

from support import saved
from support.saved import attach, event, pause

MS = 1_000_000


def run(command, pid, seconds, lengths_ms):
    return [attach(0, command, pid=pid),
            *(pause(1, ms * MS, pid=pid) for ms in lengths_ms),
            event("detach", seconds, pid=pid)]


def diff(folder, before, after, *options):
    paths = (saved.write(folder / "before.csv", before),
             saved.write(folder / "after.csv", after))
    found = json.loads(saved.output("diff", "--json", *options, *paths))
    return ({each["command"]: each for each in found["processes"]},
            " ".join(saved.output("diff", *options, *paths).split()))


def test_runs_of_other_lengths_and_pids_compare(folder):
    found, text = diff(
        folder,
        [*run("web", 1, 60, []), *run("web", 2, 60, [300, 1]),
         *run("web", 3, 60, [200, 99]), *run("job", 4, 60, [5])],
        [*run("job", 2, 30, [15]), *run("web", 9, 30, [12, 3])])
    assert found["web"]["before"] == pytest.approx({
        "command": "web", "processes": 2, "observed_ns": 120e9, "lost": 0,
        "collections": 4, "pauses": 4, "total_ns": 600 * MS,
        "max_ns": 300 * MS, "p99_ns": 300 * MS, "paused_percent": 0.5,
        "long_pauses_per_minute": 1.5, "pauses_per_minute": 2})
    assert found["web"]["after"]["long_pauses_per_minute"] == 2
    assert "longest pause 300ms 12ms -96%" in text
    assert "share of time paused 0.50% 0.05% -90%" in text
    assert "longest pause 5.0ms 15ms 3.0x" in text


def test_the_length_of_a_long_pause_can_be_set(folder):
    rows = run("web", 1, 60, [1, 4, 40])
    found, _ = diff(folder, rows, rows, "--long", "2ms")
    assert found["web"]["after"]["long_pauses_per_minute"] == 2


def test_a_changed_command_is_matched_only_if_that_is_plain(folder):
    before, after = run("web", 1, 9, [9]), run("web --fixed", 2, 9, [1])
    found, text = diff(folder, before, after)
    assert found["web"]["after"]["command"] == "web --fixed"
    assert "became web --fixed" in text

    found, text = diff(folder, before, after + run("other", 3, 9, [1]))
    assert found["web"]["after"] is found["other"]["before"] is None
    assert "after: not there" in text
