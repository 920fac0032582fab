"""On a framework's service, the answers name the application's own code."""
import json
import pathlib

from support import advice, saved, services
from support.processes import GCTRACE


def test_the_report_names_the_view(python, spawn, trace):
    worker, _ = advice.serve_django(python, spawn, trace, 60,
                                    ["--stacks", "--garbage"])
    process = saved.processes(worker.tracer.record)[0]

    assert "/django/" in process["places"][0]["where"]
    origin = process["origins"][0]["origin"]
    assert "/library.py:" in origin and origin.endswith(
        (" in shelf", " in <dictcomp>"))
    assert origin in saved.output("report", worker.tracer.record)
    assert "Book" in [each["type"] for each in process["garbage"]]


def test_heap_finds_the_cache_and_the_leak(python, spawn):
    """As in docs/leak.md."""
    server, port = advice.start_django(python, spawn, workers=1, LEAK="1")
    worker = int(pathlib.Path(
        f"/proc/{server.pid}/task/{server.pid}/children").read_text())
    census = spawn([GCTRACE, "heap", "--json", "--holders", "-d", 1, "-p",
                    worker])
    while not census.has_answered():
        services.get(port)
    process, = json.loads(census.process.stdout.read())["processes"]
    books, = (row for row in process["types"]
              if row["type"] == "library.Book")

    assert books in process["types"][:5] and books["objects_change"] >= 200
    assert {"library.CATALOGUE > list > Book",
            "library.VIEWED > list > list > Book"} <= set(books["held_by"])
