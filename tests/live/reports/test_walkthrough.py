"""docs/walkthrough.md, from the first recording to the comparison."""
import json
import time

from support import builds, saved, services


def record(python, port, spawn, trace, **env):
    server = spawn(services.gunicorn_command(python, port, "catalogue",
                                             workers=1),
                   {**python.env, **env})
    services.await_port(port)
    tracer = trace("-p", server.pid, "--stacks")
    # A run of under a second gets no advice.
    least = time.monotonic() + 1.5
    assert services.load(port, 600) == {b"2000 found"}
    while time.monotonic() < least:
        services.get(port)
    tracer.stop()
    server.process.terminate()
    server.wait()
    return tracer


def test_the_advised_freeze_shortens_the_longest_pause(python, spawn, trace):
    port = services.free_port()
    before = record(python, port, spawn, trace)
    source = builds.WORKLOADS / "catalogue.py"
    line = 1 + source.read_text().splitlines().index(
        "    return [[product, tag] for product in map(PRODUCTS.get, "
        "range(2000))]")
    worker = saved.processes(before.record)[0]
    assert worker["places"][0]["where"].startswith(f"{source}:{line} in ")
    for text in before.stdout, saved.output("report", before.record):
        assert f"{source}:{line} in " in text and "gc.freeze()" in text

    after = record(python, port, spawn, trace, FREEZE="1")
    compared, = json.loads(saved.output("diff", "--json", before.record,
                                        after.record))["processes"]
    assert compared["after"]["max_ns"] < compared["before"]["max_ns"]
    # Unlike wall time, CPU time does not depend on what else the machine runs.
    longest = [max(row["cpu_ns"] for row in run.pauses())
               for run in (before, after)]
    assert longest[1] < longest[0] / 2
