"""The advice for Node.js and PHP, and the verdicts on Node's heap."""
import shutil
import signal
import time

import pytest

from support import advice, builds, node, php, saved, services
from support.advice import node_options_in
from support.processes import Tracer

NODES = [node.DISTRIBUTION, pytest.param(builds.conda_names("node")[-1],
                                         marks=pytest.mark.slow)]
PHPS = ["debian", pytest.param("php", marks=pytest.mark.slow)]
ABORTED = 128 + signal.SIGABRT


@pytest.fixture(scope="module", params=NODES)
def build(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    yield node.private_copy(request.param, folder)
    shutil.rmtree(folder)


@pytest.fixture
def play(build, children, folder):
    def run(*scene, flags=""):
        return advice.play_node(folder / f"run-{len(children)}", children,
                                build, *scene, flags=flags)
    return run


def test_node_semi_space(play):
    before = play("requests", 1000, 8, flags="--max-semi-space-size=4")
    piece = before.earned("node-semi-space")
    assert "at most 4.0 MiB" in piece["evidence"]
    assert node_options_in(piece) == "--max-semi-space-size=16"
    assert "node-semi-space" in before.from_snapshots()
    after = play("requests", 1000, 8, flags=node_options_in(piece))
    assert (len(before.pauses(generation="scavenge"))
            > 3 * len(after.pauses(generation="scavenge")))
    play("requests", 20, 1).assert_healthy()


def test_node_heap_limit(play):
    # One scavenge of a larger semi-space can promote more than there is room
    # for, and then V8 ends the process.
    small = "--max-semi-space-size=2"
    before = play("cache", 76, 300, flags=f"{small} --max-old-space-size=100")
    piece = before.earned("node-heap-limit")
    assert node_options_in(piece) == "--max-old-space-size=200"
    after = play("cache", 76, 300, flags=f"{small} {node_options_in(piece)}")
    assert "node-heap-limit" not in after.advice
    before, after = (run.pauses(generation="mark-compact", collections=1)
                     for run in (before, after))
    assert len(before) > len(after)


def test_node_external(play):
    before, after = play("buffers", 1200, 0), play("buffers", 1200, 1)
    assert "pool" in before.earned("node-external")["remedy"]
    assert "node-semi-space" not in {**before.advice,
                                     **before.from_snapshots()}
    assert "node-external" not in after.advice
    before, after = (run.pauses(generation="mark-compact", collections=1)
                     for run in (before, after))
    assert len(before) > 3 * len(after)


def abort(build, children, folder, scene, mebibytes):
    tracer = Tracer(folder / scene, [], [
        *node.in_its_folder(build), *build.command("advice/scenes", scene)],
        {**build.env, "NODE_OPTIONS": f"--max-old-space-size={mebibytes}"})
    children.append(tracer)
    return advice.Run(tracer.ended(ABORTED), tracer.pauses()[0]["pid"])


def test_node_dies_at_its_heap_limit(build, children, folder):
    run = abort(build, children, folder, "hoard", 64)
    assert "JavaScript heap out of memory" in run.tracer.stderr
    assert "limit of 64 MiB" in run.earned("heap-full")["evidence"]
    assert node_options_in(run.earned("node-heap-limit")).endswith("=128")
    assert "Advice (heap-full): It failed with" in run.tracer.stderr


def test_node_aborts_with_room_in_its_heap(build, children, folder):
    run = abort(build, children, folder, "crash", 256)
    assert run.pauses(generation="mark-compact", collections=1)
    assert not {"heap-full", "node-heap-limit"} & set(run.advice)


@pytest.mark.parametrize("build", [node.DISTRIBUTION], indirect=True)
def test_a_leaking_service_is_told_from_a_steady_one(build, spawn, trace):
    """The flag makes V8 collect often enough for a verdict in seconds."""
    ports = {}
    for remembered in 1_000_000, 100:
        port = services.free_port()
        server = spawn([*node.in_its_folder(build), build.program,
                        "--heap-growing-percent=5", "--max-semi-space-size=2",
                        advice.SCENES / "scenes.js", "service", port,
                        remembered], build.env)
        services.await_port(port)
        ports[server.pid] = port
    leaky, steady = ports
    tracer = trace("-p", f"{leaky},{steady}", "-i", "500ms")
    for _ in range(64):
        for port in ports.values():
            services.load(port, 16)
        time.sleep(0.22)
    found = advice.advice_in(tracer.stop().record)
    assert ("a minute. At that rate it is in trouble in about"
            in found[leaky]["heap-rising"]["evidence"])
    assert "heap-rising" not in found[steady]
    assert "after GC, steady" in saved.output("report", "-p", steady,
                                              tracer.record)


@pytest.mark.parametrize("name", PHPS)
def test_php_futile(name, children, folder):
    build = php.private_copy(name, folder)
    before, after, useful = (
        advice.play(folder / scene, children, build, scene)
        for scene in ("import", "import_without_gc", "cycles"))
    piece = before.earned("php-futile")
    assert len(before.automatic) >= 11
    assert not any(row["collected"] for row in before.all)
    assert piece["evidence"].startswith(f"{len(before.automatic)} of ")
    assert "gc_disable()" in piece["remedy"]
    assert "php-futile" in before.from_snapshots()
    assert len(after.all) == 1
    after.assert_healthy()
    assert len(useful.automatic) > 100
    useful.assert_healthy()
