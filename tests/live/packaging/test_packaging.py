"""Each way to install gctrace, always into scratch folders or a guest."""
import os
import pathlib
import pwd
import re
import shutil
import subprocess
import urllib.request

import pytest
import yaml

from support import builds, processes, rows
from support.expected import PYTHON_GO
from support.processes import (PATIENCE, await_listener, run_gctrace,
                               wait_until)
from support.rows import collections_of

CHECKOUT = builds.TESTS.parent
BUILD = pathlib.Path(processes.GCTRACE).parent
PACKAGING = CHECKOUT / "packaging"
SNAPSHOTS = "var/log/gctrace/snapshots.csv"
NOBODY = 65534
in_a_guest = pytest.mark.skipif(not os.environ.get("GCTRACE_TEST_GUEST"),
                                reason="only `make test-kernels` may run this")


def run(*command, **options):
    if not shutil.which(command[0]):
        raise builds.Missing(f"{command[0]} is not installed")
    result = subprocess.run(list(map(str, command)), text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            timeout=3 * PATIENCE, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(checkout, *words):
    """Without the settings of the make that runs the tests."""
    run("make", "-C", checkout, *words, env={"PATH": os.environ["PATH"]})


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if not path.is_dir()}


def installed_in(root, prefix):
    """Leaves out what depends on the way of installing."""
    return {name.removesuffix(".gz").replace("vendor-completions",
                                             "site-functions")
            for name in files_under(root / prefix)}


ESSENTIALS = {"bin/gctrace", "lib/systemd/system/gctrace.service",
              "share/man/man1/gctrace.1", "share/doc/gctrace/docs/install.md",
              "share/bash-completion/completions/gctrace",
              "share/zsh/site-functions/_gctrace",
              "share/gctrace/grafana/dashboard.json"}


@pytest.fixture
def deb():
    version = run_gctrace("--version").stdout.split()[1]
    return builds.need(BUILD / f"gctrace_{version}_{builds.ARCHITECTURE}.deb")


@pytest.fixture
def static():
    return builds.need(BUILD / "gctrace-static")


@pytest.fixture
def assert_traces(python, start, trace, monkeypatch):
    """Runs this gctrace where the checkout is an empty folder."""
    def check(program):
        monkeypatch.setattr(processes, "GCTRACE", program)
        target = start(python)
        tracer = trace("-p", target.pid, program=program, cwd="/", wrapper=[
            "unshare", "--mount", "sh", "-c",
            'mount -t tmpfs none "$0" && exec "$@"', CHECKOUT])
        target.ask()
        assert collections_of(tracer.stop().snapshots()) == PYTHON_GO
        assert tracer.warnings == []
        page = run_gctrace("report", "-f", "html", tracer.record)
        assert "orders.py" in page.stdout
    return check


@pytest.mark.slow
def test_lintian_finds_no_error(deb):
    run("lintian", "--fail-on", "error", deb)


@pytest.mark.slow
def test_installed_from_the_package(deb, folder, assert_traces):
    root = folder / "root"
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    # With this machine's list of packages, dpkg checks the dependencies.
    shutil.copy("/var/lib/dpkg/status", database)
    shutil.copy("/var/lib/dpkg/info/format", database / "info")
    dpkg = ["dpkg", f"--root={root}", f"--log={folder}/log",
            "--force-script-chrootless", "--path-include=*"]
    run(*dpkg, "--install", deb)
    assert ESSENTIALS <= installed_in(root, "usr")
    assert files_under(root / "etc") == {"default/gctrace",
                                         "logrotate.d/gctrace"}
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libc6 (>=", "libbpf", "libdw"))
    assert_traces(root / "usr/bin/gctrace")
    run(*dpkg, "--purge", "gctrace")
    assert files_under(root / "usr") | files_under(root / "etc") == set()


@pytest.mark.slow
def test_installed_from_a_clone(folder, assert_traces):
    clone, prefix = folder / "clone", folder / "prefix"
    run("git", "-c", "safe.directory=*", "clone", CHECKOUT, clone)
    # Compiling it all shows that no file is missing; -O0 makes that quick.
    make(clone, f"-j{os.cpu_count()}", "install", "CFLAGS=-O0",
         f"PREFIX={prefix}")
    shutil.rmtree(clone)
    assert_traces(prefix / "bin/gctrace")
    # It ignores what it does not understand, with a warning.
    assert "gctrace" not in run(
        "systemd-analyze", "verify", "--man=no",
        prefix / "lib/systemd/system/gctrace.service")


def test_uninstall_leaves_only_changed_settings(folder):
    root = folder / "a b"
    # Other tests are using the build, so it must not be redone with new flags.
    words = ("--old-file=all", f"BUILD={os.path.relpath(BUILD, CHECKOUT)}",
             f"DESTDIR={root}")
    make(CHECKOUT, "install", *words)
    assert ESSENTIALS <= installed_in(root, "usr/local")
    unit = (root / "usr/local/lib/systemd/system/gctrace.service").read_text()
    assert "\nExecStart=/usr/local/bin/gctrace " in unit
    assert "\nEnvironmentFile=-/etc/default/gctrace\n" in unit
    (root / "etc/default/gctrace").write_text("GCTRACE_INTERVAL=5m\n")
    make(CHECKOUT, "install", *words)
    make(CHECKOUT, "uninstall", *words)
    assert files_under(root) == {"etc/default/gctrace"}


def test_logrotate_loses_no_collection(python, start, trace, folder):
    log = folder / "snapshots.csv"
    target = start(python)
    tracer = trace("-p", target.pid, "-i", "20ms", "--csv", log, save=False)
    systemctl = folder / "systemctl"
    systemctl.write_text('#!/bin/sh\n[ "$*" != "reload gctrace.service" ] || '
                         f"kill -HUP {tracer.pid}\n")
    systemctl.chmod(0o755)
    settings = (PACKAGING / "systemd/gctrace.logrotate").read_text()
    (folder / "conf").write_text(settings.replace("/var/log/gctrace",
                                                  str(folder)))
    target.ask()
    run("logrotate", "--force", "--state", folder / "state", folder / "conf",
        env={"PATH": f"{folder}:{os.environ['PATH']}"})
    wait_until(log.exists, "a new file")
    target.ask()
    tracer.stop()
    both = rows.read_csv(f"{log}.1") + rows.read_csv(log)
    assert collections_of(both) == {g: 2 * n for g, n in PYTHON_GO.items()}


@pytest.mark.slow
def test_the_static_file(static, folder, assert_traces):
    assert static.stat().st_size <= 10_000_000
    layout = run("readelf", "--wide", "--segments", "--sections", "--dynamic",
                 static)
    assert not any(word in layout for word in ("INTERP", "NEEDED", ".symtab"))
    assert_traces(shutil.copy(static, folder))


@pytest.mark.slow
def test_the_static_file_loads_no_name_service(static, folder):
    """For a user who is not in /etc/passwd, glibc would try the next one."""
    (folder / "nsswitch.conf").write_text(
        "passwd: ldap files\ngroup: ldap files\nhosts: ldap files\n")
    for uid, home in (54321, "/net/ada"), (NOBODY, pwd.getpwuid(NOBODY)[5]):
        said = run(
            "unshare", "--mount", "sh", "-c",
            'mount --bind "$0" /etc/nsswitch.conf && exec "$@"',
            folder / "nsswitch.conf", "strace", "-o", folder / "opened", "-e",
            "openat", static, "-q", "--listen", "localhost:0", "--",
            "printenv", "HOME",
            env={**os.environ, "SUDO_UID": str(uid), "SUDO_GID": str(uid),
                 "SUDO_USER": "ada", "SUDO_HOME": "/net/ada"})
        assert home in said.splitlines()
        opened = (folder / "opened").read_text()
        assert "/etc/passwd" in opened and "libnss" not in opened


@pytest.mark.guest
@in_a_guest
def test_the_static_file_alone_as_the_daemonset_runs_it(
        static, python, start, spawn, folder):
    manifest = (PACKAGING / "container/daemonset.yaml").read_text()
    pod = yaml.safe_load(manifest)["spec"]["template"]["spec"]
    container, = pod["containers"]
    granted = container["securityContext"]["capabilities"]["add"]
    root = folder / "root"
    for name in "proc", "sys", "dev":
        (root / name).mkdir(parents=True)
    shutil.copy(static, root / "gctrace")
    target = start(python, user=NOBODY)
    tracer = spawn([
        "unshare", "--mount", "sh", "-ec",
        'for d in proc sys dev; do mount --rbind /$d "$0/$d"; done; exec "$@"',
        root, "setpriv", "--bounding-set",
        ",".join(["-all", "+sys_chroot", *(f"+{c.lower()}" for c in granted)]),
        "chroot", root, "/gctrace", *container["args"], "-p", target.pid,
        "--csv", "/snapshots.csv"], stderr=subprocess.STDOUT)
    assert "serving metrics" in tracer.line()
    assert "gctrace: tracing" in tracer.line()
    target.ask()
    await_metrics(container["ports"][0]["containerPort"])
    target.finish()
    assert tracer.wait() == 0
    assert files_under(root) == {"gctrace", "snapshots.csv"}
    assert collections_of(rows.read_csv(root / "snapshots.csv")) == PYTHON_GO


def await_metrics(port):
    def collections():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/metrics") as page:
            return sum(int(line.split()[-1]) for line in page
                       if line.startswith(b"gctrace_collections_total{"))
    wait_until(lambda: collections() == sum(PYTHON_GO.values()), "the metrics")


class System:
    """A real systemd, with a root and a PID namespace of its own."""

    def __init__(self, spawn, folder):
        builds.need("/lib/systemd/systemd")
        folder.mkdir()
        outer = spawn(["unshare", "--pid", "--mount", "--fork", "--kill-child",
                       builds.TESTS / "tools/boot-systemd", folder],
                      stdout=None).pid
        children = pathlib.Path(f"/proc/{outer}/task/{outer}/children")
        self.pid = int(wait_until(children.read_text, "PID 1"))
        self.root = pathlib.Path(f"/proc/{self.pid}/root")
        self.enter = ["nsenter", "--target", self.pid, "--mount", "--pid"]
        await_listener(self.root / "run/systemd/private")

    def run(self, *command):
        return run(*self.enter, *command)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def service(self, name):
        return self.run("systemctl", "show", "--value", "-p", name,
                        "gctrace").strip()


def install_in(system, deb):
    (system.root / "usr/sbin/policy-rc.d").unlink(missing_ok=True)
    shutil.copy(deb, system.root / "run/gctrace.deb")
    # This machine's dpkg database would take minutes to read.
    system.write("run/dpkg/status", "")
    system.run("dpkg", "--admindir=/run/dpkg", "--force-depends", "--install",
               "/run/gctrace.deb")


def start_at_home(system, spawn, name):
    """Another user's program, in a folder that the unit hides."""
    home = system.root / "home" / name
    home.mkdir(mode=0o700)
    for source in "/usr/bin/python3", builds.WORKLOADS / "orders.py":
        shutil.copy(source, home)
    os.chown(home, NOBODY, NOBODY)
    return spawn([*system.enter, "-S", NOBODY, "-G", NOBODY,
                  f"/home/{name}/python3", f"/home/{name}/orders.py"]).ready()


def assert_confines_a_new_analysis(system, spawn):
    """gctrace would go on without a word if it could not become nobody."""
    main = system.service("MainPID")
    helper = (system.root / f"proc/{main}/task/{main}/children").read_text()
    # In one file, two analyses at once would split each other's lines.
    strace = spawn([*system.enter, "strace", "-ff", "-a0", "-o", "/run/calls",
                    "-e", "setresuid,seccomp", "-p", helper.strip()],
                   stderr=subprocess.STDOUT)
    assert "attached" in strace.line()
    pid = start_at_home(system, spawn, "later").own_pid
    wait_until(lambda: any(row["pid"] == pid for row in rows.read_csv(
        system.root / SNAPSHOTS)), "a snapshot of the new process")
    calls = "".join(path.read_text()
                    for path in (system.root / "run").glob("calls.*"))
    assert f"setresuid({NOBODY}, {NOBODY}, {NOBODY}) = 0" in calls
    assert re.search(r"seccomp\(SECCOMP_SET_MODE_FILTER, .* = 0", calls)


@pytest.mark.guest
@in_a_guest
@pytest.mark.parametrize("privileged", [True, False],
                         ids=["as_shipped", "without_sys_admin"])
def test_the_service(deb, spawn, folder, privileged):
    system = System(spawn, folder / "system")
    is_recent = os.environ["GCTRACE_TEST_GUEST"] != "6.1"
    if not privileged and not is_recent:
        pytest.skip("Linux 6.1 needs CAP_SYS_ADMIN to place any probe")
    system.write("etc/systemd/system/gctrace.service.d/test.conf",
                 "[Service]\nStandardError=file:/run/messages\n"
                 + "CapabilityBoundingSet=~CAP_SYS_ADMIN\n" * (not privileged))
    install_in(system, deb)
    assert system.service("ActiveState") == "inactive"
    assert system.service("UnitFileState") == "disabled"
    assert system.service("UnitFilePreset") == "disabled"

    target = start_at_home(system, spawn, "shop")
    (system.root / "home/shop/python3").unlink()
    system.write("etc/default/gctrace", "GCTRACE_INTERVAL=200ms\n"
                 "GCTRACE_OPTIONS=--runtime python --match orders -v\n")
    system.run("systemctl", "start", "gctrace")
    log = system.root / SNAPSHOTS
    wait_until(lambda: rows.read_csv(log)
               or system.service("ActiveState") != "active", "a snapshot")
    assert "tracing 1 process" in (system.root / "run/messages").read_text()
    target.ask()
    await_metrics(9464)
    route = "as a trace event" if privileged else "as links"
    assert route in (system.root / "run/messages").read_text()
    assert_confines_a_new_analysis(system, spawn)

    system.run("logrotate", "--force", "/etc/logrotate.d/gctrace")
    wait_until(log.exists, "a new file")
    target.ask()
    assert system.service("NRestarts") == "0"
    system.run("dpkg", "--admindir=/run/dpkg", "--remove", "gctrace")
    assert system.service("ActiveState") == "inactive"
    both = rows.read_csv(f"{log}.1") + rows.read_csv(log)
    assert collections_of(both, pid=target.own_pid) == {
        generation: 2 * count for generation, count in PYTHON_GO.items()}
