"""Saved files of the tests' own making, and gctrace's reports on them."""
import csv
import datetime
import io
import json

from support import builds
from support.processes import run_gctrace

FORMATS = builds.TESTS / "formats"
COLUMNS = (FORMATS / "1/recording.csv").read_text().split()[0].split(",")
LATEST_COLUMNS = (FORMATS / "2/recording.csv").read_text().split()[0].split(
    ",")
START = datetime.datetime(2026, 3, 1, 12)


def moment(seconds):
    when = START + datetime.timedelta(seconds=seconds)
    return when.isoformat(timespec="microseconds") + "Z"


def event(kind, seconds, pid=7, runtime="python", **cells):
    return {"time": moment(seconds), "event": kind, "pid": pid,
            "runtime": runtime, "collections": 0, "pauses": 0, **cells}


def attach(seconds=0, command="app", **cells):
    cells.setdefault("started", moment(-1))
    return event("attach", seconds, command=command, host="web1",
                 version="3.11.2", method="code", **cells)


def pause(seconds, ns, generation="2", **cells):
    return event("pause", seconds, generation=generation, pause_ns=ns,
                 **{"collections": 1, "pauses": 1, **cells})


def csv_text(rows, columns=COLUMNS, **dialect):
    text = io.StringIO()
    dialect.setdefault("lineterminator", "\n")
    writer = csv.DictWriter(text, columns, **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write(path, rows):
    path.write_text(csv_text(rows))
    return path


def output(*arguments, **options):
    result = run_gctrace(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def processes(*arguments, **options):
    text = output("report", "--format", "json", *arguments, **options)
    return json.loads(text)["processes"]


def markdown_tables(text):
    """By title, column and row."""
    tables = {}
    for section in text.split("\n## ")[1:]:
        title, _, heading, _, *rows = section.strip().splitlines()
        columns = [cell.strip() for cell in heading.split(" |")[1:-1]]
        tables[title] = table = {column: {} for column in columns}
        for row in rows:
            name, *cells = (cell.strip() for cell in row.split("|")[1:-1])
            for column, cell in zip(columns, cells, strict=True):
                table[column][name] = float(cell) if cell else None
    return tables


def only_process(path):
    """The one process in a file's JSON report."""
    process, = json.loads(output("report", "-f", "json", path))["processes"]
    return process
