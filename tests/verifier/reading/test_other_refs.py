"""What other refs add to the facts: records that take away, and none that grants."""

from support.simulator import Simulator, member
from support.tiny import Governed

from coregov.verifier.load import Checkout
from coregov.verifier.records import layout

OTHER_REFS = Checkout(other_refs=True)


def on_a_branch(here, files):
    """The commit that has the files. HEAD stays where it was."""
    head = here.repo.head()
    commit = here.commit(files)
    here.git("branch", f"side-{commit}")
    here.git("reset", "--hard", head)
    return commit


def test_a_record_on_another_ref_is_found_with_its_commit():
    here = Governed()
    piece = here.sim.evidence("dev", "c")
    commit = on_a_branch(here, here.new())
    facts = here.facts(OTHER_REFS)
    assert facts.elsewhere.commits == {piece.id: commit}
    assert piece.id in facts.elsewhere.authority.records.by_id
    assert piece.id not in facts.trust.authority.records.by_id
    assert commit[:12] in facts.elsewhere.where(piece.id)[0]
    selected = here.facts(
        OTHER_REFS, select=lambda files: [each for each in files.paths if each != piece.path]
    )
    assert selected.elsewhere.commits == {}


def test_a_ref_with_no_record_that_is_lacking_here_adds_nothing():
    here = Governed()
    piece = here.sim.evidence("dev", {"accuracy": 1})
    on_a_branch(here, here.new() | {"registry/README": "", layout.rows_path("sums", "0" * 64): "{}"})
    here.submodule("proposals/module.json")
    on_a_branch(here, None)
    here.write({piece.path: here.sim.files[piece.path]})
    assert here.facts(OTHER_REFS).elsewhere is None


def test_a_root_on_another_ref_is_no_rival_to_this_one():
    here, other = Governed(), Simulator({"agents.bot": member("bot")})
    on_a_branch(here, other.files)
    assert here.facts(OTHER_REFS).elsewhere.authority.root == here.sim.root.id


def test_a_checkout_with_no_registry_takes_none_from_another_ref():
    here = Governed()
    here.git("branch", "side")
    here.git("switch", "--orphan", "empty")
    assert here.facts(OTHER_REFS).elsewhere is None


def test_a_root_whose_id_sorts_first_is_no_rival_either():
    other, own = sorted((Simulator(nonce=each) for each in "12"), key=lambda sim: sim.root.id)
    here = Governed(own)
    on_a_branch(here, other.files)
    assert here.facts(OTHER_REFS).elsewhere.authority.root == own.root.id
