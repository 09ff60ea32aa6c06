"""Repeats of one item, and what they do to the metrics and the ledger."""

import math

import pytest
from support.practice import convergent_row, convergent_work, step

from coregov.expert.domains import converges
from coregov.findings import BadInput
from coregov.verifier.gates.convergence import same_answer
from coregov.verifier.gates.metrics import derive_metrics, exact
from coregov.verifier.gates.reliability import (
    ClassTally,
    conservative_floor,
    license_for,
    propose_from_ledger,
    tally,
)
from coregov.verifier.gates.repeats import join
from coregov.verifier.records.entries import Theta
from coregov.verifier.records.items import Item, Work


def answered(outcome, answer=None, gold=None, **fields):
    return Item("k", outcome, work=Work("text", answer, gold), **fields)


CONVERGENT = Item("k", "unchecked", work=convergent_work())


@pytest.mark.parametrize(
    ("repeats", "outcome"),
    [
        pytest.param(
            [answered("correct", "1"), answered("unchecked", "2")], "wrong", id="against a right answer"
        ),
        pytest.param(
            [answered("unchecked", "1"), answered("unchecked", "2")], "unchecked", id="against no gold"
        ),
        pytest.param([answered("correct", "one", "1"), Item("k", "unchecked")], "correct", id="no work"),
        pytest.param(
            [answered("correct", gold="1"), answered("correct", gold="2"), answered("unchecked", "1")],
            "wrong",
            id="against one of two golds",
        ),
    ],
)
def test_gold_judges_the_answers_that_had_none(repeats, outcome):
    assert join(repeats, converges).outcome == join(repeats[::-1], converges).outcome == outcome


def test_the_joined_item_has_the_worst_repeats_work_and_what_the_others_know():
    joined = join([answered("correct", "1", "1"), answered("wrong", "2", id="q7")], converges)
    assert (joined.id, joined.work.answer, joined.work.gold) == ("q7", "2", "1")
    assert (
        join([Item("k", "refused", refusal=cause) for cause in ("skill", "ambiguity")], converges).refusal
        == "ambiguity"
    )


@pytest.mark.parametrize(("other", "convergent"), [("27", True), (None, True), ("28", False)])
def test_a_repeat_spoils_convergence_only_by_another_answer(other, convergent):
    assert converges(join([CONVERGENT, answered("unchecked", other)], converges).work) == convergent


def test_padding_makes_no_second_derivation_in_either_order():
    plain = convergent_row(3)["derivations"][0]
    padded = [*plain, step("add", [1], 4, 31), step("subtract", [2], 4, 27)]
    assert not any(
        converges(convergent_work(derivations=each)) for each in ([plain, padded], [padded, plain])
    )
    assert not converges(None)
    assert same_answer("It is 27.", "27")


@pytest.mark.parametrize("failure", ["wrong", "error"])
def test_a_failure_counts_in_each_class_that_its_case_was_filed_under(failure):
    ledger = tally([Item("k", "correct", class_="a"), Item("k", failure, class_="b")], converges)
    assert {name: (each.correct, each.wrong) for name, each in ledger.items()} == {"a": (0, 1), "b": (0, 1)}


def test_the_ledger_of_items_with_and_without_a_class():
    ledger = tally(
        [CONVERGENT, Item("r", "refused", class_="a", refusal="skill"), Item("c", "correct", class_="a")],
        converges,
    )
    assert (ledger["unclassified"].unconfirmed, ledger["a"].refusals) == (("k",), {"skill": 1})


def test_metrics_of_few_items_of_mixed_kinds():
    assert [derive_metrics(items)["accuracy"] for items in ([], [Item("k", "correct")])] == [0, 1]
    metrics = derive_metrics([Item("a", "wrong", score=0.5), Item("b", "unchecked"), Item("c", "dropped")])
    assert (metrics["accuracy"], metrics["unchecked"], metrics["dropped"]) == (0.166666666667, 1, 1)
    assert math.copysign(1, exact(-1e-15)) == 1


@pytest.mark.parametrize(
    "impossible",
    [
        lambda: conservative_floor(-1, 5),
        lambda: ClassTally("a", refused=-1),
        lambda: ClassTally("a", t2_agrees_gold=1),
        lambda: license_for(ClassTally("a"), "classes"),
    ],
)
def test_impossible_requests_are_refused(impossible):
    with pytest.raises(BadInput):
        impossible()


ANY = {"theta": Theta(propose=0)}


@pytest.mark.parametrize(
    ("own", "options", "reason"),
    [
        (
            ClassTally("a", 38, 0, 90),
            {},
            "reliability 0.851335037 (38 of 38) reaches the propose theta of 0.85",
        ),
        (ClassTally("a", 37), {}, "is under the propose theta of 0.85; it needs 1 more clean answer"),
        (ClassTally("a", 0, 1), {}, "is under the propose theta of 0.85; it needs 50 more clean answers"),
        (ClassTally("a", 0, 2, 1), ANY | {"coverage": 0.7}, "floor of 0.7; it needs 1 more clean answer"),
        (ClassTally("a"), ANY, "no answer has been checked against gold; it needs 1 more clean answer"),
        (ClassTally("a", 1), ANY | {"coverage": 1}, "(1 of 1) reaches the propose theta of 0.0"),
    ],
)
def test_the_reason_for_a_decision(own, options, reason):
    assert license_for(own, **options).reason.endswith(reason)


def test_an_ordinary_proposal_covers_no_unconfirmed_answer():
    (proposal,) = propose_from_ledger({"a": ClassTally("a", 95, 5, unconfirmed=("k",))})
    assert (proposal.committed, proposal.unconfirmed) == (100, ())
