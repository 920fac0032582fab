"""Private, stripped copies of interpreters.

A uprobe lands on every process that maps the file, so nothing here ever runs
the original: each copy has an inode of its own.
"""
import dataclasses
import os
import pathlib
import platform
import re
import shutil
import subprocess

TESTS = pathlib.Path(__file__).resolve().parent.parent
WORKLOADS = TESTS / "workloads"
CACHE = pathlib.Path(os.environ.get("GCTRACE_TEST_CACHE",
                                    "/var/cache/gctrace-tests"))
CPU = platform.machine()
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[CPU]  # As in Debian.
LIBRARIES = f"lib/{CPU}-linux-gnu"
# What tools/prebuild_arm64.py has compiled for a guest.
PREBUILT = CACHE / "prebuilt" / CPU
SUFFIXES = {"python": ".py", "ruby": ".rb", "luajit": ".lua", "php": ".php",
            "node": ".js"}


class Missing(Exception):
    """A runtime or a tool is not installed."""


@dataclasses.dataclass
class Build:
    runtime: str
    program: pathlib.Path
    probed: pathlib.Path  # The file that holds the collector.
    env: dict
    version: str = ""

    @property
    def release(self):
        return tuple(map(int, re.findall(r"\d+", self.version)[:3]))

    @property
    def free_threaded(self):
        return self.version.endswith("t")

    @property
    def incremental(self):
        return (self.runtime == "python" and not self.free_threaded
                and (3, 14, 0) <= self.release < (3, 14, 5))

    def command(self, workload, *arguments):
        suffix = SUFFIXES[self.runtime]
        return [str(self.program), str(WORKLOADS / (workload + suffix)),
                *map(str, arguments)]

    def evaluate(self, code):
        flag = {"python": "-c", "ruby": "-e"}[self.runtime]
        return subprocess.check_output([self.program, flag, code], text=True,
                                       env={**os.environ, **self.env})


def conda_names(*kinds):
    """Those of conda-builds.txt that start with one of these words."""
    lines = (TESTS / "conda-builds.txt").read_text().splitlines()
    return [line.split()[0] for line in lines if line.startswith(kinds)]


def need(path):
    if not os.path.exists(path):
        raise Missing(f"{path} is not installed")
    return pathlib.Path(path).resolve()


def copy_file(source, target, strip=True):
    target.parent.mkdir(parents=True, exist_ok=True)
    if strip:
        subprocess.run(["strip", "-o", target, source], check=True)
    else:
        shutil.copy(source, target)
    target.chmod(0o755)
    return target


def compile_c(name, target, *flags):
    if (PREBUILT / target.name).exists():
        return copy_file(PREBUILT / target.name, target, strip=False)
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["clang", "-O2", "-D_GNU_SOURCE", "-o", target,
                    WORKLOADS / f"{name}.c", *flags], check=True)
    return target


def linked_library(program, stem):
    """The name under which the program asks for it, and the file; or None."""
    listing = subprocess.run(
        ["ldd", program], capture_output=True, text=True,
        env={**os.environ, "LD_LIBRARY_PATH": f"{program.parents[1]}/lib"})
    found = re.search(rf"({stem}\S*) => (/\S+)", listing.stdout)
    return found and (found[1], pathlib.Path(found[2]).resolve())


def copy_interpreter(runtime, prefix, name, folder, strip):
    original = need(prefix / "bin" / name)
    program = probed = copy_file(original, folder / "bin" / name, strip)
    library = linked_library(original, f"lib{runtime}")
    search = [folder / "lib"]
    if library:
        probed = copy_file(library[1], folder / "lib" / library[0], strip)
    if prefix != pathlib.Path("/usr"):
        search.append(prefix / "lib")
    env = {"LD_LIBRARY_PATH": ":".join(map(str, search))}
    if runtime == "python":
        env["PYTHONHOME"] = str(prefix)
    else:
        # A relocatable Ruby looks for its standard library beside itself.
        (folder / "lib").mkdir(exist_ok=True)
        (folder / "lib/ruby").symlink_to(prefix / "lib/ruby")
    return Build(runtime, program, probed, env)


def embed_python(prefix, folder, strip):
    """A program that loads the build's shared library with dlopen."""
    libraries = sorted([*prefix.glob("lib/libpython3.*.so.1.0"),
                        *prefix.glob(f"{LIBRARIES}/libpython3.*.so.1.0")])
    if not libraries:
        raise Missing(f"{prefix} has no shared libpython")
    probed = copy_file(libraries[0], folder / "lib/libpython.so", strip)
    program = compile_c("embed", folder / "bin/embed", "-ldl")
    return Build("python", program, probed,
                 {"EMBED_LIBRARY": str(probed), "PYTHONHOME": str(prefix)})


PYTHON_FACTS = """
import platform, sys
print(platform.python_version() + "t" * ("t" in sys.abiflags))
print(open("/proc/self/maps").read())
"""
RUBY_FACTS = "puts RUBY_VERSION, File.read('/proc/self/maps')"


def confirm_private(build):
    facts = PYTHON_FACTS if build.runtime == "python" else RUBY_FACTS
    build.version, maps = build.evaluate(facts).split("\n", 1)
    libraries = set(re.findall(r" (/.*/lib(?:python|ruby[-.]).*)", maps))
    assert str(build.probed) in maps and libraries <= {str(build.probed)}, \
        f"{build.program} does not run its private copy alone"
    return build


def private_copy(name, folder, strip=True):
    """Copies a build into the folder.

    The name is "python" or "ruby" for the distribution's, one from
    conda-builds.txt, or the prefix of any other installation, named after its
    runtime. With "+lib" it is that Python's shared library.
    """
    base, _, variant = name.partition("+")
    runtime = "ruby" if "ruby" in os.path.basename(base) else "python"
    prefix = need("/usr" if base == runtime else CACHE / "conda" / base)
    if variant:
        build = embed_python(prefix, folder, strip)
    else:
        program = "python3" if runtime == "python" else "ruby"
        build = copy_interpreter(runtime, prefix, program, folder, strip)
    return confirm_private(build)
