"""Every output says that figures are sampled, and guesses at none."""
import json
import re

import pytest

from support import prometheus, rows, saved, tmux
from support.processes import GCTRACE, run_gctrace, wait_until

pytestmark = pytest.mark.sanitized
SAMPLE = "--method", "sample"
RECORDING = saved.FORMATS / "2/sampled-recording.csv"
SNAPSHOTS = saved.FORMATS / "2/sampled-snapshots.csv"
UNKNOWABLE = "min_ns", "p50_ns", "p90_ns", "p99_ns"


@pytest.fixture
def target(python, spawn):
    return spawn(python.command("sampled"), python.env).ready()


def test_the_table_the_summary_and_the_files(target, trace):
    tracer = trace(*SAMPLE, "-p", target.pid)
    target.ask("run 0.5")
    tracer.stop()

    assert "~ marks an estimate" in tracer.stderr
    assert re.search(r"python +2 +\d+ +~\d", tracer.stdout)
    assert "1 sampled" in tracer.stdout and "Sampled: " in tracer.stdout
    for row in tracer.snapshots():
        assert row["method"] == "sample"
        assert all(row[name] is None for name in UNKNOWABLE)
    recorded, summed = (
        [(row["generation"], row["collections"], row["pauses"],
          row["total_ns"]) for row in saved.only_process(path)["generations"]]
        for path in (tracer.record, tracer.csv))
    assert recorded == summed != []


def test_each_pause(target, trace):
    tracer = trace(*SAMPLE, "--each", "-p", target.pid)
    target.ask("run 0.3")
    assert tracer.stop().stdout.count("(sampled)") == len(tracer.pauses()) > 0


def test_metrics_keep_estimates_out_of_the_histogram(target, trace):
    tracer = trace(*SAMPLE, "-p", target.pid, "--listen", "0", "-i", "100ms")
    own = target.ask("run 0.3")

    def page_with_every_collection():
        page = prometheus.scrape(tracer)
        return prometheus.total(page, "collections_total") == sum(
            own["counts"].values()) and page

    page = wait_until(page_with_every_collection, "the runtime's count")
    assert prometheus.total(page, "sampled_pause_seconds_total") > 0
    assert prometheus.total(page, "longest_pause_seconds") > 0
    assert prometheus.total(page, "pause_seconds_count") == 0
    prometheus.promtool("check", "metrics", input=page)


def test_top(target, folder, spawn):
    terminal = tmux.Terminal(folder, spawn)
    terminal.run(GCTRACE, "top", "-i", "200ms", *SAMPLE, "-p", str(target.pid))
    terminal.shows(r"^gctrace top  last")
    target.ask("run 0.3")
    terminal.shows(r"\(sampled\)")
    terminal.press("Enter")
    terminal.shows("sampled, paused about")


@pytest.mark.parametrize("path", [RECORDING, SNAPSHOTS], ids=["each", "sums"])
@pytest.mark.parametrize("form", ["text", "html", "summary"])
def test_reports_say_so(path, form):
    assert "Sampled: the times" in saved.output("report", "-f", form, path)


@pytest.mark.parametrize("form, words", [
    ("trace", ", sampled]"), ("pystats", "not sampled"),
    ("markdown", "sampled processes are left out")])
def test_formats_that_want_every_pause_say_so(form, words):
    result = run_gctrace("report", "--format", form, RECORDING)
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize("path", [RECORDING, SNAPSHOTS], ids=["each", "sums"])
def test_what_samples_cannot_know_is_null(path):
    by_runtime = {each["runtime"]: each for each in saved.processes(path)}
    for process in by_runtime.values():
        assert process["method"] == "sample" and process["p99_ns"] is None
        for generation in process["generations"]:
            assert all(generation[name] is None for name in UNKNOWABLE)
    assert {row["collections"]
            for row in by_runtime["luajit"]["generations"]} == {None}
    assert sum(row["collections"]
               for row in by_runtime["python"]["generations"]) == rows.total(
        [row for row in rows.read_csv(path) if row["runtime"] == "python"],
        "collections") > 0


@pytest.mark.parametrize("caught", [0, 1])
def test_too_few_samples_are_no_reason_to_record_for_longer(folder, caught):
    path = saved.write(folder / "no-tick.csv", [
        {**saved.attach(), "method": "sample"},
        *[saved.pause(1, 11_000_000, collections=0)] * caught,
        saved.event("estimate", 2, generation="2", collections=50,
                    counters="total_ns=0"), saved.event("detach", 8)])
    assert "sampled too seldom" in " ".join(
        saved.output("report", path).split())


def test_diff_warns_of_two_methods():
    def warnings(before):
        answer = json.loads(saved.output("diff", "--json", "-r", "python",
                                         before, RECORDING))
        return " ".join(answer["processes"][0]["warnings"])

    assert "method" in warnings(saved.FORMATS / "2/recording.csv")
    assert "method" not in warnings(SNAPSHOTS)


@pytest.mark.parametrize("limit, status", [
    ("--max-pause=10s", 0), ("--max-pause=10ms", 3), ("--max-gc-cpu=99", 0),
    ("--max-gc-cpu=1", 3), ("--max-p99=10s", 1)])
def test_check(limit, status):
    assert run_gctrace("check", RECORDING, limit).returncode == status


@pytest.mark.parametrize("caught, limit, status", [
    (0, "30ms", 0), (0, "5ms", 1), (1, "30ms", 0), (1, "10ms", 1),
    (1, "5ms", 3)])
def test_check_cannot_vouch_for_short_pauses(folder, caught, limit, status):
    path = saved.write(folder / "quiet.csv", [
        {**saved.attach(), "method": "sample"},
        *[saved.pause(0.5, 8_000_000, collections=0)] * caught,
        saved.event("estimate", 1, generation="0", collections=50,
                    counters="total_ns=8000000"), saved.event("detach", 2)])
    assert run_gctrace("check", path,
                       "--max-pause", limit).returncode == status
