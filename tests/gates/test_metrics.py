import pytest
from support.practice import items

from coregov.expert.domains import converges
from coregov.verifier.gates.metrics import derive_metrics, without_credit
from coregov.verifier.gates.repeats import join
from coregov.verifier.records.items import Item


def test_errors_and_refusals_stay_in_the_denominator():
    assert derive_metrics(items(correct=80, wrong=10, error=6, refused=4)) == {
        "total": 100,
        "correct": 80,
        "passed": 80,
        "wrong": 10,
        "refused": 4,
        "errors": 6,
        "accuracy": 0.8,
    }


def test_each_item_is_in_a_class_bucket_and_errors_are_fabricated():
    metrics = derive_metrics(items("a", "trap", refused=3, wrong=1, error=1, unchecked=1) + items(correct=1))
    assert metrics["by_class"] == {
        "trap": {"n": 6, "correct": 0, "refused": 3, "fabricated": 3},
        "unclassified": {"n": 1, "correct": 1, "refused": 0, "fabricated": 0},
    }
    assert metrics["errors"] == 2


@pytest.mark.parametrize(
    ("scores", "mean"), [([0.8] * 3, 0.8), ([0.1, 0.2], 0.15), ([1 / 3, 2 / 3] * 7, 0.5)]
)
def test_a_mean_is_the_decimal_that_it_stands_for(scores, mean):
    assert derive_metrics([Item(str(n), "wrong", score=s) for n, s in enumerate(scores)])["accuracy"] == mean


@pytest.mark.parametrize(
    ("outcomes", "joined", "score"),
    [
        ("correct correct", "correct", None),
        ("correct wrong", "wrong", 0.5),
        ("correct correct correct error", "error", 0.75),
        ("correct refused", "refused", 0.5),
        ("refused error wrong", "wrong", None),
        ("refused error", "error", None),
        ("unchecked correct", "correct", None),
    ],
)
def test_repeats_are_correct_only_if_all_are(outcomes, joined, score):
    repeats = [Item("k", outcome) for outcome in outcomes.split()]
    assert join(repeats, converges) == join(repeats[::-1], converges) == Item("k", joined, score=score)


@pytest.mark.parametrize("outcome", ["correct", "wrong", "refused", "error", "unchecked"])
def test_a_drop_gives_no_credit_and_hides_no_fault(outcome):
    item = Item("leaked", outcome, class_="c", score=None if outcome == "correct" else 0.5)
    rest = items("", "c", correct=1)
    before, after = derive_metrics([item, *rest]), derive_metrics([without_credit(item), *rest])
    assert (after["total"], after["correct"], after["refused"], after["accuracy"]) == (2, 1, 0, 0.5)
    assert (after["wrong"], after["errors"]) == (before["wrong"], before["errors"])
    assert after["by_class"]["c"] == {**before["by_class"]["c"], "correct": 1, "refused": 0}
