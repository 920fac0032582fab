"""Starts what a benchmark needs, and ends all of it afterwards."""
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import time

from support import builds, elf
from support.processes import Child, Tracer

# The least that bpftrace can do to time a collection. It prints only once all
# its probes are attached.
HISTOGRAM = """
{entry} {{ @start[tid] = nsecs; }}
{exit} /@start[tid]/ {{
    @pause = hist(nsecs - @start[tid]); delete(@start[tid]);
}}
interval:ms:5 /!@said/ {{ @said = 1; printf("0\\n"); }}
"""


class Lab:
    def __enter__(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="gctrace-"))
        self.children, self.made = [], 0
        return self

    def __exit__(self, *exception):
        for child in reversed(self.children):
            child.kill()
        shutil.rmtree(self.folder)

    def new_path(self):
        self.made += 1
        return self.folder / str(self.made)

    def copy(self, name):
        return builds.private_copy(name, self.new_path())

    def spawn(self, command, env=None, **options):
        self.children.append(Child(command, env, **options))
        return self.children[-1]

    def start(self, build):
        return self.spawn(build.command("orders"), build.env).ready()

    def gctrace(self, *options, **settings):
        self.children.append(Tracer(self.new_path(), options, **settings))
        return self.children[-1].await_message("gctrace: tracing")

    def floor(self, build):
        probes = elf.inspect(build.probed)["probes"]
        found = elf.instructions_at(build.probed,
                                    [probe["address"] for probe in probes])
        for text in found.values():
            assert text.startswith(("push", "j", "call")), \
                f"{text} is not emulated"
        offsets = [probe["offset"] for probe in probes]
        return self.spawn([os.environ["FLOOR"], build.probed,
                           *offsets]).ready()

    def bpftrace(self, script):
        return self.spawn(["bpftrace", "-q", "-B", "none", "--unsafe", "-e",
                           script], stderr=subprocess.DEVNULL).ready()


def bpftrace_script(build):
    """Without USDT probes it finds nothing, so it gets gctrace's sites."""
    if elf.has_usdt(build.probed):
        return HISTOGRAM.format(entry=f"usdt:{build.probed}:python:gc__start",
                                exit=f"usdt:{build.probed}:python:gc__done")
    return HISTOGRAM.format(**{
        probe["role"]: f"uprobe:{build.probed}:{probe['offset']:#x}"
        for probe in elf.inspect(build.probed)["probes"]})


def family(pid):
    """The process and its children."""
    listed = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text()
    return [pid, *map(int, listed.split())]


def cpu_ns(pids):
    """By each process's CPU clock, whose id is made from its PID."""
    return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in pids)


def memory_mib(pids, field="VmRSS"):
    statuses = (pathlib.Path(f"/proc/{pid}/status").read_text()
                for pid in pids)
    return sum(int(re.search(rf"{field}:\s*(\d+)", status)[1])
               for status in statuses) / 1024
