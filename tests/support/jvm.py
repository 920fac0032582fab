"""Private copies of HotSpot, and the logs that it keeps."""
import collections
import os
import pathlib
import re
import subprocess

from support import builds, elf

DISTRIBUTION = "/usr/lib/jvm/java-17-openjdk-amd64"
LIBRARY = "lib/server/libjvm.so"
# Each finds the next from its own real path.
COPIED = "bin/java", "lib/libjli.so", LIBRARY
# Nothing collects before the first order.
SMALL_HEAP = "-Xms64m", "-Xmx64m", "-XX:-UsePerfData"
GC_OPERATION = re.compile(
    r"G1|Shenandoah|[XZ](Mark(Start|End)|Relocate)|.*Collect|ParallelGC")


Safepoint = collections.namedtuple("Safepoint", "operation sync_ns total_ns")
Collection = collections.namedtuple("Collection", "generation cause heap_mib")
COLLECTION_LINE = re.compile(
    r"Pause (Young|Full) (?:\((Normal|Mixed|Prepare Mixed|Concurrent Start)\) "
    r")?\((.+?\)?)\) .*->(\d+)M")


def home_of(name):
    """The name is "java", one from conda-builds.txt, or a JDK's path."""
    if name.startswith("openjdk-"):
        return builds.need(builds.CACHE / "conda" / name / "lib/jvm")
    return builds.need(DISTRIBUTION if name == "java" else name)


def private_copy(name, folder, strip=False):
    """A JDK of links but for COPIED, with workloads/Orders.java compiled.

    No distribution strips libjvm.so, since HotSpot reads its own symbols.
    """
    home = home_of(name)
    for part in COPIED:
        builds.copy_file(home / part, folder / part, strip and part == LIBRARY)
    for level in ".", "lib", "lib/server":
        for entry in (home / level).iterdir():
            if not (folder / level / entry.name).exists():
                (folder / level / entry.name).symlink_to(entry)
    version = re.search(r'JAVA_VERSION="([\d.]+)',
                        (home / "release").read_text())[1]
    build = builds.Build("jvm", folder / "bin/java", folder / LIBRARY, {},
                         version)
    subprocess.run([build.program, "-XX:TieredStopAtLevel=1", *SMALL_HEAP,
                    "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d",
                    folder / "classes", builds.WORKLOADS / "Orders.java"],
                   check=True)
    return build


def command(build, log, collector="Serial", *flags):
    """Starts Orders. With a log, that is where the runtime's figures go."""
    logging = [f"-Xlog:gc,gc+phases,safepoint:file={log}"] if log else []
    return [build.program, f"-XX:+Use{collector}GC", *SMALL_HEAP, *flags,
            "-Xlog:disable", *logging, "-cp",
            build.program.parents[1] / "classes", "Orders"]


def confirm_private(build, pid):
    maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
    assert set(re.findall(r"/\S*libjvm\.so", maps)) == {str(build.probed)}, \
        f"{build.program} does not run its private copy alone"


def constants_end(library):
    found = re.search(r"\.rodata +\w+ +\w+ +(\w+) +(\w+)",
                      elf.tool("readelf", "-SW", library))
    return int(found[1], 16) + int(found[2], 16)


def erase_in_memory(build, pid, *texts):
    """Overwrites those strings of the library in one process."""
    maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
    base = int(re.search(r"^(\w+)-.*libjvm\.so", maps, re.M)[1], 16)
    content = build.probed.read_bytes()[:constants_end(build.probed)]
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for text in texts:
            # Constants have the same offset in the file and in memory.
            for found in re.finditer(re.escape(text) + b"\0", content):
                os.pwrite(memory.fileno(), b"?", base + found.start())


def safepoints(log):
    found = re.findall(r'Safepoint "(\w+)".* Reaching safepoint: (\d+) ns'
                       r".* Total: (\d+) ns", log.read_text())
    return [Safepoint(name, int(sync), int(total))
            for name, sync, total in found]


def gc_safepoints(log):
    return [each for each in safepoints(log)
            if GC_OPERATION.match(each.operation)]


def logged_collections(log):
    """For Serial, Parallel and G1: a list for each of gc_safepoints()."""
    groups, group = [], []
    for line in log.read_text().splitlines():
        if found := COLLECTION_LINE.search(line):
            kind = "Mixed" if found[2] == "Mixed" else found[1]
            group.append(Collection(kind.lower(), found[3], int(found[4])))
        elif found := re.search(r'Safepoint "(\w+)"', line):
            if GC_OPERATION.match(found[1]):
                groups.append(group)
            group = []
    return groups
