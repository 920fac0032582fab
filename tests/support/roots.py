"""Private copies of the runtimes of other Debian releases.

Each tree of debian-roots.txt has a C library of its own. A copy is pointed at
that, and at its loader, in its headers: LD_LIBRARY_PATH would also reach the
gctrace or the shell that starts it.
"""
import subprocess

from support import builds, node

LIBRARIES = f"usr/{builds.LIBRARIES}"
# The program, and the library that holds its collector, if one does.
FILES = {
    "python": ("python3", None),
    "ruby": ("ruby", "libruby-?.?.so.?.?"),
    "php": ("php.default", None),
    "luajit": ("luajit", None),
    "node": ("node", "libnode.so.*"),
    "ghc": ("shellcheck", None),
}
PACKAGES = {"python3": "python", "ruby": "ruby", "php-cli": "php",
            "luajit": "luajit", "nodejs": "node", "shellcheck": "ghc"}


def names(architecture=builds.ARCHITECTURE):
    """Such as "debian-13/ruby", for each runtime of its trees."""
    lines = (builds.TESTS / "debian-roots.txt").read_text().splitlines()
    return [f"{words[0]}/{PACKAGES[package]}"
            for words in map(str.split, lines) if words[2:3] == [architecture]
            for package in words[3:] if package in PACKAGES]


def place_of_collector(name):
    """A folder, and a pattern that finds the file in it."""
    tree, runtime = name.split("/")
    program, library = FILES[runtime]
    return (builds.CACHE / "roots" / tree,
            f"usr/lib/*/{library}" if library else f"usr/bin/{program}")


def copy_library(name, folder):
    root, pattern = place_of_collector(name)
    original = min(root.glob(pattern))
    if original.name.startswith("libnode"):
        return node.copy_with_own_modules(original, root / "usr", folder)
    return builds.copy_file(original, folder / "lib" / original.name)


def patchelf(path, *change):
    subprocess.run([builds.need("/usr/bin/patchelf"), *change, path],
                   check=True)


def environment(runtime, root, folder):
    if runtime == "python":
        return {"PYTHONHOME": str(root / "usr")}
    if runtime == "ruby":
        return {"RUBYOPT": "--disable-gems", "RUBYLIB": ":".join(
            str(path) for top in ("usr/lib", LIBRARIES)
            for path in root.glob(f"{top}/ruby/?.?.?"))}
    if runtime == "php":
        # Before PHP 8 the workload's JSON needs a module.
        (folder / "php.ini").write_text("".join(
            f"extension={path}\n"
            for path in root.glob("usr/lib/php/*/json.so")))
        return {"PHP_INI_SCAN_DIR": "", "PHPRC": str(folder)}
    return {}


def private_copy(name, folder):
    tree, runtime = name.split("/")
    root = builds.need(builds.CACHE / "roots" / tree / ".unpacked").parent
    launcher, library = FILES[runtime]
    program = builds.copy_file(builds.need(root / "usr/bin" / launcher),
                               folder / "bin" / launcher, strip=False)
    patchelf(program, "--set-interpreter",
             min((root / LIBRARIES).glob("ld-linux-*")))
    patchelf(program, "--force-rpath", "--set-rpath",
             f"{folder}/lib:{root / LIBRARIES}")
    probed = program
    if library:
        probed = copy_library(name, folder)
        # One with a search path of its own would ignore the program's.
        patchelf(probed, "--remove-rpath")
    build = builds.Build(runtime, program, probed,
                         environment(runtime, root, folder))
    if runtime == "node":
        return node.confirm_private(build, folder)
    if runtime in ("python", "ruby"):
        return builds.confirm_private(build)
    return build
