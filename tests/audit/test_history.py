"""What is in scope, where it is said to be, and the repositories that trip other tools."""

import itertools
import os
import re
import shlex

import pytest
from support.auditing import CASES, EVERYTHING, audited, leaks
from support.planting import PLACES
from support.shell import Shell

from coregov.leaks.report import audit_findings
from coregov.verifier import audit as auditing
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope, walk
from coregov.verifier.objects import read_blobs

STAGED = Scope(staged=True)


def leak_and_delete(repo, name="notes.txt"):
    repo.commit("Start")
    path = repo.write(name, CASES[5])
    commit = repo.commit("Add")
    path.unlink()
    repo.commit("Delete")
    return commit


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", *options, repo.path.as_uri(), repo.path.with_name("clone"))
    return Shell(repo.path.with_name("clone"))


def test_a_deleted_file_is_reported_once_at_its_first_commit(repo):
    commit = leak_and_delete(repo)
    repo.write("again.txt", CASES[5])
    repo.write(".gitattributes", "* binary\n")
    repo.commit()
    assert leaks(audited(repo)) == [(commit, "notes.txt", (5,))]


def test_the_root_commit_is_read_whatever_the_config_says(repo):
    repo.git("config", "log.showRoot", "false")
    repo.git("config", "diff.renames", "copies")
    repo.write("a/b.txt", CASES[5])
    assert leaks(audited(repo)) == []
    commit = repo.commit()
    assert leaks(audited(repo)) == [(commit, "a/b.txt", (5,))]


@pytest.mark.parametrize("place", PLACES)
def test_the_ancestry_of_a_commit_holds_nothing_from_elsewhere(repo, place):
    start = repo.commit()
    commit, path = PLACES[place](repo, CASES[5].encode())
    assert leaks(audited(repo)) == [(commit, path, (5,))]
    assert leaks(audited(repo, Scope(commits=(start,)))) == []


def test_a_blob_that_nothing_reaches_is_no_leak_until_a_ref_names_it(repo):
    repo.commit()
    blob = repo.git("hash-object", "-w", "--stdin", input=CASES[5].encode())
    assert leaks(audited(repo)) == []
    tree = repo.git("mktree", input=f"100644 blob {blob}\tinner.txt\n".encode())
    repo.git("tag", "--annotate", "--message", "A tree", "held", tree)
    assert leaks(audited(repo)) == [(None, "inner.txt (in a tree that a ref names)", (5,))]
    repo.git("tag", "--force", "held", blob)
    assert leaks(audited(repo)) == [(None, "(refs/tags/held)", (5,))]


def test_a_tag_that_only_another_tag_names_is_read(repo):
    commit = repo.commit()
    repo.git("tag", "--annotate", "--message", CASES[5], "inner")
    repo.git("tag", "--annotate", "--message", "Outer", "outer", "inner")
    repo.git("tag", "--delete", "inner")
    assert leaks(audited(repo)) == [(commit, "(message of tag outer)", (5,))]


@pytest.mark.parametrize("born", [False, True])
def test_staged_is_what_differs_from_head_and_index_is_all_of_it(repo, born):
    repo.write("old.txt", CASES[1])
    repo.commit() if born else repo.git("add", "old.txt")
    repo.write("new.txt", CASES[2])
    repo.git("add", "new.txt")
    repo.write("new.txt", CASES[3])
    both = [(None, "new.txt", (2,)), (None, "old.txt", (1,))]
    assert leaks(audited(repo, STAGED)) == (both[:1] if born else both)
    assert leaks(audited(repo, Scope(index=True))) == both


def test_the_index_is_the_one_that_git_names_for_a_hook(repo, monkeypatch):
    repo.commit()
    repo.write("new.txt", CASES[2])
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/other-index")
    repo.git("add", "new.txt")
    assert leaks(audited(repo, STAGED)) == leaks(audited(repo)) == [(None, "new.txt", (2,))]


@pytest.mark.parametrize("option", ["--index-version=4", "--split-index"])
def test_each_format_of_index_is_read(repo, option):
    repo.write("new.txt", CASES[2])
    repo.git("add", "new.txt")
    repo.git("update-index", *option.split("="))
    assert leaks(audited(repo)) == [(None, "new.txt", (2,))]


def test_a_replace_ref_hides_nothing(repo):
    commit = leak_and_delete(repo)
    repo.git("replace", "--graft", "HEAD", "HEAD~2")
    harmless = repo.git("hash-object", "-w", "--stdin", input=b"Harmless")
    repo.git("replace", repo.git("rev-parse", f"{commit}:notes.txt"), harmless)
    assert commit not in repo.git("rev-list", "HEAD")
    assert leaks(audited(repo, Scope(commits=(repo.git("rev-parse", "HEAD"),)))) == [
        (commit, "notes.txt", (5,))
    ]


def test_a_graft_hides_nothing(repo):
    commit = leak_and_delete(repo)
    repo.write(".git/info/grafts", repo.git("rev-parse", "HEAD") + "\n")
    assert commit not in repo.git("rev-list", "HEAD")
    assert leaks(audited(repo)) == [(commit, "notes.txt", (5,))]


def test_a_sha256_repository(shell):
    shell.git("init", "--quiet", "--object-format=sha256")
    commit = leak_and_delete(shell)
    assert leaks(audited(shell)) == [(commit, "notes.txt", (5,))]


def test_a_path_that_is_not_utf8_is_given_exactly_and_printed_safely(repo, tmp_path):
    name = os.fsdecode(b":caf\xe9\n\x1b[2J.txt")
    commit = leak_and_delete(repo, name)
    assert leaks(audited(repo)) == [(commit, name, (5,))]
    cases = Shell(tmp_path).write_rows("cases.jsonl", [{"input": CASES[5]}])
    shown = repo.run("holdout", "audit", "--cases", cases)
    assert shown.status == 1 and r"\x1b[2J" in shown.out and "\x1b" not in shown.out + shown.err


def test_the_detached_head_of_a_linked_worktree_is_read_from_either_side(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "linked")
    linked = Shell(tmp_path / "linked")
    commit = leak_and_delete(linked)
    assert leaks(audited(linked)) == leaks(audited(repo)) == [(commit, "notes.txt", (5,))]


@pytest.mark.parametrize("option", ["--bare", "--shared"])
def test_a_clone_with_no_work_tree_or_with_borrowed_objects(repo, option):
    commit = leak_and_delete(repo)
    repo.git("clone", "--quiet", option, ".", "../clone")
    assert leaks(audited(Shell(repo.path.with_name("clone")))) == [(commit, "notes.txt", (5,))]


@pytest.mark.parametrize(
    "option", ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--filter=blob:limit=100"]
)
def test_a_shallow_or_partial_clone_is_incomplete_until_the_hint_is_followed(repo, option):
    commit = leak_and_delete(repo)
    copy = clone(repo, option)
    (finding,) = audit_findings(audited(copy))
    assert (finding.code, finding.severity) == ("history-incomplete", "error")
    assert audited(copy, STAGED).incomplete is None
    copy.git(*shlex.split(re.search("`git (.*?)`", finding.hint)[1]))
    assert leaks(audited(copy)) == [(commit, "notes.txt", (5,))]


@pytest.mark.parametrize("name", ["{}:notes.txt", "{}^{{tree}}", "{}"])
@pytest.mark.parametrize("damage", ["lost", "cut short"])
def test_a_damaged_repository_is_incomplete(repo, name, damage):
    oid = repo.git("rev-parse", name.format(leak_and_delete(repo)))
    path = repo.path / ".git" / "objects" / oid[:2] / oid[2:]
    content = path.read_bytes()
    path.unlink()
    if damage == "cut short":
        path.write_bytes(content[:-20])
    assert "git fsck" in audited(repo).incomplete.hint


@pytest.mark.parametrize("with_a_find", [False, True])
def test_what_is_staged_or_committed_meanwhile_is_not_taken_for_lost(repo, monkeypatch, with_a_find):
    repo.write("old.txt", CASES[1] if with_a_find else "Harmless")
    first, listing, numbers = repo.commit(), auditing.object_sizes, itertools.count()

    def write_after_listing(*arguments):
        stored = listing(*arguments)
        repo.write("committed.txt", f"Commit {next(numbers)}")
        repo.commit()
        repo.git("tag", "--annotate", "--message", "Release", f"v{next(numbers)}")
        repo.write("staged.txt", f"{CASES[5]} {next(numbers)}")
        repo.git("add", "staged.txt")
        return stored

    expected = [(first, "old.txt", (1,))] if with_a_find else []
    with monkeypatch.context() as patch:
        patch.setattr(auditing, "object_sizes", write_after_listing)
        assert leaks(audited(repo)) == expected
    assert leaks(audited(repo)) == [*expected, (None, "staged.txt", (5,))]


@pytest.mark.parametrize("where", ["index", "history", "merge"])
def test_a_lost_blob_is_noticed_when_nothing_else_is_found(repo, where):
    start = repo.commit()
    path = repo.write("a\tb M\t.txt", "Harmless")
    repo.git("add", ".")
    oid = repo.git("hash-object", path)
    if where != "index":
        side = repo.git("commit-tree", "-p", start, "-m", "Side", f"{start}^{{tree}}")
        parents = ["-p", start, *(["-p", side] if where == "merge" else [])]
        repo.git("branch", "held", repo.git("commit-tree", *parents, "-m", "Add", repo.git("write-tree")))
        repo.git("read-tree", "--empty")
    assert audited(repo).incomplete is None
    (repo.path / ".git" / "objects" / oid[:2] / oid[2:]).unlink()
    assert oid in audited(repo).incomplete.message


@pytest.mark.parametrize("declared", [True, False])
def test_a_submodule_is_listed_as_not_read(repo, declared):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/data")
    if declared:
        repo.write(".gitmodules", '[submodule "data"]\n\tpath = vendor/data\n\tignore = all\n')
        repo.git("add", ".gitmodules")
    repo.git("commit", "--quiet", "--message", "Add")
    commit = repo.git("rev-parse", "HEAD")
    if declared:
        repo.git("read-tree", "--empty")
        repo.git("commit", "--quiet", "--message", "Remove")
    found = audited(repo)
    assert found.incomplete is None
    assert [(each.commit, each.path, each.reason) for each in found.not_read] == [
        (commit, "vendor/data", "a submodule")
    ]


def test_the_walk_gives_each_path_of_a_blob_oldest_first(repo):
    repo.write("b.txt", "same")
    first = repo.commit()
    repo.write("a.txt", "same")
    second = repo.commit()
    repo.write("c.txt", "same")
    repo.git("add", "c.txt")
    blob, stray = (repo.git("hash-object", "-w", "--stdin", input=text) for text in (b"same", b""))
    found = Repository.discover(repo.path)

    def located(scope):
        return [(each.commit, each.path) for each in walk(found, scope) if each.oid in (blob, stray)]

    assert located(Scope(commits=(first,))) == [(first, "b.txt")]
    assert located(EVERYTHING)[:2] == [(first, "b.txt"), (second, "a.txt")]
    assert list(read_blobs(found, [stray, blob]).items()) == [(stray, b""), (blob, b"same")]


def test_more_history_takes_no_more_git_processes(repo, tmp_path, monkeypatch):
    counts = []
    for commits in (1, 6):
        for number in range(commits):
            repo.write(f"{commits}-{number}.txt", CASES[commits + number])
            repo.commit()
            repo.git("tag", "--annotate", "--message", "Release", f"v{commits}.{number}")
        with monkeypatch.context() as patch:
            patch.setenv("GIT_TRACE", str(tmp_path / f"trace{commits}"))
            audited(repo)
        counts.append((tmp_path / f"trace{commits}").read_text().count("built-in: git"))
    assert counts[0] == counts[1] > 0
