"""How runs are paired, which settings a rule reads, and the reason that each verdict gives."""

import pytest

from coregov.findings import BadInput, Refused
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Outcome, judge
from coregov.verifier.records.items import Item


def side(outcomes, name=""):
    return [Item(f"{name}{row}", "correct" if each == "c" else "wrong") for row, each in enumerate(outcomes)]


def judged(*runs, n=100, **settings):
    """Each run is its gains and its losses, among `n` items."""
    pairs = {
        name: (
            side(("w" * up + "c" * down).ljust(n, "c"), name),
            side(("c" * up + "w" * down).ljust(n, "c"), name),
        )
        for name, (up, down) in zip("abc", runs, strict=False)
    }
    return judge(pairs, **settings)


GAIN, SLIGHT, NOISY, LOSS = (10, 0), (6, 0), (30, 20), (0, 30)
DECIDE, NO_HARM = {"rule": "decide", "min_effect": 0.1}, {"rule": "no-regression", "margin": 0.1}
NOT_AGAIN = "The gain is not replicated: "
SMALL, UNSURE = "is under the minimum effect of 0.1", "is not significant (p = 0.203)"


@pytest.mark.parametrize(
    ("runs", "settings", "reason"),
    [
        ([GAIN, LOSS], {}, "The candidate is behind the baseline in b, by 0.3."),
        ([GAIN], DECIDE, "There is one run, and a gain has to show again on other items."),
        ([GAIN], {"margin": 0.5}, "There is one run, and a gain has to show again on other items."),
        ([GAIN, GAIN], {}, "At least two runs each show a significant gain of 0.05 or more."),
        ([NOISY, SLIGHT], DECIDE, "The gain reaches 0.1 in a, and is significant in b."),
        ([SLIGHT, NOISY], DECIDE, f"{NOT_AGAIN}+0.0600 in a {SMALL}; +0.1000 in b {UNSURE}."),
        ([SLIGHT, SLIGHT], DECIDE, f"{NOT_AGAIN}+0.0600 in a {SMALL}."),
        ([NOISY, LOSS], DECIDE, f"{NOT_AGAIN}-0.3000 in b is a loss."),
        ([NOISY, SLIGHT], {"min_effect": 0.1}, f"{NOT_AGAIN}+0.1000 in a {UNSURE}; +0.0600 in b {SMALL}."),
        ([GAIN, (0, 0)], NO_HARM, "Each run's delta is at least -0.0370, within the margin of 0.1."),
        ([GAIN, (0, 10)], NO_HARM, "The delta of b may be as low as -0.1744, and the margin is 0.1."),
        ([GAIN, LOSS], NO_HARM, "The delta of b is at most -0.1883, a loss past the margin of 0.1."),
    ],
)
def test_the_reason(runs, settings, reason):
    assert judged(*runs, **settings).reason == reason


def test_items_are_paired_by_key_in_whatever_order():
    before, after = side("wwwwwwcccccc"), side("cccccccccwww")
    (run,) = judge({"a": (before, after[::-1])}).runs
    assert (run.baseline, run.candidate, run.p) == (0.5, 0.75, 2 * 130 / 2**9)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("ccc", "c", r"items: 2 only in the baseline \(the first is its item 1, from 0\)$"),
        ("c", "cc", r"items: 1 only in the candidate \(the first is its item 1, from 0\)$"),
        ("", "c", "only in the candidate"),
        ("c", "", "only in the baseline"),
    ],
)
def test_differing_items_are_counted(before, after, cause):
    with pytest.raises(Refused, match=cause):
        judge({"a": (side(before), side(after))})


@pytest.mark.parametrize(("name", "shown"), [("q7", "id q7"), (None, "id k")])
def test_an_item_in_two_runs_is_named(name, shown):
    shared = [Item("k", "correct", name)]
    with pytest.raises(Refused, match=f"{shown} of b"):
        judge({"a": (shared, shared), "b": ([Item("other", "wrong"), *shared], [])})
    with pytest.raises(Refused, match="item 0 "):
        validate_splits({"a": "k", "b": "k"}, id_of=lambda *_: None)


@pytest.mark.parametrize(
    ("runs", "settings", "unsettled"),
    [
        ([NOISY], {}, [True]),
        ([(5, 0)], {"alpha": 2 / 32}, [True]),
        ([NOISY, LOSS], {}, [False, False]),
        ([NOISY, GAIN, GAIN], {}, [False] * 3),
        ([(0, 8), (0, 12), (0, 10)], NO_HARM, [True, True, False]),
        ([(1, 0), LOSS, NOISY], NO_HARM, [False] * 3),
    ],
)
def test_only_an_unsettled_run_asks_for_more_items(runs, settings, unsettled):
    assert [run.needed is not None for run in judged(*runs, **settings).runs] == unsettled


def test_the_ends_of_the_scale():
    assert [Outcome(delta, True).delta for delta in (-1, 1)] == [-1, 1]
    assert judged((9, 0), (9, 0), n=9, min_effect=1).passes
    for refused in (
        lambda: Outcome(-1.01, True),
        lambda: Outcome(1.01, True),
        judged,
        lambda: judged(GAIN, min_effect=1.01),
    ):
        with pytest.raises(BadInput):
            refused()
