"""Where gctrace puts its probes in each test build.

A pin is keyed by the file's hash. When a distribution updates a package, the
new file has no pin, and is skipped until `make pins` saves one.
"""
import hashlib
import json
import os
import pathlib
import subprocess

import pytest

from support import ark, builds, roots
from support.processes import run_gctrace

PINS = pathlib.Path(__file__).parent / "plans"
OPTIONS = [[], ["--deep"], ["--method", "usdt"], ["--method", "code"]]
INSTALLED = {
    "python": "bin/python3",
    "libpython": "lib/*/libpython3.*.so.1.0",
    "ruby": "lib/*/libruby-3.?.so.3.?",
    "openjdk": "lib/jvm/java-17-*/lib/server/libjvm.so",
    "ghc": "lib/ghc/rts/libHSrts-*.so",
    "ghc-threaded": "lib/ghc/rts/libHSrts_thr-*.so",
}
UNPACKED = {
    "luajit": "luajit/usr/bin/luajit",
    "luajit2": "luajit2/usr/lib/*/libluajit-5.1.so.2",
    "tarantool": "tarantool/usr/bin/tarantool",
    "prometheus": "prometheus/usr/bin/prometheus",
    "php": "php/usr/bin/php8.?",
    "php-fpm": "php/usr/sbin/php-fpm8.?",
    "node": "node/usr/lib/*/libnode.so.*",
    "go": "go/usr/lib/go-*/bin/go",
}
# By the first word of a name in conda-builds.txt.
CONDA = {
    "python": "bin/python3", "ruby": "lib/libruby.so", "luajit": "bin/luajit",
    "pandoc": "bin/pandoc", "shellcheck": "bin/shellcheck", "php": "bin/php",
    "node": "lib/libnode.so.*", "openjdk": "[jl]*/**/server/libjvm.so",
    "go": "go/bin/go", "old": "bin/python3",
}
WITH_SHARED_LIBRARY = "python-3.8", "python-3.12", "python-3.14t"
# Its files change too often for pins.
MOVING = "debian-sid"


def places():
    """For each build's name, a folder and a pattern that finds its file."""
    found = {name: (pathlib.Path("/usr"), INSTALLED[name])
             for name in INSTALLED}
    found |= {name: (builds.CACHE / "unpacked", UNPACKED[name])
              for name in UNPACKED}
    found = {f"debian-{name}": place for name, place in found.items()}
    for name in builds.conda_names(*CONDA):
        prefix = builds.CACHE / "conda" / name
        found[f"conda-{name}"] = prefix, CONDA[name.split("-")[0]]
        if name in WITH_SHARED_LIBRARY:
            found[f"conda-lib{name}"] = prefix, "lib/libpython3.*.so.1.0"
    for name in roots.names():
        if not name.startswith(MOVING):
            found[name.replace("/", "-")] = roots.place_of_collector(name)
    return found


def describe(path, options):
    plan = json.loads(run_gctrace("inspect", "--json", *options, path).stdout)
    lines = [" ".join(str(plan[key])
                      for key in ("runtime", "version", "method"))]
    lines += [f"{key}: {plan[key]}" for key in ("note", "reason")
              if key in plan]
    lines += [f"{probe['role']} {probe['offset']:#x} {probe['address']:#x}"
              for probe in plan["probes"]]
    return "".join(f"  {line}\n" for line in lines)


def plans_of(path, stripped):
    """Each distinct plan, under the options that give it."""
    subprocess.run(["strip", "-o", stripped, path], check=True)
    ways = {}
    for form, file in ("as shipped", path), ("stripped", stripped):
        for options in OPTIONS:
            ways.setdefault(describe(file, options), []).append(
                " ".join([form, *options]))
    stripped.unlink()
    return "".join(f"{'; '.join(names)}\n{plan}"
                   for plan, names in ways.items())


def pin_of(name, path):
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return PINS / f"{name}-{digest[:16]}.txt"


def find(folder, pattern):
    return min(folder.glob(pattern), default=None)


def installed(name, place):
    path = find(*place)
    if not path:
        assert not os.environ.get("CI"), f"{name} is not installed"
        pytest.skip(f"{name} is not installed")
    return path


@pytest.fixture
def assert_plans_pinned(assert_pinned, request, tmp_path):
    def compare(name, path):
        pin = pin_of(name, path)
        if request.config.getoption("save_pins"):
            for older in PINS.glob(f"{name}-{'?' * 16}.txt"):
                older.unlink()
        elif not pin.exists():
            pytest.skip(f"{path} is not the file that was pinned")
        assert_pinned(pin, plans_of(path, tmp_path / "stripped"))
    return compare


@pytest.mark.parametrize("name", places())
def test_build(assert_plans_pinned, name):
    assert_plans_pinned(name, installed(name, places()[name]))


@pytest.mark.parametrize("name", roots.names())
def test_another_release_has_a_whole_plan_whatever_its_bytes(name):
    path = installed(name, roots.place_of_collector(name))
    result = run_gctrace("inspect", "--json", path)
    plan = json.loads(result.stdout)
    assert (plan["runtime"], plan["method"], plan.get("note")) == (
        name.split("/")[1], "code", None), result.stdout


@pytest.mark.parametrize("version", ark.RELEASES)
def test_ark(assert_plans_pinned, tmp_path, version):
    assert_plans_pinned(f"ark-{version}",
                        ark.standin(tmp_path / "ark", version).probed)


@pytest.mark.skipif(not os.environ.get("CI"), reason="only CI has every build")
def test_updates_have_not_outdated_most_pins():
    current = [name for name, place in places().items()
               if pin_of(name, find(*place)).exists()]
    assert len(current) > len(places()) / 2, "run `make pins`"
