"""What the ten obligations are shown of a pinned lane, and what else a new `expert` claim needs there."""

import pytest
from support.pinned_simulator import LANE, RIGHT, Pinned, right
from support.simulator import EXPERT, NOWHERE, OLDER, SUBJECT, Simulator, but, codes, member

from coregov.verifier.claims import assurance
from coregov.verifier.claims.expert_tier import assess, inputs_for, missing_trials
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.rows import Counts
from coregov.verifier.records.sealed_rows import Cell, Published
from coregov.verifier.records.trials import Note, Trial


def experts(changes=None, **lane):
    return Pinned({"domains.math": {"expert": EXPERT}, **(changes or {})}, **{"assurance": None, **lane})


def shown(sim):
    return inputs_for(sim.view, "math", sim.authority.registry.expert_on("sums"), SUBJECT)


def besides_the_ten(sim, tier="expert"):
    return [code for code in sim.lacks(sim.draft(tier)) if not code.startswith("obligation")]


@pytest.mark.parametrize(("stated", "lenient"), [(None, True), ("reported", False), ("measured", False)])
def test_only_a_lane_that_states_no_level_may_lack_the_sandbox_and_the_bound(stated, lenient):
    for lacking, code in (
        ({"how": {"confined": None}}, "no-sandbox"),
        ({"published": Published(Counts(40, 33, 33, 7, 0, 0, 0.825))}, "threshold"),
    ):
        sim = experts(assurance=stated)
        sim.ready(**lacking)
        assert (code in besides_the_ten(sim), besides_the_ten(sim) == []) == (not lenient, lenient)
        assert (besides_the_ten(sim, "audit-passed") == []) == (stated != "measured")


def test_expert_needs_the_other_conditions_on_its_own_lane():
    sim = experts(
        {
            "domains.math": {"expert": EXPERT, "lanes": ["sums", "words"]},
            "lanes.words": {"assurance": "reported", "holdout": "external"},
        }
    )
    seal = sim.sealed()
    sim.evidence("public", RIGHT), sim.attempt(seal)
    sim.evidence("public", lane="words"), sim.evidence("holdout", lane="words")
    assert (besides_the_ten(sim), besides_the_ten(sim, "audit-passed")) == (["not-measured"], [])
    assert assurance.held_lanes(sim.view.seen_by(body := sim.draft("expert")), body) == ["sums"]
    assert (
        assurance.held_lanes(sim.view, but(body, domain="prose"))
        == assurance.held_lanes(sim.view, but(body, domain="none"))
        == []
    )


def test_a_claim_in_format_1_with_its_quorum_goes_by_the_old_rules():
    sim = Simulator({"domains.math": {"expert": EXPERT}, "agents.bot": member("bot")}, version=1)
    sim.audited()
    claim = sim.accept(sim.draft("expert"), replayed=True)
    sim.version = 2
    sim.amend({"lanes.sums": LANE | {"assurance": "reported"}})
    expert = sim.authority.registry.expert_on("sums")
    for with_quorum, new_rules in ((claim.id, False), (None, True)):
        view = sim.view.seen_by(claim.body, with_quorum)
        assert ("not-measured" in codes(gate_faults(sim.view, claim.body, with_quorum))) == new_rules
        assert inputs_for(view, "math", expert, SUBJECT).pinned == view.is_measured("sums") == new_rules


def test_an_attempts_cells_stand_for_its_rows_and_the_baselines():
    sim = experts()
    seal = sim.sealed(copies=(1,), adversarial=3)
    first, second, later = (sim.attempt(seal, party="model", by="bob") for _ in range(3))
    cells = (
        Cell(38, "correct", Note(1, replayed=True), ("wrong", "correct")),
        Cell(1, "refused", Note(2), ("refused", "error")),
    )
    said = Published(Counts(39, 38, 38, 0, 1, 0, 38 / 39), cells=cells, baselines=(first.id, second.id))
    sim.attempt(seal, published=said)
    inputs = shown(sim)
    (run,) = inputs.runs("holdout")
    assert (inputs.holdout.cases, inputs.holdout.adversarial, inputs.holdout.case_set) == (
        39,
        3,
        seal.body.case_set,
    )
    assert [(item.outcome, bool(item.refusal), run.note(item).depth) for item in run.items[-2:]] == [
        ("correct", False, 1),
        ("refused", True, 2),
    ]
    assert run.measurement.sealed and len(run.correct) == 38
    outcomes = {
        each.id: each.body.items and [item.outcome for item in each.body.items[-2:]]
        for each in inputs.baseline
    }
    assert outcomes == {first.id: ["wrong", "refused"], second.id: ["correct", "error"], later.id: None}


def first(sim):
    obligation = assess(sim.view, "math", SUBJECT).obligations[0]
    return None if obligation.holds else obligation.detail


SPOILERS = {
    "a second attempt": (lambda sim, seal: sim.scoring(seal), "2 attempts"),
    "other code on another ref": (lambda sim, seal: sim.move_away(sim.scoring(seal, OLDER)), "subject 4444"),
    "a failure": (
        lambda sim, seal: sim.attempt(seal, right(0), access=sim.scoring(seal, through="replay")),
        "failed",
    ),
    "a harness": (lambda sim, seal: sim.scoring(seal, through="exec"), "outside `coregov run`"),
    "published rows": (
        lambda sim, seal: sim.evidence("holdout", RIGHT, seal=seal, system="model", by="bob"),
        "published rows",
    ),
    "a leak that was dropped": (lambda sim, seal: sim.drop(seal, [1]), "after a leak"),
    "wrong gold": (lambda sim, seal: sim.strike(seal, [1]), "dropped after the run"),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_what_spoils_a_pinned_holdout_for_expert(name):
    sim, (spoil, cause) = experts(), SPOILERS[name]
    seal = sim.sealed()
    sim.attempt(seal, access=sim.scoring(seal, through="announce"))
    (
        sim.attempt(seal, party="rival", by="bob"),
        sim.scoring(seal, through="replay"),
        sim.scoring(seal, OLDER, by="bot"),
    )
    assert first(sim) is None
    spoil(sim, seal)
    assert cause in first(sim)


def test_wrong_gold_spoils_nothing_once_it_is_restated():
    sim = experts()
    seal, run = sim.ready()
    sim.strike(seal, [1]), sim.restate(run)
    assert (first(sim), shown(sim).holdout.cases) == (None, 39)


def test_the_totals_of_a_sealed_import_count_against_the_subject():
    sim = experts()
    seal = sim.sealed()
    source = sim.attempt(seal, party="model", by="bob").body.source
    sim.attempt(seal, right(39), measurement=None, source=source), sim.attempt(seal)
    assert sorted(
        each.body.metrics["wrong"] if each.body.metrics else -1 for each in shown(sim).evidence
    ) == [-1, 1]
    assert [each.body.metrics for each in shown(sim).baseline] == [None]
    assert sim.view.pieces("sums", Party(system="model"), "holdout")


def test_a_replay_of_all_that_could_be_run_again_is_enough_for_the_quorum():
    sim = experts()
    sim.ready()
    claim = sim.accept(sim.draft("expert"), reran=(NOWHERE,))
    assert sim.judged(claim).quorum.met


def test_a_claim_in_format_2_goes_by_the_new_rules_once_it_has_its_quorum_too():
    sim = experts(assurance="reported")
    sim.ready(how={"confined": None})
    claim = sim.accept(sim.draft("expert"), replayed=True)
    assert sim.state(claim).startswith("lapsed") and "no-sandbox" in sim.state(claim)


def test_a_lane_with_no_seal_shows_no_cases():
    holdout = shown(experts()).holdout
    assert (holdout.cases, holdout.adversarial) == (0, 0)


def test_a_failed_attempt_tells_nothing_of_the_baselines_rows():
    sim = experts()
    seal = sim.sealed()
    baseline = sim.attempt(seal, party="model", by="bob")
    sim.attempt(seal, right(0))
    assert [each.body for each in shown(sim).baseline] == [baseline.body]


def test_a_run_that_is_shown_by_its_cells_names_the_digest_of_its_sealed_rows():
    sim = experts()
    _, run = sim.ready(
        published=Published(Counts(40, 40, 40, 0, 0, 0, 1.0), cells=(Cell(40, "correct", Note()),))
    )
    assert [each.measurement.sealed for each in shown(sim).runs("holdout")] == [run.body.sealed.digest]


@pytest.mark.parametrize("experiment", ["adversarial", "perturbation"])
def test_only_a_key_holders_trial_on_the_holdout_is_in_a_claims_favor(experiment):
    sim = experts()
    hidden = Trial("sums", SUBJECT, experiment, "holdout", sim.sealed().body.case_set, NOWHERE)
    honest, made_up = sim.sign("ci", hidden), sim.sign("bot", hidden)
    in_the_open = sim.sign("bot", but(hidden, experiment="perturbation", split="dev"))
    favors = {each.id: each.favors for each in shown(sim).trials}
    assert favors == {honest.id: True, made_up.id: False, in_the_open.id: True}


@pytest.mark.parametrize(("second", "met"), [("ci", True), ("bot", False)])
def test_a_made_up_trial_on_the_holdout_is_no_second_witness_to_the_replayers(second, met):
    sim = experts()
    seal, _ = sim.ready()
    hidden = Trial("sums", SUBJECT, "adversarial", "holdout", seal.body.case_set, NOWHERE)
    sim.sign("bob", hidden), sim.sign(second, hidden)
    claim = sim.sign("ci", sim.draft("expert"))
    sim.ratify(claim, "bob", replayed=True)
    assert sim.judged(claim).quorum.met == met


def drawn(sim, seal, by="ci"):
    """An access for trials, and its two results."""
    access = sim.scoring(seal, by=by, through="trials", attempt=False)
    hidden = Trial("sums", SUBJECT, "adversarial", "holdout", seal.body.case_set, NOWHERE, access=access.id)
    return access, sim.sign(by, hidden), sim.sign(by, but(hidden, experiment="perturbation"))


@pytest.mark.parametrize("left_behind", [(0, 1, 2), (1, 2), (1,), (2,)])
def test_each_access_for_trials_needs_both_of_its_own_results(left_behind):
    sim = experts()
    seal, _ = sim.ready()
    earlier, _ = drawn(sim, seal), drawn(sim, seal)
    assert first(sim) is None
    for place in left_behind:
        sim.move_away(earlier[place])
    assert f"{earlier[0].id[:12]}, and this branch lacks their results" in first(sim)


def test_nobody_else_can_supply_the_results_of_an_access_for_trials():
    sim = experts()
    _, *trials = drawn(sim, sim.ready()[0])
    for trial in trials:
        sim.move_away(trial), sim.sign("bob", trial.body)
    assert "lacks their results" in first(sim)


def test_an_access_for_trials_stops_nothing_if_its_signer_had_no_key_or_it_spares_the_claim():
    sim = experts()
    seal, _ = sim.ready()
    claim = sim.accept(sim.draft("expert"), replayed=True)
    sim.scoring(seal, by="bot", through="trials", attempt=False)
    assert first(sim) is None
    sim.scoring(seal, through="trials", attempt=False, spares=(claim,))
    assert list(missing_trials(sim.view, seal))
    assert not list(missing_trials(sim.view.seen_by(claim.body, claim.id), seal))


def test_on_a_lane_that_is_not_pinned_anyones_trial_on_the_holdout_counts():
    sim = Simulator({"domains.math": {"expert": EXPERT}, "agents.bot": member("bot")})
    seal, _ = sim.audited()
    sim.sign("bot", Trial("sums", SUBJECT, "perturbation", "holdout", seal.body.case_set, NOWHERE))
    assert [each.favors for each in shown(sim).trials] == [True]


def test_a_pending_claim_says_that_it_needs_a_replay():
    sim = experts()
    sim.ready()
    sim.accept(sim.draft("expert"))
    (finding,) = (each for each in sim.require(tier="expert").findings if each.code == "not-accepted")
    assert "--replay" in finding.hint


@pytest.mark.parametrize(("total", "cases"), [(37, 37), (38, 38), (36, 38), (None, 38)])
def test_the_holdouts_size_is_the_attempts_word_only_as_far_as_a_struck_case_may_be_a_copy(total, cases):
    sim = experts()
    seal = sim.sealed(copies=(1, 2))
    sim.strike(seal, [0])
    sim.attempt(seal, published=total and Published(Counts(total, total, total, 0, 0, 0, 1.0)))
    assert shown(sim).holdout.cases == cases
