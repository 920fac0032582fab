"""A WSGI service that makes garbage, and reports its collector's counters."""
import gc
import json
import os
import sys


class Node:
    def __init__(self, parent):
        self.parent, self.children = parent, []
        if parent:
            parent.children.append(self)


def counts():
    return [row["collections"] for row in gc.get_stats()]


def render():
    root = Node(None)
    rows = [{"id": number, "name": f"item {number}", "node": Node(root)}
            for number in range(200)]
    return json.dumps([{"id": row["id"], "name": row["name"]} for row in rows])


def application(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    return [render().encode()]


# The rest makes this gunicorn's configuration file too.

def on_starting(server):
    if "AWAIT_LINE" in os.environ:
        sys.stdin.readline()


def pre_fork(server, worker):
    gc.disable()


def post_fork(server, worker):
    worker.counts_at_fork = counts()
    gc.enable()


def worker_exit(server, worker):
    gc.disable()
    own = {str(generation): now - before for generation, (now, before)
           in enumerate(zip(counts(), worker.counts_at_fork))}
    with open(f"{os.environ['REPORTS']}/{os.getpid()}", "w") as report:
        json.dump(own, report)
    os._exit(0)
