import itertools
import json
from collections import Counter
from importlib import resources

import pytest

from coregov.example.solving import Solver
from coregov.expert.arithmetic.adversary import FAMILIES, adversarial
from coregov.expert.arithmetic.checks import ArithmeticVerifier
from coregov.expert.arithmetic.graph import BadGraph
from coregov.expert.arithmetic.problems import problems
from coregov.expert.arithmetic.story import depth_of, story_of
from coregov.expert.arithmetic.variants import vary
from coregov.expert.transforms import CHANGE_THE_ANSWER, TRANSFORMS
from coregov.verifier.records.items import Case
from coregov.verifier.records.pack import Pack

PACK = json.loads(resources.files("coregov.example").joinpath("pack.json").read_text())
SOLVER = Solver(**PACK)
ROWS = list(itertools.islice(problems("a seed"), 192))
OWN = {
    "input": "Ada has 12 figs. Bo has 5 figs. Ada buys 3 figs. Ada doubles them. How many in all?",
    "answer": "35",
    "template": [
        "{A} has {a} {u}.",
        "{B} has {b} {u}.",
        "{A} {v} {c} {u}.",
        "{A} doubles them.",
        "How many in all?",
    ],
    "graph": ["x = a", "y = b", "x = x + c", "x = x * 2", "x + y"],
    "numbers": {"a": 12, "b": 5, "c": 3},
    "entities": {"A": "Ada", "B": "Bo"},
    "units": {"u": "figs"},
    "verbs": {"v": ["buys", "gets"]},
}


def story(row):
    return story_of(Case("0", row["input"], row["answer"], row))


def test_problems_are_distinct_repeatable_and_even_in_depth():
    assert len({row["input"] for row in ROWS}) == len(ROWS)
    assert (
        list(itertools.islice(problems("a seed"), 8)) == ROWS[:8] != list(itertools.islice(problems("b"), 8))
    )
    assert Counter(depth_of(row, None) for row in ROWS) == dict.fromkeys(range(1, 9), 24)


def test_the_solver_derives_each_answer_or_refuses_a_fraction():
    refused = []
    for row in ROWS:
        reply = SOLVER.reply(row["input"])
        if "refused" in reply:
            refused.append(reply["refused"]["reason"])
        else:
            assert reply["answer"] == row["answer"]
            assert len(reply["trace"]) == depth_of(row, None)
            assert (
                ArithmeticVerifier().fault(row["input"], row["answer"], reply["trace"], row, Pack(**PACK))
                is None
            )
    assert len(refused) == 6
    assert all("a third of" in reason for reason in refused)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_variant_has_the_answer_that_an_independent_solver_finds(transform):
    made = [(row, vary(story(row), transform, row["input"])) for row in ROWS if "third" not in row["input"]]
    made = [(row, variant.row()) for row, variant in made if variant]
    assert len(made) >= 30
    for row, variant in made:
        assert variant["input"] != row["input"]
        assert (variant["answer"] != row["answer"]) == (transform in CHANGE_THE_ANSWER)
        assert SOLVER.reply(variant["input"])["answer"] == variant["answer"]


def test_only_independent_sentences_are_reordered_and_only_clashing_ones_swapped():
    reordered = {vary(story(OWN), "reorder_sentences", str(seed)).graph for seed in range(20)}
    assert {graph[:3] for graph in reordered} == {
        ("y = b", "x = a", "x = x + c"),
        ("x = a", "x = x + c", "y = b"),
    }
    assert vary(story(OWN), "swap_operations", "").row() == {
        "input": "Ada has 12 figs. Bo has 5 figs. Ada doubles them. Ada buys 3 figs. How many in all?",
        "answer": "32",
    }


def test_a_transform_with_nothing_to_change_gives_no_variant():
    bare = {
        "input": "What is 2 + 2?",
        "answer": "4",
        "template": ["What is 2 + 2?"],
        "graph": ["2 + 2"],
        "numbers": {},
    }
    assert [vary(story(bare), transform, "") for transform in TRANSFORMS] == [None] * 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"template": None}, "no `template`"),
        ({"answer": "36"}, "doesn't give its answer"),
        ({"input": "Another text"}, "doesn't give its text"),
        ({"graph": ["x = a"]}, "differ in length"),
        ({"numbers": {"a": "many", "b": 5, "c": 3}}, "not a number"),
        *(
            ({"graph": [*OWN["graph"][:4], last]}, cause)
            for last, cause in [
                ("print(x)", "more than names"),
                ("x ** 99", "more than names"),
                ("x +", "can't be parsed"),
                ("x" + "+x" * 5000, "can't be parsed"),
                ("x" + " " * 30000, "longer than"),
                ("x += 1", "neither assignments"),
                ("z", "neither one of its numbers"),
                ("x / 0", "by zero"),
                ("x = y", "doesn't end"),
                ("x; y", "goes on after"),
                ("x = x * x; " * 20 + "x", "too large"),
            ]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_case_that_disagrees_with_itself_is_no_story(change, cause):
    with pytest.raises(BadGraph, match=cause):
        story(OWN | change)


def test_depth_comes_from_the_ground_truth():
    assert depth_of({**OWN, "depth": 8}, None) == 3
    assert depth_of({"graph": ["x = a + a", "a * 2"], "numbers": {"a": 1}}, None) == 1
    assert depth_of({"depth": "5"}, None) == 5
    assert depth_of({}, "<<1+2=3>>3, <<3*2=6>>6\n#### 6") == 2
    assert depth_of({"depth": 0}, "#### 6") is None


def test_the_solver_is_right_on_an_adversarial_case_or_refuses_it():
    cases = [adversarial(family, str(turn), turn) for family in FAMILIES for turn in range(12)]
    answers = [(SOLVER.reply(case["input"]).get("answer"), case["answer"]) for case in cases]
    assert all(answer in (None, gold) for answer, gold in answers)
    assert len(FAMILIES) >= 8
    assert 10 < sum(answer is not None for answer, _ in answers) < len(cases) / 2


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("", "skill"),
        ("Ada has 4 figs. She buys 2 figs. How many figs does Ada have?", "ambiguity"),
        ("Ada has 4 figs. Ada sells 5 figs. How many figs does Ada have?", "ambiguity"),
        ("Ada buys 2 figs. How many figs does Ada have?", "knowledge"),
        (
            "Bo has 5 figs. Bo sorts the figs into 2 equal piles and keeps one. How many figs does Bo have?",
            "skill",
        ),
    ],
)
def test_the_solver_refuses_with_a_type(text, kind):
    assert SOLVER.reply(text)["refused"]["type"] == kind
