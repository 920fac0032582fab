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


def test_from_the_advice_to_the_comparison(python, spawn, trace):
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
    assert "gc.freeze()" not in after.stdout
    for side, run in ("before", before), ("after", after):
        assert compared[side]["max_ns"] == max(row["pause_ns"]
                                               for row in run.pauses())
