"""What the workloads' "go" order asks for."""

PYTHON_GO = {"0": 23, "1": 7, "2": 3}
RUBY_GO = {"minor": 23, "major": 7}


def change(before, after, keys=None):
    """The counters that moved between two answers of a workload."""
    moved = {key: after[key] - before[key] for key in keys or before}
    return {key: value for key, value in moved.items() if value}
