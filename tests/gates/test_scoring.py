import pytest

from coregov.verifier.gates.scoring import gold_of, matches, scorable


@pytest.mark.parametrize(
    ("answer", "gold", "exact", "number"),
    [
        ("12", "12", True, True),
        ("12", "13", False, False),
        ("so  1,000", "#### 1000.0", False, True),
        (" two\nwords", "two words", True, False),
        ("word", "word", True, False),
        ("Word", "word", False, False),
        (" ", "", False, False),
        (None, "12", False, False),
        ("12", None, False, False),
    ],
)
def test_an_answer_matches(answer, gold, exact, number):
    assert (matches("exact", answer, gold), matches("number", answer, gold)) == (exact, number)


@pytest.mark.parametrize(
    ("gold", "exact", "number"),
    [("1", True, True), ("word", True, False), (" ", False, False), (None, False, False)],
)
def test_a_gold_can_be_scored_against(gold, exact, number):
    assert (scorable("exact", gold), scorable("number", gold)) == (exact, number)


@pytest.mark.parametrize(
    ("one", "other", "exact", "number"),
    [
        ("12", " 12", True, True),
        ("12", "13", False, False),
        ("so 1,000", "#### 1000.0", False, True),
        (None, "", True, True),
    ],
)
def test_two_golds_are_one_if_the_same_answers_match_them(one, other, exact, number):
    assert [gold_of(match, one) == gold_of(match, other) for match in ("exact", "number")] == [exact, number]
