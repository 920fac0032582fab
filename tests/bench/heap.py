"""What a census of a large heap takes."""
import json
import statistics
import subprocess

from support.processes import GCTRACE

OBJECTS, RUNS = 5_000_000, 3


def cpu_seconds_and_mib(lab, target, *options):
    usage = lab.new_path()
    process, = json.loads(subprocess.run(
        ["/usr/bin/time", "-o", usage, "-f", "%U %S %M", GCTRACE, "heap",
         "--json", "-p", str(target.pid), *options], check=True,
        capture_output=True).stdout)["processes"]
    assert sum(row["objects"] for row in process["types"]) >= OBJECTS
    user, system, kib = map(float, usage.read_text().split())
    return user + system, kib / 1024


def medians(*arguments):
    return map(statistics.median, zip(*(cpu_seconds_and_mib(*arguments)
                                        for _ in range(RUNS))))


def census(lab):
    for name in "python", "python-3.13", "ruby":
        build = lab.copy(name)
        target = lab.spawn(build.command("heap"), build.env).ready()
        target.ask(f"bulk {OBJECTS}")
        seconds, mib = medians(lab, target)
        yield (seconds < 1 and mib < 32,
               f"{name}, {OBJECTS:,} objects: {seconds:.2f} s of CPU and "
               f"{mib:.0f} MiB (target: 1 s and 32 MiB)")
        if build.runtime == "python":
            seconds, mib = medians(lab, target, "--holders")
            yield (seconds < 5, f"{name}, with --holders: {seconds:.2f} s of "
                   f"CPU and {mib:.0f} MiB (target: 5 s)")
        target.kill()
