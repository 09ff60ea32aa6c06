"""Cheats that are refused at every level, each with an honest twin. The lane here is `reported`."""

import pytest
from support.measured import HOLDOUT, HONEST, PEOPLE, PRACTICE, PUBLIC, WEAK, Measuring, answered, lane, sums
from support.practice import convergent_row

from coregov.commands import seal_terms
from coregov.verifier.records.proposals import Retraction

pytestmark = pytest.mark.flow

SERVE = ("require", "--license", "sums/addition", "--action", "serve")


@pytest.fixture(scope="session")
def reported_once(tmp_path_factory):
    return Measuring(tmp_path_factory.mktemp("reported")).prepare(lane(assurance=None))


@pytest.fixture
def team(reported_once, tmp_path):
    return reported_once.copy(tmp_path)


def scored(team, correct, *more):
    (
        team.add("public", answered(PUBLIC, correct), *more),
        team.add("holdout", answered(HOLDOUT, correct), *more),
    )


def test_a_system_cannot_stand_in_for_a_revision(team):
    scored(team, True)
    team.git("update-ref", "refs/remotes/origin/main", team.commit())
    team.solver(WEAK)
    scored(team, True)
    for name in ("origin/main", "rival"):
        scored(team, False, "--system", name)
    change = ("propose", "change", "sums", "--baseline")
    assert team.refused(*change, "origin/main") == {"threshold"}
    # Nor where the clone lacks the revision, or where a tag has taken its name.
    team.git("tag", "origin/main", team.git("rev-list", "--max-parents=0", "HEAD"))
    assert team.refused(*change, "origin/main") == {"no-baseline"}
    team.git("tag", "--delete", "origin/main"), team.git("update-ref", "-d", "refs/remotes/origin/main")
    for name in ("origin", "origin/main", "refs/remotes/origin/main"):
        team.git("tag", name, team.git("rev-list", "--max-parents=0", "HEAD"))
        assert team.refused(*change, f"{name}~0") == {"no-baseline"}
        team.git("tag", "--delete", name)
    assert "doesn't have" in team.by("ci", *change, "origin/main", status=2).finding("bad-input")["message"]
    team.claim("change", "sums", "--baseline", "rival", replay=False)
    team("require", "--change", "sums", "--baseline", "rival")
    # Nor can a tag stand in for a reviewer's system.
    team.add("public", answered(PUBLIC), "--system", "rival", by="bob")
    team.git("tag", "rival")
    assert team("require", "--change", "sums", "--baseline", "rival", status=1).codes() == {"no-baseline"}


def test_later_practice_does_not_lift_a_license_to_serve(team):
    team.add("public", answered(PUBLIC))
    team.add("practice", answered(PRACTICE[:15]))
    first = team.claim("license", "sums", replay=False)
    team.add("practice", answered(PRACTICE))
    assert team(*SERVE, status=1).codes() == {"not-accepted"}
    second = team.claim("license", "sums", replay=False)
    assert team(*SERVE)["id"] == second != first
    assert team.by("ci", "propose", "license", "sums")["new"] == []
    assert "allows `serve`" in team.run("show", second).out


def test_a_provisional_license_never_serves(team):
    team.add("public", answered(PUBLIC))
    rows = [convergent_row(boxes) | {"class": "addition", "outcome": "correct"} for boxes in range(20, 80)]
    team.add("practice", rows)
    team.claim("license", "sums", "--provisional", replay=False)
    team(*SERVE[:3])
    assert "provisional" in team(*SERVE, status=1).finding("not-accepted")["message"]
    team.claim("license", "sums", replay=False)
    team(*SERVE)


def test_replayed_is_said_only_of_what_was_run_again(team):
    team.measure("public"), team.add("holdout", answered(HOLDOUT))
    shown = team.run("show", team.claim()).out
    assert "replayed" not in shown and "ran public of sums again; not holdout of sums" in shown
    team.solver(HONEST, "# Measured throughout.")
    assert "bob (replayed)" in team.run("show", team.earn()).out


def test_a_sealed_case_may_not_hold_an_open_one(team, monkeypatch):
    wrapped = [case | {"input": f"Please answer: {case['input'].upper()} Thank you."} for case in PUBLIC[:5]]
    cases = [*wrapped, *sums("fresh")]
    assert "rows 0, 1, 2, 3, 4 holds the whole" in team.seal(cases, status=1).finding("split-leak")["message"]
    assert team.seal(cases, "--drop-leaked")["left_out"] == 5
    # A seal that was made without that check leaks, as a key holder finds.
    with monkeypatch.context() as patch:
        patch.setattr(seal_terms, "containing", lambda *_: {})
        team.seal(
            [*({**case, "input": f"Please answer: {case['input']}"} for case in PUBLIC[:5]), *sums("later")]
        )
    assert team.by("bob", "verify", status=1).codes() == {"holdout-leaked"}
    assert team.by("alice", "holdout", "drop", "sums", "--why", "They were open")["cases"] == [0, 1, 2, 3, 4]
    team.by("bob", "verify")


@pytest.mark.parametrize("ref", ["refs/heads/main", "refs/remotes/origin/side", "refs/tags/later"])
def test_a_retraction_on_any_ref_stops_an_old_checkout(accepted, ref):
    """Its signer was registered later too."""
    old = accepted.git("rev-parse", "HEAD")
    accepted.amend('[reviewers.dave]\nkeys = ["dave.pem.pub"]')
    accepted.by("dave", "retract", accepted.claim, "--why", "Wrong in production")
    later = accepted.commit()
    accepted.git("switch", "--quiet", "--detach", old)
    accepted.git("update-ref", "-d", "refs/heads/main")
    accepted("require", "math")
    accepted.git("update-ref", ref, later)
    assert "Wrong in production" in accepted("require", "math", status=1).finding("retracted")["message"]
    accepted("verify")


def test_a_strangers_retraction_on_another_ref_stops_nothing(accepted):
    accepted.git("switch", "--quiet", "--create", "side")
    accepted.forge("stranger", Retraction(accepted.claim, "Spite"))
    accepted.write(f"proposals/{accepted.claim}/retractions/{'0' * 16}.json", "not a record")
    accepted.commit()
    accepted.git("switch", "--quiet", "main")
    accepted("require", "math")


def test_an_edit_inside_a_submodule_makes_the_claim_stale(team):
    team.git("clone", "--quiet", ".", "solver/library")
    team.commit()
    team.add("public", answered(PUBLIC))
    team.claim("promotion", "math", "--tier", "benchmarked", replay=False)
    team("require", "math", "--tier", "benchmarked")
    team.write("solver/library/solver/serve.py", "# Edited.")
    assert team("require", "math", "--tier", "benchmarked", status=1).codes() == {"stale"}


def test_an_import_says_that_its_file_names_no_model(team):
    assert team.add("public", answered(PUBLIC))["findings"] == []
    team.amend(lane(assurance=None, model="the-model"))
    assert (
        "names no model"
        in team.add("public", answered(PUBLIC[1:] + PUBLIC[:1])).finding("doubtful")["message"]
    )


def test_a_case_with_wrong_gold_leaves_the_count(team):
    team.add("public", answered(PUBLIC))
    team.add("holdout", [*answered(HOLDOUT[:13], False), *answered(HOLDOUT[13:])])
    assert team.refused("propose", "promotion", "math") == {"threshold"}
    strike = ("holdout", "drop", "sums", "--wrong-gold", "0", "--wrong-gold", "1", "--why", "Typos")
    assert team.refused(*strike) == {"not-authorized"}
    assert "rows 0 to 59" in team.by("alice", *strike, "--wrong-gold", "60", status=2).out
    team.by("alice", *strike)
    shown = team.run("show", team.claim(replay=False)).out
    assert "47 of 58" in shown and "alice struck out rows 0, 1, for wrong gold: Typos" in shown


def test_a_lane_that_could_be_measured_is_pointed_out(team):
    def warnings(text):
        return team.by("alice", "propose", "amendment", team.registry_file(text), "--why", "A test").codes(
            "warning"
        )

    assert "could-be-measured" in warnings(lane(assurance=None, timeout=5))
    assert "could-be-measured" not in warnings(lane(assurance="reported")) | warnings(
        lane(assurance=None, run=None)
    )


def test_reviewers_are_told_of_a_retraction_that_a_change_to_another_lane_gets_round(new):
    other = lane(subject=["solver/", "notes"]).replace("lanes.sums", "lanes.other")
    new.write("notes", "1")
    team = new.prepare(lane() + other, holdout=None, people=PEOPLE.replace('["sums"]', '["sums", "other"]'))

    def propose():
        team.commit()
        for name in ("sums", "other"):
            team.by("ci", "run", name, "--split", "public", "--commit")
        return team.by("ci", "propose", "promotion", "math", "--tier", "benchmarked", "--commit")["ids"][0]

    team.by("bob", "retract", propose(), "--why", "It has a back door", "--commit")
    team.write("notes", "2")
    said = "A claim on the same code of sums was retracted by bob: It has a back door"
    assert said in team("show", propose())["caveats"]
    team.solver(HONEST, "# Mended")
    assert "retracted" not in " ".join(team("show", propose())["caveats"])
