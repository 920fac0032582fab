"""Checks that includes point down the layers, as docs/architecture.md says,
and that locators know nothing of any architecture."""
import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
# From the top. Those on one line may not include each other.
LAYERS = [["main.c"], ["cli"], ["trace", "input", "output"], ["runtimes"],
          ["binary"], ["model"], ["base"]]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
# The same within trace/. What is not listed lies above them all.
TRACE = ["instances", "processes", "files", "kernel", "workers"]
PUBLIC = {"instances": {"instance_table.h"},
          "processes": {"process_table.h", "launch.h"}}
HIDDEN = {"trace/files/file.h", "trace/kernel/objects.h"}
# In runtimes/, only plan.c turns questions into registers.
ARCHITECTURE = re.compile(
    r"binary/(arch/|values\.h)|capstone|\b(OP|OPERAND|REGISTER)_[A-Z]"
    r"|struct operand|\b(binary_decode|linked_destination)\b"
    r"|(->|\.)(arch|operation|destination|left|right|registers_written)\b")


def part_of(path):
    """The folder of trace/ that a path from the top of user/ lies in."""
    top, *rest = path.split("/")
    name = rest[0].split(".")[0] if top == "trace" else None
    return name if name in TRACE else None


def trace_complaint(source, header):
    own, other = part_of(source), part_of(header)
    if not header.startswith("trace/") or own == other:
        return None
    if own and (not other or TRACE.index(other) < TRACE.index(own)):
        return f"trace/{own} may not include {header}, which lies above it"
    name = header.split("/")[-1]
    if header in HIDDEN or name not in PUBLIC.get(other, {name}):
        return f"{header} is private to its folder"
    return None


def complaint(source, header):
    layer = source.split("/")[0]
    target = header.split("/")[0]
    if header.startswith("bpf/") and not header.endswith("/abi.h"):
        return part_of(source) != "kernel" and "only trace/kernel uses libbpf"
    if ".." in header:
        return "name headers from the top of user/"
    if target in DEPTH and target != layer and DEPTH[target] <= DEPTH[layer]:
        return f"{layer} may not include {target}"
    return trace_complaint(source, header)


def is_locator(source):
    return source.startswith("runtimes/") and source != "runtimes/plan.c"


def complaints(path):
    source = str(path.relative_to(ROOT / "user"))
    for number, line in enumerate(path.read_text().splitlines(), 1):
        found = re.match(r'#\s*include [<"](.*)[>"]', line)
        if found and (text := complaint(source, found[1])):
            yield f"{path.relative_to(ROOT)}:{number}: {text}"
        if is_locator(source) and (found := ARCHITECTURE.search(line)):
            yield (f"{path.relative_to(ROOT)}:{number}: {found[0]} depends on "
                   "the architecture; ask a question of binary/query.h")


if __name__ == "__main__":
    sources = sorted((ROOT / "user").rglob("*.[ch]"))
    sys.exit("\n".join(c for path in sources for c in complaints(path)) or 0)
