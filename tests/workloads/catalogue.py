"""A WSGI service with a large live heap. FREEZE=1 applies gctrace's advice."""
import collections
import gc
import os

PRODUCTS = {number: {"id": number, "tags": [f"tag {number % 50}"]}
            for number in range(int(os.environ.get("PRODUCTS", 300_000)))}
RECENT = collections.deque(maxlen=40)


def search(tag):
    return [[product, tag] for product in map(PRODUCTS.get, range(2000))]


def application(environ, start_response):
    RECENT.append(search("tag 7"))
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"%d found" % len(RECENT[-1])]


gc.collect()
if os.environ.get("FREEZE"):
    gc.freeze()
