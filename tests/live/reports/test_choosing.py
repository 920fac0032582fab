"""Windows, filters and workloads in saved files, and gctrace check."""
import json
import os
import re

import pytest

from support import saved
from support.processes import run_gctrace
from support.saved import attach, event, pause

MS = 1_000_000
BERLIN = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
SECRET = "--password=hunter2"


def write(path, rows):
    path.write_text(saved.csv_text(rows, saved.LATEST_COLUMNS))
    return path


def workloads(*arguments):
    return json.loads(saved.output("report", "-f", "json",
                                   *arguments))["workloads"]


@pytest.fixture
def minutes(folder):
    """From 12:00 to 12:05 UTC, with a pause of N ms in minute N."""
    return write(folder / "gc.csv", [
        attach(), event("sample", 1, counters="heap_limit_bytes_now=1000"),
        attach(pid=8, command="early"), event("detach", 30, pid=8),
        *(pause(60 * minute + 30, minute * MS) for minute in range(1, 5)),
        event("detach", 300)])


@pytest.mark.parametrize("since, until", [
    ("2026-03-01T12:02:00Z", "2026-03-01T13:03:00+01:00"),
    ("2026-03-01 13:02", "2026-03-01T13:03:00"), ("13:02", "13:03:00.0"),
    ("-3m", "-120")])
def test_a_window(minutes, since, until):
    process, = saved.processes("--since", since, "--until", until, minutes,
                               env=BERLIN)
    assert (process["max_ns"], process["observed_ns"]) == (2 * MS, 60e9)
    assert process["paused_percent"] == pytest.approx(100 * 2 / 60_000)
    assert process["counters"] == {"heap_limit_bytes_now": 1000}


@pytest.mark.parametrize("form", ["text", "html", "trace", "summary"])
def test_every_format_keeps_to_the_window(minutes, form):
    text = saved.output("report", "-f", form, "--since", "-3m", "--until",
                        "-2m", minutes, env=BERLIN)
    assert set(re.findall(r"1[23]:(0\d):30\.000", text)) == {"02"}


@pytest.mark.parametrize("options, status, words", [
    (["--since", "13:06"], 1, "covers 2026-03-01 13:00:00.000 CET to"),
    (["--since", "13:03", "--until", "13:02"], 1, "is not before"),
    (["--since", "yesterday"], 2, "give one like 14:02"),
    (["--since", "2026-10-25 02:30"], 2, "is not one point in time"),
    (["--match", "none"], 1, "no process passes the filters")])
def test_refusals(minutes, options, status, words):
    result = run_gctrace("report", *options, minutes, env=BERLIN)
    assert result.returncode == status and words in result.stderr


def test_a_time_of_day_must_be_plain(minutes, folder):
    two_days = write(folder / "long.csv", [attach(), pause(90_000, MS)])
    assert "more than once" in run_gctrace(
        "report", "--since", "13:02", two_days, env=BERLIN).stderr
    assert "a pipe" in run_gctrace("report", "--since", "13:02", "-",
                                   input=minutes.read_text()).stderr


def test_each_names_the_zone(minutes):
    _, *lines = saved.output("report", "--each", "-m", "3ms", minutes,
                             env=BERLIN).splitlines()
    assert [line.split()[:6] for line in lines] == [
        ["2026-03-01", f"13:0{n}:30.000", "CET", "7", "2", f"{n}.0ms"]
        for n in (3, 4)]


@pytest.fixture
def host(folder):
    def process(pid, ms, command, **cells):
        return [attach(pid=pid, command=command, **cells),
                *[pause(1, ms * MS, pid=pid, cpu_ns=ms * MS,
                        runtime=cells.get("runtime", "python"))] * bool(ms)]

    web = f"gunicorn shop.wsgi:application {SECRET}"
    return write(folder / "host.csv", [
        *process(1, 0, web), *process(2, 90, web, parent=1),
        *process(3, 20, web, parent=1), *process(4, 21, web, parent=3),
        *process(5, 5, "ruby mail.rb", runtime="ruby",
                 container="ab12cd34ef56",
                 container_name="mail", pod="mail-7d4b9c8f6d-x2lqz",
                 namespace="ops", workload="ops/mail/mail"),
        event("detach", 10, pid=1)])


@pytest.mark.parametrize("options, pids", [
    (["-p", "1"], {1, 2, 3, 4}), (["-p", "3,5"], {3, 4, 5}),
    (["-r", "ruby"], {5}), (["--match", "shop"], {1, 2, 3, 4}),
    (["--exclude", "shop"], {5}), (["--container", "mail"], {5}),
    (["--container", "mail-7d4b9c8f6d-x2lqz"], {5}),
    (["--container", "ab12"], {5})])
def test_filters(host, options, pids):
    assert {each["pid"] for each in saved.processes(*options, host)} == pids


def test_a_report_leads_with_the_workload(host):
    web, mail = workloads(host)
    assert (web["workload"], web["pids"]) == ("shop.wsgi", [2, 4, 3])
    assert web["generations"][0]["total_ns"] == 131 * MS
    assert (mail["workload"], mail["namespace"]) == ("ops/mail/mail", "ops")

    text = saved.output("report", host)
    assert text.startswith("shop.wsgi (python 3.11.2), 3 processes, 10.0s:")
    differing = text.split("WORKERS THAT DIFFER\n")[1].split("median")[0]
    assert differing.split() == ["2", "10.0s", "0.9%", "90ms"]


@pytest.mark.parametrize("options", [
    *(["report", "-f", form] for form in ("text", "json", "html", "trace")),
    ["diff", "--json"]], ids=" ".join)
def test_redact_leaves_no_command_line(host, options):
    files = [host] * (1 + (options[0] == "diff"))
    assert SECRET in saved.output(*options, *files)
    redacted = saved.output(*options, "--redact", *files)
    assert "hunter2" not in redacted and "shop.wsgi" in redacted


def test_the_summary_is_inert_markdown(folder):
    text = saved.output("report", "-f", "summary", write(folder / "a.csv", [
        attach(workload="<b>[x](y)|@all", command=SECRET), pause(1, 9 * MS)]))
    assert text.startswith(r"### GC in \<b\>\[x\](y)\|\@all")
    assert "| 2 | 1 | 1 | 9.0ms |" in text and SECRET not in text


@pytest.mark.parametrize("limits, status", [
    (["--max-pause", "90ms"], 0), (["--max-pause", "89ms"], 3),
    (["--max-pause", "89ms", "--exclude", "shop"], 0),
    (["--max-p99", "50ms"], 3), (["--max-p99", "95ms"], 0),
    (["--max-paused", "0.5%"], 0), (["--max-paused", "0.4"], 3),
    (["--max-gc-cpu", "50"], 1), (["--max-gc-cpu", "50", "--max-pause=1"], 3),
    (["--max-pause", "1s", "-r", "go"], 1), ([], 2),
    (["--max-paused", "101"], 2)])
def test_check(host, limits, status):
    assert run_gctrace("check", host, *limits).returncode == status


@pytest.mark.parametrize("rows, status, words", [
    ([], 1, "nothing was traced"),
    ([attach()], 0, "ok      app (python): longest pause 0"),
    ([attach(), pause(1, MS), event("sample", 2, counters="audit_gap_now=5")],
     1, "its audit differs")])
def test_check_passes_only_what_it_knows(folder, rows, status, words):
    result = run_gctrace("check", write(folder / "gc.csv", rows),
                         "--max-pause", "1s")
    assert result.returncode == status
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize("others", [[], [attach(pid=8), pause(1, MS, pid=8)]])
def test_check_counts_a_pause_that_never_ended(folder, others):
    path = write(folder / "gc.csv", [attach(), *others, event(
        "unfinished", 2, generation="2", pause_ns=500 * MS)])
    assert [run_gctrace("check", path, "--max-pause", limit).returncode
            for limit in ("499ms", "500ms")] == [3, 0]


def test_a_costly_place_that_comes_late_is_first(folder):
    """Each of its pauses is shorter than any other place's total."""
    early = [pause(1, 5 * MS, where=f"a.py:{line}") for line in range(300)]
    late = [row for line in range(2000) for row in (
        pause(2, MS, where="hot.py:1"), pause(2, MS, where=f"b.py:{line}"))]
    path = write(folder / "gc.csv", [attach(), *early, *late])
    first = saved.only_process(path)["places"][0]

    assert first["where"] == "hot.py:1" and first["is_lower_bound"]
    assert 1900 <= first["pauses"] <= 2000
    assert "hot.py:1 (at least)" in saved.output("report", path)


@pytest.mark.parametrize("trivial", ["python3 cron.py", "python3 job{}.py"])
def test_a_service_after_thousands_of_others_keeps_its_name(folder, trivial):
    rows = [row for pid in range(100, 12_100) for row in (
        attach(pid=pid, command=trivial.format(pid)), pause(1, 9, pid=pid),
        event("detach", 2, pid=pid))]
    first = workloads(write(folder / "gc.csv", [
        *rows, attach(3, "python3 shop.py"), pause(4, 90 * MS)]))[0]
    assert (first["workload"], first["pid"]) == ("shop.py", 7)
