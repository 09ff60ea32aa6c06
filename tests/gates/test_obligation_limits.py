"""Each obligation at its limits: the least that holds, and one step past it."""

import pytest
from msgspec.structs import replace
from support.obligation_inputs import (
    EXPERT,
    LANE,
    LEAST,
    RIGHT,
    adversarial,
    baseline,
    determinism,
    edit,
    imported,
    inputs,
    provenance,
    run,
    variants,
)
from support.practice import step
from support.simulator import NOWHERE, SUBJECT

from coregov.expert.domains import generator_id, verifier_id
from coregov.expert.obligations.inputs import Holdout
from coregov.expert.obligations.judgement import NAMES, _obligation, judge
from coregov.verifier.records.expert import Adversary, Command, Minimum
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Probe

PUBLIC, SURFACE, DEV = LEAST["public"], LEAST["surface"], LEAST["varied dev"]
HOSTILE, REPEATS = LEAST["adversarial"], LEAST["determinism"]
NINE, TEN = "c" * 9 + "r" * 21, "c" * 10 + "r" * 20
TOOL = Command(("tool",), ("tools",), NOWHERE)
BY_TOOL = {"verifier": verifier_id(replace(EXPERT, verifier=TOOL))}
WITH_TOOL = {"expert": {"verifier": TOOL}, "holdout": run("holdout", **BY_TOOL)}
UNTRACED = edit(PUBLIC, "items", trace=None)
COINCIDENCE, TRUE = (
    run("public", "cc", note={"truth": {"graph": [graph], "numbers": {"a": 1, "b": 100}}})
    for graph in ("a * b", "a + b")
)
BARE = tuple(Probe(each.kind, "correct", each.source) for each in DEV.probes)
MISFILED = replace(DEV, split="holdout", probes=BARE)
EIGHT, PAIRS = "1" * 10 + "2" * 10 + "3" * 10 + "4" * 10, "2" * 100 + "134" * 5


def old(name):
    return {name: None, f"old {name}": LEAST[name]}


def public(outcomes):
    body = run("public", outcomes)
    return {"public": body, "determinism": determinism(body), "provenance": provenance(body)}


def scored(*scorings):
    return {"seal": Holdout(30, (), scorings)}


def tool(*paths, subject="solver", **fields):
    command = replace(TOOL, paths=paths, **fields)
    surface = replace(SURFACE, generator=generator_id(command))
    return {"expert": {"variants": command}, "surface": surface, "lane": replace(LANE, subject=(subject,))}


def surface(cases, right, **fewer):
    """So many cases, and so many right answers in the first rendering."""
    trial = edit(variants("surface", "public", cases, **fewer), "probes", cases - right, outcome="refused")
    return {"public": run("public", "c" * cases), "surface": trial}


def depths(digits, outcomes=None):
    return {"holdout": run("holdout", outcomes or "c" * len(digits), digits)}


# For each obligation: what differs from the least evidence, and the cause that is given, or None if it holds.
CASES = {
    1: [
        ({"seal": Holdout(29)}, "29 sealed cases"),
        ({"seal": Holdout(30, [("it has leaked", "Seal others.")])}, "it has leaked"),
        (scored((Party(NOWHERE), "run")), "subject 0000"),
        (scored((Party(system="rival"), "run")), "system rival"),
        (scored((Party(SUBJECT), "exec")), "this subject, outside"),
    ],
    2: [
        (surface(40, 38), None),
        (surface(39, 37), "0.949 of the public score"),
        (surface(40, 37) | {"another": variants("surface", "public", 40)}, "under rename_entities"),
        ({"old": edit(SURFACE, "probes", 2, answer="0")}, "under rename_entities"),
        (surface(30, 30, scale_numbers=29), "scale_numbers applies to 29 of 30"),
        (surface(60, 60, rename_units=30), None),
        (surface(61, 61, rename_units=30), "it needs 31"),
        (surface(61, 61, rename_units=31), None),
        (surface(30, 30, reorder_sentences=0), "applies to 0"),
        ({"thin": variants("surface", "public", 0)}, None),
        ({"public": run("public", "c" * 31)}, "1 public case can't be rendered"),
        ({"public": run("public", TEN)}, None),
        ({"public": run("public", NINE)}, "9 right answers to compare"),
        *(
            ({"surface": edit(SURFACE, "probes", **fields)}, "rename_entities applies to 29")
            for fields in ({"key": None}, {"key": PUBLIC.items[0].key}, {"source": "x"}, {"gold": "7"})
        ),
        ({"surface": edit(SURFACE, "probes", 2, key="same")}, "applies to 29"),
        ({"surface": replace(SURFACE, generator=NOWHERE)}, "no other renderings"),
        ({"surface": replace(SURFACE, cases=NOWHERE)}, "no other renderings"),
        (old("surface"), "no other renderings"),
        (old("public"), "no other renderings"),
        ({"public": run("public", verifier=NOWHERE)}, "no other renderings"),
        (tool("solver2", "solve"), None),
        (tool("tools", digest=None), "no `digest`"),
        (tool("tools", "./solver/x/"), "shares solver/x"),
        (tool("src", subject="src/solver"), "shares src"),
        (tool("."), "shares ."),
        (tool("tools", subject="./"), "shares tools"),
    ],
    3: [
        ({"public": run("public", TEN)}, None),
        ({"public": run("public", NINE)}, "9 right answers on public"),
        ({"holdout": run("holdout", NINE)}, "9 right answers on holdout"),
        ({"old": UNTRACED}, "there is no trace"),
        ({"public": edit(PUBLIC, "items", trace=[step("add", 0, 100, 7)])}, "states another result"),
        ({"public": edit(PUBLIC, "items", trace=[step("add", 100, 100, 200)])}, "another answer"),
        ({"old": replace(COINCIDENCE, items=COINCIDENCE.items[1:])}, "by coincidence"),
        ({"old": replace(TRUE, items=TRUE.items[1:])}, None),
        ({"public": run("public", "c" * 10, note={"replayed": False})}, None),
        ({"holdout": run("holdout", note={"replayed": False})}, "(row 0: the verifier didn't"),
        ({"holdout": run("holdout", sealed=None)}, "no traces are sealed"),
        ({"holdout": run("holdout", notes={})}, "the verifier didn't"),
        (old("public"), "no measured traces on public"),
        ({"stale": edit(run("public", verifier=NOWHERE), "items", trace=None)}, None),
        (WITH_TOOL, "no measured traces on public"),
        (WITH_TOOL | {"public": edit(run("public", **BY_TOOL), "items", trace=["its own form"])}, None),
        (WITH_TOOL | {"public": run("public", note={"replayed": False}, **BY_TOOL)}, "the verifier didn't"),
        ({"expert": {"verifier": replace(TOOL, digest=None)}}, "no `digest`"),
    ],
    4: [
        ({"public": run("public", NINE), "holdout": run("holdout", NINE), "dev": run("dev", "w")}, None),
        ({"public": run("public", RIGHT[1:])}, "29 cases on public"),
        ({"small": run("public", "c")}, None),
        (old("holdout"), "no measured evidence on holdout"),
        (
            {"old": run("holdout", "cwe")},
            "1 error and 1 wrong answer among 3 cases on holdout (the first is row 1)",
        ),
        ({"old": run("holdout", "u")}, "1 error"),
        ({"public": edit(edit(PUBLIC, "items", id="q7"), "items", answer="0")}, "(the first is case q7)"),
        ({"public": edit(PUBLIC, "items", answer="0")}, "1 wrong answer"),
        ({"public": edit(PUBLIC, "items", answer=None)}, "1 error"),
        ({"public": edit(PUBLIC, "items", input="another text")}, "1 error"),
        ({"public": edit(PUBLIC, "items", work=None)}, "1 error"),
        ({"public": edit(PUBLIC, "items", score=1.0)}, "1 error"),
        ({"public": edit(PUBLIC, "items", outcome="wrong")}, "1 wrong answer"),
        ({"stale": edit(run("public", "cr", notes={}, verifier=NOWHERE), "items", work=None)}, None),
        ({"old": run("public", "r", note={"reason": " "})}, "1 unexplained refusal"),
        ({"old": run("public", "r", note={"reason": "Skill"})}, "1 unexplained refusal"),
        ({"old": edit(run("holdout", "r"), "items", refusal=None)}, "1 unexplained refusal"),
        (
            {
                "a": imported("public", "cr"),
                "b": imported("holdout", {"wrong": 0}),
                "c": imported("dev", "w"),
            },
            None,
        ),
        *(
            ({"old": imported("public", each)}, "imported")
            for each in ("cw", "ce", {"wrong": 1}, {"errors": 1})
        ),
    ],
    5: [
        ({"varied dev": variants("perturbation", "dev", swap_verb=29)}, "29 variants by swap_verb"),
        ({"varied holdout": variants("perturbation", "holdout", 9)}, "9 variants"),
        ({"varied holdout": edit(LEAST["varied holdout"], "probes", source="99")}, "9 variants"),
        ({"dev": run("dev", "r" + RIGHT[1:])}, "29 variants"),
        ({"dev": edit(LEAST["dev"], "items", 30, work=None)}, None),
        ({"dev": run("dev", verifier=NOWHERE)}, None),
        ({"varied dev": edit(DEV, "probes", 180, gold="1", answer="1")}, "0 variants"),
        ({"old": edit(DEV, "probes", answer="0", input="Text")}, '; "Text" is 100, and got: 0'),
        ({"old": edit(DEV, "probes", outcome="refused", answer=None, input="Text")}, "and got: refused"),
        ({"old": edit(LEAST["varied holdout"], "probes", outcome="refused")}, "1 of 60 variants of holdout"),
        (old("varied dev"), "no variants of dev"),
        (old("varied holdout"), "no variants of holdout"),
        ({"varied dev": None, "misfiled": MISFILED}, "no variants of dev"),
        (old("dev"), "no variants of dev"),
    ],
    6: [
        (depths("1234" * 5), None),
        (depths("1234" * 4 + "123"), "4 cases of depth 4"),
        (depths("1234" * 4 + "234"), "4 cases of depth 1"),
        (depths("134" * 5), "0 cases of depth 2"),
        (depths("123" * 5), "0 cases of depth 4"),
        (depths("1234" * 5 + "5"), None),
        (depths("1234" * 5 + "6"), "0 cases of depth 5"),
        (depths("1234" * 9 + "1100"), None),
        (depths("1234" * 9 + "100"), "2 cases on holdout have no known depth"),
        (depths("0"), "no known depth"),
        (depths(EIGHT, "r" + "c" * 39), None),
        (depths(EIGHT[1:], "r" + "c" * 38), "at depth 1, 8 of 9 are right"),
        (depths(PAIRS, "r" * 19 + "c" * 96), None),
        (depths(PAIRS, "r" * 20 + "c" * 95), "at depth 2, 80 of 100 are right, and the bound is 0.810"),
        ({"old": run("public", "r", "1")}, "at depth 1, 0 of 1"),
        (old("public"), "no measured evidence on public"),
    ],
    7: [
        ({"holdout": run("holdout", "r" * 6 + "c" * 24)}, None),
        ({"old": run("holdout", "r" * 7 + "c" * 23)}, "refused 7 of 30"),
        ({"holdout": run("holdout", NINE), "baseline": baseline("c" * 15 + "e" * 15)}, None),
        ({"holdout": run("holdout", NINE), "baseline": baseline("w" * 30), "old": baseline()}, "refused 21"),
        ({"old elsewhere": run("holdout", NINE)}, None),
        ({"old": run("holdout", "r" * 29)}, None),
        ({"baseline": baseline("w" * 15 + "u" * 15)}, None),
        ({"baseline": baseline("c" * 14 + "r" * 16)}, "answered 14 of 30"),
        ({"baseline": baseline({"accuracy": 1})}, "are totals"),
        ({"baseline": baseline("c" * 29)}, "not those of the sealed cases"),
        ({"totals": baseline({"accuracy": 1})}, None),
        (old("baseline"), "no results of the baseline"),
        (old("holdout"), "no measured evidence on holdout"),
        (old("baseline") | {"elsewhere": baseline()}, "no measured evidence on holdout"),
    ],
    8: [
        ({"adversarial": adversarial((8, 3, 3, 3, 3, 3, 3, 3))}, "29 cases"),
        ({"adversarial": adversarial((10, 3, 3, 3, 3, 3, 3, 2))}, "in 7 families"),
        *(
            ({"adversarial": edit(HOSTILE, "probes", **fields)}, "29 cases")
            for fields in ({"key": None}, {"key": "0 1"}, {"gold": None}, {"gold": " "})
        ),
        ({"adversarial": edit(HOSTILE, "probes", outcome="correct", answer="1")}, None),
        ({"old": edit(HOSTILE, "probes", answer="2")}, "1 of 30 adversarial cases fail"),
        ({"old": edit(HOSTILE, "probes", outcome="error")}, "1 of 30"),
        (old("adversarial"), "no adversarial cases"),
        ({"expert": {"adversary": Adversary(("tool",), ("tools",), NOWHERE)}}, "no adversarial cases"),
        ({"expert": {"variants": TOOL}}, None),
    ],
    9: [
        (public("c" * 31), None),
        (public("c" * 60) | {"determinism": determinism(run("public", "c" * 60), NOWHERE)}, None),
        (public(TEN), None),
        (public(NINE), "9 right answers"),
        ({"old": edit(REPEATS, "runs", traces=NOWHERE)}, "differ in 1 of 101"),
        ({"old": edit(REPEATS, "runs", traces=NOWHERE, rebuilt=True)}, "differ after a rebuild"),
        ({"old": edit(edit(REPEATS, "runs", 2, traces=NOWHERE), "runs", rebuilt=True)}, "differ in 2 of"),
        ({"determinism": edit(REPEATS, "runs", hash_seed=1)}, "99 hash seeds"),
        ({"determinism": replace(REPEATS, runs=REPEATS.runs[:-1])}, "no run after a rebuild"),
        ({"public": UNTRACED, "determinism": determinism(UNTRACED)}, "no trace to compare"),
        ({"stale": run("public", TEN, verifier=NOWHERE)}, None),
        (old("determinism"), "no runs"),
        (old("public"), "no runs"),
    ],
    10: [
        (public(TEN), None),
        (public(NINE), "9 right answers on public"),
        ({"holdout": run("holdout", NINE)}, "9 right answers on holdout"),
        *(
            ({"old": edit(PUBLIC, "items", trace=trace)}, "1 of 30 right answers on public")
            for trace in (None, [], "add", ["add"], [{"lemma": ["add"]}], [{"lemma": "add"}, {"lemma": "x"}])
        ),
        ({"old": run("holdout", note={"resolved": False})}, "pack (row 0)"),
        ({"old": run("holdout", note={"resolved": False}, verifier=NOWHERE)}, None),
        ({"old": replace(LEAST["provenance"], runs=(*LEAST["provenance"].runs, *REPEATS.runs[:1]))}, "match"),
        ({"provenance": replace(LEAST["provenance"], runs=())}, "no run on a pack"),
        (old("provenance"), "no run on a pack"),
        (old("public") | {"other": run("public", cases=NOWHERE)}, "no run on a pack"),
        (public(NINE) | {"other": run("public", cases=NOWHERE)}, "9 right answers"),
        (old("holdout"), "no measured traces on holdout"),
    ],
}


def judged(number, changes):
    return _obligation(number, NAMES[number - 1], inputs(changes))


@pytest.mark.parametrize(
    ("number", "changes", "cause"),
    [(number, *case) for number, cases in CASES.items() for case in cases],
    ids=lambda value: "" if isinstance(value, dict) else str(value or "holds"),
)
def test_at_the_limit(number, changes, cause):
    obligation = judged(number, changes)
    assert (obligation.holds, bool(obligation.hint)) == (not cause, bool(cause)), obligation.detail
    assert (cause or "") in obligation.detail


def test_the_ten_hold_on_the_least_and_say_what_they_saw_and_on_whose_word():
    assert [
        (each.number, each.holds, each.detail, *each.attested_by) for each in judge(inputs()).obligations
    ] == [
        (1, True, "30 cases, clean; nothing scored but this subject and the baseline"),
        (2, True, "the lowest of 4 renderings keeps 1.000 of the public score"),
        (3, True, "30 replay on public; 30 replay on holdout", "holdout"),
        (4, True, "public: 30 right, 0 refused; holdout: 30 right, 0 refused"),
        (5, True, "all variants pass, in 6 classes: 180 of dev and 60 of holdout", "varied holdout"),
        (6, True, "depths 1 to 4 on public; depths 1 to 4 on holdout; ε = 0.1"),
        (7, True, "30 of 30 against 30 for model; conceded 0.000, cap 0.2"),
        (8, True, "30 cases with known answers, in 8 families: none wrong, 30 refused"),
        (9, True, "30 traces equal in 100 processes, and all after a rebuild", "determinism"),
        (10, True, "each step cites the pack; 30 traces follow its ids", "holdout", "provenance", "public"),
    ]


def test_what_a_command_gave_is_attested():
    assert (judged(2, {}).recomputed, judged(2, tool("tools")).recomputed) == (True, False)
    assert judged(3, WITH_TOOL | {"public": run("public", **BY_TOOL)}).attested_by == ("holdout", "public")


def test_a_baseline_that_was_scored_again_is_mentioned():
    assert judged(1, scored(*[(Party(system="model"), "exec")] * 2)).detail.endswith("was scored 2 times")


def test_with_nothing_on_record_none_holds():
    assessment = judge(inputs(dict.fromkeys(LEAST) | {"seal": Holdout()}))
    assert [each.code for each in assessment.findings] == [f"obligation-{n}" for n in range(1, 11)]
    assert judge(inputs({"public": None})).renderings == ()
    assert not any(each.awaits_holdout for each in assessment.obligations)


def test_an_obligation_awaits_the_holdout_only_if_all_else_holds():
    def awaiting(changes):
        return [each.number for each in judge(inputs(changes)).obligations if each.awaits_holdout]

    unscored = {"holdout": None, "varied holdout": None}
    assert (awaiting({}), awaiting(unscored)) == ([], [3, 4, 5, 6, 7, 10])
    assert awaiting(unscored | {"old": imported("public", "w")}) == [3, 5, 6, 7, 10]


def test_a_fault_on_the_holdout_asks_for_new_cases():
    hints = {split: judged(4, {split: run(split, "w")}).hint for split in ("public", "holdout")}
    assert {split: "seal new cases" in hint for split, hint in hints.items()} == {
        "public": False,
        "holdout": True,
    }


def test_the_registry_can_tighten():
    minimum = Minimum(cases=31, variants=31, depth=5, families=9, runs=101)
    assessment = judge(inputs({"expert": {"minimum": minimum}}))
    assert [each.number for each in assessment.obligations if not each.holds] == [1, 2, 4, 5, 6, 8, 9]


def test_the_figures_are_those_of_the_worse_run_that_favors():
    worse = {
        "a": run("holdout", "r" * 3 + "c" * 27),
        "b": run("holdout", "r" + "c" * 9),
        "old": run("holdout", "r"),
    }
    surfaces = {"c": edit(SURFACE, "probes", answer="0"), "d": replace(SURFACE, probes=(), cases=NOWHERE)}
    assessment = judge(inputs(worse | surfaces))
    assert assessment.counts == {"public": {"correct": 30}, "holdout": {"correct": 27, "refused": 3}}
    assert (assessment.matrix.conceded, assessment.matrix.subject_correct) == (0.1, 27)
    assert judge(inputs({"baseline": baseline("u" * 30)})).matrix.total == 30
    assert [each.correct for each in assessment.renderings] == [29, 30, 30, 30]
    assert [point.reaches for point in assessment.curves[1].points] == [False, True, True, True]
