"""A plain gctrace samples what it cannot probe, and harms none of it."""
import json
import pathlib

import pytest

from support import breakpoints, copiers, lua, php, sampling, services
from support.processes import wait_until
from support.rows import total


def children_of(pid):
    listed = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text()
    return set(map(int, listed.split()))


def assert_sampled(tracer, pid):
    assert {row["method"] for row in tracer.events("attach", pid)} == {
        "sample"}
    assert total(tracer.snapshots(pid), "total_ns") > 0


def start_fpm_that_moved_a_site(copier, folder, spawn):
    for _ in range(copiers.MOST_STARTS):
        (folder / "fpm.sock").unlink(missing_ok=True)
        master = spawn(php.fpm_command(copier.build, folder, 0, workers=1),
                       copier.env)
        wait_until(lambda: children_of(master.pid), "php-fpm's worker")
        if copier.has_copied_a_site(master.pid):
            return master
        master.kill()
    raise AssertionError("no start has copied a probed instruction")


@pytest.mark.sanitized
def test_php_fpm_with_huge_code_pages(folder, spawn, trace, favoured):
    copier = copiers.Php(folder, "fpm")
    master = start_fpm_that_moved_a_site(copier, folder, spawn)
    worker = favoured(*children_of(master.pid))
    tracer, stolen = trace(), sampling.Stolen()
    own = json.loads(php.ask_fpm(folder, "run 0.5", "sampled.php"))
    assert not breakpoints.changed_offsets(worker, copier.build.probed)
    tracer.stop()

    assert_sampled(tracer, worker)
    sampling.assert_long_pauses_found(tracer, sampling.own_pauses(own), stolen)
    assert "sampled" in tracer.stdout
    said, = tracer.warnings
    assert "has moved its code" in said
    assert json.loads(php.ask_fpm(folder, "asked 1"))["pid"] == worker


@pytest.mark.sanitized
def test_nginx_with_luajit(folder, spawn, trace):
    port = services.free_port()
    master = spawn(*lua.nginx(folder, port))
    services.await_port(port)
    wait_until(lambda: len(children_of(master.pid)) == 2, "both workers")
    workers = children_of(master.pid)
    tracer = trace("-i", "100ms")

    def each_has_time_in_gc():
        services.load(port, 10)
        return all(total(tracer.snapshots(pid), "total_ns") for pid in workers)

    wait_until(each_has_time_in_gc, "samples of both workers")
    library, = (folder / "lib").glob("libluajit*")
    for pid in workers:
        assert not breakpoints.changed_offsets(pid, library)
    tracer.stop()

    for pid in workers:
        assert_sampled(tracer, pid)
    assert "nginx" in tracer.stdout
    said, = tracer.warnings
    assert "it is sampled" in said and "-r or -p" in said
    assert services.get(port) and children_of(master.pid) == workers
