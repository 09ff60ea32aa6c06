"""A Git LFS pointer stands for its content only where this clone has just that content."""

import hashlib

import pytest
from support.tiny import Tiny

from coregov import limits
from coregov.verifier import lfs
from coregov.verifier.objects import stream_objects

CONTENT = b"what the pointer stands for"
DIGEST = hashlib.sha256(CONTENT).hexdigest()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{DIGEST}\nsize {len(CONTENT)}\n".encode()


def searched(tiny, blob, stored=CONTENT, store="lfs"):
    if stored is not None:
        tiny.write({f".git/{store}/objects/{DIGEST[:2]}/{DIGEST[2:4]}/{DIGEST}": stored})
    found = [
        (size, read(10_000))
        for oid, content in stream_objects(tiny.repo, [tiny.blob(blob)])
        for _, size, read in lfs.in_place_of(tiny.repo, oid, content)
    ]
    [(size, text)] = found
    assert size == len(text)
    return text


def test_the_content_is_searched_in_place_of_its_pointer():
    assert searched(Tiny(), POINTER) == CONTENT
    elsewhere = Tiny()
    elsewhere.git("config", "lfs.storage", "other")
    assert searched(elsewhere, POINTER, store="other") == CONTENT


@pytest.mark.parametrize("stored", [None, b"other bytes"])
def test_a_pointer_stays_one_without_its_content(stored):
    assert searched(Tiny(), POINTER, stored) == POINTER


@pytest.mark.parametrize(
    "blob", [POINTER + b"a case", POINTER.replace(b"\noid", b"\na case\noid"), b"x" * 1024, b"x" * 1025]
)
def test_any_other_text_is_searched_itself(blob):
    assert searched(Tiny(), blob) == blob


@pytest.mark.parametrize(("limit", "text"), [(len(CONTENT), CONTENT), (len(CONTENT) - 1, POINTER)])
def test_content_past_the_limit_is_not_read(monkeypatch, limit, text):
    monkeypatch.setattr(limits, "LFS_BYTES", limit)
    assert searched(Tiny(), POINTER) == text


@pytest.mark.parametrize(
    ("blob", "on_disk", "points"),
    [(POINTER, CONTENT, True), (POINTER, b"other", False), (POINTER, None, False), (CONTENT, CONTENT, False)],
)
def test_a_pointer_points_to_a_file_with_just_its_content(blob, on_disk, points):
    tiny = Tiny()
    tiny.write({"file": on_disk} if on_disk else {})
    [found] = (
        lfs.points_to(own, tiny.top / "file") for _, own in stream_objects(tiny.repo, [tiny.blob(blob)])
    )
    assert found == points


@pytest.mark.parametrize(("size", "streamed"), [(1024, False), (1025, True)])
def test_a_blob_too_long_to_be_a_pointer_is_streamed_and_not_read_whole(size, streamed):
    tiny = Tiny()
    found = [
        read == content.read
        for oid, content in stream_objects(tiny.repo, [tiny.blob(b"x" * size)])
        for _, _, read in lfs.in_place_of(tiny.repo, oid, content)
    ]
    assert found == [streamed]
