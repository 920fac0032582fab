"""gctrace inspect: real builds, and files that are damaged or hostile."""
import concurrent.futures
import os
import pathlib
import random
import re
import shutil
import struct

import pytest

from support import builds, elf, php
from support.processes import GCTRACE, run_gctrace


def assert_on_instruction_starts(path, probes):
    found = elf.instructions_at(path, [probe["address"] for probe in probes])
    for probe in probes:
        assert probe["address"] in found
        assert probe["offset"] == elf.file_offset(path, probe["address"])


def test_every_offset_starts_an_instruction(any_build):
    answer = elf.inspect(any_build.probed)
    assert (answer["runtime"], answer["version"], answer["method"]) == (
        any_build.runtime, any_build.version, "code")
    probes = answer["probes"]
    assert "exit" in {probe["role"] for probe in probes}
    if elf.has_usdt(any_build.probed):
        probes += elf.inspect(any_build.probed, "--method", "usdt")["probes"]
    assert_on_instruction_starts(any_build.probed, probes)


def test_as_text_and_without_root(python, folder, monkeypatch):
    probes = elf.inspect(python.probed)["probes"]
    monkeypatch.setattr("support.processes.GCTRACE",
                        shutil.copy(GCTRACE, folder))
    title, _, *lines = run_gctrace("inspect", python.probed,
                                   user=65534).stdout.splitlines()
    assert title == f"{python.probed}: python {python.version}, method code"
    assert [line.split()[:2] for line in lines] == [
        [probe["role"], hex(probe["offset"])] for probe in probes]


@pytest.mark.core
def test_another_tracers_breakpoints_are_not_read_as_code(python, start,
                                                          trace):
    before = elf.inspect(python.probed)
    trace("-p", start(python).pid)
    assert elf.inspect(python.probed) == before


@pytest.mark.parametrize("content, words", [
    (b"", "not an ELF file"),
    (b"#!/bin/sh\nexec python3\n", "a script"),
    (b"\x7fELF", "cut short"),
    (b"\x7fELF\x01\x01\x01" + bytes(200), "not built for x86-64"),
    (b"MZ" + bytes(500), "not an ELF file"),
])
def test_a_refusal_names_the_file_and_the_remedy(folder, content, words):
    path = folder / "python3"
    path.write_bytes(content)
    result = run_gctrace("inspect", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(f"gctrace: cannot trace {path}: .*{words}.*; .*\n",
                        result.stderr)


def test_what_is_not_a_file_is_refused_at_once(folder):
    os.mkfifo(folder / "pipe")
    for path in folder / "pipe", folder, "/dev/zero":
        assert "not a regular file" in elf.inspect(path)["reason"]
    assert "No such file" in elf.inspect(folder / "missing")["reason"]


def test_a_launcher_points_to_its_library(ruby):
    if ruby.program == ruby.probed:
        pytest.skip("this Ruby has no library")
    assert "libruby" in elf.inspect(ruby.program)["reason"]


def test_a_php_whose_runs_cannot_be_counted_is_refused(folder):
    path = php.private_copy("debian", folder).probed
    banner = b"X-Powered-By: PHP/"
    path.write_bytes(path.read_bytes().replace(banner + b"8.2",
                                               banner + b"7.3"))
    assert "older than 7.4" in elf.inspect(path)["reason"]


def test_another_architecture_is_named(python, folder):
    path = builds.copy_file(python.probed, folder / "riscv")
    elf.patch(path, 18, struct.pack("<H", 243))  # RISC-V
    answer = elf.inspect(path)
    assert answer["runtime"] == "python"
    assert "not built for x86-64" in answer["reason"]


@pytest.mark.parametrize("runtime", ["python", "ruby"])
def test_truncated_files_are_refused(runtime, copy_of, folder):
    whole = copy_of(runtime).probed.read_bytes()
    for size in 63, 64, 500, 4096, len(whole) // 2, len(whole) * 9 // 10:
        (folder / "cut").write_bytes(whole[:size])
        assert re.search("cut short|damaged",
                         elf.inspect(folder / "cut")["reason"])


def test_a_note_that_points_into_an_instruction(python, folder):
    if not elf.has_usdt(python.probed):
        pytest.skip("this distribution's Python has no USDT probes")
    path = builds.copy_file(python.probed, folder / "python")
    site = elf.inspect(path, "--method", "usdt")["probes"][0]["address"]
    note = path.read_bytes().index(b"stapsdt\0" + struct.pack("<Q", site))
    elf.patch(path, note + 8, struct.pack("<Q", site + 2))
    assert "a note points" in elf.inspect(path, "--method", "usdt")["reason"]


@pytest.mark.parametrize("runtime", ["python", "ruby"])
def test_damaged_tables_never_move_a_probe(runtime, copy_of, folder):
    """The code is left alone, so the intact file's listing is the truth."""
    original = copy_of(runtime).probed
    whole, rng = original.read_bytes(), random.Random(13)
    sections = re.findall(
        r"\.(?:eh_frame\S*|dyn\S+|rela\S+|note\S+) +\w+ +\w+ (\w+) (\w+)",
        elf.tool("readelf", "-SW", original))
    accepted, refusals = {}, 0
    for _ in range(150):
        start, size = (int(word, 16) for word in rng.choice(sections))
        damaged = bytearray(whole)
        for _ in range(rng.choice([1, 30, 3000])):
            damaged[start + rng.randrange(size)] ^= 1 << rng.randrange(8)
        (folder / "damaged").write_bytes(damaged)
        answer = elf.inspect(folder / "damaged")
        assert "crashed" not in answer.get("reason", "")
        refusals += not answer["probes"]
        accepted.update((probe["offset"], probe) for probe in answer["probes"])
    assert accepted and refusals
    assert_on_instruction_starts(original, list(accepted.values()))


def elf_files(*tops):
    for top in tops:
        for parent, _, names in os.walk(top):
            for path in (os.path.join(parent, name) for name in names):
                if os.path.isfile(path) and not os.path.islink(path):
                    with open(path, "rb") as file:
                        if file.read(4) == b"\x7fELF":
                            yield path


# Text that each runtime holds, and that gctrace does not look for.
HALLMARKS = {"python": b"unreachable", "ruby": b"objspace",
             "luajit": b"luaJIT_BC_", "ghc": b"allocated in the heap",
             "ark": b"GCScopedStats", "php": b"Zend Engine",
             "jvm": b"HeapDumpOnOutOfMemoryError", "go": b"GOMAXPROCS",
             "node": b"NODE_OPTIONS", "packed": b"upx.sf.net",
             "deno": b"DENO_DIR", "bun": b"BUN_INSTALL", "pypy": b"PYPYLOG",
             "dotnet": b"System.GC", "erlang": b"beam_load"}


@pytest.mark.slow
def test_of_the_whole_system_only_runtimes_are_accepted():
    paths = [*elf_files("/usr/bin", "/usr/lib"), GCTRACE]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        answers = list(pool.map(elf.inspect, paths))

    assert {answer["runtime"] for answer in answers} >= {"python", "ruby"}
    for answer in answers:
        assert "crashed" not in answer.get("reason", ""), answer
        if answer["runtime"]:
            content = pathlib.Path(answer["file"]).read_bytes()
            assert HALLMARKS[answer["runtime"]] in content, answer
