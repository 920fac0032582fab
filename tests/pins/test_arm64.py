"""`inspect` finds the collector in Debian's arm64 builds, on any host.

LLVM's disassembler and the files' own USDT notes are the witnesses.
"""
import json
import os
import re
import subprocess

import pytest

from support import builds
from support.processes import run_gctrace

ROOT = builds.CACHE / "roots/arm64/usr"
LIBRARIES = ROOT / "lib/aarch64-linux-gnu"


def probes_in(path, *options):
    if not path.exists():
        assert not os.environ.get("CI"), f"{path} is not installed"
        pytest.skip(f"{path} is not installed")
    result = run_gctrace("inspect", "--json", *options, path)
    assert result.returncode == 0, result.stdout
    found = {}
    for probe in json.loads(result.stdout)["probes"]:
        found.setdefault(probe["role"], []).append(probe["address"])
    return found


def code(path, start, end):
    listing = subprocess.check_output(
        ["llvm-objdump", "-d", "--no-show-raw-insn", "--print-imm-hex",
         f"--start-address={start}", f"--stop-address={end}", path], text=True)
    return [" ".join(line.split()) for line in
            re.findall(r"^ *[0-9a-f]+: +\t(.*)", listing, re.M)]


def function_around(path, address):
    records = subprocess.check_output(["readelf", "-wf", path], text=True)
    ranges = (range(int(start, 16), int(end, 16))
              for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", records))
    return next(each for each in ranges if address in each)


@pytest.mark.parametrize("path", [ROOT / "bin/python3.11",
                                  LIBRARIES / "libpython3.11.so.1.0"],
                         ids=["program", "library"])
def test_python(path):
    probes = probes_in(path, "--method", "code")
    start = probes_in(path, "--method", "usdt")["gc__start"][0]
    collector = function_around(path, start)
    entry, = probes["entry"]
    assert entry in collector[:64]
    listing = code(path, collector.start, collector.stop)
    assert probes["exit"] == [address for address, instruction
                              in zip(collector[::4], listing)
                              if instruction == "ret"]


def test_ruby():
    path = LIBRARIES / "libruby-3.1.so.3.1"
    probes = probes_in(path)
    assert len(probes["enter"]) >= 4 and probes["marked"]
    for role, change in (("enter", r"orr w\d+, w\d+, #0x20$"),
                         ("exit", r"and w\d+, w\d+, #0xffffffdf$")):
        for address in probes[role]:
            before = code(path, address - 64, address + 4)
            assert any(re.match(change, each) for each in before), before
            assert any(re.match(r"str[bh] .*#0x10]$", each) for each in before)
