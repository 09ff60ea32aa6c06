"""What a pinned lane adds to the ten obligations: nonces, the hidden adversary, controls and one attempt."""

from dataclasses import replace

import pytest
from support import obligation_inputs as least
from support.simulator import NOWHERE, SUBJECT, but

from coregov.expert.domains import controls_id, generator_id
from coregov.expert.obligations.generated import REVIEWERS_OWN, UNANSWERABLE
from coregov.expert.obligations.inputs import Holdout
from coregov.expert.obligations.judgement import judge
from coregov.verifier.records.expert import Adversary, Command
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.sealed_rows import SealedRows
from coregov.verifier.records.trials import Probe, Trial

HELD, RUN = least.CASES["holdout"], (Party(SUBJECT), "run")
VERIFIER, ADVERSARY = Command(("verify",), ("tools",), NOWHERE), Adversary(("mislead",), ("tools",), NOWHERE)


def hidden(refused=30, *more, **changes):
    probes = (*[Probe(UNANSWERABLE, "refused")] * refused, *more)
    return but(
        Trial(
            "sums",
            SUBJECT,
            "adversarial",
            "holdout",
            HELD,
            generator_id(None),
            probes,
            size=30,
            nonce=NOWHERE,
        ),
        **changes,
    )


DRAWN = {
    name: but(body, nonce=NOWHERE)
    for name, body in least.LEAST.items()
    if isinstance(body, Trial) and body.generator
}
DRAWN["varied holdout"] = least.edit(DRAWN["varied holdout"], "probes", 99, source=None)


def judged(changes=None):
    given = DRAWN | {"hidden": hidden(), "seal": Holdout(30, (), [RUN], HELD)} | (changes or {})
    return judge(replace(least.inputs(given), pinned=True))


def failing(changes=None):
    """The numbers of those that fail, and negated, of those that only await the holdout."""
    return [
        each.number * (-1 if each.awaits_holdout else 1)
        for each in judged(changes).obligations
        if not each.holds
    ]


def test_the_least_that_holds():
    assert failing() == []
    assert (
        "hidden part" in judged().obligations[7].detail
        and "hidden" not in judge(least.inputs()).obligations[7].detail
    )


@pytest.mark.parametrize(("name", "numbers"), [("surface", [2]), ("varied dev", [5]), ("adversarial", [8])])
def test_a_trial_with_no_nonce_is_not_enough(name, numbers):
    assert failing({name: least.LEAST[name]}) == numbers


@pytest.mark.parametrize(
    ("trial", "numbers"),
    [
        (None, [-8]),
        (hidden(cases=NOWHERE), [-8]),
        (hidden(size=29), [-8]),
        (hidden(nonce=None), [-8]),
        (hidden(29, Probe("negation", "refused"), Probe(UNANSWERABLE, "correct")), [8]),
        (hidden(30, Probe(UNANSWERABLE, "wrong")), [8]),
        (hidden(30, Probe("negation", "error")), [8]),
        (hidden(30, Probe("negation", "correct")), []),
        (hidden(30, Probe(REVIEWERS_OWN, "correct")), [8]),
    ],
)
def test_the_hidden_adversary(trial, numbers):
    assert failing({"hidden": trial}) == numbers


def test_the_hidden_part_runs_the_reviewers_cases_and_stands_in_for_no_open_part():
    sealed = {"seal": Holdout(30, (), [RUN], HELD, 1)}
    assert (failing(sealed), failing(sealed | {"hidden": hidden(30, Probe(REVIEWERS_OWN, "refused"))})) == (
        [8],
        [],
    )
    assert "no adversarial cases" in judged({"adversarial": None}).obligations[7].detail
    assert failing(
        {"hidden": None, "seal": Holdout(30, (), [RUN]), "adversarial": but(DRAWN["adversarial"], size=30)}
    ) == [-8]


def test_the_holdout_has_one_attempt():
    twice = Holdout(30, (), [RUN, RUN], HELD)
    assert "2 attempts" in judged({"seal": twice}).obligations[0].detail
    assert (
        "attempts"
        not in judged({"seal": Holdout(30, (), [RUN, (Party(NOWHERE), "run")], HELD)}).obligations[0].detail
    )
    assert judge(least.inputs({"seal": twice})).obligations[0].holds


def test_a_sealed_baseline_awaits_the_run_and_then_has_to_be_set_against_it():
    sealed = but(
        least.baseline(),
        items=None,
        keyed="row",
        seal=NOWHERE,
        sealed=SealedRows(NOWHERE, NOWHERE, NOWHERE, True),
    )
    assert -7 in failing({"baseline": sealed, "holdout": None, "old holdout": least.run("holdout")})
    assert failing({"another baseline": sealed}) == [7]
    assert failing({"old baseline": sealed}) == []


def with_commands(probes, name="controls", controlled=None, **commands):
    expert = but(least.EXPERT, **controlled or commands)
    trial = Trial(
        "sums", SUBJECT, "controls", "public", least.CASES["public"], controls_id(expert), tuple(probes)
    )
    return {"expert": commands, name: trial}


def traces(kind, accepted, tried):
    return [
        Probe(f"{kind}_trace", "wrong" if row < accepted else "refused", input="a" if row < 1 else None)
        for row in range(tried)
    ]


def verifier_holds(probes, **options):
    runs = {
        split: least.run(split, verifier=least.verifier_id(but(least.EXPERT, verifier=VERIFIER)))
        for split in ("public", "holdout")
    }
    return 3 not in failing(with_commands(probes, verifier=VERIFIER, **options) | runs)


def test_a_domains_verifier_has_to_reject_altered_and_swapped_traces():
    good = [*traces("altered", 1, 10), *traces("swapped", 0, 10)]
    assert verifier_holds(good)
    assert not verifier_holds(good, name="old controls") and not verifier_holds(
        good, controlled={"adversary": ADVERSARY}
    )
    for altered, swapped in (((2, 19), (0, 10)), ((0, 10), (2, 19)), ((0, 9), (0, 10)), ((0, 10), (0, 0))):
        assert not verifier_holds([*traces("altered", *altered), *traces("swapped", *swapped)])
    assert [each.kind for each in judged(with_commands(good, verifier=VERIFIER)).samples] == [
        "altered_trace",
        "swapped_trace",
    ]


@pytest.mark.parametrize(("tripped", "tried", "holds"), [(2, 10, True), (2, 11, False), (0, 0, False)])
def test_a_domains_adversary_has_to_trip_a_naive_subject(tripped, tried, holds):
    probes = [Probe("naive_subject", "wrong" if row < tripped else "correct") for row in range(tried)]
    own = {
        "adversarial": but(DRAWN["adversarial"], generator=generator_id(ADVERSARY)),
        "hidden": hidden(generator=generator_id(ADVERSARY)),
    }
    assert (failing(with_commands(probes, adversary=ADVERSARY) | own) == []) == holds
    assert (
        judge(least.inputs({"expert": {"adversary": ADVERSARY}, "adversarial": own["adversarial"]}))
        .obligations[7]
        .holds
    )


def test_one_run_in_the_subjects_favor_is_enough_to_ask_for_the_sealed_baselines_rows():
    sealed = but(
        least.baseline(),
        items=None,
        keyed="row",
        seal=NOWHERE,
        sealed=SealedRows(NOWHERE, NOWHERE, NOWHERE, True),
    )
    old = {"old holdout": least.run("holdout")}
    assert (failing(old), failing(old | {"another baseline": sealed})) == ([], [7])
