"""The facts of a real repository: whose records, which history, and what is missing from them."""

import os
import shutil
from unittest import mock

import pytest
from support.pinned_simulator import Pinned
from support.planting import made_up
from support.simulator import NOWHERE
from support.tiny import Governed, Tiny

from coregov.findings import Finding
from coregov.leaks.fingerprints import fingerprint_cases
from coregov.verifier.evaluate import evaluate
from coregov.verifier.git import git_failed
from coregov.verifier.load import Checkout, KeyHolderChecks, load
from coregov.verifier.records import layout

CASES = made_up(2)
WORK_TREE = Checkout()


def evidence_in(facts):
    return {record.id for record in facts.records if record.kind == "evidence"}


def removed(facts):
    return {each.record.id: (each.commit, each.together_in) for each in facts.removed}


def sighted(facts):
    return sorted(each.path for each in facts.audit.sightings)


def test_a_claim_is_accepted_from_files():
    here = Governed()
    here.sim.subjects = here.facts().subjects
    here.sim.evidence("public", subject=here.sim.subjects["sums"])
    claim = here.sim.accept(here.sim.draft())
    here.commit(here.new())
    for facts in (here.facts(), load(here.cloned("--bare"), WORK_TREE, here.sim.pin)):
        verification = evaluate(facts)
        assert [(each.id, each.state, each.stale) for each in verification.claims] == [
            (claim.id, "accepted", False)
        ]
        assert verification.findings == []


def test_the_work_tree_the_index_and_a_commit_each_have_their_own_records_and_code():
    here = Governed()
    committed = here.sim.evidence("dev", "c")
    here.commit(here.new() | {"solver/main.py": "22"})
    staged = here.sim.evidence("dev", "cc")
    here.stage(here.new() | {"solver/main.py": "333"})
    written = here.sim.evidence("dev", "ccc")
    here.write(here.new())
    checkouts = (Checkout(here.first), Checkout(here.repo.head()), here.staged(), WORK_TREE)
    found = [here.facts(each) for each in checkouts]
    records = [committed.id, staged.id, written.id]
    assert [evidence_in(each) for each in found] == [set(records[:count]) for count in range(4)]
    subjects = [each.subjects["sums"] for each in found]
    assert len(set(subjects)) == 4 and [isinstance(each, Finding) for each in subjects] == [0, 0, 0, 1]
    assert not [each for each in found if each.removed or each.left_out]


@pytest.mark.parametrize("init", [[], ["--bare"]], ids=["work tree", "bare"])
def test_a_repository_with_no_commit_has_no_registry(init):
    tiny = Tiny(init=init)
    facts = load(tiny.repo, WORK_TREE, None, open_seals=mock.Mock(side_effect=AssertionError))
    assert ([each.code for each in evaluate(facts).findings], facts.subjects) == (["no-registry"], {})


def test_the_audit_is_of_the_ancestry_and_the_index_unless_more_or_less_is_asked_for():
    here = Governed()
    here.sim.seal(["a", "b"], fingerprints=fingerprint_cases(here.sim.root.id, CASES))
    head = here.commit(here.new() | {"committed": CASES[0]})
    here.sim.evidence("dev")
    here.git("branch", "side", here.commit(here.new() | {"on a branch": CASES[1]}))
    here.git("reset", "--hard", head)
    here.stage({"staged": f"{CASES[1]}\n"})
    assert sighted(here.facts()) == ["committed", "staged"]
    assert sighted(here.facts(Checkout(head))) == ["committed"]
    assert sighted(here.facts(here.staged())) == ["staged"]
    assert sighted(here.facts(Checkout(history=False))) == []
    everything = here.facts(Checkout(every_ref=True))
    assert (sighted(everything), everything.removed) == (["committed", "on a branch", "staged"], ())


@pytest.mark.parametrize("pinned", [False, True])
def test_other_refs_are_read_for_a_pinned_lane_or_on_request(pinned):
    here = Governed(Pinned() if pinned else None)
    here.sim.evidence("dev", {"accuracy": 1})
    here.git("branch", "side", here.commit(here.new()))
    here.git("reset", "--hard", here.first)
    assert here.facts(Checkout(other_refs=True)).elsewhere
    assert bool(here.facts().elsewhere) is pinned
    assert here.facts(here.staged()).elsewhere is None
    assert here.facts(select=lambda files: files.paths).elsewhere is None


def test_with_no_audit_a_record_that_was_merged_away_counts_as_another_refs():
    here = Governed(Pinned())
    record = here.sim.evidence("dev", {"accuracy": 1})
    side = here.commit(here.new())
    here.git("reset", "--hard", here.first)
    here.git("merge", "--no-ff", "-s", "ours", side)
    unaudited = Checkout(history=False, other_refs=True)
    assert list(here.facts(unaudited).elsewhere.commits) == [record.id]
    assert here.facts().elsewhere is None and here.facts().removed
    registry = here.facts(
        unaudited, select=lambda files: [p for p in files.paths if p.startswith("registry/")]
    )
    assert not registry.elsewhere.commits


def test_a_key_holder_adds_faults_and_cases_to_search_for():
    here, fault = Governed(), Finding("holdout-corrupt", "An untrue seal", "Seal it again.")
    head = here.commit({"notes": CASES[0], "registry/a.json": "{}"})
    found = KeyHolderChecks(
        {NOWHERE: mock.Mock()}, [fault], {"own": fingerprint_cases(here.sim.root.id, CASES)}
    )
    open_seals = mock.Mock(return_value=found)
    for checkout, commit in ((WORK_TREE, None), (Checkout(head), head)):
        facts = here.facts(checkout, open_seals=open_seals)
        assert (sighted(facts), facts.opened, open_seals.call_args.args[2]) == (
            ["notes"],
            found.opened,
            commit,
        )
        assert [each.code for each in facts.faults] == ["bad-record", fault.code]


def test_a_command_may_read_only_some_files():
    here = Governed()
    facts = here.facts(Checkout(history=False), select=lambda files: [layout.ROOT])
    assert [each.kind for each in facts.records] == ["root"]


def test_a_committed_record_has_to_be_there_still_whichever_way_it_is_checked_out():
    here = Governed()
    piece = here.sim.evidence("dev", {"accuracy": 1})
    added = here.commit(here.new())
    here.stage({piece.path: None})
    for checkout in (here.staged(), WORK_TREE, Checkout(every_ref=True)):
        assert removed(here.facts(checkout)) == {piece.id: (added, added)}


def test_a_merge_in_progress_may_not_lose_the_other_sides_records():
    here = Governed()
    piece = here.sim.evidence("dev", {"accuracy": 1})
    side = here.commit(here.new())
    here.git("reset", "--hard", here.first)
    here.git("merge", "--no-ff", "--no-commit", "--strategy=ours", side)
    assert removed(here.facts()) == {piece.id: (side, side)}
    assert removed(here.facts(Checkout(here.first))) == {}


def test_lost_rows_are_restored_from_the_commit_that_added_them():
    here = Governed()
    paths = list(layout.row_files(here.sim.evidence("dev").body))
    added = here.commit(here.new())
    here.commit({paths[0]: "{}"})
    here.stage({layout.rows_path("sums", NOWHERE): "{}"})
    facts = here.facts()
    assert facts.committed_in == dict.fromkeys(paths, added)
    assert f"git checkout {added} -- {paths[0]}`" in evaluate(facts).damage[-1].hint


@pytest.mark.parametrize("lost", ["record", "commit"])
def test_history_that_cannot_be_read_blocks_every_claim(lost):
    here = Governed()
    piece = here.sim.evidence("dev", {"accuracy": 1})
    added = here.commit(here.new())
    here.commit({piece.path: None})
    here.lose(added if lost == "commit" else here.blob(here.sim.files[piece.path]))
    facts = here.facts(Checkout(every_ref=True, other_refs=True))
    assert [each.code for each in evaluate(facts).blocking] == ["history-incomplete"]


def test_a_sparse_checkout_that_leaves_out_a_record_blocks_every_claim():
    here = Governed()
    pieces = [here.sim.evidence("dev", {"total": count}).path for count in (1, 2)]
    here.commit(here.new() | {"registry/README": ""})
    here.git("update-index", "--skip-worktree", "registry/README", layout.ROOT, pieces[0])
    here.write({"registry/README": None})
    assert here.facts(Checkout(history=False)).left_out is None
    here.write(dict.fromkeys(pieces))
    facts = here.facts()
    assert "is sparse" in facts.left_out.message and facts.left_out in evaluate(facts).blocking
    assert here.facts(Checkout(here.first)).left_out is None


def test_a_command_that_adds_records_or_reads_no_history_demands_every_committed_file():
    tiny, ciphertext = Tiny(), f"holdouts/sums/{'0' * 16}.age"
    tiny.stage({layout.ROOT: ""})
    shutil.rmtree(tiny.top / "registry")
    assert load(tiny.repo, Checkout(whole=True), None).left_out is None
    tiny.commit()
    tiny.stage({ciphertext: ""})
    tiny.write({ciphertext: None})
    assert load(tiny.repo, WORK_TREE, None).left_out is None
    for checkout in (Checkout(whole=True), Checkout(history=False)):
        assert load(tiny.repo, checkout, None).left_out.path == layout.ROOT
    tiny.write({layout.ROOT: ""})
    assert load(tiny.repo, Checkout(whole=True), None).left_out is None


@pytest.mark.parametrize(("cone", "pattern"), [("true", "registry"), ("false", "'/registry/**'")])
def test_a_sparse_checkout_is_told_the_patterns_of_its_own_mode(cone, pattern):
    tiny = Tiny({layout.ROOT: ""})
    tiny.git("config", "core.sparseCheckoutCone", cone)
    tiny.git("update-index", "--skip-worktree", layout.ROOT)
    tiny.write({layout.ROOT: None})
    assert f"sparse-checkout add {pattern} " in load(tiny.repo, WORK_TREE, None).left_out.hint


def test_a_record_that_is_written_while_the_files_are_read_is_not_left_out():
    tiny = Tiny()

    def meanwhile(files):
        tiny.commit({layout.ROOT: ""})
        return files.paths

    assert load(tiny.repo, Checkout(history=False), None, select=meanwhile).left_out is None


def test_a_folder_that_the_disk_has_under_another_spelling_hides_its_records():
    tiny = Tiny({layout.ROOT: ""})
    with mock.patch.object(os, "listdir", return_value=["Registry"]):
        assert load(tiny.repo, WORK_TREE, None).left_out is None
        tiny.write({layout.ROOT: None})
        assert "ignores letter case" in load(tiny.repo, WORK_TREE, None).left_out.message


def test_another_ref_that_cannot_be_read_is_a_finding_and_no_failure():
    here = Governed()
    lost = here.commit({"notes": ""})
    here.git("branch", "side", here.commit())
    here.git("reset", "--hard", here.first)
    here.lose(lost)
    facts = here.facts(Checkout(every_ref=True, other_refs=True))
    assert [each.code for each in evaluate(facts).blocking] == ["history-incomplete"]


def test_a_removed_record_that_is_lost_during_the_audit_is_a_finding_and_no_failure():
    here = Governed()
    piece = here.sim.evidence("dev", {"accuracy": 1})
    added = here.commit(here.new())
    here.commit({piece.path: None})
    assert [each.code for each in evaluate(here.facts()).blocking] == ["record-removed"]

    def scan(*_):
        here.lose(here.git("rev-parse", f"{added}^{{tree}}"))
        raise git_failed(["cat-file"], b"An object is lost")

    assert [each.code for each in evaluate(here.facts(scan=scan)).blocking] == ["history-incomplete"]
