"""gctrace report: its figures, against the rows that they come from."""
import csv
import io
import json
import math
import random

import pytest

from support import rows, saved
from support.processes import run_gctrace
from support.saved import FORMATS, attach, event, pause

MS = 1_000_000


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def by_generation(process):
    return {each["generation"]: each for each in process["generations"]}


def test_a_recording_and_its_snapshots_agree(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "20ms")
    for _ in range(30):
        target.ask()
    tracer.stop()
    recorded, = saved.processes(tracer.record)
    merged, = saved.processes(tracer.csv)
    assert recorded["command"] == merged["command"] == " ".join(
        python.command("orders"))
    assert abs(recorded["observed_ns"] - merged["observed_ns"]) < MS
    for generation, count in ("0", 690), ("1", 210), ("2", 90):
        lengths = [row["pause_ns"] for row in tracer.pauses()
                   if row["generation"] == generation]
        for process, error in (recorded, 0.02), (merged, 0.07):
            figures = by_generation(process)[generation]
            assert [figures[name] for name in
                    ("collections", "total_ns", "min_ns", "max_ns")] == [
                count, sum(lengths), min(lengths), max(lengths)]
            for percent in 50, 90, 99:
                assert figures[f"p{percent}_ns"] == pytest.approx(
                    nearest_rank(lengths, percent), rel=error)

    both = run_gctrace("report", "-f", "json", tracer.csv, tracer.record)
    assert json.loads(both.stdout)["processes"] == [recorded]
    assert "reported from the recording alone" in both.stderr


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/*.csv")), ids=str)
def test_every_released_format_opens_whole(path):
    reported = {(process["pid"], process["runtime"], each["generation"]):
                (each["collections"], each["pauses"], each["total_ns"])
                for process in saved.processes(path)
                for each in process["generations"]}
    assert reported == rows.totals(rows.read_csv(path)) != {}


@pytest.fixture
def service(folder):
    return saved.write(folder / "service.csv", [
        attach(0),
        pause(1, 40 * MS, cause="threshold", cpu_ns=10 * MS,
              where="a.py:1 in f"),
        pause(2, 1 * MS, "0", cause="threshold", where="a.py:1 in f"),
        pause(3, 60 * MS, cause="explicit", cpu_ns=40 * MS,
              where="b.py:2 in g"),
        pause(8, 20 * MS, cause="threshold", cpu_ns=10 * MS,
              where="a.py:1 in f"),
        event("sample", 9, counters="seen=3 level_now=5"),
        event("sample", 9, counters="seen=-1 level_now=4"),
        event("unfinished", 9.5, generation="2", pause_ns=500 * MS),
        event("detach", 10)])


def test_the_answers_in_json(service):
    process, = saved.processes(service)
    full = by_generation(process)["2"]
    assert (process["observed_ns"], process["paused_percent"]) == (1e10, 1.21)
    assert full["between"] == {"mean_ns": 3.5e9, "min_ns": 2e9, "max_ns": 5e9}
    assert (full["cpu_ns"], full["cpu_known_ns"]) == (60 * MS, 120 * MS)
    assert [(each["pause_ns"] // MS, each["time"])
            for each in process["longest"]] == [
        (60, saved.moment(3)), (40, saved.moment(1)), (20, saved.moment(8)),
        (1, saved.moment(2))]
    assert [(each["where"], each["total_ns"] // MS)
            for each in process["places"]] == [("a.py:1 in f", 61),
                                               ("b.py:2 in g", 60)]
    assert {(each["generation"], each["cause"]): each["pauses"]
            for each in process["causes"]} == {
        ("2", "threshold"): 2, ("2", "explicit"): 1, ("0", "threshold"): 1}
    assert process["counters"] == {"seen": 2, "level_now": 4}


def test_the_answers_in_text(service):
    text = saved.output("report", service, env={"TZ": "UTC"})
    words = " ".join(text.split())
    for part in ("7 app (python 3.11.2): paused 1.2% of 10",
                 "2 3 3 120ms 50% 40ms 60ms 60ms -",
                 "60ms 2026-03-01 12:00:03.000 UTC 2, explicit b.py:2 in g",
                 "2 60ms 30ms 40ms 2, threshold", "2 3.50s 2.00s 5.00s",
                 "3 61ms 20ms 40ms a.py:1 in f", "seen 2"):
        assert part in words
    assert max(map(len, text.splitlines())) <= 80


def test_omitted_pauses_keep_their_rank(folder):
    path = saved.write(folder / "m.csv", [
        attach(), *(pause(n, n * MS) for n in range(1, 21)),
        event("omitted", 30, generation="2", collections=80, pauses=80,
              counters="total_ns=800 max_ns=20")])
    figures, = saved.processes(path)[0]["generations"]
    assert (figures["pauses"], figures["min_ns"], figures["p50_ns"]) == (
        100, None, None)
    assert figures["p90_ns"] == pytest.approx(10 * MS, rel=0.02)
    assert figures["between"]["min_ns"] is None


def test_a_reused_pid_and_an_exec_are_told_apart(folder):
    path = saved.write(folder / "reuse.csv", [
        attach(0, "old"), attach(5, "new", started=saved.moment(5)),
        pause(3, 3), event("detach", 4), pause(6, 6),
        attach(7, "newer", started=saved.moment(5)), event("detach", 7),
        pause(8, 8), event("detach", 11)])
    assert {each["command"]: (each["observed_ns"] / 1e9,
                              each["generations"][0]["total_ns"])
            for each in saved.processes(path)} == {"old": (4, 3),
                                                   "newer": (6, 14)}


def test_rotated_files_make_one_process_but_copies_are_refused(folder):
    first = saved.write(folder / "1.csv", [attach(0), pause(2, 5)])
    second = saved.write(folder / "2.csv", [attach(2), pause(3, 7),
                                            event("detach", 4)])
    for order in (first, second), (second, first):
        process, = saved.processes(*order)
        assert process["generations"][0]["total_ns"] == 12
        assert process["observed_ns"] == pytest.approx(4e9)
    copy = folder / "copy.csv"
    copy.write_text(first.read_text())
    for twin in first, copy:
        result = run_gctrace("report", first, twin)
        assert result.returncode == 1 and "counted twice" in result.stderr


def test_totals_hold_beyond_the_limit_on_processes(folder):
    path = saved.write(folder / "many.csv", [
        row for pid in range(1, 10_104)
        for row in (attach(pid=pid), pause(1, pid, pid=pid))])
    found = saved.processes(path)
    assert len(found) == 10_033 and found[0]["pid"] is None
    assert sum(each["generations"][0]["pauses"] for each in found) == 10_103
    assert saved.processes("-p", 10_103, path)[0]["pid"] == 10_103


def test_markdown_orders_columns_by_falling_count(folder, service):
    chance = random.Random(1)
    made = [pause(n, chance.randrange(1, 9 * MS), generation, cause=cause,
                  runtime="ruby", pid=8)
            for n, (generation, cause) in enumerate(
                [("major", "capi")] * 2 + [("minor", "malloc")] * 3
                + [("minor", "newobj")] * 5)]
    ruby = saved.write(folder / "ruby.csv", made)
    alone, _, together = saved.markdown_tables(saved.output(
        "report", "-f", "markdown", ruby, service)).values()
    assert list(alone) == ["Total", "minor", "minor (newobj)",
                           "minor (malloc)", "major", "major (capi)"]
    ms = [row["pause_ns"] / MS for row in made[5:]]
    assert alone["minor (newobj)"] == pytest.approx(
        {"count": 5, "min": min(ms), "max": max(ms), "avg": sum(ms) / 5,
         "sum": sum(ms)})
    assert together["Total"]["count"] == 14
    assert together["ruby minor"] == alone["minor"]


def test_pystats_equals_pythons_own_figures(any_python, start, trace):
    target = start(any_python)
    tracer = trace("-p", target.pid, "--deep")
    before, after = target.ask("stats"), target.ask()
    count = sum(after.values()) - sum(before.values())
    pauses = [row for row in tracer.stop().pauses() if not row["phase"]]
    text = saved.output("report", "-f", "pystats", tracer.record)
    assert text.startswith("collection,generation_number,total_objects,"
                           "uncollectable,collected_cycles,collection_time\n")
    table = list(csv.DictReader(io.StringIO(text)))
    assert [row["collection"] for row in table] == [*map(str, range(count))]
    assert [row["generation_number"] for row in table] == [
        row["generation"] for row in pauses if row["collections"]]
    for column, own, unit in (("total_objects", "examined", 1),
                              ("collected_cycles", "collected", 1),
                              ("collection_time", "pause_ns", 1e9)):
        assert round(sum(float(row[column] or 0) for row in table)
                     * unit) == rows.total(pauses, own)


def test_pystats_covers_one_process(folder):
    path = saved.write(folder / "two.csv", [pause(1, 1500, pid=7),
                                            pause(1, 2 * 10**9, pid=8)])
    result = run_gctrace("report", "-f", "pystats", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "choose one with -p: 8, 7" in result.stderr
    result = run_gctrace("report", "-f", "pystats", "-p", 7, path)
    assert result.stdout.splitlines()[1:] == ["0,2,,,,0.000001500"]
    assert "--deep" in result.stderr


def test_a_command_stays_text(folder):
    cell = "'=cmd() <script>|\\x1b[31m\\x0a\\xff \\\\ é"
    path = saved.write(folder / "a|<b>.csv", [attach(command=cell),
                                              pause(1, 5, where=cell)])
    process, = saved.processes(path)
    assert process["command"] == process["places"][0]["where"] == cell[1:]
    text = saved.output("report", path, env={"COLUMNS": "200"})
    assert cell[1:] in text and "\x1b" not in text
    named = saved.write(folder / "named.csv", [attach(command="\\x1b[2J"),
                                               pause(1, 5)])
    for words in ["report"], ["diff", named], ["check", "--max-pause=1"]:
        text = saved.output(*words, named)
        assert "\\x1b[2J" in text and "\x1b" not in text
    assert "a\\|\\<b\\>.csv" in saved.output("report", "-f", "markdown", path)


def test_a_failure_leaves_the_old_output(folder, service):
    out = folder / "out.txt"
    saved.output("report", "-o", out, service)
    assert out.read_text() == saved.output("report", service)
    assert out.stat().st_mode & 0o777 == 0o600
    assert run_gctrace("report", "-o", out, "/dev/null").returncode == 1
    assert run_gctrace("report", "-o", service, service).returncode == 2
    assert out.read_text() == saved.output("report", service)
    assert len(list(folder.iterdir())) == 2
    result = run_gctrace("report", "-o", "/dev/full", service)
    assert result.returncode == 1 and "No space left" in result.stderr


def test_a_mangled_ark_line_is_counted():
    lines = (FORMATS / "ark.log").read_text().splitlines(keepends=True)
    text = lines[1].replace(" ", "\xa0") + lines[2]
    assert "1 such line is left out" in run_gctrace("report", "-",
                                                    input=text).stderr


def test_ark_logs_in_every_layout_and_unit():
    log = FORMATS / "ark.log"
    result = run_gctrace("report", "-f", "markdown", log)
    table, = saved.markdown_tables(result.stdout).values()
    assert {column: (figures["count"], figures["sum"])
            for column, figures in table.items()} == {
        "Total": (6, 8602.0014), "YOUNG": (3, 3000.7514),
        "YOUNG (Young)": (2, 3000.7505), "YOUNG (Threshold)": (1, 0.0009),
        "UNKNOWN": (1, 1.25), "UNKNOWN (Young)": (1, 1.25),
        "FULL": (1, 3600), "FULL (OOM)": (1, 3600), "TENURED": (1, 2000),
        "TENURED (Threshold)": (1, 2000), "Remark": (1, 3)}
    assert "line 10: it looks like a collection's line" in result.stderr

    report = json.loads(saved.output("report", "-f", "json", log,
                                     env={"TZ": "Asia/Tokyo"}))
    process, = report["processes"]
    assert report["files"][0]["unparsed"] == 1
    assert process["pid"] is None and process["runtime"] == "ark"
    assert process["longest"][0]["time"] == "Jan 01 00:00:20.000"
    assert process["observed_ns"] == 25.58e9
    assert process["counters"]["heap_bytes_now"] == 64 << 20
    figures = by_generation(process)
    assert (figures["tenured"]["collections"], figures["tenured"]["pauses"],
            figures[None]["collected"], figures["full"]["collected"]) == (
        1, 2, 901, None)
