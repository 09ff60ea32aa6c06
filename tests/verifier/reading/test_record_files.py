"""From the files of the three folders to records whose signatures hold."""

import os
from unittest import mock

import pytest
from support.simulator import Simulator, public
from support.tiny import Link, Tiny

from coregov import limits
from coregov.verifier import record_files, trees
from coregov.verifier.record_files import GitFiles, WorkTreeFiles, content_of, load_files
from coregov.verifier.records import canonical, layout

CIPHERTEXT = f"holdouts/sums/{'0' * 16}.age"
ROWS = layout.rows_path("sums", "0" * 64)
either_source = pytest.mark.parametrize("in_git", [False, True], ids=["work tree", "git"])


def files_of(tiny, files, in_git):
    if not in_git:
        tiny.write(files)
        return WorkTreeFiles(tiny.repo)
    tiny.stage(files)
    return GitFiles(tiny.repo, trees.files_in_index(tiny.repo, layout.FOLDERS))


def faults(found):
    return sorted((each.code, each.path) for each in found.faults)


@either_source
def test_records_rows_and_ciphertexts_are_listed_and_links_are_faults(in_git):
    wanted = dict.fromkeys([CIPHERTEXT, "proposals/a/b.json", ROWS, "proposals/z.json"], b"{}")
    others = {"holdouts/README": "", "elsewhere/a.json": "", "registry": Link("elsewhere")}
    tiny = Tiny()
    files = files_of(tiny, wanted | others | {"proposals/link.json": Link("z.json")}, in_git)
    assert (files.paths, dict(files.read(files.paths))) == (list(wanted), wanted)
    assert faults(files) == [("bad-record", "proposals/link.json"), ("bad-record", "registry")]
    assert (content_of(files, ROWS), content_of(files, "elsewhere/a.json")) == (b"{}", None)
    assert load_files(tiny.repo, files, []).faults == files.faults


def test_a_pipe_and_a_submodule_are_no_records():
    tiny = Tiny()
    tiny.write({"registry/README": ""})
    os.mkfifo(tiny.top / "registry/pipe.json")
    tiny.submodule("holdouts/module")
    listed, in_git = WorkTreeFiles(tiny.repo), GitFiles(tiny.repo, trees.files_in_index(tiny.repo))
    assert (listed.paths, faults(listed)) == ([], [("bad-record", "registry/pipe.json")])
    assert faults(in_git) == [("bad-record", "holdouts/module")]


def test_a_file_that_has_gone_since_it_was_listed_has_no_content():
    tiny = Tiny()
    files = files_of(tiny, {ROWS: "{}"}, in_git=False)
    tiny.write({ROWS: None})
    assert content_of(files, ROWS) is None


@either_source
def test_a_file_past_the_limit_is_not_read(in_git):
    tiny = Tiny()
    files = files_of(tiny, {CIPHERTEXT: "12345", ROWS: "1234"}, in_git)
    with mock.patch.object(limits, "RECORD_BYTES", 4):
        loaded = load_files(tiny.repo, files, files.paths)
    assert (faults(loaded), list(loaded.digests)) == ([("bad-record", CIPHERTEXT)], [ROWS])


@pytest.mark.parametrize(("hashes", "batch_bytes"), [("sha1", 1), ("sha256", 1 << 20)])
def test_each_record_comes_with_its_blob_and_each_other_file_with_its_digest(hashes, batch_bytes):
    sim, tiny = Simulator(), Tiny(init=[f"--object-format={hashes}"])
    sim.audited()
    sim.version = 1
    old = sim.evidence("dev")
    files = files_of(tiny, sim.files | {CIPHERTEXT: b"two\r\nlines\r\n"}, in_git=False)
    with mock.patch.object(record_files, "_BATCH_BYTES", batch_bytes):
        loaded = load_files(tiny.repo, files, files.paths)
    assert ({each.id for each in loaded.records}, loaded.faults) == ({each.id for each in sim.records}, [])
    assert loaded.digests == sim.row_digests | {CIPHERTEXT: canonical.sha256(b"two\nlines\n")}
    (read,) = (each for each in loaded.records if each.id == old.id)
    assert (loaded.blob_of[read], read.body.items) == (tiny.blob(sim.files[old.path]), None)


def test_no_record_comes_of_a_file_that_is_malformed_changed_or_signed_by_an_unknown_key():
    sim, tiny = Simulator(), Tiny()
    changed, foreign = sim.evidence("dev"), sim.evidence("dev", by="mallory")
    sim.files[changed.path] = sim.files[changed.path].replace(b'"dev"', b'"public"')
    files = files_of(tiny, sim.files | {"registry/a.json": "{}"}, in_git=False)
    loaded = load_files(tiny.repo, files, files.paths)
    assert faults(loaded) == [
        ("bad-record", "registry/a.json"),
        ("bad-signature", changed.path),
        ("unknown-signer", foreign.path),
    ]
    assert not [each for each in loaded.records if each.kind == "evidence"]
    given = load_files(tiny.repo, files, [foreign.path], [public("mallory")])
    assert [each.id for each in given.records] == [foreign.id]
