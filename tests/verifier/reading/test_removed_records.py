"""A record that was committed and counted is missed when it is gone. Nothing else is."""

import json

import pytest
from support.simulator import Simulator, member
from support.tiny import Governed

from coregov.verifier.evaluate import evaluate
from coregov.verifier.load import Checkout, load
from coregov.verifier.records import layout

WORK_TREE = Checkout()


def removed(facts):
    return {each.record.id: (each.commit, each.together_in) for each in facts.removed}


def test_a_removed_record_is_noticed_however_it_was_spelled_and_still_counts():
    here = Governed()
    claim = here.sim.benchmarked()
    here.commit(here.new())
    retraction = here.sim.retract(claim)
    spelled = here.new()[retraction.path].replace(b'"payload"', b'"p\\u0061yload"')
    added = here.commit({retraction.path: spelled})
    here.commit({retraction.path: None})
    facts = here.facts()
    assert (removed(facts), facts.former_roots) == ({retraction.id: (added, added)}, [])
    assert [each.state for each in evaluate(facts).claims] == ["retracted"]


def test_the_key_of_a_removed_record_may_be_in_a_removed_amendment():
    here = Governed()
    here.sim.amend({"reviewers.dave": member("dave", "eval")})
    piece = here.sim.evidence("dev", {"accuracy": 1}, by="dave")
    files = here.new()
    here.commit(files)
    here.write(dict.fromkeys(files))
    facts = here.facts()
    assert len(removed(facts)) == len(files) and piece.id in facts.trust.authority.records.by_id


def test_what_never_counted_may_be_deleted_and_a_record_may_be_laid_out_anew():
    here, other = Governed(), Simulator(nonce="2")
    here.sim.amendment({"reviewers.dave": member("dave", "eval")})
    here.commit(here.new())
    here.sim.evidence("dev", {"accuracy": 1}, by="dave")
    foreign = other.evidence("dev", {"accuracy": 1})
    junk = here.new() | {foreign.path: other.files[foreign.path], "registry/a.json": "{}"}
    junk |= {"registry/copy.json": other.files[layout.ROOT]}
    honest = here.sim.evidence("public", {"accuracy": 1})
    junk |= {"elsewhere.json": here.new()[honest.path]}
    here.submodule("registry/module.json")
    here.commit(junk)
    here.git("rm", "--cached", "registry/module.json")
    relaid = json.dumps(json.loads(here.sim.files[layout.ROOT]), indent=1)
    here.commit(dict.fromkeys(junk) | {layout.ROOT: relaid})
    here.sim.evidence("practice", {"accuracy": 1})
    never_committed = here.new()
    here.stage(never_committed)
    here.write(dict.fromkeys(never_committed))
    facts = here.facts()
    assert (list(facts.removed), list(facts.former_roots), facts.left_out) == ([], [], None)


def test_removed_records_are_restored_together_only_from_a_commit_that_has_them_and_no_junk():
    here = Governed()
    pieces, commits = [], []
    for count in (1, 2, 3):
        pieces.append(here.sim.evidence("dev", {"total": count}))
        commits.append(here.commit(here.new() | ({pieces[0].path: None} if count == 2 else {})))
    here.write(dict.fromkeys(each.path for each in pieces))
    together = [None, commits[2], commits[2]]
    assert removed(here.facts()) == {
        piece.id: pair for piece, pair in zip(pieces, zip(commits, together, strict=True), strict=True)
    }
    here.git("reset", "--hard")
    misplaced = here.sim.evidence("dev", {"total": 4})
    added = here.commit({"proposals/misplaced.json": here.new()[misplaced.path]})
    here.write({"proposals/misplaced.json": None})
    facts = here.facts()
    assert removed(facts)[misplaced.id] == (added, None)
    assert {each.code for each in evaluate(facts).damage} == {"record-removed"}


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_a_former_root_is_remembered(replaced):
    here = Governed()
    here.write(dict.fromkeys(here.sim.files) | (Simulator(nonce="2").files if replaced else {}))
    facts = load(here.repo, WORK_TREE, None)
    assert [(each.record.id, each.commit) for each in facts.former_roots] == [(here.sim.root.id, here.first)]
    assert (list(facts.removed), "root-changed" in [each.code for each in evaluate(facts).damage]) == (
        [],
        True,
    )
