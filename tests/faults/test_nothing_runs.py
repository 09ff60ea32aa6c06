"""Checking a repository runs none of its code. Each trap only makes a file, which the test then looks for."""

import os

import pytest
from support.team import PUBLIC, results

MODULES = (
    "coregov/__init__",
    "coregov/__main__",
    "sitecustomize",
    "usercustomize",
    "click",
    "git",
    "numpy",
    "json",
)
SETTINGS = (
    *(
        "filter.trap.clean",
        "filter.trap.smudge",
        "filter.other.process",
        "filter.a=b.clean",
        "diff.trap.textconv",
    ),
    *("diff.trap.command", "diff.external", "core.fsmonitor", "core.pager", "gpg.program"),
)


@pytest.fixture
def trapped(started):
    team, sprung = started, started.home / "sprung"
    for name in ("trap.sh", "git", "hooks/post-index-change", "hooks/reference-transaction"):
        team.write(name, f'#!/bin/sh\necho "$0 $*" >> {sprung}\nexit 1\n').chmod(0o755)
    for module in MODULES:
        team.write(f"{module}.py", f"open({str(sprung)!r}, 'a').write(__file__)\n")
    lane = '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\nrun = ["./trap.sh"]\nbuild = ["./trap.sh"]\n'
    team.amend(lane)
    for name in "abc":
        team.write(f"solver/{name}.py", "1")
    team.write("solver/.gitattributes", "* filter=trap diff=trap\nb.py filter=other\nc.py filter=a=b\n")
    team.commit()
    team.add("public", results(PUBLIC, 18))
    team.seal()
    team.by("bob", "ratify", team.propose("benchmarked"))
    team.commit()
    team.sprung = lambda: sprung.read_text() if sprung.exists() else ""
    return team


def set_traps(team, *where):
    for name in SETTINGS:
        team.git("config", *where, name, team.path / "trap.sh")
    team.git("config", *where, "core.hooksPath", "hooks")
    # git looks inside a file, through its filter, only when the file's time has changed.
    for file in team.path.glob("solver/*.py"):
        os.utime(file, (1, 1))


@pytest.mark.parametrize("settings", ["in the repository's config", "included from a committed file"])
def test_readers_run_nothing_that_gits_settings_point_at(trapped, settings):
    trapped.write("solver/staged.txt", "new")
    trapped.git("add", "solver/staged.txt")
    if settings.startswith("included"):
        trapped.git("config", "include.path", "../.gitconfig")
    set_traps(trapped, *["--file", ".gitconfig"] * settings.startswith("included"))
    for words in (
        ["verify"],
        ["verify", "--staged"],
        ["verify", "--rev", "HEAD"],
        ["status"],
        ["show", "math"],
        ["holdout", "audit"],
    ):
        trapped(*words)
    trapped("require", "math", "--tier", "benchmarked", "--subject", "HEAD")
    assert trapped.sprung() == ""
    trapped.git("status", check=False)
    assert trapped.sprung(), "the traps don't work"


def test_the_command_and_the_hook_import_nothing_from_the_repository(trapped):
    trapped("hook", "install")
    trapped.installed = True
    trapped("verify")
    trapped.write("proposals/junk.json", "{}")
    trapped.git("add", "proposals")
    with pytest.raises(AssertionError, match="bad-record"):
        trapped.commit()
    assert trapped.sprung() == ""
