import pytest

from coregov.findings import BadInput, Refused
from coregov.verifier.gates.verdict import Outcome, Verdict, decide, judge, no_regression, replicate
from coregov.verifier.records.items import Item

STRONG, SMALL, NOISY = Outcome(0.1, True), Outcome(0.049, True), Outcome(0.1, False)
FLAT, FALLEN = Outcome(0, False), Outcome(-0.001, True)


@pytest.mark.parametrize(
    ("outcomes", "by_decide", "by_replicate"),
    [
        ([FALLEN], "KILL", "KILL"),
        ([FALLEN, STRONG], "KILL", "KILL"),
        ([STRONG, FALLEN], "DIRECTIONAL-NOT-REPLICATED", "KILL"),
        ([STRONG], "REPLICATION-MISSING", "REPLICATION-MISSING"),
        ([FLAT], "REPLICATION-MISSING", "REPLICATION-MISSING"),
        ([STRONG, STRONG], "ELEVATE", "ELEVATE"),
        ([Outcome(0.85 - 0.80, True)] * 2, "ELEVATE", "ELEVATE"),
        ([NOISY, SMALL], "ELEVATE", "DIRECTIONAL-NOT-REPLICATED"),
        ([STRONG, SMALL], "ELEVATE", "DIRECTIONAL-NOT-REPLICATED"),
        ([STRONG, Outcome(0.3 - (0.1 + 0.2), True)], "ELEVATE", "DIRECTIONAL-NOT-REPLICATED"),
        ([SMALL, STRONG], "DIRECTIONAL-NOT-REPLICATED", "DIRECTIONAL-NOT-REPLICATED"),
        ([STRONG, NOISY], "DIRECTIONAL-NOT-REPLICATED", "DIRECTIONAL-NOT-REPLICATED"),
    ],
)
def test_the_verdict_table(outcomes, by_decide, by_replicate):
    assert decide(*[*outcomes, None][:2]) == by_decide
    assert replicate(outcomes) == by_replicate


def test_replicate_with_other_numbers_of_runs():
    assert replicate([]) is Verdict.REPLICATION_MISSING
    assert replicate([FLAT, STRONG, STRONG]) is Verdict.ELEVATE
    assert replicate([STRONG, STRONG, FALLEN]) is Verdict.KILL
    assert replicate([STRONG, STRONG], min_effect=0.11) is Verdict.DIRECTIONAL_NOT_REPLICATED


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([(-0.019, 0.01), (0.1, 0.2)], "NOT-WORSE"),
        ([(-0.019, 0.01), (-0.02, 0.2)], "INCONCLUSIVE"),
        ([(-0.1, -0.02)], "INCONCLUSIVE"),
        ([(0.1, 0.2), (-0.1, -0.021)], "WORSE"),
        ([], "INCONCLUSIVE"),
    ],
)
def test_no_regression(intervals, verdict):
    assert no_regression(intervals, 0.02) == verdict


@pytest.mark.parametrize("delta", [float("nan"), float("inf"), 5])
def test_a_delta_off_the_scale_is_refused(delta):
    with pytest.raises(BadInput):
        Outcome(delta, True)


def pair(prefix, gains=0, losses=0, same=0):
    sides = [("wrong", "correct")] * gains + [("correct", "error")] * losses + [("correct",) * 2] * same
    return tuple([Item(f"{prefix}{n}", both[side]) for n, both in enumerate(sides)] for side in (0, 1))


def test_items_are_paired_by_key_and_the_minimum_effect_is_reached_exactly():
    baseline, candidate = pair("a", gains=10, same=190)
    judgement = judge({"one": (baseline, candidate[::-1]), "two": pair("b", gains=10, same=190)})
    assert judgement.passes and judgement.verdict is Verdict.ELEVATE
    assert [(run.n, run.delta, run.p) for run in judgement.runs] == [(200, 0.05, 2 / 1024)] * 2


def test_thirds_add_up_exactly():
    def thirds(prefix):
        baseline = [Item(f"{prefix}{n}", "wrong", score=2 / 3) for n in range(60)]
        return baseline, [Item(item.key, "correct") for item in baseline[:9]] + baseline[9:]

    assert judge({"one": thirds("a"), "two": thirds("b")}).verdict is Verdict.ELEVATE


def test_the_first_run_is_the_primary_and_replicate_takes_any_number():
    large, small, flat = pair("a", gains=20, same=80), pair("b", gains=10, same=990), pair("c", same=50)
    assert judge({"large": large, "small": small}, rule="decide").passes
    assert not judge({"small": small, "large": large}, rule="decide").passes
    runs = {"flat": flat, "small": small, "large": large}
    assert [judge(runs, min_effect=least).passes for least in (0, 0.05)] == [True, False]


def test_p_has_to_be_under_alpha():
    runs = {"one": pair("a", gains=6), "two": pair("b", gains=6)}
    assert judge(runs).passes
    assert not judge(runs, alpha=0.03125).passes


def test_an_unsettled_run_says_what_it_lacks():
    judgement = judge({"public": pair("a", 30, 5, 65), "holdout": pair("b", 12, 8, 80)})
    assert "holdout is under the minimum effect of 0.05 and is not significant" in judgement.reason
    assert [run.needed for run in judgement.runs] == [None, 982]


def test_a_few_identical_items_do_not_show_that_a_change_is_harmless():
    def verdict(**counts):
        return judge({"one": pair("a", **counts)}, rule="no-regression", margin=0.02)

    assert (verdict(same=100).verdict, verdict(same=100).passes) == ("INCONCLUSIVE", False)
    assert verdict(same=verdict(same=100).runs[0].needed).passes
    assert (verdict(losses=20, same=80).verdict, verdict(losses=20, same=80).passes) == ("WORSE", False)


BASE, CANDIDATE = pair("a", gains=20)


@pytest.mark.parametrize(
    ("pairs", "code"),
    [
        ({"one": (BASE, CANDIDATE[1:])}, "items-differ"),
        ({"one": (BASE[1:], CANDIDATE)}, "items-differ"),
        ({"one": (BASE[1:], CANDIDATE[:-1])}, "items-differ"),
        ({"one": (BASE * 2, CANDIDATE * 2)}, "items-differ"),
        ({"one": (BASE, CANDIDATE * 2)}, "items-differ"),
        ({"one": ([], [])}, "missing-evidence"),
        ({"one": (BASE, CANDIDATE), "two": (BASE[-1:], CANDIDATE[-1:])}, "split-leak"),
    ],
)
def test_runs_that_cannot_be_judged(pairs, code):
    with pytest.raises(Refused) as caught:
        judge(pairs)
    assert caught.value.findings[0].code == code


def test_the_caller_may_check_overlap_itself():
    assert judge({"one": (BASE, CANDIDATE), "two": (BASE, CANDIDATE)}, disjoint=False).passes


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "no-regression"},
        {"rule": "no-regression", "margin": 0},
        {"rule": "no-regression", "margin": 1},
        {"rule": "decide"},
        {"rule": "best"},
        {"min_effect": -0.1},
        {"min_effect": float("nan")},
        {"alpha": 0},
        {"alpha": 1},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(BadInput):
        judge({name: pair(name, gains=9) for name in "abc"}, **settings)
