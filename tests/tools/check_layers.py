"""Checks that includes point down the layers, as docs/architecture.md says."""
import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
# From the top. Those on one line may not include each other.
LAYERS = [["main.c"], ["cli"], ["trace", "input", "output"], ["runtimes"],
          ["binary"], ["model"], ["base"]]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def complaint(layer, header):
    target = header.split("/")[0]
    if header.startswith("bpf/") and header != "bpf/abi.h":
        return layer != "trace" and "only trace/ uses libbpf"
    if ".." in header:
        return "name headers from the top of user/"
    if target in DEPTH and target != layer and DEPTH[target] <= DEPTH[layer]:
        return f"{layer} may not include {target}"
    return None


def complaints(path):
    layer = path.relative_to(ROOT / "user").parts[0]
    for number, line in enumerate(path.read_text().splitlines(), 1):
        found = re.match(r'#\s*include [<"](.*)[>"]', line)
        if found and (text := complaint(layer, found[1])):
            yield f"{path.relative_to(ROOT)}:{number}: {text}"


if __name__ == "__main__":
    sources = sorted((ROOT / "user").rglob("*.[ch]"))
    sys.exit("\n".join(c for path in sources for c in complaints(path)) or 0)
