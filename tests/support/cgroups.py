"""Control groups of the tests' own, under cgroup v1 or v2."""
import contextlib
import os
import pathlib
import uuid

from support.processes import wait_until

ROOT = pathlib.Path("/sys/fs/cgroup")


def remove(path):
    try:
        path.rmdir()
    except OSError:
        return False
    return True


def remove_tree(top):
    for folder, _, _ in os.walk(top, topdown=False):
        group = pathlib.Path(folder)
        for pid in (group / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                join(top.parent, pid)
        wait_until(lambda: remove(group), "the cgroup to empty")


@contextlib.contextmanager
def cgroup(*names, controller="cpu", in_every_hierarchy=False):
    """A new group in the hierarchy that has that controller. A container's
    runtime makes the same group in the others, so those can be removed too."""
    hierarchy = ROOT if (ROOT / "cgroup.procs").exists() else ROOT / controller
    top = hierarchy / f"gctrace-test-{uuid.uuid4().hex[:8]}"
    leaf = top.joinpath(*names)
    leaf.mkdir(parents=True)
    try:
        yield leaf
    finally:
        remove_tree(top)
        for twin in ROOT.glob(f"*/{top.name}") if in_every_hierarchy else []:
            remove_tree(twin)


@contextlib.contextmanager
def memory_limit(size):
    with cgroup(controller="memory") as group:
        for name in ("memory.max", "memory.limit_in_bytes",
                     "memory.memsw.limit_in_bytes"):
            if (group / name).exists():
                (group / name).write_text(str(size))
        if (group / "memory.swap.max").exists():
            (group / "memory.swap.max").write_text("0")
        yield group


def join(group, pid):
    (group / "cgroup.procs").write_text(str(pid))


def joining(group):
    """A wrapper that starts a command inside the group."""
    return ["sh", "-c", f'echo $$ > {group}/cgroup.procs; exec "$@"', "sh"]


def limit_to_a_tenth_of_a_cpu(group):
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text("10000 100000")
    else:
        (group / "cpu.cfs_quota_us").write_text("10000")


def favour(group):
    """Gives the group ten times the usual claim on the CPUs. Much more starves
    the other shards, until their gctrace gives up on analysing a file."""
    for name, weight in ("cpu.weight", 1000), ("cpu.shares", 10240):
        if (group / name).exists():
            (group / name).write_text(str(weight))
