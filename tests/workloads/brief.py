"""Prints its PID and how often it has collected since its start, and ends."""
import gc
import os

gc.collect()
gc.disable()
print(os.getpid(), sum(row["collections"] for row in gc.get_stats()),
      flush=True)
# Shutting down would add collections.
os._exit(0)
