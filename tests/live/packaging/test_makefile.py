"""The Makefile's variables, its rebuilds, and what `make setup` installs."""
import os
import re
import shutil
import subprocess

import pytest

from support import builds

CHECKOUT = builds.TESTS.parent
OBJECT, BPF_OBJECT = "user/base/memory.o", "bpf/php.bpf.o"
TEST_RUNTIMES = {"ghc", "openjdk-17-jdk-headless", "chromium"}


@pytest.fixture
def make(folder):
    """Builds in the folder, without the settings of the make that runs us."""
    def run(*words, status=0):
        result = subprocess.run(
            ["make", "-C", CHECKOUT, f"BUILD={folder}", *words], text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env={"PATH": os.environ["PATH"]})
        assert result.returncode == status, result.stdout
        return result.stdout
    return run


@pytest.mark.parametrize("name, relevant, irrelevant", [
    (OBJECT, "CFLAGS=-O0", "LDFLAGS=-s"),
    (OBJECT, "CPPFLAGS=-DWORDS='\"a, #b\"'", "LDFLAGS=-s"),
    (BPF_OBJECT, "CPPFLAGS=-DWORD", "CFLAGS=-O0")])
def test_new_flags_rebuild_what_they_affect(make, folder, name, relevant,
                                            irrelevant):
    target = folder / name
    make(target)
    make("-q", target, relevant, status=1)
    make("-q", target, irrelevant)
    assert relevant.split("=", 1)[1] in make(target, relevant)
    make("-q", target, relevant)
    make("-q", target, status=1)


def test_new_linker_flags_only_link(make, folder):
    make(*(folder / "flags" / step for step in ("c", "bpf", "link")))
    for line in make("-n").splitlines():
        if line.startswith("mkdir -p"):
            os.makedirs(line.split()[-1], exist_ok=True)
    make("--touch", folder / "gctrace")
    make("-q", folder / "gctrace")
    command, = re.findall("^clang .*", make("-n", "LDFLAGS=-s"), re.M)
    assert f" -s -o {folder}/gctrace " in command


@pytest.mark.parametrize("setting, bpf, debian", [
    ("ARCH=x86_64", "x86", "amd64"), ("ARCH=amd64", "x86", "amd64"),
    ("ARCH=aarch64", "arm64", "arm64"), ("ARCH=arm64", "arm64", "arm64"),
    ("CC=clang --target=aarch64-linux-gnu", "arm64", "arm64")])
def test_the_architecture_reaches_every_step(make, setting, bpf, debian):
    commands = make("-n", setting)
    assert set(re.findall(r"-D__TARGET_ARCH_(\w+)", commands)) == {bpf}
    compiler = re.search(r"^(clang.*) -std=", commands, re.M)[1]
    machine = subprocess.check_output([*compiler.split(), "-dumpmachine"])
    assert machine.startswith(b"x86_64" if bpf == "x86" else b"aarch64")
    assert re.search(rf"DEB_HOST_ARCH={debian} .*_{debian}\.deb",
                     make("-n", "deb", "MAKE=true", setting))


def test_an_architecture_that_cannot_be_built_is_refused(make):
    assert "set ARCH to" in make("-n", "ARCH=mips", status=2)
    assert "set CC to" in make("-n", "ARCH=arm64", "CC=clang -target x86_64",
                               status=2)


def test_a_tidy_stamp_depends_only_on_included_headers(make, folder):
    (folder / "clang-tidy").symlink_to("/bin/true")
    stamp = folder / "tidy/bpf/runtimes/php/probes.bpf.c.ok"
    settings = "BPF_HEADERS=", f"PATH={folder}:{os.environ['PATH']}"
    make(stamp, *settings)
    make("-q", stamp, *settings, "--what-if=bpf/runtimes/go/abi.h")
    make("-q", stamp, *settings, "--what-if=bpf/runtimes/php/abi.h", status=1)


@pytest.fixture
def installed_for(make, folder):
    """Runs the command of `make setup` where apt only prints its orders."""
    script = shutil.copy(builds.TESTS / "tools/install-packages", folder)
    (folder / "dpkg-query").symlink_to("/bin/false")
    (folder / "apt-get").symlink_to("/bin/echo")
    for name in "unpack-packages", "unpack-roots":
        (folder / name).write_text("#!/bin/sh\necho unpacked\n")
        (folder / name).chmod(0o755)

    def run(*targets):
        arguments = re.search("^tests/tools/install-packages(.*)",
                              make("-n", "setup", *targets), re.M)[1].split()
        return set(subprocess.check_output(
            [script, *arguments], text=True,
            env={"PATH": f"{folder}:{os.environ['PATH']}"}).split())
    return run


def test_setup_installs_what_its_targets_need(installed_for):
    demo, test = installed_for("demo"), installed_for("test")
    assert {"clang", "libbpf-dev", "python3", "ruby"} <= demo
    assert not demo & {*TEST_RUNTIMES, "python3-pytest", "unpacked"}
    assert {*demo, *TEST_RUNTIMES, "unpacked"} <= test == installed_for()
    assert "qemu-system-x86" not in test
    assert "ruby" not in installed_for("all")
