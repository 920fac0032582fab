"""How fast, and in how little memory, saved files are read."""
import os
import random
import statistics
import subprocess

from support import saved
from support.processes import GCTRACE

ROWS, BLOCK, PROCESSES, RUNS = 2_000_000, 10_000, 8, 3
TARGET_ROWS_A_SECOND, TARGET_MIB = 250_000, 64


def write_recording(path):
    """Rows as --stacks writes them. Each block is a second later."""
    chance = random.Random(1)
    block = saved.csv_text(
        saved.pause(n / BLOCK, ns, "0001112"[n % 7], pid=pid, tid=pid,
                    collection=n, cause="threshold", cpu_ns=ns,
                    collected=chance.randrange(700), uncollectable=0,
                    counters="examined_est=701",
                    where=f"/srv/shop/views.py:{chance.randrange(40)} in list")
        for n in range(BLOCK)
        for ns in [int(chance.lognormvariate(11, 1.5))]
        for pid in [100 + chance.randrange(PROCESSES)]).split("\n", 1)[1]
    with open(path, "w") as file:
        file.write(saved.csv_text(saved.attach(pid=100 + n)
                                  for n in range(PROCESSES)))
        for second in range(ROWS // BLOCK):
            file.write(block.replace(saved.moment(0)[:19],
                                     saved.moment(second)[:19]))


def seconds_and_kib(lab, name, path):
    """By GNU time, since a direct child inherits Python's peak of memory."""
    usage = lab.new_path()
    one_process = ["-p", "100"] if name == "pystats" else []
    subprocess.run(["/usr/bin/time", "-o", usage, "-f", "%e %M", GCTRACE,
                    "report", "-f", name, "-o", os.devnull, *one_process,
                    path], check=True)
    return tuple(map(float, usage.read_text().split()))


def reading(lab):
    path = lab.new_path()
    write_recording(path)
    for name in "text", "json", "markdown", "pystats", "html", "trace":
        runs = [seconds_and_kib(lab, name, path) for _ in range(RUNS)]
        seconds, kib = map(statistics.median, zip(*runs))
        yield (ROWS / seconds >= TARGET_ROWS_A_SECOND
               and kib < TARGET_MIB * 1024,
               f"{name}: {ROWS / seconds:,.0f} rows a second, "
               f"{kib / 1024:.1f} MiB for {ROWS:,} "
               f"(target: {TARGET_ROWS_A_SECOND:,}; {TARGET_MIB})")
