"""`coregov holdout audit --cases`, in repositories that know nothing of coregov."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest
from support.auditing import CASES
from support.planting import lines, zipped
from support.shell import Shell

from coregov import progress
from coregov.commands.audit_file import audit_file
from coregov.leaks.letters import letters, letters_of


@pytest.fixture
def cases(shell):
    return shell.write_rows("cases.jsonl", [{"question": case, "answer": 1} for case in CASES])


def test_a_clean_history_passes(repo, cases):
    repo.write("notes.md", CASES[2][:64])
    commit = repo.commit()
    reply = repo("holdout", "audit", "--cases", cases)
    assert (reply["findings"], reply["leaks"], reply["unscannable"], reply["not_read"]) == ([], [], 0, [])
    assert [(each["commit"], each["path"], each["cases"]) for each in reply["fragments"]] == [
        (commit, "notes.md", [2])
    ]
    assert "No leak: searched history for 80 cases." in repo.run("holdout", "audit", "--cases", cases).out


def test_the_installed_command_names_a_leak_from_a_subfolder(repo, cases):
    repo.write("docs/notes.md", CASES[2])
    repo.write("results.txt", lines(case[:64] for case in CASES[10:20]))
    commit = repo.commit()
    inside = Shell(repo.path / "docs", installed=True)
    reply = inside("holdout", "audit", "--cases", os.path.relpath(cases, inside.path), status=1)
    assert [(each["commit"], each["path"], each["cases"], each["bulk"]) for each in reply["leaks"]] == [
        (commit, "docs/notes.md", [2], False),
        (commit, "results.txt", list(range(10, 20)), True),
    ]
    assert (
        f"row 2 is in docs/notes.md, since commit {commit[:12]}" in reply.finding("holdout-leaked")["message"]
    )
    assert "Leaked: 11 of 80 cases." in repo.run("holdout", "audit", "--cases", cases).out


def test_a_shallow_clone_is_never_called_clean(repo, cases, tmp_path):
    repo.commit()
    repo.commit()
    repo.git("clone", "--quiet", "--depth=1", repo.path.as_uri(), tmp_path / "clone")
    shown = Shell(tmp_path / "clone").run("holdout", "audit", "--cases", cases)
    assert shown.status == 1 and "git fetch --unshallow" in shown.err and "can't vouch" in shown.out


def test_unscannable_cases_warn_and_fail_when_there_are_no_others(repo, shell):
    cases = shell.write_rows(
        "cases.jsonl", [{"input": "2+2", "title": "Sum"}, {"input": CASES[0], "title": "Words"}]
    )
    some = repo("holdout", "audit", "--cases", cases)
    assert (some["unscannable"], some.codes("warning")) == (1, {"unscannable"})
    assert repo("holdout", "audit", "--cases", cases, "--field", "title", status=1).codes() == {"unscannable"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["lane", "--cases", "{}"], "not both"),
        (["--field", "question"], "--cases"),
        (["--cases", "{}", "--field", "text"], "question"),
        (["--cases", "absent.jsonl"], "absent.jsonl"),
    ],
)
def test_wrong_usage_names_its_cause(repo, cases, arguments, said):
    reply = repo("holdout", "audit", *(argument.format(cases) for argument in arguments), status=2)
    assert said in reply.finding("bad-input")["message"]


def test_outside_a_repository_it_says_so(shell, cases):
    assert "git init" in shell("holdout", "audit", "--cases", cases, status=2).finding("bad-input")["hint"]


def test_nothing_printed_or_kept_holds_a_case_even_after_an_interruption(repo, cases, tmp_path, monkeypatch):
    slug = CASES[1].replace(" ", "_")[:120]
    repo.write(f"{slug}.txt", CASES[1])
    repo.write("run.zip", zipped({slug: CASES[2], f"{slug}.pdf": "%PDF-"}))
    repo.commit(CASES[3])
    repo.git("tag", "--annotate", "--message", CASES[4], slug.rstrip("?"))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    before = set(tmp_path.rglob("*"))

    def interrupt(units):
        raise KeyboardInterrupt

    with progress.shown_by(lambda *_: contextlib.nullcontext(interrupt)), pytest.raises(KeyboardInterrupt):
        audit_file(cases, directory=repo.path)
    replies = [repo.run("holdout", "audit", "--cases", cases, *option) for option in ([], ["--json"])]
    assert [each["cases"] for each in replies[1]["leaks"]] == [[3], [1], [1, 2], [1, 4]]

    kept = [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert {path.parent for path in kept} == {repo.path / ".git" / "coregov" / "audit"}
    everything = letters(
        b"".join([*map(Path.read_bytes, kept), *((r.out + r.err).encode() for r in replies)])
    )
    for case in map(letters_of, CASES[:5]):
        assert not any(case[at : at + 16] in everything for at in range(len(case) - 16))
