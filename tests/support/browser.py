"""Headless Chromium on local files, driven over its debugging pipe."""
import json
import os
import pathlib
import select
import shutil
import signal
import subprocess
import tempfile

from support import builds, processes

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe"]


class Browser:
    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        if not program:
            raise builds.Missing("chromium is not installed")
        self.profile = tempfile.mkdtemp(prefix="gctrace-browser-")
        flags = [*FLAGS, f"--user-data-dir={self.profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # It takes orders on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
             program, *flags, "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            stderr=subprocess.DEVNULL, start_new_session=True)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True,
                                 **target)
        for domain in "Page", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [],
                                 processes.PATIENCE)[0], "chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "chromium ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        order = {"id": self.calls, "method": method, "params": params,
                 **self.session}
        self.process.stdin.write(json.dumps(order).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events
                if event.get("method") == method]

    def open(self, path, width=1280, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width,
                  height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        return self

    def requests(self):
        return [event["request"]["url"]
                for event in self.seen("Network.requestWillBeSent")]

    def complaints(self):
        return [event["entry"]["text"]
                for event in self.seen("Log.entryAdded")]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e` that is selected."""
        return self.evaluate(f"[...document.querySelectorAll("
                             f"{json.dumps(selector)})]"
                             f".map(e => {expression})")

    def table(self, selector):
        """Its rows, as dictionaries by heading."""
        headings, *rows = self.each(
            f"{selector} tr", "[...e.cells].map(c => c.textContent.trim())")
        return [dict(zip(headings, row)) for row in rows]
