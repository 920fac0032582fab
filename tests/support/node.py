"""Private, stripped copies of Node.js, and the log of --trace-gc."""
import collections
import os
import re
import subprocess

from support import builds

DISTRIBUTION = "debian"
# Debian's library reads some of its modules from the first. The copy reads
# them from the second, which is as long, so that none has to be installed.
MODULES, OWN_MODULES = b"/usr/share/nodejs/", b"/proc/self/cwd/js/"

LINE = re.compile(
    r"\[\d+:(?P<isolate>\w+)(?::\d+)?\] +[\d.]+ ms: (?P<kind>[A-Za-z -]+?) "
    r"(?:\([a-z ]+\) )*(?P<found>[\d.]+) \(.*?-> (?P<left>[\d.]+) .*?MB, "
    r"(?:pooled: [\d.]+ MB, )?"
    r"(?P<ms>[\d.]+) / [\d.]+ ms +"
    r"(?:\(\+ (?P<steps_ms>[\d.]+) ms in (?P<steps>\d+) steps.*?\) )?"
    r"\(average mu.*?\) (?P<reason>[^;\n]*)")
OLDER_NAMES = {"mark-sweep": "mark-compact",
               "minor-mark-compact": "minor-mark-sweep"}
Collection = collections.namedtuple(
    "Collection", "heap generation cause ms steps steps_ms left_mib found_mib")


def copy_with_own_modules(original, root, folder):
    library = folder / "lib" / original.name
    library.parent.mkdir(parents=True)
    library.write_bytes(original.read_bytes().replace(MODULES, OWN_MODULES))
    (folder / "js").symlink_to(root / "share/nodejs")
    return library


def debian_copy(folder):
    root = builds.need(builds.CACHE / "unpacked/node/usr")
    library = copy_with_own_modules(
        builds.need(root / builds.LIBRARIES / "libnode.so.108"), root,
        folder)
    program = folder / "bin/node"
    if (root / "bin/node").exists():
        builds.copy_file(root / "bin/node", program)
    else:
        builds.compile_c("embed_node", program, library)
    return builds.Build("node", program, library,
                        {"LD_LIBRARY_PATH": str(library.parent)})


def prefix_copy(prefix, folder, strip):
    original = builds.need(prefix / "bin/node")
    program = probed = builds.copy_file(original, folder / "bin/node", strip)
    if library := builds.linked_library(original, "libnode"):
        probed = builds.copy_file(library[1], folder / "lib" / library[0],
                                  strip)
    return builds.Build("node", program, probed,
                        {"LD_LIBRARY_PATH": f"{folder}/lib:{prefix}/lib"})


def private_copy(name, folder, strip=True):
    """The name is DISTRIBUTION, one from conda-builds.txt, or a prefix."""
    build = (debian_copy(folder) if name == DISTRIBUTION else
             prefix_copy(builds.CACHE / "conda" / name, folder, strip))
    return confirm_private(build, folder)


def confirm_private(build, folder):
    build.version, maps = subprocess.check_output(
        [build.program, "-p", "process.versions.node + '\\n' + "
         "fs.readFileSync('/proc/self/maps')"], cwd=folder, text=True,
        env={**os.environ, **build.env}).split("\n", 1)
    libraries = set(re.findall(r" (/.*/libnode.*)", maps))
    assert str(build.probed) in maps and libraries <= {str(build.probed)}, \
        f"{build.program} does not run its private copy alone"
    return build


def command(build, log, *flags):
    """For workloads/orders.js, with what --trace-gc prints in that file."""
    return ["sh", "-c", 'cd "$0" && log=$1 && shift && exec "$@" 3>&1 >"$log"',
            build.program.parents[1], log, build.program, "--expose-gc",
            "--trace-gc", *flags, builds.WORKLOADS / "orders.js"]


def in_its_folder(build):
    """A wrapper. Debian's copy needs the folder. An abort leaves no core."""
    return ["prlimit", "--core=0", "env", "-C", build.program.parents[1]]


def hyphenated(words):
    return words.strip().replace(" ", "-")


def logged_collections(log):
    text, found = log.read_text(), []
    for line in LINE.finditer(text):
        kind = hyphenated(line["kind"].lower().removeprefix("incremental"))
        found.append(Collection(
            line["isolate"], OLDER_NAMES.get(kind, kind),
            hyphenated(line["reason"]), float(line["ms"]),
            int(line["steps"] or 0), float(line["steps_ms"] or 0),
            float(line["left"]), float(line["found"])))
    assert len(found) == text.count("average mu"), text
    return found


def allocated_mib(logged):
    """What each heap gained between its collections."""
    left, gained = {}, 0
    for each in logged:
        gained += max(0, each.found_mib - left.get(each.heap, each.found_mib))
        left[each.heap] = each.left_mib
    return gained


def traced_collections(pauses):
    """In the same form, each with the steps that bear its number."""
    steps = collections.defaultdict(list)
    for row in pauses:
        if not row["collections"]:
            steps[row["collection"]].append(row["pause_ns"] / 1e6)
    return [Collection(row["tid"], row["generation"], row["cause"],
                       row["pause_ns"] / 1e6, len(steps[row["collection"]]),
                       sum(steps[row["collection"]]),
                       row["heap_bytes"] / (1 << 20), None)
            for row in pauses if row["collections"]]


class Workload:
    """Waits for orders, such as "go". It collects only while it has one."""

    def __init__(self, spawn, build, log):
        self.log = log
        self.child = spawn(command(build, log), build.env).ready()
        self.at_startup = len(logged_collections(log))

    def collections(self):
        """By generation, since it was ready, as V8 has logged them."""
        return dict(collections.Counter(
            each.generation
            for each in logged_collections(self.log)[self.at_startup:]))
