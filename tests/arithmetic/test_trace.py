from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coregov import limits
from coregov.expert.arithmetic.graph import computes_the_same
from coregov.expert.arithmetic.quantities import quantities
from coregov.expert.arithmetic.trace import NotReplayed, Replayed, replay
from coregov.verifier.gates.numbers import last_number, number, written
from coregov.verifier.gates.scoring import matches
from coregov.verifier.records.pack import Pack

TEXT = "Ada has 12 figs, buys three more, and shares them among 5 people."


def step(lemma, left, right, result):
    operands = [each if isinstance(each, dict) else {"quantity": each} for each in (left, right)]
    return {"lemma": lemma, "operands": operands, "result": result}


SOUND = [step("add", 12, 3, 15), step("divide", {"step": 0}, "5", "3")]


def test_a_sound_trace_gives_its_operations_values_and_answer():
    replayed = replay(SOUND, TEXT)
    assert (replayed.operations, replayed.values, replayed.answer) == (("add", "divide"), (15, 3), 3)


def test_arithmetic_is_exact():
    assert replay([step("add", 0.1, "0.2", 0.3)], "0.1 and 0.2").answer == Fraction(3, 10)
    assert replay([step("divide", 1, 3, "1/3")], "1 of 3").answer == Fraction(1, 3)
    assert isinstance(replay([step("divide", 1, 3, 1 / 3)], "1 of 3"), NotReplayed)


def test_lemmas_and_constants_resolve_through_the_pack():
    pack = Pack({"scaling": "multiply", "power": "pow"}, {"pair": 2})
    assert replay([step("scaling", 12, {"constant": "pair"}, 24)], TEXT, pack).answer == 24
    assert "not in the pack" in replay([step("multiply", 12, 5, 60)], TEXT, pack).reason
    assert "none of add" in replay([step("power", 12, 3, 1728)], TEXT, pack).reason


@pytest.mark.parametrize(
    ("trace", "reason"),
    [
        (None, "not a list"),
        ([], "not a list"),
        (["add"], "not an object"),
        ([{**SOUND[0], "note": "x"}], "exactly"),
        ([{**SOUND[0], "lemma": ["add"]}], "not in the pack"),
        ([{**SOUND[0], "operands": [{"quantity": 12}]}], "two operands"),
        ([step("add", 15, 0, 15)], "doesn't stand in the case"),
        ([step("add", True, 12, 13)], "doesn't stand in the case"),
        ([step("add", "1e999999999", 12, 13)], "doesn't stand in the case"),
        ([step("add", "9" * 10**6, 12, 13)], "doesn't stand in the case"),
        ([step("add", 12, 3, 16)], "another result"),
        ([step("add", 12, 3, float("nan"))], "another result"),
        ([step("add", {"step": 0}, 3, 15)], "earlier"),
        ([SOUND[0], step("add", {"step": -1}, 3, 18)], "earlier"),
        ([SOUND[0], step("add", {"step": False}, 3, 18)], "earlier"),
        ([step("add", {"constant": "fifteen"}, 3, 18)], "constant"),
        ([step("add", {"quantity": 12, "step": 0}, 3, 15)], "not one"),
        ([step("subtract", 3, 3, 0), step("divide", 5, {"step": 0}, 0)], "by zero"),
        ([SOUND[0], step("add", 5, 3, 8)], "step 0 doesn't lead"),
        ([step("add", {"constant": "one"}, {"constant": "two"}, 3)], "no quantity"),
        (SOUND * limits.TRACE_STEPS, "more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsound_trace_gets_its_reason(trace, reason):
    assert reason in replay(trace, TEXT).reason


def test_repeated_squaring_stops_at_the_limit_on_digits():
    squares = [step("multiply", {"step": n}, {"step": n}, 12 ** (4 << n) if n < 7 else 0) for n in range(900)]
    assert "digits" in replay([step("multiply", 12, 12, 144), *squares], TEXT).reason


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 15)
    | st.floats()
    | st.sampled_from(["add", "one", "1/0", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["quantity", "constant", "step"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.builds(step, st.just("divide") | JSON, JSON, JSON, JSON) | JSON, max_size=3))
def test_any_json_is_replayed_or_gets_a_reason(trace):
    assert isinstance(replay(trace, TEXT), Replayed | NotReplayed)


def test_a_trace_fitted_to_the_answer_is_told_from_a_derivation():
    graph, numbers = ["(a + b) / c"], {"a": Fraction(12), "b": Fraction(3), "c": Fraction(5)}
    spread = [
        step("divide", 12, 5, "2.4"),
        step("divide", 3, 5, "0.6"),
        step("add", {"step": 0}, {"step": 1}, 3),
    ]
    fitted = [step("divide", 5, 5, 1), step("multiply", {"step": 0}, 3, 3)]
    agree = [computes_the_same(replay(trace, TEXT), graph, numbers) for trace in (SOUND, spread, fitted)]
    assert agree == [True, True, False]


def test_a_percentage_may_be_cited_as_a_share():
    replayed = replay([step("multiply", 80, 0.25, 20)], "25% of 80")
    assert computes_the_same(replayed, ["a * p / 100"], {"a": Fraction(80), "p": Fraction(25)})


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("$1,200.50, then .5", ["1200.5", "1/2"]),
        ("3,4 or 5-2", ["3", "4", "5", "2"]),
        ("it is -4 outside", ["-4", "4"]),
        ("3/4 of 20%", ["3/4", "3", "4", "20", "1/5"]),
        ("Twenty-one, two thirds", ["20", "1", "21", "2", "3", "1/3", "2/3"]),
        ("someone often", []),
    ],
)
def test_the_quantities_of_a_text(text, values):
    assert quantities(text) == set(map(Fraction, values))


def test_numbers_read_back_as_written():
    values = [Fraction(7), Fraction(-5, 2), Fraction(1, 3), Fraction(1, 10**7), Fraction(10**30)]
    assert [number(written(value)) for value in values] == values
    assert written(values[1]) == "-2.5"


def test_matching():
    assert all(matches("number", answer, "9 * 2 = 18\n#### 1,000") for answer in ("1000.0", "It is $1,000."))
    assert not any(matches("number", answer, "#### 1000") for answer in ("-1000", "1000 or 2", "", None))
    assert not matches("number", "none", "none")
    assert matches("exact", " a  b\n", "a b")
    assert not matches("exact", "A b", "a b")
    assert not matches("exact", " ", "")


def test_every_gsm8k_gold_is_read(gsm8k):
    golds = [int(row["answer"].rpartition("#### ")[2].replace(",", "")) for row in gsm8k]
    assert [last_number(row["answer"]) for row in gsm8k] == golds
