"""The CPU time that tracing adds to a target."""
import collections
import os
import statistics

from bench.lab import bpftrace_script, cpu_ns, family
from bench.turns import added_us, median_cpu_ns, pin
from support import services
from support.processes import Child, Tracer
from support.rows import total

ROUNDS, COLLECTIONS = 61, 5000
PAIRS, REQUESTS = 16, 400

Service = collections.namedtuple("Service", "server port build")


def added_per_collection(lab, name):
    """Each way of tracing has its own copy and process. They take turns."""
    copies = {way: lab.copy(name) for way in (
        "nothing", "floor", "gctrace", "files", "bpftrace")}
    targets = {way: lab.start(build) for way, build in copies.items()}
    lab.floor(copies["floor"])
    lab.bpftrace(bpftrace_script(copies["bpftrace"]))
    tracers = [lab.gctrace("-q", "-p", targets["gctrace"].pid),
               lab.gctrace("-q", "-p", targets["files"].pid, "--probe-files")]

    costs = median_cpu_ns(targets, f"young {COLLECTIONS}", ROUNDS)
    for tracer in tracers:
        assert len(tracer.stop().pauses()) == ROUNDS * COLLECTIONS
    return {way: added_us(costs, way, COLLECTIONS) for way in costs}


def per_collection(lab):
    for name, label in ("python", "Debian"), ("python-3.13", "conda-forge"):
        us = added_per_collection(lab, name)
        yield (us["gctrace"] <= 1.5 * us["floor"],
               f"{label}: {us['gctrace']:.2f} us a collection, "
               f"{us['gctrace'] / us['floor']:.2f}x the floor of "
               f"{us['floor']:.2f} us (target: 1.5x)")
        yield (None,
               f"{label}: {us['files'] / us['floor']:.2f}x the floor with "
               "--probe-files")
        yield (None,
               f"{label}: {us['gctrace'] / us['bpftrace']:.2f}x bpftrace's "
               f"{us['bpftrace']:.2f} us with a histogram")


def median_with_interval(values):
    """The median and its 95% confidence interval, by order statistics."""
    ordered, reach = sorted(values), round(len(values) ** 0.5)
    middle = len(ordered) // 2
    return (statistics.median(ordered), ordered[middle - reach - 1],
            ordered[middle + reach])


def cpu_side_by_side(twins, requests):
    """They answer in turn, so the machine's noise falls on both alike."""
    families = [family(service.server.pid) for service in twins]
    before = list(map(cpu_ns, families))
    for _ in range(requests):
        for service in twins:
            services.get(service.port)
    return [cpu_ns(pids) - earlier for pids, earlier in zip(families, before)]


def warm_up_and_pin(service):
    services.await_port(service.port)
    services.load(service.port, 1000)
    for pid in family(service.server.pid):
        for tid in os.listdir(f"/proc/{pid}/task"):
            pin(int(tid))


def percent_added(twins, start_tracing, stop_tracing):
    """Each of two copies is traced in turn, which cancels their difference.
    Also returns the CPU time of the untraced turns."""
    product, spent_ns = 1, 0
    for order in twins, twins[::-1]:
        tracer = start_tracing(order[0])
        # The tracer's own start has just emptied the caches.
        spent_ns += cpu_side_by_side(order, 20)[1]
        traced, untraced = cpu_side_by_side(order, REQUESTS)
        stop_tracing(tracer)
        product *= traced / untraced
        spent_ns += untraced
    return 100 * (product ** 0.5 - 1), spent_ns


def added_to_service(lab, label, twins):
    for service in twins:
        warm_up_and_pin(service)
    pauses, probed, files, floor = [], [], [], []
    for _ in range(PAIRS):
        probed.append(percent_added(
            twins, lambda service: lab.gctrace("-q", "-p", service.server.pid),
            lambda tracer: pauses.append(
                total(tracer.stop().snapshots(), "pauses"))))
        files.append(percent_added(
            twins, lambda service: lab.gctrace(
                "-q", "-p", service.server.pid, "--probe-files"), Tracer.stop))
        floor.append(percent_added(
            twins, lambda service: lab.floor(service.build), Child.finish))
    rate = sum(pauses) / sum(ns for _, ns in probed) * 1e9
    added, on_files, least = (
        median_with_interval([percent for percent, _ in each])
        for each in (probed, files, floor))
    yield (added[0] <= 1.5 * least[0],
           f"{label}, at {rate:.0f} pauses a CPU second: {in_words(added)} "
           f"of CPU, {added[0] / least[0]:.2f}x the floor's "
           f"{in_words(least)} (target: 1.5x)")
    yield None, f"{label}, with --probe-files: {in_words(on_files)}"


def in_words(percents):
    return "{:+.2f}% ({:+.2f} to {:+.2f})".format(*percents)


def gunicorn(lab):
    python, port = lab.copy("python"), services.free_port()
    return Service(lab.spawn(services.gunicorn_command(python, port),
                             python.env), port, python)


def puma(lab):
    ruby, port = lab.copy("ruby"), services.free_port()
    return Service(lab.spawn(services.puma_command(ruby),
                             {**ruby.env, "PORT": str(port)}), port, ruby)


def services_under_load(lab):
    for start in gunicorn, puma:
        yield from added_to_service(lab, start.__name__,
                                    [start(lab), start(lab)])
