"""Whatever is in any commit, tag, stash or index of a scope is among its places."""

import pytest
from support.tiny import Tiny

from coregov.verifier.history import Place, Scope, beyond, walk

MESSAGE = "(commit message)"


def paths(tiny, **scope):
    return [place.path for place in walk(tiny.repo, Scope(**scope))]


def test_each_version_of_a_file_is_listed_where_it_arrives_oldest_first():
    tiny = Tiny({":odd name": "1", "gone": "2"})
    empty = tiny.commit()
    tiny.submodule("module")
    last = tiny.commit({":odd name": "3", "gone": None})
    tiny.commit({"later": ""})
    assert walk(tiny.repo, Scope(commits=(last,))) == [
        Place(tiny.first, "message", tiny.first, MESSAGE),
        Place(tiny.blob("1"), "blob", tiny.first, ":odd name"),
        Place(tiny.blob("2"), "blob", tiny.first, "gone"),
        Place(empty, "message", empty, MESSAGE),
        Place(last, "message", last, MESSAGE),
        Place(tiny.blob("3"), "blob", last, ":odd name"),
        Place("c" * 40, "submodule", last, "module"),
    ]


def test_a_merge_shows_both_sides_and_what_it_adds_itself():
    tiny = Tiny({"base": ""})
    side = tiny.commit({"dropped": "1"})
    tiny.git("reset", "--hard", tiny.first)
    tiny.commit()
    tiny.git("merge", "--strategy=ours", "--no-commit", side)
    tiny.submodule("module")
    merge = tiny.commit({"slipped in": "2"})
    assert [each for each in walk(tiny.repo, Scope(commits=(merge,))) if each.kind != "message"][1:] == [
        Place(tiny.blob("1"), "blob", side, "dropped"),
        Place("c" * 40, "submodule", merge, "module"),
        Place(tiny.blob("2"), "blob", merge, "slipped in"),
    ]


def test_the_index_is_read_whole_or_for_its_changes():
    tiny = Tiny()
    tiny.stage({"old": "1"})
    assert (paths(tiny, staged=True), paths(tiny, refs=True)) == (["old"], [])
    tiny.commit()
    tiny.stage({"new": "2"})
    assert walk(tiny.repo, Scope(staged=True)) == [Place(tiny.blob("2"), "blob", None, "new")]
    assert paths(tiny, index=True) == ["new", "old"]
    assert paths(tiny, refs=True, index=True) == [MESSAGE, "old", "new", "old"]
    assert walk(tiny.cloned("--bare"), Scope(staged=True)) == paths(tiny) == []


def test_other_branches_tags_and_every_stash_entry_count_only_among_all_refs():
    tiny = Tiny({"a": "1"})
    tiny.git("branch", "side", tiny.commit({"on a branch": "2"}))
    tiny.git("reset", "--hard", tiny.first)
    tiny.git("tag", "--message", "A tag", "v1")
    for name in ("older stash", "newer stash"):
        tiny.stage({name: name})
        tiny.git("stash")
    assert paths(tiny, commits=(tiny.first,)) == [MESSAGE, "a"]
    others = {"on a branch", "older stash", "newer stash", "(message of tag v1)"}
    assert set(paths(tiny, refs=True)) == {MESSAGE, "a", *others}


@pytest.mark.parametrize("target", ["HEAD", "HEAD:a", "HEAD^{tree}"])
def test_a_chain_of_tags_is_followed_to_what_it_names(target):
    tiny = Tiny({"a": "1"})
    tags, blob = [], tiny.blob("1")
    for _ in range(3):
        tiny.git("tag", "--force", "--message", "A tag", "v1", tags[0] if tags else target)
        tags.insert(0, tiny.git("rev-parse", "v1"))
    named = {
        "HEAD": [],
        "HEAD:a": [Place(blob, "blob", None, "(refs/tags/v1)")],
        "HEAD^{tree}": [Place(blob, "blob", None, "a (in a tree that a ref names)")],
    }
    commit = tiny.first if target == "HEAD" else None
    messages = [Place(tag, "message", commit, "(message of tag v1)") for tag in tags]
    assert walk(tiny.repo, Scope(refs=True))[2:] == [*messages, *named[target]]


@pytest.mark.parametrize("options", [[], ["--message", "A tag"]], ids=["light", "annotated"])
def test_a_blob_that_looks_like_a_tag_is_a_blob(options):
    tiny = Tiny()
    blob = tiny.blob(f"object {'c' * 40}\ntype commit\n")
    tiny.git("tag", *options, "v1", blob)
    assert walk(tiny.repo, Scope(refs=True))[-1] == Place(blob, "blob", None, "(refs/tags/v1)")


def test_beyond_head_are_the_places_that_only_other_refs_have():
    tiny = Tiny({"in/old": "1"})
    assert beyond(tiny.repo, tiny.first, ["in"]) == []
    tiny.git("branch", "side", tiny.commit({"in/new": "2", "out": "3"}))
    tiny.git("reset", "--hard", tiny.first)

    def files(head):
        return sorted(place.path for place in beyond(tiny.repo, head, ["in"]) if place.kind == "blob")

    assert (files(tiny.first), files(None)) == (["in/new"], ["in/new", "in/old"])
