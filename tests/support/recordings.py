"""The rows of `saved`, timed in microseconds and each on a thread."""
import datetime
import os
import subprocess

from support import processes, saved

SAMPLES = saved.FORMATS / "1"
EPOCH = saved.START.replace(tzinfo=datetime.timezone.utc)
EPOCH_US = int(EPOCH.timestamp()) * 10**6


def row(event, us, pid=100, **cells):
    return saved.event(event, us / 1e6, pid, **cells)


def attach(us=0, command="python3 shop.py", pid=100, **cells):
    return {**saved.attach(us / 1e6, command, pid=pid,
                           started=saved.moment(us / 1e6)), **cells}


def pause(us, ns, generation="0", pid=100, **cells):
    return saved.pause(us / 1e6, ns, generation, pid=pid,
                       **{"tid": pid, **cells})


def stand_in(event, us, pauses, total_ns, max_ns):
    return row(event, us, generation="0", collections=pauses, pauses=pauses,
               counters=f"total_ns={total_ns} max_ns={max_ns}")


def report(format, *arguments, zone="UTC"):
    return subprocess.run(
        [processes.GCTRACE, "report", "--format", format, *arguments],
        capture_output=True, encoding="utf-8", timeout=processes.PATIENCE,
        env={**os.environ, "TZ": zone})
