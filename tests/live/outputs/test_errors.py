"""Bad input gets one line that names the cause, and the right status."""
import shutil

import pytest

from support.processes import GCTRACE, run_gctrace


def assert_one_line(result, status, *words):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("gctrace: ")
    assert result.stderr.count("\n") == 1, result.stderr
    for word in words:
        assert word in result.stderr


@pytest.mark.parametrize("arguments, words", [
    (["-i", "soon"], "--interval: 'soon' is not a time"),
    (["-i", "0"], "too short"),
    (["-d", "-5"], "--duration"),
    (["-m", "5 ms"], "--min-pause"),
    (["-p", "nginx"], "--match"),
    (["-p", "12x"], "--pid"),
    (["-p", "0"], "--pid"),
    (["-r", "python,perl"], "'perl' is not a runtime; choose from python"),
    (["--match", "("], "regular expression"),
    (["--cgroup", "/no/such/group"], "no cgroup"),
    (["--method", "magic"], "code, usdt or sample"),
    (["--ring-size", "8T"], "--ring-size"),
    (["--listen", "http://a:1"], "--listen: 'http://a:1' is not an address"),
    (["--listen", "65536"], "--listen"),
    (["--frobnicate"], "option '--frobnicate'; see gctrace --help"),
    (["-qZe"], "'Z'"),
    (["--csv"], "'--csv' requires an argument"),
    (["1234"], "-p 1234"),
    (["python3", "x.py"], "gctrace -- python3"),
    (["--"], "no command"),
    (["-p", "1", "--", "true"], "exclude each other"),
    (["--csv", "-", "--json"], "standard output"),
    (["inspect"], "one file"),
    (["list", "extra"], "--match"),
])
def test_bad_usage(arguments, words):
    assert_one_line(run_gctrace(*arguments), 2, words)


@pytest.mark.parametrize("command", [[], ["list"], ["inspect"]])
def test_help_fits_and_ends_in_examples(command):
    result = run_gctrace(*command, "--help")
    assert result.returncode == 0
    assert result.stdout.split("\n\n")[-1].startswith("Examples:")
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_version():
    assert run_gctrace("-V").stdout.startswith("gctrace 0.")


@pytest.mark.core
def test_no_privileges(folder, python, start, monkeypatch):
    monkeypatch.setattr("support.processes.GCTRACE",
                        shutil.copy(GCTRACE, folder))
    result = run_gctrace("-p", start(python).pid, user=65534)
    assert_one_line(result, 1, "needs root", "sudo")


def test_no_such_process():
    assert_one_line(run_gctrace("-p", 4194303), 1, "no process 4194303")


def test_no_runtime_and_nothing_is_lost(spawn, folder):
    target = spawn(["sh", "-c", "echo $$; read -r line"]).ready()
    earlier = folder / "recording"
    earlier.write_text("an earlier run\n")
    result = run_gctrace("-p", target.pid, "-w", earlier)
    assert_one_line(result, 1, "found no python", f"pid {target.pid}")
    assert list(folder.iterdir()) == [earlier]


@pytest.mark.parametrize("option", ["--csv", "--record"])
def test_unwritable_file(python, start, folder, option):
    target = start(python)
    for path in folder / "missing/out.csv", folder:
        assert_one_line(run_gctrace("-p", target.pid, option, path), 1,
                        f"cannot write to {path}")


def test_one_file_for_both_outputs(python, start, folder):
    result = run_gctrace("-p", start(python).pid, "--csv", folder / "out",
                         "-w", folder / "out")
    assert_one_line(result, 1, "a file of its own")
