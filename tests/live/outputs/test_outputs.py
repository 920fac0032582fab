"""What a run prints and saves, and how it ends."""
import json
import os
import pty
import re
import signal
import termios
import time

import pytest

from support import builds
from support.expected import PYTHON_GO
from support.processes import GCTRACE, run_gctrace, wait_until
from support.rows import collections_of, parse_csv, read_csv

pytestmark = pytest.mark.sanitized
SAMPLES = builds.TESTS / "formats/1"


def header(path):
    return path.read_text().splitlines()[0]


def test_table_and_summary(python, start, trace):
    target = start(python, "x" * 100)
    tracer = trace("-p", target.pid, "-i", "1h")
    target.ask()
    lines = tracer.stop().stdout.splitlines()

    assert lines[0].split() == ["TIME", "PID", "RUNTIME", "GEN", "GCS",
                                "PAUSED", "%GC", "P99", "MAX", "COMMAND"]
    assert [line.split()[1:5] for line in lines[1:4]] == [
        [str(target.pid), "python", generation, str(count)]
        for generation, count in PYTHON_GO.items()]
    assert lines[5].startswith("orders.py") and "1 process" in lines[5]
    assert "1 process, 33 pauses, 0 lost\n" in tracer.stdout
    summary = tracer.stdout.split(f"\n{target.pid} orders.py ")[1]
    assert [line.split()[:3]
            for line in summary.split("  GEN ")[1].splitlines()[1:4]] == [
        [generation, str(count), str(count)]
        for generation, count in PYTHON_GO.items()]
    assert lines[-1].startswith("Longest: ") and "explicit" in lines[-1]
    assert max(map(len, lines)) == 80 and "\x1b" not in tracer.stdout
    assert tracer.stderr == (f"gctrace: tracing {target.pid} (python "
                             f"{python.version}); Ctrl-C to stop; "
                             f"times are {time.strftime('%Z')}\n")


def test_summary_adds_up_more_workers_than_it_keeps(python, start, trace):
    master = start(python)
    tracer = trace("-p", master.pid, "-e", "-m", "1h")
    master.ask("fork_many 300")
    tracer.stop()
    assert "301 processes (1 idle), 900 pauses" in tracer.stdout
    assert "orders.py (python 3.11.2), 300 processes: paused" in tracer.stdout
    assert re.search(r"^  0 +900 +900 ", tracer.stdout, re.M)


def test_each_with_a_minimum(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--each", "-m", "400")
    target.ask("young 5")
    target.ask("slow_finalizer 0.4")
    target.answer()
    heading, line, blank = tracer.stop().stdout.splitlines()[:3]

    assert heading.split()[:4] == ["TIME", "PID", "GEN", "PAUSE"]
    assert re.match(rf"[\d:.]+ +{target.pid} 2 .* explicit +orders.py", line)
    assert len(line) <= 80 and not blank and "6 pauses" in tracer.stdout


def test_json_has_the_fields_of_the_files(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--each", "--json")
    target.ask()
    tracer.stop()

    pauses = tracer.json_lines("pause")
    assert [{k: v for k, v in line.items() if k != "type"}
            for line in pauses] == tracer.pauses()
    summary = tracer.json_lines("summary")
    assert list(summary[0]) == ["type", *header(tracer.csv).split(",")]
    assert collections_of(summary) == PYTHON_GO
    assert json.loads(tracer.stdout.splitlines()[0])["type"] == "attach"


def test_quiet_and_duration(python, start):
    result = run_gctrace("-p", start(python).pid, "-q", "-d", "0.2")
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.startswith("gctrace: tracing")


def test_a_file_on_standard_output_moves_the_table(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--csv", "-", save=False)
    target.ask()
    tracer.signal(signal.SIGTERM)
    assert collections_of(parse_csv(tracer.ended().stdout)) == PYTHON_GO
    assert "33 pauses" in tracer.stderr


def test_verbose_ends_with_the_cost(python, start, trace):
    target, bystander = start(python), start(python)
    tracer = trace("-p", target.pid, "-v", "--probe-files")
    target.ask()
    bystander.ask("young 5")
    last = tracer.stop().stderr.splitlines()[-1]
    assert re.fullmatch(r"gctrace: cost: 76 probe hits \(10 in other "
                        r"processes\), \S+ of CPU, [\d.]+ MiB at most, 0 of "
                        r"33 pauses lost", last)


def test_columns_are_those_of_the_released_format(python, start, trace):
    tracer = trace("-p", start(python).pid).stop()
    for path in tracer.csv, tracer.record:
        assert header(path) == header(SAMPLES.with_name("2") / path.name)
        assert path.stat().st_mode & 0o777 == 0o600


def test_appending_trims_a_torn_row(python, start, trace, folder):
    released = (SAMPLES / "snapshots.csv").read_text()
    path = folder / "gc.csv"
    path.write_text(released + "2026-12-25T10:00:00.000000Z,1000")
    target = start(python)
    tracer = trace("-p", target.pid, "--csv", path, save=False)
    target.ask()
    tracer.stop()

    assert path.read_text().startswith(released)
    assert "ends in an unfinished row" in tracer.stderr
    added = read_csv(path)[len(parse_csv(released)):]
    assert collections_of(added, pid=target.pid) == PYTHON_GO
    assert {row["pid"] for row in added} == {target.pid}


def test_a_file_with_another_header_is_left_alone(python, start, folder):
    path = folder / "notes.csv"
    path.write_text("name,price\ntea,3")
    result = run_gctrace("-p", start(python).pid, "--csv", path)
    assert result.returncode == 1 and "header" in result.stderr
    assert path.read_text() == "name,price\ntea,3"


def test_an_earlier_recording_is_kept(python, start, trace, folder):
    (folder / "run").write_text("earlier\n")
    trace("-p", start(python).pid, "-w", folder / "run", save=False).stop()
    assert (folder / "run.old").read_text() == "earlier\n"
    assert read_csv(folder / "run")[0]["event"] == "attach"


def test_a_hostile_command_line_stays_text(python, start, trace):
    title = b'=cmd() "a",b\n\x1b[2J<script>\\ \xff\xc2\x9b caf\xc3\xa9'
    shown = ('=cmd() "a",b\\x0a\\x1b[2J<script>\\\\ \\xff\\xc2\\x9b '
             'caf\u00e9')
    target = start(python, "x" * 100)
    target.ask(f"retitle_hex {title.hex()}")
    wide = {"COLUMNS": "200"}
    tracers = [trace("-p", target.pid, env=wide),
               trace("-p", target.pid, "-e", env=wide),
               trace("-p", target.pid, "--json")]
    target.ask()
    table, each, as_json = (tracer.stop() for tracer in tracers)

    for output in table.stdout, each.stdout, run_gctrace(
            "list", env={**os.environ, **wide}).stdout:
        assert shown + "\n" in output and "\x1b" not in output
    assert as_json.json_lines("snapshot")[0]["command"] == shown
    assert table.snapshots()[0]["command"] == "'" + shown
    assert table.events("attach")[0]["command"] == "'" + shown


class Terminal:
    def __init__(self, columns):
        self.master, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, columns))
        os.set_blocking(self.master, False)
        self.screen = ""

    def shows(self, text):
        try:
            self.screen += os.read(self.master, 65536).decode()
        except BlockingIOError:
            pass
        return text in self.screen


@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_until_it_goes(python, start, spawn, folder, no_color):
    target, terminal = start(python, "x" * 200), Terminal(120)
    tracer = spawn([GCTRACE, "-p", target.pid, "-i", "50ms",
                    "--csv", folder / "gc.csv"],
                   {"NO_COLOR": no_color, "TERM": "xterm"},
                   stdout=terminal.device, stderr=terminal.device)
    os.close(terminal.device)
    wait_until(lambda: terminal.shows("tracing"), "gctrace to start")
    target.ask()
    wait_until(lambda: terminal.shows("...\r\n"), "the table")

    assert ("\x1b[" in terminal.screen) == (not no_color)
    plain = re.sub(r"\x1b\[\d+m", "", terminal.screen)
    assert max(map(len, plain.splitlines())) == 120
    os.close(terminal.master)
    tracer.process.send_signal(signal.SIGHUP)
    assert tracer.wait() == 0
    assert collections_of(read_csv(folder / "gc.csv")) == PYTHON_GO
