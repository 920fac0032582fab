"""The manual page and the completions keep up with the program."""
import os
import re
import shlex
import subprocess

import pytest

from support import builds, rows
from support.processes import GCTRACE, PATIENCE, run_gctrace

COMPLETION = builds.TESTS.parent / "packaging/completion"
COMMANDS = re.findall(r"^  gctrace ([a-z]+) ", run_gctrace("--help").stdout,
                      re.MULTILINE)

# Each shell is started on a terminal, and is typed at.
BASH = f"""
. /usr/share/bash-completion/bash_completion
. {COMPLETION}/gctrace.bash
recording() {{
    _gctrace "$@"
    printf '%s\\n' "${{COMPREPLY[@]}}" >offered
    exit
}}
complete -F recording gctrace
"""
ZSH = f"""
mkdir functions; cp {COMPLETION}/gctrace.zsh functions/_gctrace
fpath=($PWD/functions $fpath)
autoload compinit; compinit -uD
compadd() {{
    local -a found
    if (( ! ${{@[(I)-[ODA]]}} )); then
        builtin compadd -O found "$@"
        print -rl -- $found >>offered
    fi
    builtin compadd "$@"
}}
recording() {{ : >>offered; zle complete-word; kill -KILL $$ }}
zle -N recording; bindkey '^I' recording
"""
SHELLS = {"bash": ("bash --noprofile --rcfile .zshrc -i", BASH),
          "zsh": ("zsh -d -i", ZSH)}


def options_of(*command):
    text = run_gctrace(*command, "--help").stdout
    found = re.findall(r"^  (?:(-.), |    )(--[a-z0-9-]+)", text, re.MULTILINE)
    assert ("-h", "--help") in found
    return found


def choices_in_refusal(*arguments):
    refusal = run_gctrace(*arguments).stderr
    return set(re.findall(r"\w+", refusal.split("choose")[1])) - {"from", "or"}


@pytest.fixture(scope="module")
def manual():
    page = builds.need(os.path.dirname(GCTRACE) + "/gctrace.1").read_text()
    return re.sub(r"\\f.|\\&|\\", "", page)


@pytest.fixture(params=SHELLS)
def offered(request, folder):
    """What the shell offers at a tab after this text."""
    builds.need(f"/bin/{request.param}")
    builds.need("/usr/share/bash-completion/bash_completion")
    shell, setup = SHELLS[request.param]
    (folder / "bin").mkdir()
    (folder / "bin/gctrace").symlink_to(GCTRACE)
    (folder / "saved.csv").touch()
    (folder / ".zshrc").write_text(setup)
    env = {**os.environ, "PATH": f"{folder}/bin:{os.environ['PATH']}",
           "HOME": str(folder), "ZDOTDIR": str(folder), "TERM": "xterm"}

    def complete(text):
        (folder / "offered").unlink(missing_ok=True)
        terminal, its_end = os.openpty()
        os.write(terminal, f"gctrace {text}\t".encode())
        subprocess.run(["setsid", "-wc", *shlex.split(shell)], cwd=folder,
                       env=env, stdin=its_end, stdout=its_end, stderr=its_end,
                       timeout=PATIENCE)
        os.close(terminal)
        os.close(its_end)
        return set((folder / "offered").read_text().split())
    return complete


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_manual_has_every_option(manual, command):
    assert f"\ngctrace {command}" in manual
    for short, long in options_of(*command.split()):
        assert re.search(rf"^{short and short + ', '}{long}( |$)", manual,
                         re.MULTILINE), long


def test_the_manual_has_every_runtime_format_and_field(manual):
    wanted = (choices_in_refusal("list", "-r", "?")
              | choices_in_refusal("report", "-f", "?"))
    for sample in (builds.TESTS / "formats").glob("*/*.csv"):
        wanted |= set(rows.read_csv(sample)[0])
    assert {"python", "html", "p99_ns", "where"} <= wanted
    assert wanted <= set(re.findall(r"\w+", manual))
    assert f'"{run_gctrace("-V").stdout.strip()}"' in manual


def test_every_command_and_option_is_completed(offered):
    assert {"list", "diff"} <= set(COMMANDS) <= offered("")
    for command in "", *COMMANDS:
        assert offered(f"{command} --") == {
            long for _, long in options_of(*command.split())}


def test_values_are_completed(offered):
    runtimes = choices_in_refusal("list", "-r", "?")
    assert offered("-r ") == offered("list --runtime=") == runtimes
    assert offered("-r ruby,py") in ({"ruby,python"}, {"python"})
    assert offered("report -f ") == choices_in_refusal("report", "-f", "?")
    assert offered("--method ") == {"code", "usdt", "sample"}
    assert str(os.getpid()) in offered("-q -p ")
    assert offered("--interval ") == set()
    for text in "--csv sav", "report -f html sav", "diff sav", "inspect sav":
        assert offered(text) == {"saved.csv"}
    assert "gctrace" in offered("-q -- gctr")
