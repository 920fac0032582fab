"""The arm64 decoder agrees with LLVM's on every instruction of whole files."""
import os
import pathlib
import re
import subprocess

import pytest

from support import arm64

FLOWS = {"call": r"bl|blr.*", "jump": r"b|br|bra.*",
         "branch": r"b\...|[ct]bn?z", "return": r"ret.*",
         "trap": r"brk|hlt|udf"}
# Their first operand is no result, or not always.
ONLY_READ = re.compile(r"st|cm[pn]$|ccm|tst|[ct]bn?z|br|blr|ret|prf|ctermeq")


def decode(instructions):
    program = pathlib.Path(os.environ["GCTRACE"]).parent / "tests/decode_arm64"
    words = "".join(f"{each.address:x} {each.word:x}\n"
                    for each in instructions)
    lines = subprocess.check_output([program], input=words, text=True)
    return [line.split() for line in lines.splitlines()]


def flow_of(name):
    return next((flow for flow, names in FLOWS.items()
                 if re.fullmatch(names, name)), "on")


def agrees(llvm, expected_flow, flow, cost, destination, written):
    target = flow != "on" and re.search(r"0x(\w+) <", llvm.operands)
    result = re.match(r"[wx](\d+)\b", llvm.operands)
    return (flow == expected_flow
            and destination == (target[1] if target else "0")
            and (cost == "simulated") == bool(arm64.SIMULATED.match(llvm.name))
            and (cost == "forbidden" or not arm64.is_refused(llvm))
            and (not result or ONLY_READ.match(llvm.name)
                 or int(written, 16) >> int(result[1]) & 1))


# The C library has atomics, SVE, memory tags and system calls.
@pytest.mark.parametrize("name", ["libruby-3.?.so.3.?", "libc.so.6"])
def test_flow_probes_and_results(name):
    instructions = [each for each in arm64.disassemble(arm64.installed(
        f"roots/arm64-13/usr/lib/*/{name}")) if each.name != "<unknown>"]
    flows = {name: flow_of(name)
             for name in {each.name for each in instructions}}
    decoded = decode(instructions)
    assert len(decoded) == len(instructions) > 200_000
    wrong = {llvm.name: (llvm, ours)
             for llvm, ours in zip(instructions, decoded)
             if not agrees(llvm, flows[llvm.name], *ours)}
    assert not wrong
