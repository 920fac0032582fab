"""Looks into ELF files with binutils, and changes copies of them."""
import json
import re
import struct
import subprocess

from support.processes import run_gctrace


def tool(*command):
    return subprocess.run(list(map(str, command)), capture_output=True,
                          text=True, errors="replace").stdout


def inspect(path, *options):
    result = run_gctrace("inspect", "--json", *options, path)
    answer = json.loads(result.stdout)
    assert result.returncode == ("reason" in answer)
    return answer


def file_offset(path, address):
    for line in re.findall(r"LOAD +(.*)", tool("readelf", "-lW", path)):
        offset, start, _, size = (int(word, 16) for word in line.split()[:4])
        if start <= address < start + size:
            return address - start + offset
    raise ValueError(f"{address:#x} is not in the file")


def instructions_at(path, addresses):
    """What objdump, sweeping the whole file, finds at each of them."""
    wanted = "|".join(f"{address:x}" for address in addresses)
    lines = tool("sh", "-c", 'objdump -d --no-show-raw-insn "$0" | '
                 'grep -E "^ *($1):"', path, wanted).splitlines()
    return {int(address, 16): text.strip()
            for address, text in (line.split(":", 1) for line in lines)}


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def patch_symbol(path, name, data):
    found = re.search(rf"(\w+) \w {name}\b", tool("nm", "-D", path))
    patch(path, file_offset(path, int(found[1], 16)), data)


def claim_python_version(path, minor):
    patch_symbol(path, "Py_Version", struct.pack("<Q", 3 << 24 | minor << 16
                                                 | 0xf0))


def has_usdt(path):
    return "gc__" in tool("readelf", "-n", path)


def remove_usdt(path):
    subprocess.run(["objcopy", "-R", ".note.stapsdt", path], check=True)


def remove_section_headers(path):
    patch(path, 0x28, bytes(8))
    patch(path, 0x3c, bytes(4))
