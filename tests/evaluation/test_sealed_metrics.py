"""Metrics, pooled runs and outages on a measured holdout, where the verifier sees only what is published."""

import pytest
from support.pinned_simulator import RIGHT, Pinned, right
from support.rated import rated
from support.simulator import NOWHERE, OLDER, SUBJECT, but, ids

from coregov.commands import statements
from coregov.commands.drafts import draft_change, draft_licenses
from coregov.verifier.claims import change as changes
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.evidence.sealed_runs import runs_on
from coregov.verifier.gates.reliability import ClassTally
from coregov.verifier.records.entries import Lane, MetricSpec, Pins
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.sealed_rows import Difference, Figures, PairedTable

MISSING = "missing-evidence"
HARNESS = {"run": None, "harness": ["tool"]}


def test_where_the_counts_do_not_suffice_each_rule_has_to_be_stated():
    for stated, lacks in ((True, []), (False, ["threshold"])):
        sim = Pinned(**HARNESS)
        _, attempt = sim.ready()
        if not stated:
            sim.records.remove(attempt)
            sim.sign("ci", but(attempt.body, published=but(attempt.body.published, rules=())))
        assert sim.lacks() == lacks


@pytest.mark.parametrize(("stars", "lacks"), [(5, []), (4, ["attempt-failed"])])
def test_a_bar_on_a_metric_has_to_hold_at_its_bound(stars, lacks):
    sim = Pinned({"shapes.most": {"rules": ["q.mean >= 4"]}}, metrics={"q": {"range": [1, 5]}}, **HARNESS)
    seal, measurement = sim.sealed(), sim.measurement(sim.lane.pins.cases["public"])
    sim.evidence("public", rated(q=[4] * 40, prefix="open"), measured=True, measurement=measurement)
    sim.attempt(seal, rated(q=[stars] * 40))
    assert sim.lacks() == lacks


def covering(sim, seal, *covered, by="ci", **changes):
    """An attempt that passes, and says that it accounts for others."""
    attempt = sim.attempt(seal, by=by)
    sim.records.remove(attempt)
    published = but(attempt.body.published, covers=ids(*covered), **changes)
    return sim.sign(by, but(attempt.body, published=published))


def standing(sim, claim=None):
    view = sim.view.seen_by(claim.body, claim.id) if claim else sim.view
    return {each.id for each in view.pieces("sums", Party(SUBJECT), "holdout")}


def test_a_pass_covers_only_the_failures_that_it_names():
    sim = Pinned(noisy=True)
    seal, failed = sim.ready(right(20), budget=4)
    passed = sim.attempt(seal)
    assert sim.lacks() == ["attempt-failed"]
    covering(sim, seal, failed, passed)
    assert sim.lacks() == []
    sim.attempt(seal, right(20))
    assert "attempt-failed" in sim.lacks()


@pytest.mark.parametrize(("noisy", "lacks"), [(True, [MISSING]), (False, [])])
def test_on_a_noisy_lane_one_statement_has_to_be_of_all_the_attempts(noisy, lacks):
    sim = Pinned(noisy=noisy)
    seal, lucky = sim.ready(budget=4)
    others = [covering(sim, seal, lucky) for _ in range(2)]
    assert sim.lacks() == lacks
    last = covering(sim, seal, lucky, *others)
    assert sim.lacks() == []
    # It still stands for a claim that was drafted earlier, but no longer in that claim's favor.
    body = sim.draft("audit-passed")
    sim.withdraw(last)
    assert (
        MISSING in sim.lacks(but(body, evidence={"sums": body.evidence["sums"] | {"holdout": lucky.id}}))
    ) == noisy


def test_a_subjects_runs_are_those_on_these_cases_that_still_favor_it():
    sim = Pinned(noisy=True, assurance=None)
    earlier, _ = sim.ready()
    seal = sim.sealed("new", budget=9, replaces=ids(earlier))
    failed, withdrawn, opened = (
        sim.attempt(seal, right(0)),
        sim.attempt(seal),
        sim.evidence("holdout", RIGHT, seal=seal),
    )
    body = sim.draft("audit-passed")
    sim.withdraw(withdrawn)
    passed = covering(sim, seal, failed)
    sim.sign("ci", but(passed.body, restates=passed.id))
    broken = sim.restate(passed, restates=NOWHERE)
    dangling = sim.attempt(seal, published=but(passed.body.published, covers=(NOWHERE, broken.id, opened.id)))
    sim.attempt(seal, baseline=True, by="bob")
    found = runs_on(sim.view.seen_by(body), seal, Party(SUBJECT), baselines=False)
    assert {each.id for each in found} == {failed.id, passed.id, dangling.id}


def test_a_run_as_a_baseline_is_no_part_of_the_pool():
    sim = Pinned(noisy=True)
    seal, _ = sim.ready()
    sim.attempt(seal, baseline=True, by="bob")
    assert sim.lacks() == []


def test_a_license_needs_the_whole_pool_too():
    sim = Pinned(noisy=True)
    seal, lucky = sim.ready(budget=4)
    sim.ran("practice")
    covering(sim, seal, lucky), covering(sim, seal, lucky)
    (body,) = draft_licenses(sim.view, "sums", False)
    assert any("judged together" in each.message for each in gate_faults(sim.view, body))


def test_an_attempt_that_published_its_totals_is_never_covered():
    sim = Pinned(noisy=True)
    seal, passed = sim.ready()
    later = covering(sim, seal, passed)
    assert standing(sim) == {passed.id, later.id}


def test_a_pass_that_was_withdrawn_covers_nothing():
    sim = Pinned(noisy=True)
    seal, failed = sim.ready(right(20), budget=4)
    cover = covering(sim, seal, failed)
    claim = sim.claim()
    assert failed.id not in standing(sim, claim)
    sim.withdraw(cover)
    assert failed.id in standing(sim, claim)


@pytest.mark.parametrize(("level", "covered"), [("measured", True), ("reproduced", False)])
def test_on_a_reproduced_lane_the_measurer_cannot_cover_a_failure_after_the_proposal(level, covered):
    sim = Pinned(noisy=True, assurance=level)
    seal, passed = sim.ready(budget=4)
    claim = sim.claim(replayed=True)
    failed = sim.attempt(seal, right(20))
    cover = covering(sim, seal, passed, failed)
    assert (failed.id not in standing(sim, claim)) == covered
    sim.restate(cover, by="bob", published=cover.body.published)
    assert failed.id not in standing(sim, claim)


def test_a_later_pass_that_covers_no_failure_needs_no_check():
    sim = Pinned(noisy=True, assurance="reproduced")
    seal, passed = sim.ready(budget=4)
    claim = sim.claim(replayed=True)
    covering(sim, seal, passed, seal), sim.attempt(seal, right(20))
    view = sim.view.seen_by(claim.body, claim.id)
    assert not any(map(view.is_unchecked, view.pieces("sums", Party(SUBJECT), "holdout")))


def compared(before=None, **lane):
    """A change with figures in place of a table."""
    sim = Pinned(**HARNESS | lane)
    sim.held = sim.sealed()
    sim.ran("public", right(0), subject=OLDER), sim.ran("public")
    runs = (
        sim.attempt(sim.held, before or right(0), party=OLDER, baseline=True, by="bob"),
        sim.attempt(sim.held, RIGHT),
    )
    body = draft_change(sim.view, "sums", Party(OLDER))
    sides = [sim.items[each.body.sealed] for each in runs]
    counting, criteria = sim.counting(sim.held), changes.criteria_of(sim.view, body)
    return sim, sim.tabled(body, statements.figures_of(*sides, counting, criteria, 0.05), sim.held)


def test_a_change_on_a_sealed_holdout_goes_by_the_figures_that_it_publishes():
    for before, lacks in ((right(34), []), (right(35), ["threshold"])):
        sim, body = compared(before)
        assert sim.lacks(body) == lacks


@pytest.mark.parametrize(
    ("edit", "lacks"),
    [
        ({"alpha": 0.01}, []),
        ({"alpha": 0.051}, [MISSING]),
        ({"criteria": "0" * 64}, [MISSING]),
        ({"a_class_fell": True}, ["threshold"]),
        ({"cases": 39}, ["digest-mismatch"]),
    ],
)
def test_the_figures_have_to_be_of_all_the_cases_and_as_strict_as_is_due(edit, lacks):
    sim, body = compared()
    assert sim.lacks(but(body, table=but(body.table, figures=but(body.table.figures, **edit)))) == lacks


def test_a_drop_after_the_figures_calls_for_new_ones():
    sim, body = compared()
    sim.drop(sim.held, [0])
    assert sim.lacks(body) == [MISSING]


def test_cells_do_not_stand_in_for_figures_but_figures_may_for_cells():
    sim, body = compared()
    assert sim.lacks(sim.tabled(body, PairedTable(((0.0, 1.0, 40),)), sim.held)) == [MISSING]
    sim, body = compared(run=["solve"], harness=None)
    assert sim.lacks(body) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"harness": ("tool",)},
        {"metrics": {"q": MetricSpec()}},
        {"noisy": True},
        {"by_class": True},
        {"columns": {"group": "passage"}},
        {"max_errors": 0},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_a_key_that_changes_how_rows_are_judged_makes_another_test(keys):
    plain = Lane("most", ("solver/",))
    assert plain.counts_suffice and but(plain, columns={"id": "n"}).scoring == plain.scoring
    assert but(plain, **keys).counts_suffice == ("max_errors" in keys)
    assert but(plain, **keys).scoring != plain.scoring


@pytest.mark.parametrize("noisy", [False, True])
def test_another_pinned_file_or_another_way_to_match_makes_another_test(noisy):
    plain = Lane("most", ("solver/",), noisy=noisy)
    others = (but(plain, match="number"), but(plain, pins=Pins(files={"task.py": "c" * 40})))
    assert len({each.scoring for each in (plain, *others)}) == 3


@pytest.mark.parametrize(("assurance", "stricter"), [("measured", {"holdout": 0.05}), (None, {})])
def test_only_a_measured_holdout_has_an_alpha_of_its_own(assurance, stricter):
    sim, body = compared(assurance=assurance)
    judged = changes.judgement(sim.view, body)
    assert (judged.verdict, judged.stricter) == ("ELEVATE", stricter)


@pytest.mark.parametrize(
    ("keys", "lacks"), [({}, ["attempt-failed"]), ({"noisy": True}, []), ({"max_errors": 0.0}, [])]
)
def test_a_pass_covers_a_failure_only_on_a_lane_that_pools_runs_or_allows_for_outages(keys, lacks):
    sim = Pinned(**keys)
    seal, failed = sim.ready(right(20), budget=4)
    covering(sim, seal, failed)
    assert sim.lacks() == lacks


@pytest.mark.parametrize("fall", ["withdrawn", "compromised", "absent"])
def test_a_statement_of_pooled_runs_falls_with_any_of_them(fall):
    sim = Pinned(noisy=True)
    seal, first = sim.ready(budget=4, by="bob")
    second = covering(sim, seal, sim.attempt(seal), first)

    def favors():
        return next(
            each.favors for each in sim.view.pieces("sums", Party(SUBJECT), "holdout") if each.id == second.id
        )

    assert favors()
    {"withdrawn": sim.withdraw, "compromised": lambda _: sim.compromise("bob"), "absent": sim.records.remove}[
        fall
    ](first)
    assert not favors()


def test_a_table_has_cells_or_figures_and_not_both():
    figures = Figures(40, "0" * 64, 0.05, (Difference("accuracy", 0, 0, 0, 1, 0, 0),))
    assert PairedTable(figures=figures).cases == 40
    with pytest.raises(ValueError, match="not both"):
        PairedTable(((1, 1, 4000),), figures=figures)


@pytest.mark.parametrize(
    ("answered", "coverage", "clears"), [(60, 0.5, False), (80, 0.5, True), (120, 1, True), (119, 1, False)]
)
def test_a_licenses_coverage_has_to_hold_at_its_bound_on_the_holdout(answered, coverage, clears):
    tally = ClassTally("sums", answered, 0, 120 - answered)
    assert statements.clears(tally, 0.6, coverage, 0.005) is clears
