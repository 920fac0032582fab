"""`inspect` finds the collector in arm64 builds, on any host.

LLVM's disassembler, and the files' symbols and USDT notes, are the witnesses.
"""
import json
import re
import subprocess

import pytest

from support import arm64, builds, golang, roots
from support.processes import run_gctrace

DEBIAN_12 = "roots/arm64-12/usr"
FOREIGN = "it is built for arm64, so this machine cannot trace it"
EXCLUSIVE_BYTES = 128  # The most that Arm allows between load and store.
CONDA = builds.conda_names("arm64-python")
PYTHONS = {name: f"conda/{name}/bin/python3" for name in CONDA} | {
    f"{name}+lib": f"conda/{name}/lib/libpython3.*.so.1.0" for name in CONDA
    if name != "arm64-python-3.13"}  # Its library is a package of its own.


def plan_of(path, *options):
    result = run_gctrace("inspect", "--json", *options, path)
    assert result.returncode == 0, result.stdout
    return json.loads(result.stdout)


def addresses(plan, role):
    return [probe["address"] for probe in plan["probes"]
            if probe["role"] == role]


def assert_harmless(path, address):
    *before, probed = arm64.disassemble(path, address - EXCLUSIVE_BYTES,
                                        address + 4)
    assert probed.address == address and not arm64.is_refused(probed), probed
    exclusives = [each.name for each in before
                  if arm64.EXCLUSIVE_LOAD.match(each.name)
                  or arm64.EXCLUSIVE_STORE.match(each.name)]
    assert not exclusives or arm64.EXCLUSIVE_STORE.match(exclusives[-1])


def whole_plan(path, runtime, *options):
    """One that lacks nothing, and whose probes are harmless."""
    plan = plan_of(path, *options)
    assert plan["runtime"] == runtime and plan["probes"]
    assert plan.get("note", FOREIGN) == FOREIGN
    for probe in plan["probes"]:
        assert_harmless(path, probe["address"])
    return plan


def stripped(path, folder):
    subprocess.run(["aarch64-linux-gnu-strip", "-o", folder / "stripped",
                    path], check=True)
    return folder / "stripped"


def functions_at(path, wanted):
    """By the symbols, without the endings that a compiler gives to clones."""
    listing = subprocess.check_output(["llvm-nm", "-SC", path], text=True)
    return {re.sub(r"\.(lto_priv|constprop|isra|part)\..*|\(.*", "", name)
            for start, size, name in re.findall(r"^(\w+) (\w+) [tT] (.*)",
                                                listing, re.M)
            for address in wanted
            if 0 <= address - int(start, 16) < int(size, 16)}


@pytest.mark.parametrize("name", roots.names("arm64"))
def test_debians_runtimes(name):
    folder, pattern = roots.place_of_collector(name)
    path = arm64.installed(f"roots/{folder.name}/{pattern}")
    assert whole_plan(path, name.split("/")[1])["method"] == "code"


@pytest.mark.parametrize("release", [12, 13])
def test_debians_jdk(release, tmp_path):
    path = arm64.installed(
        f"roots/arm64-{release}/usr/lib/jvm/java-??-*/lib/server/libjvm.so")
    whole = whole_plan(path, "jvm")
    by_notes = plan_of(stripped(path, tmp_path))
    assert by_notes["method"] == "usdt"
    for role in "begin", "end":
        assert addresses(by_notes, role) == addresses(whole, role)
    for probe in by_notes["probes"]:
        assert_harmless(path, probe["address"])
    assert functions_at(path, addresses(by_notes, "begin")) == {
        "RuntimeService::record_safepoint_begin"}
    assert whole_plan(path, "jvm", "--method", "code")["method"] == "code"


@pytest.mark.parametrize("name", PYTHONS)
def test_conda_forges_pythons(name, tmp_path):
    path = arm64.installed(PYTHONS[name])
    plan = whole_plan(stripped(path, tmp_path), "python")
    found = functions_at(path, [*addresses(plan, "entry"),
                                *addresses(plan, "exit")])
    assert found and found <= {"collect", "gc_collect_main", "_PyGC_Collect"}


@pytest.mark.parametrize("toolchain", [golang.DISTRIBUTION, golang.CURRENT])
def test_go(toolchain, tmp_path, monkeypatch):
    arm64.installed("conda/go" if toolchain == golang.CURRENT
                    else "unpacked/go")
    monkeypatch.setenv("GOARCH", "arm64")
    path = golang.program(tmp_path, "plain", toolchain).program
    plan = whole_plan(stripped(path, tmp_path), "go")
    assert functions_at(path, addresses(plan, "sweep-stop")) == {
        "runtime.gcStart"}
    assert functions_at(path, addresses(plan, "mark-stop")) == {
        "runtime.gcMarkDone"}


def function_around(path, address):
    records = subprocess.check_output(["readelf", "-wf", path], text=True)
    ranges = (range(int(start, 16), int(end, 16))
              for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", records))
    return next(each for each in ranges if address in each)


@pytest.mark.parametrize("file", ["bin/python3.11",
                                  "lib/*/libpython3.11.so.1.0"])
def test_pythons_probes_bracket_its_usdt_probe(file):
    path = arm64.installed(f"{DEBIAN_12}/{file}")
    plan = plan_of(path, "--method", "code")
    start = addresses(plan_of(path, "--method", "usdt"), "gc__start")[0]
    collector = function_around(path, start)
    entry, = addresses(plan, "entry")
    assert entry in collector[:64]
    assert addresses(plan, "exit") == [
        each.address
        for each in arm64.disassemble(path, collector.start, collector.stop)
        if each.name == "ret"]


def test_rubys_probes_follow_the_changes_of_its_flag():
    path = arm64.installed(f"{DEBIAN_12}/lib/*/libruby-3.1.so.3.1")
    plan = plan_of(path)
    assert len(addresses(plan, "enter")) >= 4 and addresses(plan, "marked")
    for role, change in (("enter", r"orr w\d+, w\d+, #0x20$"),
                         ("exit", r"and w\d+, w\d+, #0xffffffdf$")):
        for address in addresses(plan, role):
            before = [f"{each.name} {each.operands}" for each in
                      arm64.disassemble(path, address - 64, address + 4)]
            assert any(re.match(change, each) for each in before), before
            assert any(re.match(r"str[bh] .*#0x10]$", each) for each in before)
