"""The README's and the tutorial's commands work, and the references are complete."""

import ast
import os
import re
import subprocess
from pathlib import Path

import click
import pytest
from support.measured import Measuring, sums
from support.shell import COREGOV
from support.team import HOLDOUT, PUBLIC, results

import coregov
from coregov.cli import main
from coregov.verifier.records.entries import SECTIONS

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def page(name):
    return (TOP / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


def bash(script, folder, answers=""):
    environment = {**os.environ, "PATH": f"{COREGOV.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-euc", f"exec 2>&1\n{script}"],
        cwd=folder,
        env=environment,
        input=answers,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_readme_reaches_an_accepted_claim_in_five_commands(repo):
    repo.write("solver/solve.py", "VERSION = 1\n")
    repo.commit()
    repo.write_rows("results.jsonl", results(PUBLIC, 17))
    repo.write_rows("../test.jsonl", HOLDOUT)
    _, five, *rest = blocks("README.md", "sh")
    assert [line.split()[1] for line in five.splitlines()] == [
        "keygen",
        "init",
        "evidence",
        "propose",
        "ratify",
    ]
    output = bash("\n".join([five, "git add --all; git commit --message Claim", *rest]), repo.path, "y\n")
    assert "Holds: sums is benchmarked" in output
    assert "No leak" in output
    assert "me.pem" not in repo.git("ls-files").split()


def test_the_tutorial_prints_what_it_says(tmp_path):
    output = bash("\n".join(blocks("docs/tutorial.md", "sh")), tmp_path)
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        assert line in output
        output = output[output.index(line) :]


def test_the_registry_pages_files_are_accepted(started):
    started.amend('[reviewers.leaver]\nkeys = ["leaver.pem.pub"]')
    [first], (team, hosted) = blocks("docs/registry.md", "toml"), blocks("docs/team.md", "toml")
    for text in (first, team, hosted):
        started.amend(text)
    assert "[lanes.support]" in started.run("registry").out


def commands(group, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from (
            commands(command, (*words, name))
            if isinstance(command, click.Group)
            else [" ".join((*words, name))]
        )


def test_every_command_and_python_name_is_in_the_reference():
    text = page("docs/commands.md")
    assert [name for name in commands(main.coregov) if f"| `{name}" not in text] == []
    assert [name for name in coregov.__all__ if f"`{name}`" not in text] == []


def test_every_registry_key_is_in_the_reference():
    text = page("docs/registry.md")
    assert [
        name
        for kind in SECTIONS.values()
        for name in kind.__struct_fields__
        if not re.search(rf"\b{name}\b", text)
    ] == []


def test_every_finding_code_is_in_the_reference():
    calls = [
        node
        for file in (TOP / "coregov").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Finding", "refusal", "warning")
    ]
    codes = {call.args[0].value for call in calls if call.args and isinstance(call.args[0], ast.Constant)}
    assert {"bad-record", "unpinned"} <= codes
    assert sorted(code for code in codes if f"`{code}`" not in page("docs/findings.md")) == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text("utf-8")):
        linked = file.parent / target if target else file
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_a_lone_maintainer_gets_a_measured_claim_with_no_file_written_by_hand(tmp_path):
    team = Measuring(tmp_path)
    team.git("init", "--quiet")
    team.write_rows("public.jsonl", sums("public")), team.write_rows("../holdout.jsonl", sums("holdout"))
    team.solver("a + b")
    output = bash(blocks("docs/assurance.md", "sh")[0], team.path)
    assert re.search(r"Holds: sums is audit-passed \(\w+, measured, self-ratified\)", output)
