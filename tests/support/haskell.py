"""Haskell programs of the tests' own, and the log that GHC's runtime keeps."""
import os
import re
import subprocess

from support import builds
from support.builds import Build

WAYS = {"plain": [], "threaded": ["-threaded"],
        "shared": ["-threaded", "-dynamic", "-optl-Wl,--enable-new-dtags"]}


class Programs:
    """Builds workloads/Orders.hs in each way that is asked for, once."""

    def __init__(self, folder):
        self.folder, self.made = folder, {}
        self.ghc = os.environ.get("GCTRACE_TEST_GHC", "/usr/bin/ghc")

    def get(self, way, stripped=True):
        if (way, stripped) not in self.made:
            self.made[way, stripped] = (self.strip if stripped
                                        else self.compile)(way)
        return self.made[way, stripped]

    def compile(self, way):
        builds.need(self.ghc)
        program = self.folder / way / "orders"
        program.parent.mkdir(parents=True, exist_ok=True)
        objects = self.folder / ("pic" if way == "shared" else "objects")
        subprocess.run([self.ghc, "-v0", "-O", "-rtsopts", *WAYS[way],
                        "-outputdir", objects, "-o", program,
                        builds.WORKLOADS / "Orders.hs"], check=True)
        version = subprocess.check_output([self.ghc, "--numeric-version"],
                                          text=True).strip()
        build = Build("ghc", program, program, {}, version)
        return with_private_runtime(build) if way == "shared" else build

    def strip(self, way):
        build = self.get(way, stripped=False)
        if way == "shared":
            return build
        program = builds.copy_file(build.program,
                                   build.program.with_name("stripped"))
        return Build("ghc", program, program, {}, build.version)


def with_private_runtime(build):
    name, original = builds.linked_library(build.program, "libHSrts")
    build.probed = builds.copy_file(original, build.program.with_name(name))
    build.env = {"LD_LIBRARY_PATH": str(build.program.parent)}
    loaded = subprocess.check_output(["ldd", build.program], text=True,
                                     env={**os.environ, **build.env})
    assert re.findall(r"/\S*libHSrts\S*", loaded) == [str(build.probed)], \
        f"{build.program} does not run its private copy alone"
    return build


def released_program(name, folder):
    """A private copy of one from conda-builds.txt. They come stripped."""
    original = builds.need(builds.CACHE / "conda" / name / "bin" / name)
    return builds.copy_file(original, folder / name, strip=False)


def logged_collections(text):
    """Generation, bytes copied and bytes live, from the log of +RTS -S."""
    lines = re.findall(r"^ *\d+ +(\d+) +(\d+) .*\(Gen: +(\d+)\)", text, re.M)
    return [(generation, int(copied), int(live))
            for copied, live, generation in lines]


def traced_collections(pauses):
    return [(row["generation"], row["counters"]["copied_bytes"],
             row["heap_bytes"]) for row in pauses if row["collections"]]
