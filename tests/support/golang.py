"""Go programs of the tests' own, and the figures that their runtime keeps.

    build = golang.program(folder)
    target = spawn([build.program]).ready()
    target.ask("go")    # Always the same number.
    golang.own_figures(target)["NumGC"]
"""
import collections
import fcntl
import os
import pathlib
import re
import subprocess
import tempfile

from support import builds
from support.builds import Build
from support.rows import counter, total

DISTRIBUTION, CURRENT = "distribution", "conda"
STRIPPED, PIE = "-ldflags=-s -w", "-buildmode=pie"
EXTERNAL = "-ldflags=-s -w -linkmode=external"
WAYS = {"plain": [], "stripped": [STRIPPED], "pie": [STRIPPED, PIE],
        "cgo": [EXTERNAL, "with_c.go"],
        "cgo-pie": [EXTERNAL, PIE, "with_c.go"]}
# Files that share a process with other Go code.
PARTS = {"host": [STRIPPED, "with_plugins.go"],
         "host-pie": [STRIPPED, PIE, "with_plugins.go"],
         "plugin": [STRIPPED, "-buildmode=plugin", "as_plugin.go"],
         "library": [STRIPPED, "-buildmode=c-shared", "as_library.go"]}
BUILD_CACHE = pathlib.Path(tempfile.gettempdir(),
                           f"gctrace-go-cache-{os.getuid()}")


def root_of(toolchain):
    """GCTRACE_TEST_GOROOT names another Go in place of the distribution's."""
    if toolchain == CURRENT:
        return builds.need(builds.CACHE / "conda/go/go")
    return builds.need(os.environ.get(
        "GCTRACE_TEST_GOROOT", builds.CACHE / "unpacked/go/usr/lib/go-1.19"))


def run_go(root, *arguments, with_c=True):
    subprocess.run(
        [root / "bin/go", *arguments], cwd=builds.WORKLOADS, check=True,
        env={"PATH": os.environ["PATH"], "GOROOT": root, "GOENV": "off",
             "GOCACHE": BUILD_CACHE, "GOPATH": BUILD_CACHE / "path",
             "GOTOOLCHAIN": "local", "GOPROXY": "off", "CC": "gcc",
             "GOARCH": os.environ.get("GOARCH", ""),
             "CGO_ENABLED": str(int(with_c))})


def build(root, path, arguments, source):
    """Shards take turns, so that only the first compiles Go's own packages."""
    BUILD_CACHE.mkdir(exist_ok=True)
    with open(BUILD_CACHE / f"{path.name}.lock", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        run_go(root, "build", "-o", path, *arguments, source,
               with_c=any(word.endswith(".go") for word in arguments))


def program(folder, way="stripped", toolchain=DISTRIBUTION, name="orders"):
    """Builds workloads/NAME.go in the folder, unless it is there."""
    root, path = root_of(toolchain), folder / f"{name}-{toolchain}-{way}"
    if (builds.PREBUILT / path.name).exists() and not path.exists():
        builds.copy_file(builds.PREBUILT / path.name, path, strip=False)
    if not path.exists():
        build(root, path, {**WAYS, **PARTS}[way], f"{name}.go")
    version = (root / "VERSION").read_text().split()[0].removeprefix("go")
    return Build("go", path, path, {}, version)


def table_in(data):
    """The offset of the table of functions in a file's bytes."""
    return re.search(rb"[\xf0\xf1]\xff\xff\xff\0\0[\x01\x04]\x08",
                     data).start()


def hide_build_information(path):
    """Spoils its section's name and the text that marks it."""
    path.write_bytes(path.read_bytes()
                     .replace(b".go.buildinfo\0", b".no.buildinfo\0")
                     .replace(b"\xff Go buildinf:", bytes(14)))


def own_figures(target):
    """NumGC, NumForcedGC, PauseTotalNs and PauseNs, from its MemStats."""
    return target.ask("stats")


def time_of_each_cycle(pauses):
    times = collections.Counter()
    for row in pauses:
        times[row["collection"]] += row["pause_ns"]
    return [times[number] for number in sorted(times)]


def causes_of(pauses):
    """How many cycles had each."""
    cycles = {(row["collection"], row["cause"]) for row in pauses}
    return collections.Counter(cause for _, cause in cycles)


def assert_cycles_equal(pauses, own):
    assert total(pauses, "collections") == own["NumGC"]
    assert total(pauses, "pause_ns") == own["PauseTotalNs"]
    if own["NumGC"] <= len(own["PauseNs"]):
        assert time_of_each_cycle(pauses) == own["PauseNs"]


def assert_audit_agrees(tracer, cycles):
    """For a run that has ended, in which the runtime counted that many."""
    samples = tracer.events("sample")
    assert counter(samples, "runtime_collections") == cycles
    assert {row["counters"]["audit_gap_now"] for row in samples
            if "audit_gap_now" in row["counters"]} == {0}
    assert "audit differs" not in tracer.stderr
