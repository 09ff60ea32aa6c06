"""What practice earns, when a license lapses, and what serving asks on top."""

import pytest
from support.practice import convergent_work
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, ids, rows

from coregov.commands.drafts import draft_licenses
from coregov.verifier.claims import Requirement
from coregov.verifier.claims import license as licenses
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Covered

# The floor of 38 right answers is 0.8513, and that of 37 is 0.8479.
EARNS = "c" * 38
SHORT = "lapsed threshold"


def of_class(results, name="add", keys="case"):
    return rows(results, cases(f"{name}-{keys}", len(results)), class_=name)


def practice(sim, results=EARNS, keys="case", **fields):
    return sim.evidence("practice", of_class(results, keys=keys), **fields)


def draft(sim, provisional=False):
    return draft_licenses(sim.view, "sums", provisional)[0]


def licensed(sim):
    practice(sim)
    return sim.accept(draft(sim))


@pytest.mark.parametrize(
    ("results", "state"),
    [(EARNS, "accepted"), (EARNS + "r" * 50, "accepted"), (EARNS[1:], SHORT), (EARNS + "e", SHORT)],
    ids=["enough", "with refusals", "one short", "an error"],
)
def test_a_license_needs_its_floor(results, state):
    sim = Simulator()
    practice(sim, results)
    assert sim.state(sim.accept(draft(sim))) == state


def test_a_draft_has_the_numbers_of_one_class_and_grants_nothing():
    sim = Simulator()
    piece = sim.evidence("practice", of_class("cw", "sub") + of_class(EARNS + "r"))
    add, sub = draft_licenses(sim.view, "sums")
    assert (add.class_, add.correct, add.wrong, add.refused, add.reliability) == (
        "add",
        38,
        0,
        1,
        0.851335037,
    )
    assert (sub.class_, sub.evidence, add.provisional, add.covers) == ("sub", ids(piece), False, ())
    assert sim.state(sim.sign("ci", add)) == "pending"


@pytest.mark.parametrize(
    "change",
    [{"theta": {"propose": 0.86}}, {"theta": {"classes": {"add": {"propose": 0.86}}}}, {"coverage": 0.99}],
    ids=str,
)
def test_the_bars_are_those_of_the_registry_in_force(change):
    sim = Simulator()
    practice(sim, EARNS + "r")
    claim = sim.accept(draft(sim))
    sim.amend({"lanes.sums": change})
    assert sim.state(claim) == SHORT


def test_a_license_falls_with_its_lane():
    sim = Simulator()
    claim = licensed(sim)
    sim.amend({"lanes.sums": None, "domains.math": None})
    assert sim.state(claim) == "lapsed unknown-lane"


@pytest.mark.parametrize("failure", "we")
@pytest.mark.parametrize("by", ["ci", "bob"])
def test_later_practice_lapses_a_license_whoever_recorded_it(failure, by):
    sim = Simulator()
    claim = licensed(sim)
    sim.amend({"reviewers.bob": None})
    practice(sim, failure, "later", subject=OLDER)
    assert sim.state(claim) == "accepted"
    practice(sim, failure, "later", by=by)
    assert sim.state(claim) == SHORT


def test_right_answers_that_no_longer_count_make_up_for_nothing():
    sim = Simulator()
    claim = licensed(sim)
    withdrawal = sim.withdraw(practice(sim, "w" + "c" * 60, "later"))
    assert sim.state(claim) == SHORT
    assert draft(sim) == but(claim.body, after=ids(withdrawal))
    assert sim.state(sim.accept(draft(sim))) == "accepted"
    sim.amend({"reviewers.bob": None}), practice(sim, by="bob", keys="late")
    assert draft(sim).evidence == claim.body.evidence


def test_withdrawing_refusals_does_not_revive_a_license():
    sim = Simulator({"lanes.sums": {"coverage": 0.9}})
    claim, refusals = licensed(sim), practice(sim, "r" * 20, "later")
    assert sim.state(claim) == SHORT
    sim.withdraw(refusals)
    assert sim.state(claim) == SHORT


def test_the_cited_practice_has_to_earn_it_by_itself():
    sim = Simulator()
    practice(sim, EARNS[1:])
    claim = sim.accept(draft(sim))
    practice(sim, keys="later")
    assert sim.state(claim) == SHORT


def test_replaying_cases_earns_nothing_more():
    sim = Simulator()
    for _ in range(3):
        practice(sim, "c" * 28)
    assert (draft(sim).correct, sim.state(sim.accept(draft(sim)))) == (28, SHORT)


@pytest.mark.parametrize(
    "lie",
    [
        {"correct": 39},
        {"wrong": 1},
        {"refused": 1},
        {"reliability": 0.99},
        {"covers": (Covered("k", "convergent", 0),)},
    ],
    ids=str,
)
def test_the_numbers_have_to_reproduce(lie):
    sim = Simulator()
    assert sim.state(sim.accept(but(licensed(sim).body, **lie))) == "lapsed digest-mismatch"


def test_each_cited_piece_has_to_count():
    sim = Simulator()
    body = licensed(sim).body
    claim = sim.accept(but(body, evidence=(*body.evidence, NOWHERE), correct=50))
    assert sim.state(claim) == "lapsed missing-evidence"
    assert sim.state(sim.accept(but(body, class_="sub"))) == "lapsed digest-mismatch threshold"


@pytest.mark.parametrize("how", ["by id", "as totals", "also public"])
def test_no_case_counts_twice(how):
    sim = Simulator()
    claim = licensed(sim)
    if how == "also public":
        sim.evidence("public", of_class("c"))
    else:
        odd = practice(sim, "c", keyed="id") if how == "by id" else sim.evidence("practice", {"total": 1})
        assert odd.id[:12] in sim.judged(claim).faults[0].hint
    assert sim.state(claim) == "lapsed split-leak"


def convergent(outcome, numbers, **changes):
    return tuple(Item(f"k{n}", outcome, class_="add", work=convergent_work(n, **changes)) for n in numbers)


def test_a_provisional_license_rests_on_the_tether_and_lapses_when_gold_contradicts_it():
    sim = Simulator({"lanes.sums": {"theta": {"propose": 0.6}}})
    practice(sim)
    assert sim.state(sim.accept(draft(sim, True))) == SHORT
    sim.evidence("practice", convergent("correct", range(20, 30)) + convergent("unchecked", [30]))
    body = draft(sim, True)
    assert (body.reliability, body.covers) == (0.601114129, (Covered("k30", "convergent", 10),))
    assert draft(sim).covers == ()
    claim = sim.accept(body)
    assert sim.state(claim) == "accepted"
    assert sim.state(sim.accept(but(body, covers=()))) == "lapsed digest-mismatch"
    sim.evidence("practice", convergent("wrong", [30], gold="1"))
    assert sim.state(claim) == SHORT


def public(results, name="add"):
    return of_class(results, name, "public")


def totals(name="add", **bucket):
    return {"by_class": {name: bucket}}


CLEAN, SPOILT = {"n": 3, "correct": 2, "refused": 1}, {"n": 3, "fabricated": 3}
MISSING, WRONG = ["missing-evidence"], ["threshold"]
SERVING = {
    "right or refused": (public("cr"), None, []),
    "no public evidence": (None, public("c"), MISSING),
    "none of the class": (public("c", "sub"), None, MISSING),
    "a wrong answer": (public("cw"), None, WRONG),
    "an error": (public("ce"), None, WRONG),
    "an unchecked answer": (public("cu"), None, WRONG),
    "wrong in another class": (public("c") + public("w", "sub"), None, []),
    "wrong with no class": (public("c") + public("w", None), None, WRONG),
    "wrong on the holdout": (public("c"), of_class("w", keys="held"), WRONG),
    "totals: clean": (totals(**CLEAN), None, []),
    "totals: an empty class": (totals(n=0), None, MISSING),
    "totals: one answer": (totals(n=1, correct=1), None, []),
    "totals: one refusal": (totals(n=1, refused=1), None, []),
    "totals: a size that is no number": (totals(n=True, correct=1), None, MISSING + WRONG),
    "totals: another class": (totals("sub", **SPOILT), None, MISSING),
    "totals: no classes": ({"total": 3, "correct": 3}, None, MISSING),
    "totals: answers unaccounted for": (totals(n=3, correct=2), None, WRONG),
    "totals: too many answers": (totals(n=3, correct=3, refused=1), None, WRONG),
    **{
        f"totals: {name}": (totals(**CLEAN, **{name: 1}), None, WRONG)
        for name in ("fabricated", "wrong", "errors")
    },
    "totals: counts as text": (totals(n=3, correct="3"), None, WRONG),
    "totals: refusals as text": (totals(n=3, correct=3, refused="0"), None, WRONG),
    "totals: wrong answers with no class": (
        {"by_class": {"add": CLEAN, "unclassified": SPOILT}},
        None,
        WRONG,
    ),
    "totals: wrong answers in no bucket": (totals(**CLEAN) | {"total": 6, "wrong": 3}, None, WRONG),
    "totals: wrong answers in another bucket": (
        {"by_class": {"add": CLEAN, "sub": SPOILT}, "wrong": 3},
        None,
        [],
    ),
    "totals: one more than the buckets have": (
        {"by_class": {"add": CLEAN, "sub": SPOILT}, "wrong": 2, "errors": 2},
        None,
        WRONG,
    ),
    "totals: one wrong answer in no bucket": (
        totals(**CLEAN) | {"total": 5, "correct": 3, "refused": 1},
        None,
        WRONG,
    ),
    "totals: a bucket that tells nothing": ({"by_class": {"add": CLEAN, "sub": {}}, "wrong": 1}, None, WRONG),
    "totals: a bucket that is no table": ({"by_class": {"add": 1}}, None, MISSING + WRONG),
    "totals: a total alone": (totals(**CLEAN) | {"total": 3}, None, []),
    "holdout totals: accuracy 1 of unknown answers": (public("c"), {"total": 3, "accuracy": 1}, WRONG),
    "holdout totals: all right": (public("c"), {"total": 3, "correct": 3}, []),
    "holdout totals: another class": (public("c"), totals("sub", **SPOILT), []),
    "holdout totals: no buckets": (public("c"), {"by_class": {}}, WRONG),
    "holdout totals: a list of classes": (public("c"), {"by_class": ["sub"]}, WRONG),
    "holdout totals: accuracy 1": (public("c"), {"accuracy": 1.0}, []),
    "holdout totals: accuracy 1 as a count": (public("c"), {"accuracy": 1}, []),
    "holdout totals: accuracy under 1": (public("c"), {"accuracy": 0.99}, WRONG),
    "holdout totals: accuracy true": (public("c"), {"accuracy": True}, WRONG),
}


def serving(sim, claim, action="propose"):
    return codes(
        licenses.use_faults(
            sim.verification.view(sim.judged(claim)), claim.body, Requirement("license", "", action=action)
        )
    )


@pytest.mark.parametrize("name", SERVING)
def test_serving(name):
    sim, (*results, faults) = Simulator(), SERVING[name]
    claim = licensed(sim)
    for split, each in zip(("public", "holdout"), results, strict=True):
        if each:
            sim.evidence(split, each)
    assert serving(sim, claim) == faults


def test_serving_needs_its_own_theta_and_one_piece_in_its_favor():
    sim = Simulator()
    claim = licensed(sim)
    sim.withdraw(sim.evidence("public", public("c")))
    assert serving(sim, claim) == MISSING
    sim.evidence("public", public("c"))
    assert (serving(sim, claim), serving(sim, claim, "serve")) == ([], WRONG)
    assert licenses.ledger(sim.view, "sums", SUBJECT)["add"].correct == 38


def test_items_with_no_class_are_a_class_of_their_own():
    sim = Simulator()
    sim.evidence("practice", EARNS), sim.evidence("public")
    claim = sim.accept(draft(sim))
    assert (claim.body.class_, sim.state(claim), serving(sim, claim)) == ("unclassified", "accepted", [])
    assert sim.verification.highest("math") is None


def test_retracting_a_class_closes_its_provisional_license_too():
    sim = Simulator()
    claim = licensed(sim)
    twin = sim.accept(draft(sim, True))
    sim.retract(claim)
    assert sim.state(twin) == "retracted"


def test_withdrawing_the_gold_that_contradicts_an_answer_does_not_revive_a_license():
    sim = Simulator({"lanes.sums": {"theta": {"propose": 0.6}}})
    sim.evidence("practice", convergent("correct", range(20, 30)) + convergent("unchecked", [30]))
    claim = sim.accept(draft(sim, True))
    gold = sim.evidence("practice", convergent("correct", [30], answer="1", gold="1"))
    assert sim.state(claim) == SHORT
    sim.withdraw(gold)
    assert sim.state(claim) == SHORT


@pytest.mark.parametrize(("gold", "faults"), [("270", ["not-accepted"]), ("1", WRONG)])
def test_withdrawn_gold_bears_on_the_theta_of_serving_only_if_it_contradicts(gold, faults):
    sim = Simulator({"lanes.sums": {"theta": {"propose": 0.1, "serve": 0.6}}})
    sim.evidence("practice", convergent("correct", range(20, 30)) + convergent("unchecked", [30]))
    claim = sim.accept(draft(sim, True))
    sim.evidence("public", public("c"))
    sim.withdraw(sim.evidence("practice", convergent("correct", [30], answer=gold, gold=gold)))
    assert (sim.state(claim), serving(sim, claim, "serve")) == ("accepted", faults)
