"""What gctrace itself takes: time to start, memory, CPU, descriptors."""
import os
import pathlib
import statistics
import subprocess
import time

from bench.lab import bpftrace_script, cpu_ns, family, memory_mib
from support import elf
from support.processes import GCTRACE
from support.rows import total

IDLE_SECONDS = 65  # Long enough to take in the refresh of every title.
UNAUDITED = pathlib.Path(GCTRACE).parent / "tests/unaudited"


def sustained_rate(lab):
    count = 3_000_017
    target = lab.start(lab.copy("python"))
    tracer = lab.gctrace("-q", "-p", target.pid)
    began, spent = time.monotonic(), cpu_ns([tracer.pid])
    target.ask(f"young {count}")
    rate = count / (time.monotonic() - began)
    each = (cpu_ns([tracer.pid]) - spent) / count
    snapshots = tracer.stop().snapshots()
    with open(tracer.record, "rb") as recording:
        rows = sum(b",pause," in row for row in recording)
    assert total(snapshots, "pauses") == count
    yield (rows == count,
           f"{rate:,.0f} pauses a second, all that one core causes, into "
           f"--record; {count - rows} lost; {each:.0f} ns of gctrace's CPU "
           "each (target: none lost)")


def start_and_measure(start, field):
    began = time.monotonic()
    tracer = start()
    seconds = time.monotonic() - began
    time.sleep(0.5)
    memory = memory_mib(family(tracer.pid), field)
    tracer.kill()
    return seconds, memory


def startup_and_memory(lab):
    build = lab.copy("python")
    target, script = lab.start(build), bpftrace_script(build)

    def gctrace():
        tracer = lab.spawn([GCTRACE, "-p", target.pid],
                           stderr=subprocess.STDOUT)
        assert tracer.line().startswith("gctrace: tracing")
        return tracer

    runs = [(*start_and_measure(gctrace, "VmRSS"),
             *start_and_measure(lambda: lab.bpftrace(script), "VmHWM"))
            for _ in range(11)]
    seconds, memory, their_seconds, their_memory = map(statistics.median,
                                                       zip(*runs))
    yield (seconds <= 0.7 * their_seconds,
           f"{seconds * 1000:.0f} ms to start, {seconds / their_seconds:.2f}x "
           f"bpftrace's {their_seconds * 1000:.0f} ms (target: 0.7x)")
    yield (memory <= 0.2 * their_memory,
           f"{memory:.1f} MiB resident, {memory / their_memory:.2f}x "
           f"bpftrace's peak of {their_memory:.0f} MiB (target: 0.2x)")


def idle_cost(lab, count):
    master = lab.start(lab.copy("python"))
    tracer = lab.gctrace("-p", master.pid)
    master.ask(f"fork_idle {count}")
    time.sleep(15)
    pids = family(tracer.pid)
    before = cpu_ns(pids)
    time.sleep(IDLE_SECONDS)
    percent = (cpu_ns(pids) - before) / IDLE_SECONDS / 1e7
    memory = memory_mib(pids)
    assert total(tracer.stop().events(), "pauses") == count
    master.kill()
    return memory, percent


def many_idle_processes(lab):
    (few_memory, few_cpu), (memory, cpu) = (idle_cost(lab, count)
                                            for count in (200, 2000))
    yield memory <= 48, f"2,000 processes: {memory:.1f} MiB (target: 48 MiB)"
    yield cpu <= 2, f"2,000 processes: {cpu:.2f}% of a core (target: 2%)"
    yield (memory <= 10 * few_memory and cpu <= 10 * few_cpu,
           f"200 processes: {few_memory:.1f} MiB and {few_cpu:.2f}%, so ten "
           f"times as many take {memory / few_memory:.1f}x and "
           f"{cpu / few_cpu:.1f}x (target: at most 10x)")


def audit_of_idle_processes(lab):
    """Two gctraces run side by side, each on 2,000 processes of its own."""
    masters = [lab.start(lab.copy("python")) for _ in range(2)]
    tracers = [lab.gctrace("-p", master.pid, program=program)
               for master, program in zip(masters, (GCTRACE, UNAUDITED))]
    for master in masters:
        master.ask("fork_idle 2000")
    time.sleep(15)
    families = [family(tracer.pid) for tracer in tracers]
    before = [cpu_ns(pids) for pids in families]
    time.sleep(IDLE_SECONDS)
    audited, unaudited = ((cpu_ns(pids) - began) / IDLE_SECONDS / 1e7
                          for pids, began in zip(families, before))
    yield (audited - unaudited < 0.5,
           f"2,000 idle processes: {audited:.2f}% of a core, against "
           f"{unaudited:.2f}% without the audit (target: under 0.5% more)")


def many_short_processes(lab):
    master = lab.start(lab.copy("python"))
    tracer = lab.gctrace("-p", master.pid)
    marks = []
    for count in 1000, 49_000:
        master.ask(f"fork_many {count}")
        time.sleep(5)
        marks.append((memory_mib(family(tracer.pid)),
                      len(os.listdir(f"/proc/{tracer.pid}/fd"))))
    assert total(tracer.stop().snapshots(), "collections") == 3 * 50_000
    (early_memory, early_files), (memory, files) = marks
    # Within what the allocator's pages make of the same live memory.
    yield (memory <= 1.02 * early_memory and files <= early_files,
           f"after 50,000: {memory:.1f} MiB and {files} descriptors; after "
           f"1,000: {early_memory:.1f} MiB and {early_files} (target: the "
           "same)")


def inspection(lab):
    for name in "python", "python-3.13", "ruby":
        path, seconds = lab.copy(name).probed, []
        for _ in range(11):
            began = time.monotonic()
            elf.inspect(path)
            seconds.append(time.monotonic() - began)
        median = statistics.median(seconds) * 1000
        yield median < 100, f"{name}: {median:.0f} ms (target: 100 ms)"
