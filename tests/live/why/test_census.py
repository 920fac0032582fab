"""`gctrace heap` against the runtime's own view of its objects."""
import json
import mmap
import os
import pathlib
import re
import subprocess
import time

import pytest

from support import builds, php
from support.processes import GCTRACE, PATIENCE, run_gctrace, wait_until

COUNT = 20_000
WITHIN = 0.001


@pytest.fixture
def filled(spawn):
    def run(build):
        target = spawn(build.command("heap"), build.env).ready()
        target.ask(f"fill {COUNT}")
        return target
    return run


def types_in(output):
    process, = json.loads(output)["processes"]
    return {row["type"]: row for row in process["types"]}


def census(pid, *options):
    done = run_gctrace("heap", "--json", "-p", pid, *options)
    assert done.returncode == 0, done.stderr
    return types_in(done.stdout)


def ages(row):
    return row["young"], row["old"], row["frozen"]


@pytest.mark.core
@pytest.mark.sanitized
def test_python_equals_get_objects(any_python, filled):
    target = filled(any_python)
    types = census(target.pid)
    own = target.ask("truth")
    own[r"__main__.Größe\x1b[31m<b>"] = own.pop("__main__.Größe\x1b[31m<b>")
    large = {name for name, (objects, _) in own.items() if objects >= COUNT}
    assert len(large) > 10
    for name in large:
        objects, size = own[name]
        assert types[name]["objects"] == pytest.approx(objects, rel=WITHIN)
        assert types[name]["bytes"] == pytest.approx(size, rel=0.01), name
    assert {name for name in types if types[name]["objects"] >= COUNT} == large
    sizes = [row["bytes"] for row in types.values()]
    assert sizes == sorted(sizes, reverse=True)

    found = [ages(types[f"__main__.{name}"])
             for name in ("Young", "Product", "Frozen")]
    assert found == (
        [(None, None, 0), (None, None, 0), (None, None, COUNT)]
        if any_python.free_threaded
        else [(COUNT, 0, 0), (0, COUNT, 0), (0, 0, COUNT)])


def test_python_while_it_allocates_and_collects(any_python, filled):
    """Without the GIL, a page or two of the allocator's can move during the
    scan. Each holds 614 of these objects, so 0.1% takes a larger pool."""
    churned = 2_000_000 if any_python.free_threaded else 100_000
    target = filled(any_python)
    target.ask(f"churn {churned}")
    for _ in range(5):
        types = census(target.pid)
        assert types["__main__.Product"]["objects"] == COUNT
        assert types["__main__.Churned"]["objects"] == pytest.approx(
            churned, rel=WITHIN)
        assert types["__main__.Product"]["old"] in (COUNT, None)


@pytest.mark.sanitized
def test_holders(any_python, filled):
    target = filled(any_python)
    types = census(target.pid, "--holders")
    for name, path in {
        "Product": "PRODUCTS > dict",
        "Slotted": "CACHE > Cache.by_id > dict > Session.items > list",
        "Queued": "QUEUE > deque",
        "Member": "MEMBERS > set",
        "Paired": "PAIRS > tuple > tuple",
        "Memo": "remember > _lru_cache_wrapper",
        "Shared": "Cache > type.shared > list",
        "Link": "CHAIN > Link.following",
    }.items():
        row = types[f"__main__.{name}"]
        assert row["held_by"][0] == f"__main__.{path} > {name}"
        assert sum(row["held_objects"]) == row["objects"]
        assert row["unreached"] == 0
    assert types["__main__.Product"]["held_by"][1:] == [
        "__main__.FEATURED > Product"]


def test_holders_in_a_list_that_keeps_moving(python, spawn):
    target = spawn(python.command("heap"), python.env).ready()
    target.ask("keep_moving 8")
    for _ in range(20):
        row = census(target.pid, "--holders")["__main__.Leaked"]
        assert (row["held_by"], row["unreached"]) == (
            ["__main__.MOVING > list > Leaked"], 0)


@pytest.mark.core
@pytest.mark.sanitized
def test_ruby_equals_each_object(any_ruby, filled):
    target = filled(any_ruby)
    old = target.ask("old_objects")
    types = census(target.pid)
    own = target.ask("truth")
    assert own.keys() == {"Shop::Product", "Special", "Young", "String",
                          "Array", "(anonymous Struct)"}
    for name, objects in own.items():
        assert types[name]["objects"] == pytest.approx(objects, rel=WITHIN)
    assert ages(types["Young"]) == (COUNT, 0, None)
    assert ages(types["Shop::Product"]) == (0, COUNT, None)
    assert types["Young"]["bytes"] == 40 * COUNT
    assert sum(row["old"] for row in types.values()) == pytest.approx(
        old, rel=WITHIN)

    target.ask("churn 50000")
    assert census(target.pid)["Shop::Product"]["objects"] == COUNT


@pytest.mark.parametrize("runtime", ["python", "ruby"])
def test_growth(copy_of, filled, spawn, runtime):
    target = filled(copy_of(runtime))
    target.ask("leak 100")
    runs = [spawn([GCTRACE, "heap", "-p", target.pid, "-d", "3s", *options],
                  stderr=subprocess.PIPE) for options in (["--json"], [])]
    for run in runs:
        assert b"counting again in 3.00s" in run.process.stderr.readline()
    target.ask("leak 5000")
    as_json, text = (run.process.communicate(timeout=PATIENCE)[0].decode()
                     for run in runs)
    name, row = next(iter(types_in(as_json).items()))
    assert name.endswith("Leaked")
    assert (row["objects_change"], row["objects"]) == (5000, 5100)
    assert "Leaked grew the most: by 5000 objects" in " ".join(text.split())
    assert "Product" not in text


def memory_of(pid):
    figures = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
    return {name: int(kib)
            for name, kib in re.findall(r"(\w+): +(\d+) kB", figures)}


def present_pages(pid):
    """Unlike the resident size, this has mappings of the zero page."""
    pages = set()
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap:
        for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(each, 16) // mmap.PAGESIZE
                          for each in line.split()[0].split("-"))
            if "[v" not in line:
                pagemap.seek(8 * start)
                flags = pagemap.read(8 * (end - start))[7::8]
                pages.update(page for page, byte in enumerate(flags, start)
                             if byte >> 7)
    return pages


def switches(pid):
    return re.findall(r"ctxt_switches:\s+(\d+)",
                      pathlib.Path(f"/proc/{pid}/status").read_text())


@pytest.mark.core
@pytest.mark.parametrize("runtime, name, options", [
    ("python", "__main__.Product", ["--holders"]),
    ("ruby", "Shop::Product", [])])
def test_a_fork_is_left_as_it_was(copy_of, filled, runtime, name, options):
    target = filled(copy_of(runtime))
    if runtime == "python":
        target.ask("reserve 256")
    pid = target.ask("hand_over")

    def state():
        return memory_of(pid)["Private_Dirty"], switches(pid)

    before, present = wait_for_rest(state), present_pages(pid)
    assert memory_of(pid)["Shared_Dirty"] > 4 * before[0]
    types = census(pid, *options)
    assert types[name]["objects"] == COUNT and {"dict", "Hash"} & types.keys()
    assert state() == before
    # The kernel may reclaim a page at any time, but none may be brought in.
    assert present and not present_pages(pid) - present


def wait_for_rest(state):
    def unchanged():
        before = state()
        time.sleep(0.2)
        return before == state() and before
    return wait_until(unchanged, "the fork to come to rest")


@pytest.mark.sanitized
def test_the_text_answers_first_and_keeps_names_inert(python, filled):
    target = filled(python)
    target.ask("hand_over")
    done = run_gctrace("heap", "--holders", "-p", target.pid)
    heading, answer, *rest = done.stdout.splitlines()
    assert re.match(rf"{target.pid} heap\.py \(python 3\.", heading)
    assert re.match(r"  \d+ objects take [\d.]+ MiB\. The largest type is",
                    answer)
    assert re.search(r" OBJECTS +BYTES +OLD +FROZEN  TYPE\n", done.stdout)
    assert "__main__.PRODUCTS > dict > Product.tags > list" in done.stdout
    assert r"Größe\x1b[31m<b>" in done.stdout and "\x1b" not in done.stdout
    assert f"pgrep -P {target.pid}" in done.stderr


def test_a_large_heap_shows_progress(python, spawn):
    target = spawn(python.command("heap"), python.env).ready()
    target.ask("ballast 300")
    done = run_gctrace("heap", "-p", target.pid)
    assert done.stderr == f"gctrace: read 256 MiB of process {target.pid}\n"


@pytest.mark.sanitized
def test_damaged_memory(any_build, spawn):
    """GCTRACE_TEST_ROUNDS makes it a longer search."""
    rounds = int(os.environ.get("GCTRACE_TEST_ROUNDS", 24))
    target = spawn(any_build.command("heap"), any_build.env).ready()
    target.ask("fill 300")
    counted = subprocess.check_output(
        [pathlib.Path(GCTRACE).parent / "tests/damaged_census",
         str(target.pid), str(rounds)], timeout=PATIENCE * rounds / 24)
    assert int(counted) > rounds / 2


def refusal(*arguments, status=1):
    done = run_gctrace("heap", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


def test_refusals(folder, spawn, start, ruby):
    other = start(php.private_copy("debian", folder))
    assert ("its runtime is php, and a census is only for CPython and "
            "CRuby") in (
        refusal("-p", other.pid))
    assert "neither CPython nor CRuby" in refusal("-p", spawn(["cat"]).pid)
    assert "no such process" in refusal("-p", 999_999_999)
    assert "for Python only" in refusal("-p", start(ruby).pid, "--holders")
    assert "with -p" in refusal(1234, status=2)


def test_a_layout_that_fails_its_checks(folder, spawn):
    """This Ruby claims a version that keeps classes' names elsewhere."""
    build = builds.private_copy("ruby", folder)
    build.probed.write_bytes(build.probed.read_bytes().replace(
        build.version.encode() + b"\0", b"3.4.9\0"))
    target = spawn([build.program, "--disable-gems", "-e",
                    "puts $$; $stdout.flush; gets"], build.env).ready()
    assert "not laid out as in CRuby 2.7 to 4.0" in refusal("-p", target.pid)


def test_a_process_that_ends_between_two_counts(python, start, spawn):
    lasting, ending = start(python), start(python)
    run = spawn([GCTRACE, "heap", "--json", "-d", "2s", "-p",
                 f"{lasting.pid},{ending.pid}"], stderr=subprocess.PIPE)
    run.process.stderr.readline()
    ending.finish()
    output, errors = run.process.communicate(timeout=PATIENCE)
    assert run.wait() == 1 and f"{ending.pid}: it ended".encode() in errors
    assert "dict" in types_in(output)
