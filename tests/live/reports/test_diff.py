"""gctrace diff: processes are matched by workload, and compared as rates."""
import json
import random

import pytest

from support import saved
from support.processes import run_gctrace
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
    expected = {
        "command": "web", "processes": 2, "observed_ns": 120e9, "lost": 0,
        "collections": 4, "pauses": 4, "total_ns": 600 * MS,
        "max_ns": 300 * MS, "p99_ns": 300 * MS, "paused_percent": 0.5,
        "long_pauses_per_minute": 1.5, "pauses_per_minute": 2}
    assert {key: found["web"]["before"][key]
            for key in expected} == pytest.approx(expected)
    assert found["web"]["after"]["long_pauses_per_minute"] == 2
    assert "longest pause 300ms 12ms -96%" in text
    assert "share of time paused 0.50% 0.05% -90%" in text
    assert "longest pause 5.0ms 15ms 3.0x" in text


def test_the_length_of_a_long_pause_can_be_set(folder):
    rows = run("web", 1, 60, [1, 4, 40])
    found, _ = diff(folder, rows, rows, "--long", "2ms")
    assert found["web"]["after"]["long_pauses_per_minute"] == 2


def test_a_changed_command_is_matched_only_if_that_is_plain(folder):
    before, after = run("web", 1, 9, [9]), run("web2", 2, 9, [1])
    found, text = diff(folder, before, after)
    assert found["web"]["after"]["command"] == "web2"
    assert "web, now web2 (python)" in text

    both = run("both", 4, 9, [1])
    found, text = diff(folder, before + both,
                       after + both + run("other", 3, 9, [1]))
    assert found["web"]["after"] is found["other"]["before"] is None
    assert "Only before: web (longest pause 9.0ms)" in text


def verdict_of(folder, before, after, *options):
    found, text = diff(folder, before, after, *options)
    match, = found.values()
    return match["verdict"], text


def sample(pid, **counters):
    return event("sample", 5, pid=pid, counters=" ".join(
        f"{name}={value}" for name, value in counters.items()))


def test_pumas_workers_match_whatever_pid_their_titles_hold(folder):
    def cluster(master, ms):
        return [row for number in range(2) for row in run(
            f"puma: cluster worker {number}: {master} [app]",
            master + 1 + number, 60, [ms] * 9)]

    verdict, text = verdict_of(folder, cluster(3684, 80), cluster(5120, 8))
    assert verdict == "better"
    assert text.startswith("app (python): 2 processes for 60.0s, then 2 ")
    assert "Better: the longest pause fell from 80ms to 8.0ms" in text


def test_a_run_without_pauses_is_a_perfect_fix(folder):
    verdict, text = verdict_of(folder, run("web", 1, 60, [90] * 9),
                               run("web", 2, 60, []))
    assert verdict == "better" and "longest pause 90ms 0ns -100% 9, 0" in text


def test_a_fix_that_triples_the_memory_says_so(folder):
    verdict, text = verdict_of(
        folder,
        [*run("web", 1, 9, [90] * 9), sample(1, rss_anon_bytes_now=100 << 20)],
        [*run("web", 2, 9, [9] * 9), sample(2, rss_anon_bytes_now=300 << 20)])
    assert verdict == "better" and "100 MiB 300 MiB 3.0x" in text
    assert text.endswith("but resident memory rose from 100 MiB to 300 MiB.")


@pytest.mark.parametrize("cpu_ms, warnings", [(7, 2), (93, 0)])
def test_pauses_off_the_cpu_earn_a_warning(folder, cpu_ms, warnings):
    rows = [attach(), *[pause(1, 100 * MS, cpu_ns=cpu_ms * MS)] * 9]
    _, text = diff(folder, rows, rows)
    assert text.count("93% of the time paused was off the CPU") == warnings


def test_one_long_pause_proves_nothing(folder):
    verdict, text = verdict_of(folder, run("web", 1, 60, [900, 1, 1]),
                               run("web", 2, 60, [1, 1, 1]))
    assert verdict == "same" and "900ms 1.0ms -100% noise 3, 3" in text
    assert text.endswith("could differ by chance; record for longer.")


def test_runs_that_differ_by_chance_are_seldom_called_changed(folder):
    chance = random.Random(1)

    def rows(pid):
        return run("web", pid, 60, [round(chance.lognormvariate(2, 1)) + 1
                                    for _ in range(chance.randrange(85, 115))])

    verdicts = [verdict_of(folder, rows(1), rows(2))[0] for _ in range(50)]
    assert verdicts.count("same") >= 42


def test_a_job_is_compared_by_its_totals_too(folder):
    before, after = run("job", 1, 60, [90] * 9), run("job", 2, 30, [9] * 9)
    before[0]["started"] = after[0]["started"] = saved.moment(0)
    assert "run time 60.0s 30.0s -50%" in diff(folder, before, after)[1]
    before[0]["started"] = saved.moment(-3600)
    assert "run time" not in diff(folder, before, after)[1]


def test_with_no_match_it_fails_until_told_of_one(folder):
    before = run("web", 1, 9, [9])
    after = run("shop", 2, 9, [1]) + run("mail", 3, 9, [1])
    found, _ = diff(folder, before, after, "--pair", "web=shop")
    assert found["web"]["after"]["workload"] == "shop"

    for options in [], ["--pair", "web=none"]:
        result = run_gctrace("diff", *options, folder / "before.csv",
                             folder / "after.csv")
        assert (result.returncode, result.stdout) == (1, "")
        assert "has web, and the second has shop, mail" in result.stderr
