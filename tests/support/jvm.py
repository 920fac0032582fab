"""Private copies of HotSpot, and the logs that it keeps."""
import collections
import dataclasses
import os
import pathlib
import re
import shutil
import struct
import subprocess

from support import builds, elf

DISTRIBUTION = f"/usr/lib/jvm/java-17-openjdk-{builds.ARCHITECTURE}"
SOURCES = [builds.WORKLOADS / "Orders.java",
           builds.WORKLOADS / "advice/Scenes.java"]
DEFAULT = os.environ.get("GCTRACE_TEST_JDK", "java")
# Each finds the next from its own real path.
COPIED = "java", "libjli.so", "libjvm.so"
# Nothing collects before the first order, and no file is left in /tmp.
SMALL_HEAP = "-Xms64m", "-Xmx64m", "-XX:+PerfDisableSharedMem"
GC_OPERATION = re.compile(
    r"G1|Shenandoah|[XZ](Mark(Start|End)|Relocate)|.*Collect|ParallelGC")


Safepoint = collections.namedtuple("Safepoint", "operation sync_ns total_ns")
Collection = collections.namedtuple("Collection", "generation cause heap_mib")
COLLECTION_LINE = re.compile(
    r"Pause (Young|Full) (?:\((Normal|Mixed|Prepare Mixed|Concurrent Start)\) "
    r")?\((.+?\)?)\) .*->(\d+)M")


@dataclasses.dataclass
class Jdk(builds.Build):
    loader: tuple = ()  # The words that go before the program.

    @property
    def home(self):
        return self.program.parents[1]

    def java(self, *arguments):
        return [*self.loader, self.program, *arguments]


def home_of(name):
    """The name is "java", one from conda-builds.txt, a tree from
    debian-roots.txt, or a JDK's path."""
    if name.startswith("arm64-"):
        tree = builds.need(builds.CACHE / "roots" / name)
        return min(tree.glob("usr/lib/jvm/java-??-openjdk-*"))
    if name.startswith("openjdk-"):
        prefix = builds.need(builds.CACHE / "conda" / name)
        return builds.need(prefix / "bin/java").parents[1]
    return builds.need(DISTRIBUTION if name == "java" else name)


def link_or_copy(source, target):
    if os.path.basename(source) in COPIED:
        shutil.copy(source, target)
    else:
        os.symlink(source, target)


def loader_for(home, folder):
    """A JDK in a tree from tools/unpack-roots needs that tree's C library.

    The launcher looks for its JDK around the running program: the loader.
    """
    for root in home.parents:
        if (root / ".unpacked").exists():
            loader = min(root.glob("usr/lib/*/ld-linux-*"))
            return (shutil.copy(loader, folder / "bin"), "--library-path",
                    loader.parent)
    return ()


def version_of(build):
    """In gctrace's form, where 1.8.0_472 is 8.0.472."""
    banner = subprocess.check_output(build.java(*SMALL_HEAP, "-version"),
                                     stderr=subprocess.STDOUT, text=True)
    found = re.search(r'version "(?:1\.)?([\d._]+)', banner)
    return found[1].replace("_", ".")


def private_copy(name, folder, strip=False):
    """A JDK of links but for COPIED, with the workloads compiled.

    Few distributions strip libjvm.so, since HotSpot reads its own symbols.
    """
    home = home_of(name)
    shutil.copytree(home, folder, copy_function=link_or_copy,
                    ignore=lambda parent, names: [
                        each for each in names
                        if not os.path.exists(os.path.join(parent, each))])
    library, = folder.glob("**/server/libjvm.so")
    if strip:
        subprocess.run(["strip", library], check=True)
    build = Jdk("jvm", folder / "bin/java", library, {},
                loader=loader_for(home, folder))
    build.version = version_of(build)
    compile_workloads(build, folder / "classes")
    return build


def compile_workloads(build, classes):
    if builds.PREBUILT.exists():
        shutil.copytree(builds.PREBUILT / "classes", classes)
        return
    classes.mkdir()
    # Only 8 has that file. Later releases have the compiler as a module.
    subprocess.run(build.java("-XX:TieredStopAtLevel=1", *SMALL_HEAP, "-cp",
                              build.home / "lib/tools.jar",
                              "com.sun.tools.javac.Main", "-d", classes,
                              *SOURCES), check=True)


def logging_flags(build, log):
    if build.release >= (9,):
        wanted = [f"-Xlog:gc,gc+phases,safepoint:file={log}"] if log else []
        return ["-Xlog:disable", *wanted]
    return [f"-Xloggc:{log}", "-XX:+PrintGCApplicationStoppedTime",
            "-XX:+PrintSafepointStatistics",
            "-XX:PrintSafepointStatisticsCount=1",
            "-XX:+UnlockDiagnosticVMOptions", "-XX:-DisplayVMOutput",
            "-XX:+LogVMOutput", f"-XX:LogFile={log}.operations"] if log else []


def command(build, log, collector="Serial", *flags):
    """Starts Orders. With a log, that is where the runtime's figures go."""
    choice = [f"-XX:+Use{collector}GC"] if collector else []
    return build.java("-XX:+UnlockExperimentalVMOptions", *choice, *SMALL_HEAP,
                      *flags, *logging_flags(build, log), "-cp",
                      build.home / "classes", "Orders")


def confirm_private(build, pid):
    maps = pathlib.Path(f"/proc/{pid}/maps").read_text()
    assert set(re.findall(r"/\S*libjvm\.so", maps)) == {str(build.probed)}, \
        f"{build.program} does not run its private copy alone"


def pretend_release(library, start):
    """Overwrites the start of the version that the library states."""
    library.write_bytes(re.sub(rb" JRE \(\d.{%d}" % (len(start) - 1),
                               b" JRE (" + start, library.read_bytes()))


def swap_symbols(library, *parts):
    """Of the two functions whose names hold those parts."""
    symbols = elf.tool("nm", library)
    one, other = (re.search(rf" t (\w*{part}\w*)$", symbols, re.M)[1]
                  for part in parts)
    subprocess.run(["objcopy", f"--redefine-sym={one}={other}",
                    f"--redefine-sym={other}={one}", library], check=True)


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


def logged_stalls_ns(log):
    return [float(ms) * 1e6 for ms in re.findall(
        r"Allocation Stall \(.*\) ([\d.]+)ms", log.read_text())]


def saved_counters(path, prefix):
    """The numbers in a file of -XX:+PerfDataSaveToFile, by name."""
    content, found = path.read_bytes(), {}
    at, count = struct.unpack_from("<II", content, 24)
    for _ in range(count):
        length, name_at, data_at = struct.unpack_from("<II8xI", content, at)
        name = content[at + name_at:at + data_at].rstrip(b"\0").decode()
        if name.startswith(prefix):
            found[name], = struct.unpack_from("<q", content, at + data_at)
        at += length
    return found
