"""Compares the code that a process has in memory with its file."""
import collections
import os
import pathlib

from support import builds, elf

PAGE = os.sysconf("SC_PAGE_SIZE")
# What the kernel writes over a probed instruction: int3, or brk #5.
TRAP = {"x86_64": b"\xcc", "aarch64": b"\xa0\x00\x20\xd4"}[builds.CPU]
Mapping = collections.namedtuple("Mapping", "address size offset")


def code_mappings(pid, path):
    """Where the process has the file mapped to be run."""
    name, found = os.path.realpath(path), []
    for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights, offset, _, _, *mapped = line.split(maxsplit=5)
        if mapped == [name] and "x" in rights:
            start, end = (int(word, 16) for word in span.split("-"))
            found.append(Mapping(start, end - start, int(offset, 16)))
    return found


def differences(one, other):
    """The indexes at which they differ, as far as both reach."""
    for start in range(0, len(one), PAGE):
        pages = one[start:start + PAGE], other[start:start + PAGE]
        if pages[0] != pages[1]:
            yield from (start + index for index, (mine, theirs)
                        in enumerate(zip(*pages)) if mine != theirs)


def changed_offsets(pid, path):
    """The offsets in the file at which the process has other code."""
    mappings, changed = code_mappings(pid, path), set()
    assert mappings, f"{pid} does not run {path}"
    with open(f"/proc/{pid}/mem", "rb") as memory, open(path, "rb") as file:
        for address, size, offset in mappings:
            loaded = os.pread(memory.fileno(), size, address)
            assert len(loaded) == size, f"cannot read the code of {pid}"
            stored = os.pread(file.fileno(), size, offset)
            changed |= {offset + at - at % len(TRAP)
                        for at in differences(loaded, stored)}
    return changed


def sites(path):
    """The offsets in the file at which gctrace places its probes."""
    return {probe["offset"] for probe in elf.inspect(path)["probes"]}


def addresses(pid, path, offsets):
    """Of those offsets that the process still runs from the file."""
    return [address + wanted - offset
            for address, size, offset in code_mappings(pid, path)
            for wanted in offsets if offset <= wanted < offset + size]


def all_placed(pid, path, offsets):
    """Reads just those bytes, so it is cheap enough to poll with."""
    with open(f"/proc/{pid}/mem", "rb") as memory:
        found = [os.pread(memory.fileno(), len(TRAP), address)
                 for address in addresses(pid, path, offsets)]
    return found == [TRAP] * len(offsets)
