"""Go's numbers equal its own in a process with several files of Go: a host and
its plugin, which share one heap, or libraries with a heap each."""
import collections
import shutil
import signal

import pytest

from support import builds, elf, golang
from support.own_counts import await_reading
from support.rows import counter, total


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(params=[golang.DISTRIBUTION,
                        pytest.param(golang.CURRENT, marks=pytest.mark.slow)])
def built(request, programs):
    return lambda way="stripped": golang.program(programs, way, request.param)


def with_plugin(built, trace, host):
    """Returns once the plugin has its probes."""
    tracer = trace("-v", command=[built(host).program,
                                  built("plugin").program]).ready()
    await_reading(tracer).ask("load")
    return tracer.await_message("placed 6 probes", 2)


@pytest.mark.parametrize("host", ["host", "host-pie"])
def test_plugin_that_is_loaded_while_tracing(built, trace, host):
    tracer = with_plugin(built, trace, host)
    for order in "plugin-churn 40", "plugin-collect 5", "go":
        tracer.ask(order)
    own = golang.own_figures(tracer)
    assert tracer.finish() == 0
    pauses = tracer.pauses()
    golang.assert_cycles_equal(pauses, own)
    assert golang.causes_of(pauses) == {"explicit": 8,
                                        "allocation": own["NumGC"] - 8}
    attach, = tracer.events("attach")
    assert attach["version"] == built(host).version
    golang.assert_audit_agrees(tracer, own["NumGC"])
    assert "lack a pause" not in tracer.stderr
    assert all(row["heap_bytes"] for row in pauses if row["collections"])
    assert "left out" not in tracer.stderr


def test_cycles_before_a_plugin_has_probes_are_stated(built, spawn, trace):
    """gctrace is stopped meanwhile, so that it is sure to come late."""
    target = spawn([built("host").program, built("plugin").program]).ready()
    tracer = trace("-v", "-p", target.pid)
    await_reading(tracer)
    tracer.signal(signal.SIGSTOP)
    target.ask("load")
    target.ask("plugin-churn 400")
    tracer.signal(signal.SIGCONT)
    tracer.await_message("placed 6 probes", 2)
    cycles = golang.own_figures(target)["NumGC"]
    missed = cycles - total(tracer.stop().pauses(), "collections")
    assert missed == counter(tracer.events("sample"),
                             "untimed_collections") > 0
    golang.assert_audit_agrees(tracer, cycles)


def test_running_program_with_a_plugin(built, spawn, trace):
    target = spawn([built("host").program, built("plugin").program]).ready()
    target.ask("load")
    expected = target.ask("plugin-churn 40")
    before = golang.own_figures(target)
    tracer = trace("-p", target.pid)
    await_reading(tracer)
    assert target.ask("plugin-churn 40") == expected
    target.ask("go")
    after = golang.own_figures(target)
    pauses = tracer.stop().pauses()
    assert golang.time_of_each_cycle(pauses) == (
        after["PauseNs"][before["NumGC"]:])
    golang.assert_audit_agrees(tracer, after["NumGC"] - before["NumGC"])
    assert not tracer.warnings


@pytest.fixture
def refused_plugin(built, folder):
    """Its table misnames a function, which Go itself never looks up."""
    data, plugin = built("plugin").program.read_bytes(), folder / "plugin.so"
    plugin.write_bytes(data)
    elf.patch(plugin, data.index(b"\0runtime.gcMarkDone\0",
                                 golang.table_in(data)), b"\0R")
    assert "reason" in elf.inspect(plugin)
    return plugin


@pytest.mark.parametrize("earlier, order, warning", [
    ("collect 0", "plugin-churn 400", "the audit differs"),
    # The host starts the workers, so they end cycles in its code.
    ("collect 1", "plugin-collect 20", "some cycles lack a pause"),
], ids=["ends", "starts"])
def test_pauses_in_a_refused_plugin_are_missed_aloud(
        built, refused_plugin, spawn, trace, earlier, order, warning):
    target = spawn([built("host").program, refused_plugin]).ready()
    target.ask(earlier)
    target.ask("load")
    tracer = trace("-p", target.pid)
    await_reading(tracer)
    target.ask(order)
    said = tracer.stop().stderr
    assert f"cannot trace pid {target.pid}: {refused_plugin}" in said
    assert warning in said


def test_two_libraries_in_a_c_program(built, folder, spawn, trace):
    """One collects on request and the other as it allocates, both at once."""
    libraries = [builds.copy_file(built("library").program, folder / name,
                                  False) for name in ("one.so", "two.so")]
    target = spawn([builds.compile_c("go_libraries", folder / "libraries"),
                    *libraries]).ready()
    tracer = trace("-p", target.pid)
    await_reading(tracer)
    one, two = target.ask("collect 200 churn 100")
    pauses = tracer.stop().pauses()

    assert total(pauses, "collections") == one["NumGC"] + two["NumGC"]
    by_cause = collections.defaultdict(list)
    for row in pauses:
        by_cause[row["cause"]].append(row)
    assert by_cause.keys() == {"explicit", "allocation"}
    golang.assert_cycles_equal(by_cause["explicit"], one)
    golang.assert_cycles_equal(by_cause["allocation"], two)
    assert len({row["collection"] for row in pauses}) == (
        one["NumGC"] + two["NumGC"])
    golang.assert_audit_agrees(tracer, one["NumGC"] + two["NumGC"])
    assert counter(tracer.events("sample"), "stall_ns") == counter(
        by_cause["allocation"] + by_cause["explicit"], "assist_ns") > 0
    assert not tracer.warnings


@pytest.mark.slow
def test_runtime_in_a_shared_library(folder, trace):
    """The program has a table of functions too, but no collector."""
    root, program = golang.root_of(golang.DISTRIBUTION), folder / "orders"
    packages = f"-pkgdir={folder}/packages"
    golang.run_go(root, "install", packages, "-buildmode=shared", "runtime",
                  "sync/atomic")
    golang.run_go(root, "build", packages, "-linkshared", "-o", program,
                  "orders.go")
    tracer = await_reading(trace(command=[program]).ready())
    tracer.ask("go")
    own = golang.own_figures(tracer)
    assert tracer.finish() == 0
    golang.assert_cycles_equal(tracer.pauses(), own)
    golang.assert_audit_agrees(tracer, own["NumGC"])
    assert not tracer.warnings
