"""--listen, with a real Prometheus and with clients that misbehave."""
import contextlib
import json
import pathlib
import re
import signal
import socket

import pytest

from support import builds, cgroups, descriptors, lua, prometheus
from support.expected import PYTHON_GO, RUBY_GO
from support.processes import run_gctrace, wait_until
from support.prometheus import scrape, total
from support.rows import collections_of

pytestmark = pytest.mark.sanitized
PACKAGING = builds.TESTS.parent / "packaging"
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]


def await_total(tracer, name, value, **labels):
    """Returns the page that has it."""
    def page_with_it():
        page = scrape(tracer)
        return total(page, name, **labels) >= value and page
    page = wait_until(page_with_it, f"{name} to reach {value}")
    assert total(page, name, **labels) == value
    return page


def entering(tracer):
    inner = pathlib.Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children")
    return ["nsenter", "--pid", "--mount", "-t", inner.read_text().strip()]


def dashboard_queries():
    dashboard = json.loads((PACKAGING / "grafana/dashboard.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield re.sub(r"\$\w+", ".*",
                         target["expr"].replace("$__rate_interval", "5m"))


def test_prometheus_adds_up_two_hosts(python, ruby, folder, start, spawn,
                                      trace):
    hosts = [trace("--listen", "0", wrapper=NEW_PID_NAMESPACE) for _ in "ab"]
    pythons = [start(python, wrapper=entering(host)) for host in hosts]
    other = start(ruby, wrapper=entering(hosts[1]))
    for host, processes in zip(hosts, (1, 2)):
        await_total(host, "processes", processes, state="traced")
    server = prometheus.Server(spawn, folder, map(prometheus.port_of, hosts))
    wait_until(lambda: server.query("sum(up)") == {(): 2}, "the first scrapes")

    def collections():
        return server.query(
            "sum by (runtime, generation) (gctrace_collections_total)")

    before = collections()
    for target in *pythons, pythons[0], other:
        target.ask()
    pythons[1].ask("slow_finalizer 0.6")
    expected = {**{(kind, "python"): 3 * count + (kind == "2")
                   for kind, count in PYTHON_GO.items()},
                **{(kind, "ruby"): count for kind, count in RUBY_GO.items()}}
    wait_until(lambda: sum(collections().values()) - sum(before.values())
               >= sum(expected.values()), "the last scrapes")
    assert {key: count - before[key]
            for key, count in collections().items()} == expected

    longest = server.query("histogram_quantile(0.99, sum by (le) (rate("
                           'gctrace_pause_seconds_bucket{runtime="python",'
                           'generation="2"}[5m])))')
    assert 0.5 < longest[()] <= 2.5
    for query in dashboard_queries():
        # Python and Ruby have no stalls, and tell neither of the others.
        absent = re.search("stall|allocated|limit", query)
        assert absent or wait_until(lambda: server.query(query), query)
        for name in re.findall(r"gctrace_\w+?(?=(?:_bucket|_sum)?{)", query):
            assert f"# TYPE {name} " in scrape(hosts[0])
    manual = (PACKAGING.parent / "docs/metrics.md").read_text()
    for query in re.findall(r"^    (.*gctrace_.*)", manual, re.M):
        wait_until(lambda: server.query(query), query)
    for host in hosts:
        prometheus.promtool("check", "metrics", input=scrape(host))


def test_the_alert_rules():
    prometheus.promtool("check", "rules", PACKAGING / "prometheus/alerts.yml")
    prometheus.promtool("test", "rules",
                        builds.TESTS / "live/outputs/alerts_test.yml")


def test_counters_outlive_processes_and_count_the_lost(python, start, trace):
    first, second = start(python), start(python)
    tracer = trace("-p", f"{first.pid},{second.pid}", "--listen", "0",
                   "--ring-size", "4K", "-i", "100ms")
    tracer.signal(signal.SIGSTOP)
    first.ask("young 1009")
    first.finish()
    tracer.signal(signal.SIGCONT)
    await_total(tracer, "collections_total", 1009)
    tracer.await_event("detach", first.pid)
    second.ask("young 1")
    page = await_total(tracer, "collections_total", 1010)
    assert total(page, "processes", runtime="python", state="traced") == 1
    lost = total(page, "lost_pauses_total")
    assert lost > 900 and lost + total(page, "pause_seconds_count") == 1010
    assert round(1e9 * (total(page, "pause_seconds_sum") + total(
        page, "lost_pause_seconds_total"))) == sum(
            row["total_ns"] for row in tracer.stop().snapshots())


def test_services_and_states(python, folder, start, trace):
    start(lua.private_copy("luajit", folder))
    with cgroups.cgroup("system.slice", "shop.service") as group:
        unit = start(python, wrapper=cgroups.joining(group))
        titled = start(python)
        titled.ask("retitle_hex " + b'a"b\\c\n\xff secret'.hex())
        tracer = trace("--listen", "0", "--method", "code")
        unit.ask("young 3")
        titled.ask("young 5")
        await_total(tracer, "collections_total", 3, service="shop.service")
    page = await_total(tracer, "collections_total", 5,
                       service=r'a\"b\\\\c\\x0a\\xff')
    tracer.stop()
    assert "secret" not in page
    assert total(page, "processes", runtime="luajit", state="left_out") == 1
    prometheus.promtool("check", "metrics", input=page)


def test_bad_clients_hold_nothing_up(python, start, trace):
    target = start(python)
    tracer = trace("-p", target.pid, "--listen", "0")
    port = prometheus.port_of(tracer)
    before = len(descriptors.at_rest(tracer.pid))
    requests = [b"", b"GET /metr", b"\xff\x00\r\n\r\n", b"x" * 40_000,
                b"GET /metrics HTTP/1.1\r\n\r\n" * 100,
                b"POST /metrics HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"]
    with contextlib.ExitStack() as clients:
        for request in requests * 40:
            client = clients.enter_context(socket.create_connection(
                ("127.0.0.1", port)))
            with contextlib.suppress(ConnectionError):
                client.sendall(request)
        target.ask()
        await_total(tracer, "collections_total", 33)
        assert len(descriptors.held(tracer.pid)) <= before + 70
    assert prometheus.fetch(port, "/other")[0] == 404
    assert prometheus.fetch(port, "/metrics", "HEAD") == (200, "")
    assert collections_of(tracer.stop().snapshots()) == PYTHON_GO


def test_finished_connections_are_released(python, start, trace):
    tracer = trace("-p", start(python).pid, "--listen", "0")

    def sockets():
        return sum(path.startswith("socket:")
                   for path in descriptors.held(tracer.pid).values())

    before = sockets()
    for _ in range(32):
        socket.create_connection(
            ("127.0.0.1", prometheus.port_of(tracer))).close()
        scrape(tracer)
    wait_until(lambda: sockets() <= before, "the sockets to be closed")


def test_a_port_in_use_is_named_before_any_file_is_moved(python, folder,
                                                         start):
    recording = folder / "old.csv"
    recording.write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_gctrace("-p", start(python).pid, "-w", recording,
                             "--listen", taken.getsockname()[1])
    assert result.returncode == 1 and "already in use" in result.stderr
    assert recording.read_text() == "kept"
