"""Go programs of the tests' own, and the figures that their runtime keeps.

    build = golang.program(folder)
    target = spawn([build.program]).ready()
    target.ask("go")    # Always the same number.
    golang.own_figures(target)["NumGC"]
"""
import os
import pathlib
import subprocess
import tempfile

from support import builds
from support.builds import Build

DISTRIBUTION, CURRENT = "distribution", "conda"
STRIPPED, PIE = "-ldflags=-s -w", "-buildmode=pie"
EXTERNAL = "-ldflags=-s -w -linkmode=external"
WAYS = {"plain": [], "stripped": [STRIPPED], "pie": [STRIPPED, PIE],
        "cgo": [EXTERNAL], "cgo-pie": [EXTERNAL, PIE]}
BUILD_CACHE = pathlib.Path(tempfile.gettempdir(),
                           f"gctrace-go-cache-{os.getuid()}")


def root_of(toolchain):
    """GCTRACE_TEST_GOROOT names another Go in place of the distribution's."""
    if toolchain == CURRENT:
        return builds.need(builds.CACHE / "conda/go/go")
    return builds.need(os.environ.get(
        "GCTRACE_TEST_GOROOT", builds.CACHE / "unpacked/go/usr/lib/go-1.19"))


def program(folder, way="stripped", toolchain=DISTRIBUTION):
    """Builds workloads/orders.go in the folder, unless it is there."""
    root, with_c = root_of(toolchain), way.startswith("cgo")
    path = folder / f"orders-{toolchain}-{way}"
    if not path.exists():
        subprocess.run(
            [root / "bin/go", "build", *WAYS[way], "-o", path, "orders.go",
             *["with_c.go"] * with_c], cwd=builds.WORKLOADS, check=True,
            env={"PATH": os.environ["PATH"], "GOROOT": root, "GOENV": "off",
                 "GOCACHE": BUILD_CACHE, "GOPATH": BUILD_CACHE / "path",
                 "GOTOOLCHAIN": "local", "GOPROXY": "off", "CC": "gcc",
                 "CGO_ENABLED": str(int(with_c))})
    version = (root / "VERSION").read_text().split()[0].removeprefix("go")
    return Build("go", path, path, {}, version)


def own_figures(target):
    """NumGC, NumForcedGC, PauseTotalNs and PauseNs, from its MemStats."""
    return target.ask("stats")
