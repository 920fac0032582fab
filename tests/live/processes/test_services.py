"""Real services with forked workers, under load."""
import json
import pathlib
import signal

from support import builds, services
from support.expected import PYTHON_GO
from support.rows import collections_of


def test_one_run_covers_gunicorn_and_puma(python, ruby, folder, start, spawn,
                                          trace):
    start(python)
    start(ruby)
    tracer = trace("-i", "200ms")
    reports = folder / "reports"
    reports.mkdir()
    ports = services.free_port(), services.free_port()
    env = {"REPORTS": str(reports), "PORT": str(ports[1]), "AWAIT_LINE": ""}
    servers = [spawn(services.gunicorn_command(python, ports[0]),
                     {**python.env, **env}),
               spawn(services.puma_command(ruby), {**ruby.env, **env})]
    # Workers are complete only if their master had its probes before the fork.
    for server in servers:
        tracer.await_event("attach", server.pid)
        server.tell()
    for port in ports:
        response = services.await_port(port)
        assert services.load(port, 2000) == {response}
    for server in servers:
        server.process.send_signal(signal.SIGTERM)
        server.wait()
    tracer.stop()

    runtimes = []
    for report in reports.iterdir():
        own = {kind: count for kind, count
               in json.loads(report.read_text()).items() if count}
        rows = tracer.snapshots(int(report.name))
        assert collections_of(rows) == own != {}
        runtimes.append(rows[-1]["runtime"])
        assert rows[-1]["runtime"] == "python" or rows[-1][
            "command"].startswith("puma: cluster worker")
    assert sorted(runtimes) == ["python", "python", "ruby", "ruby"]
    assert not tracer.warnings


def test_python_embedded_in_uwsgi(folder, spawn, trace):
    plugin = builds.need("/usr/lib/uwsgi/plugins/python3_plugin.so")
    name, library = builds.linked_library(plugin, "libpython")
    copy = builds.copy_file(library, folder / "lib" / name)
    target = spawn([builds.need("/usr/bin/uwsgi-core"), "--plugin", plugin,
                    "--honour-stdin", "--pyrun",
                    builds.WORKLOADS / "orders.py"],
                   {"LD_LIBRARY_PATH": str(copy.parent)}).ready()
    maps = pathlib.Path(f"/proc/{target.pid}/maps").read_text()
    assert str(copy) in maps and str(library) not in maps
    tracer = trace("-p", target.pid)
    target.ask()
    assert collections_of(tracer.stop().snapshots()) == PYTHON_GO
