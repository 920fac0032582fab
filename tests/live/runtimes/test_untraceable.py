"""What gctrace recognises but cannot trace is named, with what it is."""
import json
import os
import shutil
import subprocess

import pytest

from support import builds, elf, golang
from support.expected import PYTHON_GO
from support.processes import run_gctrace
from support.rows import collections_of

GREET_AND_WAIT = "console.log(process.pid); setInterval(() => {}, 1000)"


def only(top, pattern):
    return builds.need(min(builds.need(top).glob(pattern), default=pattern))


def copied(source, folder):
    return builds.copy_file(source, folder / "bin" / source.name, strip=False)


def pack(program):
    """This upx is from a later Debian, and needs that one's libraries."""
    root = builds.need(builds.CACHE / "roots/upx/usr")
    loader = only(root, "lib/*/ld-linux*")
    subprocess.run([loader, "--library-path", loader.parent,
                    root / "bin/upx-ucl", "-1", "-qq", program], check=True,
                   stdout=subprocess.DEVNULL)
    return program


# Each of these gives the file to be named, a command and its environment.
def packed(folder):
    program = pack(golang.program(folder).program)
    return program, [program], {}


def pypy(folder):
    root = builds.CACHE / "unpacked/pypy/usr"
    library = copied(only(root, "lib/*/libpypy3*-c.so"), folder)
    (folder / "lib").symlink_to(root / "lib")
    return library, [copied(only(root, "bin/pypy3"), folder), "-uSc",
                     "import posix; print(posix.getpid()); input()"], {
        "LD_LIBRARY_PATH": str(library.parent)}


def erlang(folder):
    root = builds.CACHE / "unpacked/erlang/usr/lib/erlang"
    tools = shutil.copytree(only(root, "erts-*/bin"), folder / "bin")
    return tools / "beam.smp", [
        tools / "erlexec", "-noshell", "-boot",
        only(root, "releases/*/start_clean.boot").with_suffix(""), "-eval",
        'io:format("~s~n", [os:getpid()])'], {
        "ROOTDIR": str(root), "BINDIR": str(tools), "EMU": "beam",
        "PROGNAME": "erl", "HOME": str(folder)}


def from_conda(name, folder):
    prefix = builds.need(builds.CACHE / "conda" / name)
    return copied(prefix / "bin" / name, folder), {
        "LD_LIBRARY_PATH": str(prefix / "lib"), "HOME": str(folder),
        "NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}


def deno(folder):
    program, env = from_conda("deno", folder)
    return program, [program, "eval", GREET_AND_WAIT], env


def bun(folder):
    program, env = from_conda("bun", folder)
    return program, [program, "-e", GREET_AND_WAIT], env


def dotnet(folder):
    """Only the SDK could build a program, so a shell loads the runtime."""
    library = copied(only(builds.CACHE / "conda/dotnet", "**/libcoreclr.so"),
                     folder)
    return library, ["sh", "-c", "echo $$; read -r line"], {
        "LD_PRELOAD": str(library)}


def listed(pid, *options):
    result = run_gctrace("list", "--json", *options)
    return [each for each in json.loads(result.stdout)["processes"]
            if each["pid"] == pid]


@pytest.mark.parametrize("kind, words", [
    (packed, "packed with UPX"), (pypy, "PyPy"), (erlang, "Erlang"),
    *(pytest.param(*case, marks=pytest.mark.slow)
      for case in [(deno, "Deno"), (bun, "Bun"), (dotnet, ".NET")])])
def test_list_pid_and_inspect_say_what_it_is(kind, words, folder, spawn):
    file, command, env = kind(folder)
    target = spawn(command, env).ready()

    entry, = listed(target.pid)
    assert (entry["runtime"], entry["method"], entry["file"]) == (
        kind.__name__, None, str(file))
    assert words in entry["reason"]
    result = run_gctrace("-p", target.pid, "-d", "1")
    assert (result.returncode, result.stderr) == (
        1, f"gctrace: cannot trace pid {target.pid}: {file}: "
           f"{entry['reason']}\n")
    answer = elf.inspect(file)
    assert (answer["runtime"], answer["reason"]) == (entry["runtime"],
                                                     entry["reason"])


def test_only_those_like_the_wanted_runtime_are_named(folder, spawn):
    target = spawn(*pypy(folder)[1:]).ready()
    assert listed(target.pid, "-r", "python")
    assert listed(target.pid, "-r", "all")
    assert not listed(target.pid, "-r", "ruby")


def test_a_packed_program_in_a_container(folder, spawn):
    """Under overlayfs, what it maps and what it ran are different inodes."""
    for name in "lower", "other", "merged":
        (folder / name).mkdir()
    program = packed(folder / "lower")[0]
    target = spawn([
        "unshare", "--mount", "sh", "-c",
        "mount -t tmpfs none other && mount -t overlay none -o "
        f"lowerdir=other:lower merged && exec merged/{program.name}"],
        cwd=folder).ready()
    assert [each["runtime"] for each in listed(target.pid, "-r", "go")] == [
        "packed"]


def test_what_a_packed_command_starts_is_traced(python, folder, trace):
    shell = pack(shutil.copy(os.path.realpath("/bin/sh"), folder / "sh"))
    tracer = trace(command=[shell, "-c", '"$@"; exit', "sh",
                            *python.command("orders")], env=python.env).ready()
    tracer.ask()
    assert tracer.finish() == 0
    assert collections_of(tracer.pauses(), cause="explicit") == PYTHON_GO
    assert f"{shell}: it is packed" in tracer.warnings[0]
