"""A pytest plugin for running tests in parallel shards.

pytest-xdist starts the shards and hands out the tests. This adds what they
need to share a machine, and a closing line with the counts of all of them.
"""
import contextlib
import fcntl

# Like the kernel's state that they guard, these are shared by every test run.
QUEUE_LOCK, MACHINE_LOCK = "/run/gctrace-tests.queue", "/run/gctrace-tests"
OUTCOMES = {"passed": ["passed"], "failed": ["failed", "error"],
            "skipped": ["skipped"]}


@contextlib.contextmanager
def turn_on_the_machine(alone):
    """Waits until the test may run: beside others, or with none.

    flock lets shared holders overtake an exclusive one for ever. So each test
    waits while holding the queue's lock, which keeps later ones behind it.
    """
    with open(MACHINE_LOCK, "w") as machine:
        with open(QUEUE_LOCK, "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats and not hasattr(config, "workerinput"):
        stats = reporter.stats
        reporter.write_line(", ".join(
            f"{sum(len(stats.get(kind, [])) for kind in kinds)} {name}"
            for name, kinds in OUTCOMES.items()))
