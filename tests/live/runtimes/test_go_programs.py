"""gctrace and the audit count the cycles that released Go programs log."""
import re

import pytest

from support import builds, golang
from support.own_counts import await_reading
from support.rows import total

SOURCE = b"package main\n" + b"var list = []int{1, 2, 3}\n" * 20_000
# With one thread, no exit can come between a cycle's end and its log line.
LOGGING = {"GODEBUG": "gctrace=1", "GOMAXPROCS": "1", "GOGC": "25"}


@pytest.mark.parametrize("path, arguments, status, since", [
    ("unpacked/go/usr/lib/go-1.19/bin/gofmt", ["-l"], 0, (1, 19)),
    ("unpacked/prometheus/usr/bin/prometheus", ["--config.file=/dev/stdin"],
     2, (1, 19)),
    pytest.param("conda/go/go/bin/gofmt", ["-l"], 0, (1, 26),
                 marks=pytest.mark.slow),
    pytest.param("roots/sid-fzf/usr/bin/fzf", ["--filter=main"], 0, (1, 27),
                 marks=pytest.mark.slow),
], ids=["gofmt", "prometheus", "conda-gofmt", "sid-fzf"])
def test_cycles_equal_its_log(folder, trace, path, arguments, status, since):
    """Each reads all of its input first, so it waits for the audit. Prometheus
    then rejects the input, and so starts no server."""
    program = builds.copy_file(builds.need(builds.CACHE / path),
                               folder / "program", False)
    tracer = trace(command=[program, *arguments], env=LOGGING)
    await_reading(tracer)
    tracer.process.communicate(SOURCE)
    pauses = tracer.ended(status).pauses()

    version = tracer.events("attach")[0]["version"]
    assert tuple(map(int, version.split(".")[:2])) >= since
    logged = len(re.findall(r"^gc \d+ @", tracer.stderr, re.M))
    assert total(pauses, "collections") == logged > 0
    golang.assert_audit_agrees(tracer, logged)
    assert not tracer.warnings
