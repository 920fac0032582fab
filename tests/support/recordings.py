"""Writes recordings whose every number a test has chosen."""
import csv
import datetime
import os
import subprocess

from support import builds, processes

SAMPLES = builds.TESTS / "formats/1"
COLUMNS = (SAMPLES / "recording.csv").read_text().split("\n")[0].split(",")
EPOCH = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.timezone.utc)
EPOCH_US = int(EPOCH.timestamp()) * 10**6


def timestamp(us):
    moment = EPOCH + datetime.timedelta(microseconds=us)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def row(event, us, **cells):
    return {"time": timestamp(us), "event": event, "pid": 100,
            "runtime": "python", "collections": 0, "pauses": 0, **cells}


def attach(us=0, **cells):
    return row("attach", us, **{
        "host": "web1", "started": timestamp(us), "version": "3.11.2",
        "method": "code", "command": "python3 shop.py", **cells})


def pause(us, ns, **cells):
    return row("pause", us, **{
        "tid": cells.get("pid", 100), "generation": "0", "collections": 1,
        "pauses": 1, "pause_ns": ns, **cells})


def stand_in(event, us, pauses, total_ns, max_ns):
    return row(event, us, generation="0", collections=pauses, pauses=pauses,
               counters=f"total_ns={total_ns} max_ns={max_ns}")


def write(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def report(format, *arguments, zone="UTC"):
    return subprocess.run(
        [processes.GCTRACE, "report", "--format", format, *arguments],
        capture_output=True, encoding="utf-8", timeout=processes.PATIENCE,
        env={**os.environ, "TZ": zone})
