"""One whole-host run gets eight runtimes right at once, and disturbs none."""
import concurrent.futures
import dataclasses
import typing

import pytest

from support import golang, haskell, jvm, lua, node, php
from support.expected import PYTHON_GO, RUBY_GO
from support.processes import Child, wait_until
from support.rows import collections_of, total

pytestmark = pytest.mark.sanitized


@dataclasses.dataclass
class Program:
    child: Child
    order: str
    # From the answer: how many collections the runtime says that it has made.
    own_count: typing.Callable
    # The part of the answer that no run may differ in.
    output: typing.Callable = lambda answer: answer


def since_ready(count):
    before = count()
    return lambda answer: count() - before


def start_all(builds, folder, start, spawn):
    folder.mkdir()
    python, ruby = start(builds["python"]), start(builds["ruby"])
    java = spawn(jvm.command(builds["jvm"], None)).ready()
    go = spawn([builds["go"].program]).ready()
    script = node.Workload(spawn, builds["node"], folder / "node.log")
    log = folder / "ghc.log"
    ghc = spawn([builds["ghc"].program, "+RTS", "-I0", f"-S{log}"]).ready()
    return {
        "python": Program(python, "go", since_ready(
            lambda: sum(python.ask("stats").values()))),
        "ruby": Program(ruby, "go", since_ready(
            lambda: ruby.ask("stats")["count"]),
            lambda answer: answer["causes"]),
        "luajit": Program(start(builds["luajit"]), "full 7",
                          lambda answer: answer["cycles"],
                          lambda answer: answer["cycles"]),
        "php": Program(start(builds["php"]), "automatic 100003",
                       lambda answer: answer["runs"],
                       lambda answer: answer["collected"]),
        "ghc": Program(ghc, "churn 20", since_ready(
            lambda: len(haskell.logged_collections(log.read_text())))),
        "jvm": Program(java, "go", since_ready(
            lambda: sum(java.ask("counts").values()))),
        "go": Program(go, "go", since_ready(
            lambda: golang.own_figures(go)["NumGC"])),
        "node": Program(script.child, "go",
                        lambda answer: sum(script.collections().values())),
    }


def run_at_once(programs):
    with concurrent.futures.ThreadPoolExecutor(len(programs)) as pool:
        return dict(zip(programs, pool.map(
            lambda each: each.child.ask(each.order), programs.values())))


def test_eight_runtimes_in_one_run(python, ruby, folder, start, spawn, trace):
    builds = {"python": python, "ruby": ruby,
              "luajit": lua.private_copy("luajit", folder / "luajit"),
              "php": php.private_copy("debian", folder / "php"),
              "ghc": haskell.Programs(folder / "ghc").get("threaded"),
              "jvm": jvm.private_copy("java", folder / "jdk"),
              "go": golang.program(folder),
              "node": node.private_copy(node.DISTRIBUTION, folder / "node")}
    untraced = start_all(builds, folder / "untraced", start, spawn)
    expected = run_at_once(untraced)
    statuses = {name: each.child.finish() for name, each in untraced.items()}

    programs = start_all(builds, folder / "traced", start, spawn)
    tracer = trace("-r", "all")
    wait_until(lambda: all(tracer.events("attach", each.child.pid)
                           for each in programs.values()), "every attach")
    answers = run_at_once(programs)
    tracer.stop()

    for name, program in programs.items():
        rows = tracer.snapshots(program.child.pid)
        assert {row["runtime"] for row in rows} == {name}
        assert total(rows, "collections") == program.own_count(
            answers[name]) > 0, name
        assert program.output(answers[name]) == program.output(
            expected[name]), name
        assert program.child.finish() == statuses[name], name
        assert f" ({name} " in tracer.stdout
    for name, counts in ("python", PYTHON_GO), ("ruby", RUBY_GO):
        assert collections_of(
            tracer.snapshots(programs[name].child.pid)) == counts
    assert not tracer.warnings
