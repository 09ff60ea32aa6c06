import os

import pytest
from support.forge import run_program
from support.shell import COREGOV


def offered(shell, line):
    """What bash would offer, by the printed script. Outside readline, `compopt` can only be watched."""
    script = f"""
        {shell.run("completion", "bash").out}
        compopt() {{ echo "$2"; }}
        COMP_WORDS=(coregov {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _coregov_completion coregov
        echo "${{COMPREPLY[@]}}"
    """
    done = run_program(["bash", "-c", script], shell.path, PATH=f"{COREGOV.parent}:{os.environ['PATH']}")
    assert done.err == ""
    return done.out.split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ver", ["verdict", "verify"]),
        ("holdout a", ["audit", "announce"]),
        ("require --tier e", ["expert"]),
        ("holdout seal ''", []),
        # `default` is bash's own completion of file names.
        ("holdout seal sums ''", ["default"]),
        ("propose amendment ''", ["default"]),
        ("ratify --key ''", ["default"]),
        ("verdict --run a ''", ["default"]),
    ],
)
def test_bash_completes(shell, line, words):
    assert offered(shell, line) == words


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_each_script_is_printed_as_click_wrote_it(shell, name):
    printed = shell.run("completion", name).out
    clicks = run_program([COREGOV], shell.path, _COREGOV_COMPLETE=f"{name}_source").out
    assert f"_COREGOV_COMPLETE={name}_complete" in printed
    assert printed.split() == clicks.split()
