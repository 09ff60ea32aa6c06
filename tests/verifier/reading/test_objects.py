"""An object is read whole, or not at all."""

import contextlib
import io
from types import SimpleNamespace

import pytest
from support.tiny import Tiny

from coregov.verifier.git import GitFailed
from coregov.verifier.objects import object_sizes, read_blobs, stream_objects

ABSENT = "c" * 40


def test_sizes_and_contents():
    tiny = Tiny()
    contents = {tiny.blob(each): each for each in (b"two\nlines\n", b"", b"\0last")}
    assert read_blobs(tiny.repo, list(contents)) == contents
    assert object_sizes(tiny.repo, list(contents)) == {oid: len(each) for oid, each in contents.items()}
    assert read_blobs(tiny.repo, []) == object_sizes(tiny.repo, []) == {}


def test_an_object_may_be_read_in_parts_and_left_unfinished():
    tiny = Tiny()
    oids = [tiny.blob(each) for each in ("abcdef", "gh", "ijk")]
    found = [
        (each.size, each.read(0), each.read(1), each.read(2)) for _, each in stream_objects(tiny.repo, oids)
    ]
    assert found == [(6, b"", b"a", b"bc"), (2, b"", b"g", b"h"), (3, b"", b"i", b"jk")]


@pytest.mark.parametrize("read", [object_sizes, read_blobs])
def test_a_missing_object_is_a_failure(read):
    tiny = Tiny()
    with pytest.raises(GitFailed, match=f"object {ABSENT} is missing"):
        read(tiny.repo, [tiny.blob("here"), ABSENT])


def test_a_partial_clone_fetches_nothing_to_learn_a_size():
    tiny = Tiny({"a": "text"})
    tiny.git("config", "uploadpack.allowFilter", "true")
    clone, blob = tiny.cloned("--bare", "--filter=blob:none"), tiny.blob("text")
    assert list(object_sizes(clone, [tiny.first])) == [tiny.first]
    with pytest.raises(GitFailed, match=f"object {blob} is missing"):
        object_sizes(clone, [blob])


@pytest.mark.parametrize(
    ("output", "why"),
    [(b"", "before it had read"), (b"id blob 1", "before it"), (b"id blob 9\nab", "middle")],
)
def test_output_that_is_cut_short_is_a_failure(output, why):
    repo = SimpleNamespace(stream=lambda *_, input: contextlib.nullcontext(io.BytesIO(output)))
    with pytest.raises(GitFailed, match=why):
        read_blobs(repo, ["id"])
