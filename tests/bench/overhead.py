"""The CPU time that tracing adds to a target."""
import os
import statistics

from bench.lab import bpftrace_script, cpu_ns, family
from bench.turns import added_us, median_cpu_ns, pin
from support import services
from support.rows import total

ROUNDS, COLLECTIONS = 61, 5000
PAIRS, REQUESTS = 16, 400


def added_per_collection(lab, name):
    """Each way of tracing has its own copy and process. They take turns."""
    copies = {way: lab.copy(name)
              for way in ("nothing", "floor", "gctrace", "bpftrace")}
    targets = {way: lab.start(build) for way, build in copies.items()}
    lab.floor(copies["floor"])
    lab.bpftrace(bpftrace_script(copies["bpftrace"]))
    tracer = lab.gctrace("-q", "-p", targets["gctrace"].pid)

    costs = median_cpu_ns(targets, f"young {COLLECTIONS}", ROUNDS)
    assert len(tracer.stop().pauses()) == ROUNDS * COLLECTIONS
    return {way: added_us(costs, way, COLLECTIONS) for way in costs}


def per_collection(lab):
    for name, label in ("python", "Debian"), ("python-3.13", "conda-forge"):
        us = added_per_collection(lab, name)
        yield (us["gctrace"] <= 1.35 * us["floor"],
               f"{label}: {us['gctrace']:.2f} us a collection, "
               f"{us['gctrace'] / us['floor']:.2f}x the floor of "
               f"{us['floor']:.2f} us (target: 1.35x)")
        yield (us["gctrace"] < us["bpftrace"],
               f"{label}: {us['gctrace'] / us['bpftrace']:.2f}x bpftrace's "
               f"{us['bpftrace']:.2f} us with a histogram (target: below 1x)")


def median_with_interval(values):
    """The median and its 95% confidence interval, by order statistics."""
    ordered, reach = sorted(values), round(len(values) ** 0.5)
    middle = len(ordered) // 2
    return (statistics.median(ordered), ordered[middle - reach - 1],
            ordered[middle + reach])


def cpu_side_by_side(servers, requests):
    """They answer in turn, so the machine's noise falls on both alike."""
    families = [family(server.pid) for server, _ in servers]
    before = list(map(cpu_ns, families))
    for _ in range(requests):
        for _, port in servers:
            services.get(port)
    return [cpu_ns(pids) - earlier for pids, earlier in zip(families, before)]


def added_to_service(lab, label, servers):
    """Each of two copies is traced in turn, which cancels their difference."""
    for server, port in servers:
        services.await_port(port)
        services.load(port, 1000)
        for pid in family(server.pid):
            for tid in os.listdir(f"/proc/{pid}/task"):
                pin(int(tid))
    percents, pauses, spent_ns = [], 0, 0
    for _ in range(PAIRS):
        product = 1
        for order in servers, servers[::-1]:
            tracer = lab.gctrace("-q", "-p", order[0][0].pid)
            # gctrace's own start has just emptied the caches.
            spent_ns += cpu_side_by_side(order, 20)[1]
            traced, untraced = cpu_side_by_side(order, REQUESTS)
            pauses += total(tracer.stop().snapshots(), "pauses")
            product *= traced / untraced
            spent_ns += untraced
        percents.append(100 * (product ** 0.5 - 1))
    added, low, high = median_with_interval(percents)
    return (added < 1, f"{label}: {added:+.2f}% of CPU, within {low:+.2f}% to "
            f"{high:+.2f}%, at {pauses / spent_ns * 1e9:.0f} pauses a CPU "
            "second (target: under 1%)")


def gunicorn(lab):
    python, port = lab.copy("python"), services.free_port()
    return lab.spawn(services.gunicorn_command(python, port), python.env), port


def puma(lab):
    ruby, port = lab.copy("ruby"), services.free_port()
    return lab.spawn(services.puma_command(ruby),
                     {**ruby.env, "PORT": str(port)}), port


def services_under_load(lab):
    for start in gunicorn, puma:
        yield added_to_service(lab, start.__name__, [start(lab), start(lab)])
