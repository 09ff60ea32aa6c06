"""Claims on lanes with metrics, groups, pooled runs and outages, where the rows are open."""

import datetime

import pytest
from support.pinned_simulator import TODAY
from support.rated import rated
from support.simulator import ALL_RIGHT, NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, rows

from coregov.commands.drafts import draft_change
from coregov.findings import Finding
from coregov.verifier.claims import Requirement
from coregov.verifier.claims import change as changes
from coregov.verifier.claims.license import class_tally
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.evidence import pools
from coregov.verifier.records.items import Item, Source
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Measurement
from coregov.verifier.require import decide

FAILS = "lapsed threshold"
SEVEN = "cccccccwww"
STARS = {"q": {"range": [1, 5]}}
NO_HARM = {"rule": "no-regression", "margin": 0.3}


def lane(*rules, **keys):
    return Simulator({"lanes.sums": keys, **({"shapes.most": {"rules": list(rules)}} if rules else {})})


def log(name="0", **fields):
    return Source("inspect", name * 64, **fields)


def pools_in(sim, split="public"):
    return pools.pools_of(sim.view, sim.view.pieces("sums", Party(SUBJECT), split))


def change(sim):
    return draft_change(sim.view, "sums", Party(OLDER))


def lacks(sim, body):
    return codes(gate_faults(sim.view, body))


def required(sim, **options):
    return decide(
        sim.verification, Requirement("promotion", "math", tier="benchmarked"), sim.subjects, TODAY, **options
    )


@pytest.mark.parametrize(("noisy", "state"), [(True, "accepted"), (False, FAILS)])
def test_only_on_a_noisy_lane_can_other_runs_make_up_for_one_that_fails(noisy, state):
    sim = lane(noisy=noisy)
    claim = sim.benchmarked()
    sim.evidence("public", SEVEN)
    assert sim.state(claim) == state


def test_a_pool_that_fails_lapses_the_claim_whichever_run_comes_first():
    for results in ((ALL_RIGHT, "c" * 5 + "w" * 5), ("c" * 5 + "w" * 5, ALL_RIGHT)):
        sim = lane(noisy=True)
        runs = [sim.evidence("public", each) for each in results]
        (fault,) = gate_faults(sim.view, sim.draft())
        assert "over 2 runs" in fault.message and "retract ID" in fault.hint
        sim.withdraw(runs[results.index(ALL_RIGHT)])
        (fault,) = gate_faults(sim.view, sim.draft())
        assert "over" not in fault.message and "retract ID" not in fault.hint


def test_runs_on_other_cases_and_totals_are_not_pooled():
    for number in "1234":
        sim = Simulator({"lanes.sums": {"noisy": True}}, nonce=number)
        sim.evidence("public"), sim.evidence("public"), sim.evidence("public", keys=cases("other"))
        sim.evidence("public", {"accuracy": 1})
        assert sorted(map(len, pools_in(sim))) == [1, 1, 2]


def test_a_run_that_no_longer_counts_in_a_claims_favor_cannot_lift_a_pool():
    sim = lane(noisy=True)
    cited, lifting = sim.evidence("public", SEVEN), sim.evidence("public")
    body = sim.draft()
    assert lacks(sim, body) == []
    sim.withdraw(lifting)
    view = sim.view.seen_by(body)
    found = pools.pools_of(view, view.pieces("sums", Party(SUBJECT), "public"))
    assert [{each.id for each in pool} for pool in found] == [{cited.id, lifting.id}, {cited.id}]


def test_a_file_that_was_imported_twice_is_one_run_and_two_measurements_are_two():
    for how, score in (({"source": log()}, 0.5), ({"measured": True}, 2 / 3)):
        sim = lane(noisy=True)
        sim.evidence("public", "w")
        sim.evidence("public", "c", **how), sim.evidence("public", "c", by="bob", **how)
        (pool,) = pools_in(sim)
        assert [item.score for item in pools.rows_of(sim.view, pool)] == [pytest.approx(score)]


def test_a_pool_earns_nothing_for_dropped_cases_and_leaves_out_struck_ones():
    sim = lane(noisy=True)
    seal = sim.seal()
    sim.evidence("holdout", seal=seal), sim.evidence("holdout", seal=seal)
    sim.drop(seal, [0]), sim.strike(seal, [1])
    (pool,) = pools_in(sim, "holdout")
    assert [item.outcome for item in pools.rows_of(sim.view, pool)] == ["correct"] * 9
    assert [item.outcome for item in pools.rows_of(sim.view, pool, True)] == ["dropped", *["correct"] * 8]


@pytest.mark.parametrize(("values", "state"), [([4, 5], "accepted"), ([4, 3], FAILS), ([5, None], FAILS)])
def test_a_bar_on_a_metric_is_checked_on_the_rows(values, state):
    sim = lane("q.mean >= 4", metrics=STARS)
    sim.evidence("public", rated(q=values))
    assert sim.state(sim.accept(sim.draft())) == state


@pytest.mark.parametrize(("lower", "faults"), [((), []), (("q",), ["threshold"])])
def test_where_the_log_says_that_lower_is_better_a_missing_value_counts_at_the_top(lower, faults):
    sim = lane("q.mean <= 2", metrics=STARS)
    sim.evidence("public", rated(q=[1, None]), source=log(lower=lower))
    assert lacks(sim, sim.draft()) == faults


def test_a_dropped_case_counts_at_the_worst_end_of_a_metric():
    sim = lane("q.mean >= 4.5", metrics=STARS)
    seal = sim.seal()
    sim.evidence("public", rated(q=[5], prefix="open")), sim.evidence("holdout", rated(q=[5] * 10), seal=seal)
    claim = sim.accept(sim.draft("audit-passed"))
    sim.drop(seal, [0])
    assert sim.state(claim) == "accepted"
    sim.drop(seal, [1])
    assert sim.state(claim) == FAILS


@pytest.mark.parametrize("rule", ["by_class.*.accuracy >= 0.5", "by_class.b.accuracy >= 0.5"])
def test_a_floor_for_each_task_is_checked_on_the_rows(rule):
    for results, holds in (("cw", True), ("ww", False)):
        sim = lane("total > 0", rule)
        sim.evidence("public", rows("cc", "ab", class_="a") + rows(results, "cd", class_="b"))
        assert lacks(sim, sim.draft()) == ([] if holds else ["threshold"])


def test_a_wildcard_over_the_figures_of_a_class_takes_in_its_accuracy():
    sim = lane("by_class.b.* != 0.5")
    sim.evidence("public", rows("cc", "ab", class_="b"))
    assert lacks(sim, sim.draft()) == []
    sim.evidence("public", rows("cw", "ab", class_="b"))
    assert lacks(sim, sim.draft()) == ["threshold"]


@pytest.mark.parametrize(
    ("results", "state"),
    [("cccccceeee", "accepted"), ("ccccccceee", FAILS), ("ccccccuuuu", FAILS), ("wwwwwwwwww", FAILS)],
)
def test_only_a_run_with_more_errors_than_the_lane_allows_lapses_nothing(results, state):
    sim = lane(max_errors=0.3)
    claim = sim.benchmarked()
    sim.evidence("public", results)
    assert sim.state(claim) == state


def test_an_outage_supports_no_claim():
    sim = lane(max_errors=0)
    sim.evidence("public", "c" * 9 + "e")
    assert not pools_in(sim)
    assert codes(sim.view.uncounted("sums", Party(SUBJECT), "public")) == ["too-many-errors"]
    sim.evidence("public", {"accuracy": 1})
    assert lacks(sim, sim.draft()) == []


@pytest.mark.parametrize(("model", "favors"), [("small", True), ("large", False)])
def test_the_logs_of_a_harness_have_to_be_of_the_lanes_model(model, favors):
    sim = lane(model="small")
    sim.evidence("public", measured=True, measurement=Measurement(NOWHERE, logs=log(model=model)))
    assert pools_in(sim)[0][0].favors == favors


def test_for_a_license_a_group_is_one_item():
    items = rows("ccw", "abc", class_="add", group="g") + rows("cc", "de", class_="add", group="h")
    found = class_tally(items, "add")
    assert (found.correct, found.wrong) == (1, 1)


@pytest.mark.parametrize(("field", "words"), [("served", "served"), ("graders", "graded")])
def test_require_warns_where_the_runs_of_one_subject_name_different_models(field, words):
    sim = lane()
    sim.evidence("public", measured=True), sim.evidence("public", source=log("1", **{field: ("old",)}))
    sim.benchmarked()
    assert "model-changed" not in codes(required(sim).findings)
    sim.evidence("public", source=log("2", **{field: ("recent",)}))
    (found,) = (each for each in required(sim).findings if each.code == "model-changed")
    assert found.severity == "warning" and found.message.endswith(f"{words} by old, and by recent")


def test_require_checks_the_artifacts_last_and_only_if_all_else_holds():
    sim = lane()
    sim.benchmarked()

    def changed(lanes):
        return [Finding("artifact-mismatch", name, "Restore it.") for name in lanes]

    assert "artifact-mismatch" not in codes(required(sim).findings)
    assert changed(["sums"])[0] in required(sim, artifacts=changed).findings
    ask = Requirement("promotion", "math", tier="benchmarked", assurance="measured")
    found = codes(decide(sim.verification, ask, sim.subjects, TODAY, artifacts=changed).findings)
    assert "low-assurance" in found and "artifact-mismatch" not in found


def test_pooled_runs_of_a_change_are_judged_together_at_half_of_alpha():
    sim = lane(noisy=True, **NO_HARM)
    runs = [sim.evidence("public", subject=OLDER), sim.evidence("public")]
    judged = changes.judgement(sim.view, body := change(sim))
    assert (judged.verdict, judged.stricter) == ("NOT-WORSE", {})
    runs.append(sim.evidence("public"))
    judged = changes.judgement(sim.view, body)
    assert (judged.verdict, judged.stricter) == ("INCONCLUSIVE", {"public": 0.025})
    assert sorted(judged.evidence) == sorted(each.id for each in runs)


def test_a_change_goes_by_the_pool_of_the_run_that_it_cites():
    for number in "1234":
        sim = Simulator({"lanes.sums": NO_HARM}, nonce=number)
        sim.evidence("public", subject=OLDER), sim.evidence("public")
        body = change(sim)
        sim.evidence("public", subject=OLDER), sim.evidence("public")
        pair = body.evidence["public"]
        assert changes.judgement(sim.view, body).evidence == (pair.baseline, pair.candidate)


@pytest.mark.parametrize(("grader", "faults"), [("stern", []), ("kind", ["grader-differs"])])
def test_a_change_is_refused_if_its_sides_had_different_graders(grader, faults):
    sim = lane(**NO_HARM)
    sim.evidence("public", subject=OLDER, source=log(graders=("stern",)))
    sim.evidence("public", source=log(graders=(grader,)))
    assert lacks(sim, change(sim)) == faults


def test_a_change_says_that_its_sides_were_served_by_different_models():
    sim = lane(**NO_HARM)
    sim.evidence("public", subject=OLDER, source=log(served=("old",)))
    sim.evidence("public", source=log(served=("new",)))
    (remark,) = changes.judgement(sim.view, change(sim)).remarks
    assert "served by old" in remark


@pytest.mark.parametrize(("group", "faults"), [("g", []), (None, ["missing-evidence"])])
def test_a_lane_that_names_a_group_takes_no_change_on_rows_without_one(group, faults):
    sim = lane(columns={"group": "passage"}, **NO_HARM)
    items = (Item("first", "correct", group=group), *rows(ALL_RIGHT, cases("public")))
    sim.evidence("public", items, subject=OLDER), sim.evidence("public", items)
    assert lacks(sim, change(sim)) == faults


def test_a_run_whose_log_is_of_a_suite_is_judged_by_class_even_if_it_is_not_cited():
    sim = lane(**NO_HARM)
    before = rows("c" * 8, cases("a"), class_="a") + rows("w" * 40, cases("b", 40), class_="b")
    after = tuple(but(item, outcome="wrong" if item.class_ == "a" else "correct") for item in before)
    sim.evidence("public", before, subject=OLDER), sim.evidence("public", after)
    body = change(sim)
    assert lacks(sim, body) == [] and not changes.criteria_of(sim.view, body).by_class
    sim.evidence("public", after, source=log(tasks=2))
    (fault,) = gate_faults(sim.view, body)
    assert "The class a is worse" in fault.message


def test_a_change_on_a_lane_that_is_not_registered_is_refused_as_that():
    sim = lane(**NO_HARM)
    sim.evidence("public", subject=OLDER), sim.evidence("public")
    assert lacks(sim, change(sim)) == []
    assert lacks(sim, but(change(sim), lane="gone")) == ["unknown-lane"]


@pytest.mark.parametrize(
    ("age", "days", "results", "found"),
    [
        (7, 7, "w" * 10, {"too-old"}),
        (8, 7, "w" * 10, set()),
        (7, 7, ALL_RIGHT, set()),
        (7, 10**9, "w" * 10, set()),
    ],
)
def test_with_max_age_the_recent_runs_of_a_pool_have_to_pass_by_themselves(age, days, results, found):
    sim = lane(noisy=True)
    for date in (None, *(TODAY - datetime.timedelta(each) for each in (0, 50, 60, 70, 80))):
        sim.evidence("public", date=date)
    sim.evidence("public", results, date=TODAY - datetime.timedelta(age))
    sim.accept(sim.draft())
    asked = Requirement("promotion", "math", tier="benchmarked", max_age=days)
    assert {each.code for each in decide(sim.verification, asked, sim.subjects, TODAY).findings} == found


def test_rows_have_to_meet_the_shape_with_their_dropped_cases_credit_too():
    sim = lane("accuracy <= 0.95", metrics={"accuracy": {}})
    seal = sim.seal()
    sim.evidence("public", SEVEN), sim.evidence("holdout", seal=seal), sim.drop(seal, [0])
    assert lacks(sim, sim.draft("audit-passed")) == ["threshold"]
