"""The arm64 test builds, and LLVM's view of their code, on any host."""
import collections
import os
import re
import subprocess

import pytest

from support import builds

Instruction = collections.namedtuple("Instruction",
                                     "address word name operands")
EXCLUSIVE_LOAD = re.compile(r"lda?x[rp][bh]?$")
EXCLUSIVE_STORE = re.compile(r"stl?x[rp][bh]?$")
SIMULATED = re.compile(r"(b|bl|b\...|[ct]bn?z|br|blr|ret|adrp?)$")
OTHERS_REFUSED = re.compile(r"(aut.*|(ret|bl?r)a[ab]z?|svc|brk|yield|wf[ei])$")


def installed(pattern):
    """The file in the tests' cache that the pattern finds."""
    path = min(builds.CACHE.glob(pattern), default=None)
    if not path:
        assert not os.environ.get("CI"), f"{pattern} is not installed"
        pytest.skip(f"{pattern} is not installed")
    return path


def disassemble(path, start=0, end=1 << 62):
    listing = subprocess.check_output(
        ["llvm-objdump", "-d", "--print-imm-hex", "--mattr=+v8.5a,+sve,+mte",
         f"--start-address={start}", f"--stop-address={end}", path], text=True)
    return [Instruction(int(address, 16),
                        int.from_bytes(bytes.fromhex(word), "little")
                        if " " in word else int(word, 16), name, operands)
            for address, word, name, operands in re.findall(
                r"^ *(\w+): +(\w[\w ]*\w) *\t(\S+)\t?(.*)", listing, re.M)]


def is_refused(instruction):
    """Whether the kernel refuses a probe on it."""
    name = instruction.name
    loads_literal = name.startswith("ldr") and "[" not in instruction.operands
    return loads_literal or any(
        kind.match(name)
        for kind in (EXCLUSIVE_LOAD, EXCLUSIVE_STORE, OTHERS_REFUSED))
