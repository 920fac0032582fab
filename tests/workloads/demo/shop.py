"""A service with a growing cache: its full collections get longer."""
import os
import time

cache = []
end = time.monotonic() + 4
while time.monotonic() < end:
    order = {"lines": [{"item": [number]} for number in range(1000)]}
    order["self"] = order
    cache.append(order["lines"][:400])
    time.sleep(0.003)
os._exit(0)  # Shutting down would add collections of its own.
