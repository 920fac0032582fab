"""Record a service, deploy a fix, record again: diff, check and the metrics
must see one workload that got better."""
import dataclasses
import json
import time
import typing

import pytest

from support import builds, cgroups, prometheus, saved, services
from support.processes import run_gctrace, wait_until

pytestmark = pytest.mark.alone


@dataclasses.dataclass
class Service:
    workload: str
    # Takes a port and whether it is fixed. Returns what stops it.
    deploy: typing.Callable
    filters: list
    wrapper: tuple = ()


def stopper(server):
    def stop():
        server.process.terminate()
        server.wait()
    return stop


@pytest.fixture
def gunicorn(python, spawn):
    def deploy(port, fixed):
        return stopper(spawn(
            [*services.gunicorn_command(python, port, "catalogue"),
             "--preload"], {**python.env, "FREEZE": "1" * fixed}))
    return Service("catalogue", deploy, ["--match", "gunicorn"])


@pytest.fixture
def puma(ruby, spawn):
    def deploy(port, fixed):
        return stopper(spawn(
            [ruby.program, builds.need("/usr/bin/puma"), "--silent", "-w", 2,
             "--tag", "feed", "-b", f"tcp://127.0.0.1:{port}",
             builds.WORKLOADS / "feed.ru"],
            {**ruby.env, "FIXED": "1" * fixed}))
    return Service("feed", deploy, ["--match", "puma"])


@pytest.fixture
def podman(spawn):
    builds.need("/usr/bin/podman")
    builds.need(builds.CACHE / "image.tar")
    shell = spawn([builds.TESTS / "tools/with-podman", "sh", "-c",
                   'echo $$; while read -r order; do $order >&2; echo $?; done'
                   ]).ready()

    def deploy(port, fixed):
        assert shell.ask(
            f"podman run -d --rm --name shop --cgroup-parent /{group.name} "
            f"-v {builds.WORKLOADS}:/srv:ro -e FREEZE={'1' * fixed} "
            "-e PYTHONDONTWRITEBYTECODE=1 localhost/base gunicorn -w 2 "
            f"--preload --log-level error --chdir /srv -b 127.0.0.1:{port} "
            "catalogue:application") == 0
        return lambda: shell.ask("podman rm -f -t 5 shop")

    with cgroups.cgroup(in_every_hierarchy=True) as group:
        yield Service("shop", deploy, ["--container", "shop", "-r", "python"],
                      ("nsenter", "--mount", "--target", shell.own_pid))
        shell.ask("podman rm -f -t 0 --all")
    shell.finish()


def record(service, trace, fixed):
    port = services.free_port()
    stop = service.deploy(port, fixed)
    services.await_port(port)
    services.load(port, 20)
    tracer = trace(*service.filters, wrapper=service.wrapper)
    least = time.monotonic() + 2
    services.load(port, 1000)
    while time.monotonic() < least:
        services.get(port)
    tracer.stop()
    return tracer.record, stop


@pytest.mark.parametrize("kind", [
    "gunicorn", "puma", pytest.param("podman", marks=pytest.mark.slow)])
def test_a_fix_shows_across_a_deploy(kind, request, spawn, trace, folder):
    service = request.getfixturevalue(kind)
    exporter = trace("-q", "--listen", "0", *service.filters,
                     wrapper=service.wrapper)
    server = prometheus.Server(spawn, folder, [prometheus.port_of(exporter)])
    counted = "sum by (workload) (gctrace_collections_total) > 0"
    files, counts = [], [0]
    for fixed in False, True:
        path, stop = record(service, trace, fixed)
        files.append(path)
        wait_until(lambda: server.query(counted).get((service.workload,), 0)
                   > counts[-1], "a scrape")
        counts.append(server.query(counted)[service.workload,])
        page = prometheus.scrape(exporter)
        stop()

    compared, = json.loads(saved.output("diff", "--json", *files))["processes"]
    assert compared["workload"] == service.workload
    assert compared["after"]["workload"] == service.workload
    assert compared["before"]["processes"] == 2
    assert compared["verdict"] == "better", saved.output("diff", *files)
    assert "\nWorse: " in saved.output("diff", *reversed(files))

    # The budget lies between the two runs, wherever this machine puts them.
    budget = sum(compared[side]["gc_cpu_percent"]
                 for side in ("before", "after")) / 2
    assert [run_gctrace("check", path, "--max-gc-cpu", budget).returncode
            for path in files] == [3, 0]
    if kind == "podman":
        assert prometheus.total(page, "workload_info", container_name="shop",
                                image="localhost/base:latest") == 1
    busiest, = server.query(f"topk(1, {counted})")
    assert busiest == (service.workload,)
