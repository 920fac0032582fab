"""What --method sample costs. It is too little to show in paired runs, so the
kernel times the BPF programs, and a profile gives a second opinion."""
import contextlib
import ctypes
import os
import pathlib
import re
import signal
import statistics
import subprocess
import time

from bench.lab import cpu_ns, family
from bench.overhead import gunicorn, puma, warm_up_and_pin
from bench.turns import median_cpu_ns, times
from support import lua, sampling, services
from support.rows import total

SECONDS, WARM_UP_SECONDS = 10, 1.5
PROFILES, PROFILE_SECONDS = 7, 1.5
ROUNDS, RECORDS = 201, 100_000
SAMPLE = "-q", "--method", "sample"
RUN_TIME = 0  # BPF_STATS_RUN_TIME
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"]


@contextlib.contextmanager
def kernel_timing_programs():
    """It does so only while this descriptor is open."""
    stats = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(RUN_TIME)
    assert stats >= 0, os.strerror(-stats)
    try:
        yield
    finally:
        os.close(stats)


def ns_in_programs(tracer):
    """Of all its BPF programs, on behalf of any process."""
    spent = 0
    for path in pathlib.Path(f"/proc/{tracer.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            spent += sum(map(int, re.findall(r"run_time_ns:\s*(\d+)",
                                             path.read_text())))
    return spent


def percent_by_run_time(tracer, pids, work):
    with kernel_timing_programs():
        before = ns_in_programs(tracer), cpu_ns(pids)
        work()
        in_programs = ns_in_programs(tracer) - before[0]
    assert in_programs > 0
    return 100 * in_programs / (cpu_ns(pids) - before[1])


def keep_busy(service, seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        services.get(service.port)


def timer_interrupts_ns(lab, service):
    """The length of each that falls in the busy service. A profiler's own
    timer cannot interrupt the tick, so perf records its entry and exit."""
    path, pids = lab.new_path(), family(service.server.pid)
    perf = lab.spawn([*WITH_TRACEFS, "perf", "record", "-q", "-o", path, "-e",
                      "irq_vectors:local_timer_*", "-p",
                      ",".join(map(str, pids))])
    keep_busy(service, PROFILE_SECONDS)
    perf.process.send_signal(signal.SIGINT)
    perf.process.wait()
    text = subprocess.check_output(
        ["perf", "script", "--ns", "-F", "time,event", "-i", path], text=True)
    pairs = re.findall(r"([\d.]+): +\S+entry: *\n *([\d.]+): +\S+exit", text)
    return [(float(end) - float(start)) * 1e9 for start, end in pairs]


def percent_by_profile(lab, service):
    """What the interrupt takes with gctrace, less without, for each tick."""
    added = []
    for _ in range(PROFILES):
        without = statistics.fmean(timer_interrupts_ns(lab, service))
        tracer = lab.gctrace(*SAMPLE, "-p", service.server.pid)
        keep_busy(service, WARM_UP_SECONDS)
        added.append(statistics.fmean(timer_interrupts_ns(lab, service))
                     - without)
        tracer.stop()
    return statistics.median(added) / (sampling.TICK * 1e9) * 100


def added_to_service(lab, start):
    service = start(lab)
    warm_up_and_pin(service)
    profiled = percent_by_profile(lab, service)
    tracer = lab.gctrace(*SAMPLE, "-p", service.server.pid)
    keep_busy(service, WARM_UP_SECONDS)
    own = cpu_ns([tracer.pid])
    timed = percent_by_run_time(tracer, family(service.server.pid),
                                lambda: keep_busy(service, SECONDS))
    own = (cpu_ns([tracer.pid]) - own) / SECONDS / 1e7
    assert total(tracer.stop().snapshots(), "total_ns") > 0
    service.server.kill()
    yield max(timed, profiled) < 0.2, (
        f"{start.__name__}: {timed:.2f}% of CPU by run time, {profiled:.2f}% "
        f"by a profile (target: 0.2%); gctrace itself {own:.2f}% of a core")


def added_to_luajit(lab):
    targets = {way: lab.start(lua.private_copy("luajit", lab.new_path()))
               for way in ("sampled", "nothing")}
    tracer = lab.gctrace(*SAMPLE, "-p", targets["sampled"].pid)
    order = f"allocate {RECORDS}"
    slowed = times(median_cpu_ns(targets, order, ROUNDS), "sampled")
    yield slowed <= 1.02, (f"LuaJIT that only allocates: {slowed:.3f}x the "
                           "CPU (target: 1.02x)")
    other = targets["nothing"]
    percent = percent_by_run_time(
        tracer, [other.pid], lambda: [other.ask(order) for _ in range(ROUNDS)])
    assert total(tracer.stop().snapshots(), "total_ns") > 0
    yield percent <= 0.1, (f"a process that is not traced: "
                           f"{1 + percent / 100:.5f}x by run time (target: "
                           "1.001x)")


def costs(lab):
    for start in gunicorn, puma:
        yield from added_to_service(lab, start)
    yield from added_to_luajit(lab)
