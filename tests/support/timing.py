"""Compares gctrace's pause times with the runtime's own.

A probe and the runtime read the clock a few instructions apart. A thread that
loses its CPU in between makes the two differ by that wait. Such a pause is an
outlier, and the time that its thread really spent off the CPU must explain it.
"""
import collections
import os
import pathlib

TOLERANCE = 0.05
TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")
# From so many pauses of one kind, outliers must be a minority.
MANY = 5

# probes_ns is what the probes themselves add to one of the two times. It only
# matters for pauses so short that it is more than TOLERANCE of them.
Pair = collections.namedtuple("Pair", "kind traced_ns own_ns probes_ns",
                              defaults=[0])


def stolen_ns():
    """The time that a hypervisor has taken from all CPUs, in whole ticks."""
    return int(pathlib.Path("/proc/stat").read_text().split()[8]) * TICK_NS


def run_delays_ns(pid):
    """How long each thread has been runnable and waiting for a CPU."""
    delays = collections.Counter()
    for thread in pathlib.Path(f"/proc/{pid}/task").iterdir():
        try:
            delay = (thread / "schedstat").read_text().split()[1]
        except (FileNotFoundError, ProcessLookupError):
            continue  # The thread has ended.
        delays[int(thread.name)] = int(delay)
    return delays


class OffCpu:
    """Measures a process's waits for a CPU, from now until stop()."""

    def __init__(self, pid):
        self.pid = pid
        self.delays, self.stolen = run_delays_ns(pid), stolen_ns()

    def stop(self):
        """Call this before the process ends."""
        self.delays = run_delays_ns(self.pid) - self.delays
        self.stolen = stolen_ns() - self.stolen

    def most_ns(self, pauses):
        """For the threads of those pauses. Up to a tick may be uncounted."""
        threads = {row["tid"] for row in pauses}
        return sum(self.delays[tid] for tid in threads) + self.stolen + TICK_NS


def excess_ns(pairs, precision_ns=0):
    """By how much the two sums differ beyond what is allowed, or 0."""
    traced, own, probes = (sum(getattr(pair, field) for pair in pairs)
                           for field in Pair._fields[1:])
    allowed = max(TOLERANCE * own, probes, precision_ns)
    return max(abs(traced - own) - allowed, 0)


def assert_times_agree(pairs, off_cpu_ns, precision_ns):
    """Each kind's sums agree, but for outliers that off_cpu_ns explains.

    precision_ns is how far a single pause may differ, however short it is.
    """
    excess = {pair: excess_ns([pair], precision_ns) for pair in pairs}
    outliers = [pair for pair in pairs if excess[pair]]
    assert sum(map(excess.get, outliers)) <= off_cpu_ns, \
        f"{off_cpu_ns} ns off the CPU do not explain {outliers}"
    for kind in {pair.kind for pair in pairs}:
        every = [pair for pair in pairs if pair.kind == kind]
        close = [pair for pair in every if not excess[pair]]
        assert not excess_ns(close, precision_ns), f"sums differ: {close}"
        # On a busy machine, off_cpu_ns could cover an error in every pause.
        assert len(every) < MANY or 2 * len(close) > len(every), \
            f"most pauses differ: {every}"
