"""A master whose workers give themselves titles that say nothing of it.

Each order forks one, and answers with its PID. A "brief" one exits at once.
"""
import gc
import os
import signal
import sys
import time

import orders

gc.disable()
orders.say(os.getpid())
for order in sys.stdin:
    worker = os.fork()
    if worker:
        orders.say(worker)
    elif order.strip() == "brief":
        time.sleep(0.2)
        os._exit(0)
    else:
        orders.retitle(f"w{os.getpid()} busy")
        signal.pause()
