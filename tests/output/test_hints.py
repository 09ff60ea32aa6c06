"""Every hint names a command, in each form of output. `Shell` also asserts it of every JSON reply."""

import ast
import re
from pathlib import Path

import click

import coregov
from coregov.cli import main


def test_an_error_whose_cure_is_in_a_file_names_the_command_to_repeat(shell):
    shell.write("empty.jsonl", "")
    asked, ending = ("evidence", "inspect", "empty.jsonl"), "Then run `coregov evidence inspect` again."
    assert shell.run(*asked).err.rstrip().endswith(ending)
    assert shell(*asked, status=2).finding("bad-input")["hint"].endswith(ending)
    summary = shell.run("verdict", "--run", "empty.jsonl", "empty.jsonl", "--markdown").out
    assert re.search(r"Then run \S+coregov verdict\S+ again", summary)


def test_so_does_a_warning(shell):
    shell.write_rows("twice.jsonl", [{"input": "Add 1 and 2.", "correct": True}] * 2)
    found = shell("evidence", "inspect", "twice.jsonl").finding("repeats")
    assert found["severity"] == "warning"
    assert found["hint"].endswith("Then run `coregov evidence inspect` again.")
    assert f"next: {found['hint']}" in shell.run("evidence", "inspect", "twice.jsonl").err


def test_a_hint_with_a_command_of_its_own_gets_no_other(started):
    assert "Then run" not in started("require", "math", status=1).finding("not-accepted")["hint"]


def test_an_option_that_is_refused_before_its_command_starts_names_that_command(shell):
    shell.run("status")
    done = shell.run("verdict", "--run", "a", "b", "--column", "nonsense")
    assert done.status == 2 and "`coregov verdict" in done.err and "coregov status" not in done.err


def test_the_line_that_stands_for_many_findings_names_a_command(started):
    for number in range(11):
        started.write(f"proposals/{number}.json", "{}")
    hints = re.findall("^  next: (.*)", started.run("verify").err, re.MULTILINE)
    assert "`coregov verify --json` lists each." in hints
    assert all("`coregov " in hint for hint in hints)


def texts(tree):
    """Each string of a module, with X for what an f-string fills in."""
    parts = {id(part) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in parts:
            yield node.value


def unknown_in(words):
    command = main.coregov
    while words and isinstance(command, click.Group) and re.fullmatch("[a-z]+", words[0]):
        command = command.get_command(click.Context(command), words[0])
        if command is None:
            return words[:1]
        words = words[1:]
    if isinstance(command, click.Group) and words[:1] == ["X"]:
        return []
    known = {"--help", *(option for each in command.params for option in each.opts)}
    return [word for word in words if re.fullmatch("--[a-z-]+", word) and word not in known]


def test_every_command_and_option_that_the_code_names_exists():
    sources = (ast.parse(file.read_bytes()) for file in Path(coregov.__file__).parent.rglob("*.py"))
    named = {
        line for tree in sources for text in texts(tree) for line in re.findall("`coregov ([^`]+)`", text)
    }
    assert "retract X --why TEXT" in named
    assert unknown_in(["holdout", "mend"]) and unknown_in(["retract", "--because"])
    assert [line for line in named if unknown_in(line.split(" -- ")[0].split())] == []
