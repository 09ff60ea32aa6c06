"""Every way in which the work tree can differ from HEAD, found without running the repository's programs."""

import hashlib
import os
from unittest import mock

import pytest
from support.tiny import Link, Tiny

from coregov.verifier.work_tree import uncommitted


def differing(tiny, under=(), untracked=False, submodules=False):
    return uncommitted(tiny.repo, under, untracked=untracked, submodules=submodules)


def pointer(content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_each_kind_of_change():
    changed = ["in/an edit", "in/deleted", "in/mode", "in/now a link", "in/staged"]
    tiny = Tiny(dict.fromkeys([*changed, "in/same", "out"], "text") | {"in/link": Link("a")})
    assert differing(tiny, untracked=True) == {}
    tiny.stage({"in/staged": "other"})
    tiny.write({"in/an edit": "other", "in/deleted": None, "in/now a link": Link("a"), "in/link": Link("b")})
    tiny.write({"in/new/a file": "", "out": "other"})
    (tiny.top / "in/mode").chmod(0o755)
    tracked = dict.fromkeys([*changed, "in/link"], True)
    assert differing(tiny, ["in"]) == tracked
    assert differing(tiny, ["in"], untracked=True) == tracked | {"in/new/a file": False}


def test_a_conflict_is_a_change_and_a_stash_is_none():
    tiny = Tiny({"a file": "1"})
    tiny.git("config", "status.showStash", "true")
    tiny.write({"a file": "22"})
    tiny.git("stash")
    tiny.commit({"a file": "333"})
    assert differing(tiny) == {}
    tiny.git("stash", "apply", check=False)
    assert differing(tiny) == {"a file": True}


@pytest.mark.parametrize(
    "marks", [["--assume-unchanged"], ["--skip-worktree"], ["--assume-unchanged", "--skip-worktree"]]
)
def test_a_file_that_git_was_told_to_overlook_is_looked_at(marks):
    files = dict.fromkeys(["a\tb", "same", "two\nlines", "now a link", "deleted"], "text")
    files |= dict.fromkeys(["link", "turned", "now a file"], Link("same"))
    tiny = Tiny()
    tiny.submodule("module")
    tiny.commit(files)
    for mark in marks:
        tiny.git("update-index", mark, *files, "module")
    changes = {"a\tb": "other", "now a link": Link("text"), "turned": Link("away"), "now a file": "text"}
    tiny.write(changes | {"deleted": None, "module/file": ""})
    missed = [] if "--skip-worktree" in marks else ["deleted"]
    assert differing(tiny) == dict.fromkeys([*changes, "two\nlines", *missed], True)


def test_a_file_that_a_sparse_checkout_leaves_out_is_not_changed():
    tiny = Tiny({"left out": "text", "two\nlines": "text"})
    tiny.git("update-index", "--skip-worktree", "left out")
    tiny.write({"left out": None})
    assert differing(tiny) == {}


def test_an_lfs_file_is_unchanged_only_if_it_is_what_its_committed_pointer_says():
    changed = ["edited", "executable", "staged", "deleted"]
    tiny = Tiny(dict.fromkeys([*changed, "same"], pointer("large")) | {"link": Link(pointer("large"))})
    tiny.stage({"staged": pointer("other")})
    tiny.git("update-index", "--assume-unchanged", "deleted")
    tiny.write({"same": "large", "edited": "other", "executable": "large", "staged": "other"})
    tiny.write({"deleted": None, "link": Link("same")})
    (tiny.top / "executable").chmod(0o755)
    assert differing(tiny) == dict.fromkeys([*changed, "link"], True)


@pytest.mark.parametrize(
    ("scope", "name", "runs"),
    [
        ("--local", "a=b", False),
        ("--worktree", "own", False),
        ("--global", "lfs", False),
        ("--global", "own", True),
    ],
)
def test_only_the_users_own_filters_run(scope, name, runs):
    tiny = Tiny({"a": "text", "marked": "text", ".gitattributes": f"* filter={name}\n"})
    tiny.git("update-index", "--assume-unchanged", "marked")
    tiny.git("config", "extensions.worktreeConfig", "true")
    tiny.write({"a": "TEXT", "marked": "TEXT"})
    with mock.patch.dict(os.environ, GIT_CONFIG_GLOBAL=str(tiny.beside / "config")):
        tiny.git("config", scope, f"filter.{name}.clean", "tr A-Z a-z")
        assert differing(tiny) == ({} if runs else {"a": True, "marked": True})


def test_the_inside_of_a_submodule_is_looked_at_only_on_request():
    tiny = Tiny({"a": "text"})
    tiny.git("clone", "--quiet", ".", "module")
    tiny.submodule("module", tiny.first)
    tiny.commit()
    tiny.write({"module/a": "other"})
    assert (differing(tiny), differing(tiny, submodules=True)) == ({}, {"module": True})
