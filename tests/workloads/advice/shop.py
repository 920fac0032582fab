"""A WSGI service with a large live heap. With FREEZE set, it freezes that."""
import collections
import gc
import os

gc.disable()
CATALOGUE = [[number] for number in range(500_000)]
if os.environ.get("FREEZE"):
    gc.freeze()
gc.enable()
SESSIONS = collections.deque(maxlen=4)


def application(environ, start_response):
    request = {"rows": [[number] for number in range(5000)]}
    SESSIONS.append(request["rows"])
    cycles = [[] for _ in range(100)]
    for cycle in cycles:
        cycle.append(cycle)
    request["rows"].append(cycles)
    start_response("200 OK", [])
    return [b"done"]
