"""Fixtures for the live tests: the real kernel, and copies of runtimes.

A test that takes `python` or `ruby` runs on the distribution's build. One that
takes `any_python` or `any_ruby` runs on each build that --builds names.
"""
import os
import pathlib
import shutil
import tempfile

import pytest

from support import builds, cgroups, jvm, processes, roots, shards

DISTRIBUTION = ["python", "ruby"]


def pytest_addoption(parser):
    parser.addoption("--builds", default=",".join(DISTRIBUTION),
                     help='"matrix", or names and prefixes with commas')


def build_names(config):
    given = config.getoption("builds")
    if given != "matrix":
        return given.split(",")
    return [*DISTRIBUTION, "python+lib", *builds.conda_names(*DISTRIBUTION),
            "python-3.8+lib", "python-3.12+lib", "python-3.14t+lib"]


def pytest_generate_tests(metafunc):
    names = build_names(metafunc.config)
    rubies = [name for name in names if "ruby" in os.path.basename(name)]
    choices = {"any_build": names, "any_ruby": rubies,
               "any_python": [name for name in names if name not in rubies]}
    for fixture, chosen in choices.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, chosen, indirect=True)


def named_builds(item):
    return {item.callspec.params[name] for name in item.fixturenames
            if name in ("any_build", "any_python", "any_ruby")}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks the matrix, but for the builds that `make test` has covered."""
    covered = DISTRIBUTION if config.getoption("builds") == "matrix" else []
    for item in items:
        if named_builds(item).difference(covered):
            item.add_marker(pytest.mark.matrix)
        if item.get_closest_marker("x86_64") and builds.CPU != "x86_64":
            item.add_marker(pytest.mark.skip("it needs x86-64 instructions"))
    # At the end, the shards that must wait have nothing else to do.
    items.sort(key=runs_alone)
    items.sort(key=lambda item: bool(item.get_closest_marker("last")))


def runs_alone(item):
    return bool(item.get_closest_marker("alone"))


@pytest.fixture(autouse=True)
def turn(request):
    with shards.turn_on_the_machine(runs_alone(request.node)):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """What is not installed is a skip for a developer, and a failure in CI."""
    report = (yield).get_result()
    missing = call.excinfo and call.excinfo.errisinstance(builds.Missing)
    if missing and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))


def open_folder():
    """Unlike pytest's own folders, other users can enter this one."""
    path = pathlib.Path(tempfile.mkdtemp(prefix="gctrace-"))
    path.chmod(0o755)
    return path


@pytest.fixture
def folder():
    path = open_folder()
    yield path
    shutil.rmtree(path)


@pytest.fixture(autouse=True)
def sanitizer_reports(request, monkeypatch):
    """Fails on any report, even from a process whose status nobody reads."""
    if not request.node.get_closest_marker("sanitized"):
        yield
        return
    path = open_folder()
    path.chmod(0o1777)
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        monkeypatch.setenv(name, f"log_path={path}/report")
    yield
    reports = "".join(report.read_text() for report in path.iterdir())
    shutil.rmtree(path)
    if reports:
        pytest.fail(reports, pytrace=False)


@pytest.fixture(scope="session")
def copy_of():
    path, made = open_folder(), {}

    def copy(name):
        if name not in made:
            source = roots if name in roots.names() else builds
            made[name] = source.private_copy(name, path / str(len(made)))
        return made[name]

    yield copy
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def jdk(tmp_path_factory):
    path, made = tmp_path_factory.mktemp("jvm"), {}

    def copy(name=jvm.DEFAULT, strip=False):
        if (name, strip) not in made:
            made[name, strip] = jvm.private_copy(name, path / str(len(made)),
                                                 strip)
        return made[name, strip]

    yield copy
    shutil.rmtree(path)


@pytest.fixture
def python(copy_of):
    return copy_of("python")


@pytest.fixture
def ruby(copy_of):
    return copy_of("ruby")


@pytest.fixture
def any_build(request, copy_of):
    return copy_of(request.param)


@pytest.fixture
def any_python(request, copy_of):
    return copy_of(request.param)


@pytest.fixture
def any_ruby(request, copy_of):
    return copy_of(request.param)


@pytest.fixture
def favoured():
    """Gives a process the CPU ahead of the other shards. Returns its PID."""
    with cgroups.cgroup() as group:
        cgroups.favour(group)

        def favour(pid):
            cgroups.join(group, pid)
            return pid
        yield favour


@pytest.fixture
def children(folder):
    started = []
    yield started
    for child in reversed(started):
        child.kill()
        # pytest shows this only for a test that has failed.
        if isinstance(child, processes.Tracer):
            print((child.folder / "stderr").read_bytes()[-2000:].decode(
                errors="replace"))


@pytest.fixture
def spawn(children):
    def run(command, env=None, **options):
        children.append(processes.Child(command, env, **options))
        return children[-1]
    return run


@pytest.fixture
def start(spawn):
    """Starts a build's `orders` workload, and waits for its greeting."""
    def run(build, *arguments, wrapper=(), env=None, **options):
        return spawn([*wrapper, *build.command("orders"), *arguments],
                     {**build.env, **(env or {})}, **options).ready()
    return run


@pytest.fixture
def trace(children, folder):
    """Starts gctrace, and waits until it is tracing."""
    def run(*options, **settings):
        place = folder / f"run-{len(children)}"
        children.append(processes.Tracer(place, options, **settings))
        return children[-1].await_message("gctrace: tracing")
    return run
