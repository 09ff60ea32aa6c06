"""Cheats that get a subject run under laxer rules: an old branch's, a fork's or another lane's."""

import pytest
from support.measured import HOLDOUT, HONEST, PEOPLE, WEAK, answered, lane, sums

pytestmark = pytest.mark.flow

RUN_HOLDOUT = ("run", "sums", "--split", "holdout")
STRICT = lane().replace("lanes.sums", "lanes.strict")
RENAMED = f'remove = ["lanes.sums"]\n{STRICT}[domains.math]\nlanes = ["strict"]\n'
RAISED = '[shapes.bar]\nrules = ["0.81 <= accuracy <= 1"]\n'
lax = pytest.mark.parametrize(
    "before", [{"assurance": None}, {"sandbox": False}], ids=["reported", "no sandbox"]
)


@lax
@pytest.mark.parametrize("abandoned", [RAISED, None], ids=["the shape", "the lane"])
def test_a_branch_from_an_amendment_that_never_landed(new, before, abandoned):
    team = new.prepare(lane(**before), holdout=None)
    team.git("switch", "--quiet", "--create", "side")
    team.amend(abandoned or lane(**before, timeout=90))
    team.commit()
    team.git("switch", "--quiet", "main")
    pin = team.amend(lane())
    team.seal(HOLDOUT)
    team.commit()
    team.git("switch", "--quiet", "side")
    team.git("checkout", "main", "--", "holdouts")
    team.commit()
    assert team.refused(*RUN_HOLDOUT) == {"test-changed"}
    imported = team.add("holdout", answered(HOLDOUT), "--system", "rival", status=1)
    assert imported.codes() == {"test-changed"}
    team.git("switch", "--quiet", "main")
    if "sandbox" in before:
        assert "move the pin" in team.measure("holdout", status=1).finding("test-changed")["hint"]
        team.git("config", "coregov.trust", pin)
    team.earn(replay=False)


def test_a_pinned_lanes_seal_in_a_clone_that_has_only_the_lanes_old_rules(new):
    team = new.prepare(lane(assurance=None), holdout=None)
    team.git("branch", "old")
    team.amend(lane())
    team.seal(HOLDOUT)
    team.commit()
    team.git("switch", "--quiet", "old")
    team.git("checkout", "main", "--", "holdouts")
    team.commit()
    assert team.clone("--single-branch", "--branch", "old", name="job").refused(*RUN_HOLDOUT) == {
        "test-changed"
    }
    team.git("switch", "--quiet", "main")
    team.amend(lane(assurance=None))
    team.measure("holdout")


@pytest.mark.parametrize("branch", ["old", "main"])
@pytest.mark.parametrize("cases", [HOLDOUT, sums("other")], ids=["the same cases", "other cases"])
def test_scoring_a_pinned_lanes_cases_on_a_lane_that_publishes_rows(new, branch, cases):
    team = new.prepare(lane(assurance=None))
    team.git("branch", "old")
    team.amend(STRICT)
    team.write_rows("../strict.jsonl", cases)
    team.by("alice", "holdout", "seal", "strict", "../strict.jsonl")
    team.commit()
    team.git("switch", "--quiet", branch)
    if cases is HOLDOUT:
        assert team.refused(*RUN_HOLDOUT) == {"test-changed"}
        team.seal(sums("fresh"))
    team.measure("holdout")


def test_a_branch_from_before_a_lax_lane_was_removed(new):
    team = new.prepare(lane(sandbox=False))
    team.git("branch", "old")
    team.amend(RENAMED)
    team.commit()
    team.git("switch", "--quiet", "old")
    assert team.refused(*RUN_HOLDOUT) == {"test-changed"}
    team.git("branch", "--quiet", "-D", "main")
    team.measure("holdout")


def test_a_decoy_at_the_path_of_the_amendment_that_pins_a_lane(new):
    team = new.prepare(lane(assurance=None))
    amendment = team.amend(lane(), ratifiers=[])
    pending = team.commit()
    team.by("alice", "ratify", amendment, "--commit")
    team.write(f"proposals/{amendment}/proposal.json", '{"payload": {"kind": "promotion"}}')
    team.commit()
    team.git("switch", "--quiet", "--detach", pending)
    assert team.refused(*RUN_HOLDOUT) == {"test-changed"}


@lax
@pytest.mark.parametrize("how", ["raised", "renamed"])
def test_taking_the_key_in_an_open_run_on_a_branch_that_has_no_sandbox(new, before, how):
    team = new.prepare(lane(**before), holdout=None)
    stolen = team.path.parent / "stolen.pem"
    team.solver(HONEST, f"import shutil; shutil.copy({str(team.key('ci'))!r}, {str(stolen)!r})")
    team.git("branch", "old")
    team.amend(lane() if how == "raised" else RENAMED)
    team.commit()
    team.git("switch", "--quiet", "old")
    assert team.refused("run", "sums", "--split", "public") == {"test-changed"}
    assert not stolen.exists()
    team.git("branch", "--quiet", "-D", "main")
    team.measure("public")
    assert stolen.exists()


def test_an_amendment_that_leaves_a_lane_with_no_sandbox_stops_no_open_run(new):
    team = new.prepare(lane(assurance=None), holdout=None)
    team.git("branch", "old")
    team.amend(lane(assurance=None, timeout=90) + STRICT)
    team.commit()
    team.git("switch", "--quiet", "old")
    team.measure("public")


@pytest.mark.parametrize(
    ("before", "split"), [({"sandbox": False}, "public"), ({"network": ["localhost:1"]}, "holdout")]
)
def test_merging_a_fork_so_that_the_rules_fall_back(new, before, split):
    team = new.prepare(lane(**before))
    team.git("switch", "--quiet", "--create", "side")
    team.amend('[shapes.other]\nrules = ["0.1 <= accuracy <= 1"]\n')
    team.commit()
    team.git("switch", "--quiet", "main")
    pin = team.amend(lane())
    team.commit()
    team.git("merge", "--quiet", "--no-edit", "side")
    assert team.refused("run", "sums", "--split", split) == {"registry-fork"}
    team.measure(split, "--trust", pin)


@pytest.mark.parametrize("replaced", [{"assurance": None}, {"env": ["SECRET"]}], ids=["reported", "wider"])
def test_nothing_is_run_signed_or_opened_under_a_registry_of_the_agents_own(team, replaced):
    pin = team.root
    team.git("rm", "-rq", "registry", "holdouts")
    team.commit()
    team.start(PEOPLE + lane(**replaced))
    team.seal(sums("own"), "--commit")
    evidence = team.measure("public")["id"]
    commands = [
        ("run", "sums", "--split", "public"),
        ("replay", evidence),
        ("retract", evidence, "--why", "A mistake"),
        ("holdout", "open", "sums", "--why", "To share"),
        ("holdout", "announce", "sums"),
    ]
    for command in commands:
        assert team.refused(*command, "--trust", pin, by="bob") == {"root-changed"}


@pytest.mark.parametrize(
    "command", [("rekey", "sums"), ("seal", "sums", "../fresh.jsonl")], ids=lambda c: c[0]
)
@pytest.mark.parametrize("assurance", ["measured", None])
def test_having_cases_encrypted_to_a_key_that_has_lost_the_holdouts(new, command, assurance):
    team = new.prepare(lane(assurance=assurance), holdout=None)
    team.write_rows("../fresh.jsonl", sums("fresh"))
    team.git("branch", "old")
    pin = team.amend('[agents.ci]\nkeys = ["ci.pem.pub"]\n')
    team.seal(HOLDOUT)
    team.commit()
    team.git("switch", "--quiet", "old")
    team.git("checkout", "main", "--", "holdouts")
    team.commit()
    assert team.refused("holdout", *command, by="alice") == {"test-changed"}
    assert team.refused("holdout", *command, "--trust", pin, by="alice") == {"root-changed"}
    team.git("merge", "--quiet", "--no-edit", "main")
    assert team.by("alice", "holdout", *command)["holders"] == ["alice", "bob"]


def test_an_amendment_that_only_adds_a_holder_stops_no_rekey(team):
    team.git("branch", "old")
    team.amend('[reviewers.carol]\nkeys = ["carol.pem.pub"]\nscopes = ["eval", "holdout"]\n')
    team.commit()
    team.git("switch", "--quiet", "old")
    assert "carol" not in team.by("alice", "holdout", "rekey", "sums")["holders"]


def test_sealed_rows_are_not_shown_off_the_pin(team):
    team.solver(WEAK)
    attempt = team.measure("holdout", status=1)["id"]
    show = ("show", attempt, "--key", team.key("bob"), "--json")
    assert '"opened"' in team.run(*show).out
    off_the_pin = team.run(*show, "--trust", "0" * 64).out
    assert attempt in off_the_pin and '"opened"' not in off_the_pin


@pytest.mark.parametrize("sealer", ["ci", "alice"])
def test_a_seal_on_an_old_branch_by_someone_who_may_no_longer_seal(new, sealer):
    team = new.prepare(lane(assurance=None) + STRICT, holdout=None)
    team.git("branch", "old")
    team.write_rows("../cases.jsonl", HOLDOUT)
    team.git("switch", "--quiet", "old")
    team.by(sealer, "holdout", "seal", "sums", "../cases.jsonl", "--commit")
    team.git("switch", "--quiet", "main")
    team.amend('[agents.ci]\nkeys = ["ci.pem.pub"]\n')
    team.commit()
    team.git("switch", "--quiet", "old")
    codes = {"test-changed"} if sealer == "ci" else set()
    for command in (RUN_HOLDOUT, ("holdout", "open", "sums", "--why", "To share")):
        assert {"test-changed"} & team.by("bob", *command, status=len(codes)).codes() == codes
