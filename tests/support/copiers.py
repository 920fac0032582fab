"""Programs that run a copy of their code, and not the file's own pages.

A breakpoint that is copied along with the code is unknown to the kernel, and
kills the program that reaches it.
"""
import dataclasses
import os
import pathlib
import re
import shutil

from support import breakpoints, builds, node, php
from support.expected import change
from support.processes import wait_until
from support.rows import total

# Only the load address decides whether PHP moves a probed instruction, which
# it does in about one start of five.
MOST_STARTS = 200


class Copier:
    """A build, and how to start it with and without the copying."""
    reason = "it has moved its code"
    is_sampled = True

    def __init__(self, build, settings=None, wrapper=()):
        self.build, self.wrapper = build, wrapper
        self.env = {**build.env, **(settings or {})}
        self.sites = breakpoints.sites(build.probed)

    def plain_command(self):
        return self.build.command("orders")

    def command(self):
        return [*self.wrapper, *self.plain_command()]

    def has_copied_a_site(self, pid):
        return len(breakpoints.addresses(pid, self.build.probed,
                                         self.sites)) < len(self.sites)

    def is_named(self, pid, stderr):
        """Of many processes that run one file, only the first are named."""
        path = re.escape(str(self.build.probed))
        return bool(
            re.search(rf"cannot trace pid {pid}: {path}: .*{self.reason}",
                      stderr)
            or re.search(rf"{self.reason}(?s:.*)further processes that run "
                         rf"{path} are not named", stderr))

    def await_verdict(self, tracer, pid):
        """Until gctrace has traced the process, or has said why not."""
        copied = self.has_copied_a_site(pid)
        wait_until(lambda: tracer.events("attach", pid)
                   or copied and self.is_named(pid, tracer.stderr),
                   f"{pid} to be traced or named")

    def assert_traced_or_named(self, tracer, pid, copied, asked):
        if copied and self.is_sampled:
            attach, *_ = tracer.events("attach", pid)
            assert attach["method"] == "sample"
            assert tracer.stderr.count("has moved its code") == 1
            assert f"cannot trace pid {pid}:" not in tracer.stderr
        elif copied:
            assert self.is_named(pid, tracer.stderr), tracer.stderr
            assert not tracer.events(pid=pid), tracer.events(pid=pid)
        else:
            assert f"cannot trace pid {pid}:" not in tracer.stderr
            assert total([row for row in tracer.pauses(pid)
                          if row["cause"] in ("explicit", "testing")],
                         "collections") == asked > 0


class Python(Copier):
    def collect(self, child):
        """Returns how many collections the runtime counted for the order."""
        return sum(change(child.ask("stats"), child.ask("go")).values())


class Preloaded(Python):
    def __init__(self, folder):
        build = builds.private_copy("python", folder)
        library = builds.compile_c("move_code", folder / "move_code.so",
                                   "-shared", "-fPIC")
        super().__init__(build, {"LD_PRELOAD": str(library),
                                 "MOVE_CODE_OF": str(build.probed)})


class WhollyPreloaded(Preloaded):
    """No mapping of the file is left that could be run."""

    def __init__(self, folder):
        super().__init__(folder)
        self.env["MOVE_ALL_CODE"] = "1"


class Valgrind(Python):
    reason = "Valgrind"
    is_sampled = False

    def __init__(self, folder):
        super().__init__(builds.private_copy("python", folder), wrapper=[
            builds.need("/usr/bin/valgrind"), "-q", "--tool=none",
            "--vgdb=no"])

    def has_copied_a_site(self, pid):
        """It translates all the code that it runs."""
        return "/vgpreload_" in pathlib.Path(f"/proc/{pid}/maps").read_text()


class Php(Copier):
    def __init__(self, folder, name="debian"):
        opcache = builds.need(php.DEBIAN / "usr/lib/php/20220829/opcache.so")
        build, ini = php.private_copy(name, folder), folder / "huge.ini"
        ini.write_text(f"zend_extension = {opcache}\n"
                       f"opcache.lockfile_path = {folder}\n"
                       "opcache.enable_cli = 1\n"
                       "opcache.huge_code_pages = 1\n")
        super().__init__(build, {"PHPRC": str(ini)})

    def collect(self, child):
        return child.ask("asked 3")["runs"]


def node_in_one_program():
    """Builds with a libnode, as Debian's and conda-forge's, move nothing."""
    program = os.environ.get("GCTRACE_TEST_NODE_PROGRAM", shutil.which("node"))
    if not program or builds.linked_library(builds.need(program), "libnode"):
        raise builds.Missing("no Node.js without a libnode, as nodejs.org's, "
                             "is on PATH or in GCTRACE_TEST_NODE_PROGRAM")
    return builds.need(program)


class Node(Copier):
    def __init__(self, folder):
        program = builds.copy_file(node_in_one_program(), folder / "bin/node",
                                   strip=False)
        super().__init__(builds.Build("node", program, program, {}))
        self.log = folder / "gc.log"

    def plain_command(self):
        return node.command(self.build, os.devnull)

    def command(self):
        return node.command(self.build, self.log, "--use-largepages=on")

    def asked_so_far(self):
        return sum(each.cause == "testing"
                   for each in node.logged_collections(self.log))

    def collect(self, child):
        before = self.asked_so_far()
        child.ask("major 2")
        return self.asked_so_far() - before


@dataclasses.dataclass
class Starts:
    """At least so many, and more until one has copied a probed instruction."""
    least: int
    copies: int = 0

    def __iter__(self):
        for number in range(MOST_STARTS):
            if number >= self.least and self.copies:
                return
            yield number
        raise AssertionError("no start has copied a probed instruction")

    def note(self, copied):
        self.copies += copied
        return copied
