"""A shell in a terminal of a private tmux server."""
import os
import pathlib
import re
import shlex
import subprocess
import termios

from support import builds, processes


class Terminal:
    def __init__(self, folder, spawn, width=100, height=30):
        assert processes.in_own_pid_namespace(), "needs tests/tools/isolated"
        builds.need(pathlib.Path("/usr/bin/tmux"))
        self.socket = folder / "tmux"
        self.folder = folder
        self.server = spawn(
            ["/usr/bin/tmux", "-u", "-D", "-f", os.devnull, "-S", self.socket])
        processes.await_listener(self.socket)
        self.tmux("set", "-g", "status", "off")
        # Unlike bash, dash leaves the terminal's modes as a job left them.
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", folder,
                  "env", "-u", "NO_COLOR", "-u", "ENV", "LC_ALL=C.UTF-8",
                  "TERM=screen", "PS1=ready:", "dash", "-i")
        self.shows("ready:")
        self.device = self.ask("pane_tty")
        self.usual = self.state()

    def tmux(self, *words):
        return subprocess.run(
            ["/usr/bin/tmux", "-u", "-S", self.socket, *map(str, words)],
            check=True, stdout=subprocess.PIPE, encoding="utf-8",
            timeout=processes.PATIENCE).stdout

    def ask(self, variable):
        return self.tmux("display", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")

    def run(self, *words):
        """Starts a job, and returns its process id."""
        pid = self.folder / "pid"
        pid.write_text("")
        (self.folder / "job").write_text(
            f"ulimit -c 0; echo $$ >pid; exec {shlex.join(map(str, words))}")
        self.type("sh job; echo status=$?")
        return int(processes.wait_until(pid.read_text, "the job to start"))

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def until(self, condition, what, *options):
        seen = [""]

        def holds():
            seen[0] = self.text(*options)
            return condition(seen[0])
        try:
            return processes.wait_until(holds, what)
        except AssertionError as failure:
            raise AssertionError(f"{failure} in\n{seen[0]}") from None

    def shows(self, pattern, *options):
        return self.until(lambda text: re.search(pattern, text, re.M),
                          repr(pattern), *options)

    def lacks(self, pattern):
        self.until(lambda text: not re.search(pattern, text, re.M),
                   f"{pattern!r} to go")

    def state(self):
        device = os.open(self.device, os.O_RDONLY | os.O_NOCTTY)
        try:
            modes = termios.tcgetattr(device)
        finally:
            os.close(device)
        return modes, [self.ask(flag) for flag in (
            "alternate_on", "cursor_flag", "keypad_cursor_flag")]

    def await_restored(self):
        processes.wait_until(lambda: self.state() == self.usual,
                             "the terminal to be restored")

    def ended(self, status=0):
        """Returns all that the job left on the terminal."""
        found = self.shows(r"status=(\d+)", "-J", "-S", "-")
        assert int(found[1]) == status, found.string
        assert self.state() == self.usual
        return found.string
