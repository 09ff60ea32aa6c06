"""Files that git doesn't hold, against their checksums."""

import hashlib
import os
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

import pytest
from support.tiny import Link, Tiny

from coregov import limits, progress
from coregov.findings import Refused
from coregov.verifier import artifacts

FILES = {"a": "one", "deep/b": "three"}


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


SUMS = {name: sha(text) for name, text in FILES.items()}


@contextmanager
def mismatch(words):
    with pytest.raises(Refused, match=words) as caught:
        yield
    assert caught.value.findings[0].code == "artifact-mismatch"


def weights(changes=None):
    tiny = Tiny()
    tiny.write({f"weights/{name}": text for name, text in (FILES | (changes or {})).items()})
    return tiny, tiny.top / "weights"


def test_the_list_is_read_as_sha256sum_writes_it_on_any_system():
    lists = {
        "model/weights.sha256": f"{sha('one')}  weights/a\r\n{sha('three')} *weights/deep/b\r\n",
        "one.bin.sha256": f"{sha('one')}  one.bin",
    }
    tiny = Tiny(lists)
    assert artifacts.committed(tiny.repo, tiny.first, "model/weights/") == SUMS
    assert artifacts.committed(tiny.repo, tiny.first, "one.bin") == {"": sha("one")}


def test_a_list_that_is_absent_or_has_anything_but_each_of_the_artifacts_files_once_is_refused():
    lists = {
        "empty": "",
        "junk": f"{sha('one')}  junk/a\njunk\n",
        "other": f"{sha('one')}  another/a\n",
        "twice": f"{sha('one')}  twice/a\n{sha('two')}  twice/a\n",
    }
    tiny = Tiny({f"{name}.sha256": text for name, text in lists.items()})
    for name in (*lists, "absent"):
        with mismatch("has no checksums"):
            artifacts.committed(tiny.repo, tiny.first, name)


def test_links_are_followed_and_only_the_bookkeeping_at_the_top_is_left_out():
    tiny, place = weights({".git/HEAD": "", ".cache/huggingface/lock": "", "deep/b": Link("../../blob")})
    tiny.write({"blob": "three"})
    assert artifacts.checked("weights", place, SUMS) == {name: place / name for name in FILES}
    tiny.write({"weights/deep/.git": "", "weights/.cache/other": ""})
    assert artifacts.files_of("weights", place).keys() - FILES.keys() == {"deep/.git", ".cache/other"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"a": "two"}, "has a changed a$"),
        ({"a": None}, "lacks a$"),
        ({"c": ""}, "has the extra c$"),
        ({"c": Link("nowhere")}, "has c, which is no file"),
    ],
)
def test_a_file_that_is_changed_missing_or_extra_is_a_mismatch(changes, words):
    _tiny, place = weights(changes)
    with mismatch(words):
        artifacts.checked("weights", place, SUMS)


def test_an_artifact_may_be_one_file_and_has_to_be_there():
    _tiny, place = weights()
    assert artifacts.checked("a", place / "a", {"": sha("one")}) == {"": place / "a"}
    with mismatch("has a changed a$"):
        artifacts.checked("a", place / "a", {"": sha("two")})
    with mismatch("is missing"):
        artifacts.checked("c", place / "c", {"": sha("one")})


def test_a_pipe_is_no_artifact():
    _tiny, place = weights()
    os.mkfifo(place / "pipe")
    with mismatch("pipe, which is no file"):
        artifacts.files_of("pipe", place / "pipe")


def test_the_number_of_files_and_folders_is_limited():
    _tiny, place = weights()
    with mock.patch.object(limits, "ARTIFACT_FILES", 4):
        assert len(artifacts.files_of("weights", place)) == 2
    with mock.patch.object(limits, "ARTIFACT_FILES", 3), mismatch("more than 3"):
        artifacts.files_of("weights", place)


def test_what_cannot_be_read_is_a_mismatch():
    _tiny, place = weights()
    with mock.patch.object(Path, "iterdir", side_effect=PermissionError(13, "Denied")), mismatch("Denied"):
        artifacts.files_of("weights", place)
    with mismatch("can't be read at .*gone"):
        artifacts.checksums("weights", {"gone": place / "gone"})


def test_every_byte_of_a_large_file_is_hashed_and_is_counted_as_progress():
    large = "0123456789" * 60_000
    _tiny, place = weights({"large": large})
    steps = []
    with progress.shown_by(lambda label, total: nullcontext(lambda done: steps.append((done, total)))):
        found = artifacts.checksums("weights", artifacts.files_of("weights", place))
    assert found == SUMS | {"large": sha(large)}
    assert {total for _, total in steps} == {sum(done for done, _ in steps)} == {600_008}


def test_nothing_is_hashed_where_the_names_already_differ():
    _tiny, place = weights({"c": ""})
    with progress.shown_by(lambda *_: pytest.fail("It hashed")), mismatch("extra"):
        artifacts.checked("weights", place, SUMS)


def test_the_model_digest_goes_by_the_parts_of_the_paths_and_leaves_out_the_files_of_git():
    found = {
        "a.b": sha("3"),
        "a/b": sha("2"),
        "a/.gitignore": sha("1"),
        ".github/x": sha(""),
        ".gitignore": sha(""),
    }
    raw = b"".join(bytes.fromhex(sha(text)) for text in "123")
    assert artifacts.model_digest(found) == hashlib.sha256(raw).hexdigest()


def test_a_line_that_cannot_be_read_is_refused_even_for_an_artifact_with_no_name():
    tiny = Tiny({"a": ""})
    with mismatch("has no checksums"):
        artifacts.committed(tiny.repo, tiny.first, "/")
