"""What a reviewer is told of an amendment, and how the edits of two branches join."""

import pytest
from support.simulator import EXPERT, TEAM, edited, registry

from coregov.commands.registry_edits import changes, join, weakenings

BASE = edited(
    TEAM,
    {
        "policy": {"quorum": 2, "amendment_quorum": 2, "required_shapes": ["most"]},
        "shapes.half": {"rules": ["0.5 <= accuracy <= 1"]},
        "domains.math": {"lanes": ["sums", "words"], "expert": EXPERT},
    },
)


def lane(**fields):
    return {"lanes.sums": fields}


def expert(**fields):
    return {"domains.math": {"expert": EXPERT | fields}}


def theta(**classes):
    return lane(theta={"classes": classes})


# Each row has a strict registry, a looser one, and what is said of the step from the first to the second.
STEPS = {
    "quorum": ({}, {"policy": {"quorum": 1}}, "policy: the quorum falls from 2 to 1"),
    "amendment quorum": ({}, {"policy": {"amendment_quorum": 1}}, "the amendment quorum falls"),
    "self_ratify": ({}, {"policy": {"self_ratify": True}}, "may ratify their own"),
    "required shapes": ({}, {"policy": {"required_shapes": []}}, "most is no longer required"),
    "a rule": ({}, {"shapes.most": {"rules": ["0.7 <= accuracy <= 1"]}}, "shapes.most: `0.8 <="),
    "another shape": ({}, lane(shape="half"), "lanes.sums: `0.8 <="),
    "a lane leaves": ({}, {"domains.math": {"lanes": ["sums"]}}, "lane words no longer has to pass"),
    "epsilon": ({}, expert(epsilon=0.1), "ε rises"),
    "the cap": ({}, expert(baseline=EXPERT["baseline"] | {"cap": 0.4}), "the baseline cap rises"),
    "a minimum": (expert(minimum={"runs": 200}), {}, "minimum.runs falls from 200 to 100"),
    "practice": (lane(theta={"practice": 0.1}), {}, "the practice θ falls"),
    "propose": ({}, lane(theta={"propose": 0.8}), "the propose θ falls"),
    "serve": ({}, lane(theta={"serve": 0.9}), "the serve θ falls"),
    "a class gets a lower theta": ({}, theta(add={"serve": 0.9}), "the serve θ of add falls"),
    "a class loses a higher theta": (theta(add={"propose": 0.9}), {}, "the propose θ of add falls"),
    "coverage": (lane(coverage=0.5), {}, "coverage falls"),
    "minimum effect": ({}, lane(min_effect=0.01), "minimum effect falls"),
    "alpha": ({}, lane(alpha=0.1), "alpha rises from 0.05 to 0.1"),
    "margin": (lane(margin=0.01), lane(margin=0.02), "margin rises"),
    "budget": (lane(budget=1), lane(budget=2), "budget rises from 1 to 2"),
    "no budget": (lane(budget=1), {}, "budget rises from 1 to no limit"),
    "rule": ({}, lane(rule="decide"), "`rule` changes"),
    "holdout": ({}, lane(holdout="external"), "`holdout` changes"),
    "fingerprints": ({}, lane(fingerprints="sealed"), "`fingerprints` changes"),
    "match": ({}, lane(match="number"), "`match` changes"),
    "subject": (lane(subject=["solver/", "lib/"]), {}, "lib/ may no longer be part"),
    "model": (lane(model="small"), {}, "`model` changes"),
    "select": (lane(select="strict"), {}, "`select` changes"),
    "columns": (lane(columns={"id": "n"}), {}, "`columns` changes"),
    "cases": (lane(cases={"public": "a.jsonl"}), {}, "`cases` changes"),
}


def said(before, after):
    return [f"{label}: {words}" for label, words in weakenings(registry(before, BASE), registry(after, BASE))]


@pytest.mark.parametrize("name", STEPS)
def test_each_weakening_is_named_and_its_reverse_is_not(name):
    strict, loose, words = STEPS[name]
    (weakening,) = said(strict, loose)
    assert words in weakening
    assert said(loose, strict) == said(strict, strict) == said(loose, loose) == []


@pytest.mark.parametrize(
    "other",
    [
        lane(margin=0.1),
        {"domains.math": {"expert": None}},
        {"shapes.half": None},
        {"domains.prose": None},
        {"lanes.new": TEAM["lanes.sums"]},
    ],
    ids=str,
)
def test_what_only_one_side_has_weakens_nothing(other):
    assert said({}, other) == said(other, {}) == []


@pytest.mark.parametrize(
    "change",
    [
        {"lane": "words"},
        {"pack": "solver/other.json"},
        {"baseline": EXPERT["baseline"] | {"stand_in": True}},
        *({name: {"run": ["tool"], "paths": ["tools/"]}} for name in ("verifier", "variants", "adversary")),
    ],
    ids=lambda change: next(iter(change)),
)
def test_replacing_a_part_of_the_expert_table_may_weaken_it_either_way(change):
    for (weakening,) in (said({}, expert(**change)), said(expert(**change), {})):
        assert next(iter(change)) in weakening


def test_changes_name_each_field():
    before = registry(lane(budget=3, theta={"serve": 0.9, "propose": 0.8}))
    after = lane(model="größer", theta={"serve": 0.95, "propose": 0.8})
    after |= {"agents.ci": None, "domains.logic": {"lanes": ["sums"]}}
    assert list(changes(before, registry(after))) == [
        "removes agents.ci",
        'adds domains.logic: {"lanes": ["sums"]}',
        "lanes.sums.budget: 3 -> (unset)",
        'lanes.sums.model: (unset) -> "größer"',
        "lanes.sums.theta.serve: 0.9 -> 0.95",
    ]
    assert list(changes(registry(), registry(lane(theta={})))) == ["lanes.sums.theta: (unset) -> {}"]
    assert list(changes(registry(lane(theta={})), registry())) == ["lanes.sums.theta: {} -> (unset)"]


OLD = {"a": {"x": 1, "y": 1}, "b": 1}


@pytest.mark.parametrize(
    ("sides", "joined"),
    [
        pytest.param([OLD, OLD], OLD, id="no edit"),
        pytest.param([OLD, OLD | {"b": 2}], OLD | {"b": 2}, id="one side edits"),
        pytest.param([OLD | {"b": 2}] * 2, OLD | {"b": 2}, id="both alike"),
        pytest.param([OLD | {"c": 1}, {"b": 1}], {"b": 1, "c": 1}, id="one adds and one removes"),
        pytest.param(
            [OLD | {"a": {"x": 2, "y": 1}}, OLD | {"a": {"x": 1}}],
            OLD | {"a": {"x": 2}},
            id="other fields of one entry",
        ),
    ],
)
def test_edits_that_join(sides, joined):
    assert join(OLD, sides) == join(OLD, sides[::-1]) == (joined, [])


@pytest.mark.parametrize(
    ("sides", "label"),
    [
        pytest.param([OLD | {"b": 2}, OLD | {"b": 3}], "b", id="one value"),
        pytest.param([OLD | {"a": {"x": 2}}, OLD | {"a": {"x": 3}}], "a", id="one field"),
        pytest.param([OLD | {"a": {"x": 2}}, {"b": 1}], "a", id="edited and removed"),
        pytest.param([OLD | {"c": {"x": 1}}, OLD | {"c": {"y": 1}}], "c", id="added twice"),
        pytest.param([OLD | {"b": 2}, OLD | {"b": 2}, OLD | {"b": 3}], "b", id="two against one"),
    ],
)
def test_edits_that_conflict(sides, label):
    assert join(OLD, sides)[1] == join(OLD, sides[::-1])[1] == [label]


PINS = {"cases": {"public": "a" * 64}}
MEASURED = {"assurance": "measured", "pins": PINS}
ASSURANCE_STEPS = {
    "a level": (
        MEASURED | {"assurance": "reproduced"},
        MEASURED,
        "the level falls from reproduced to measured",
    ),
    "a stated level": (
        {"assurance": "reported", "pins": PINS},
        {"pins": PINS},
        "`expert` may now lack the sandbox and the bound",
    ),
    "network": ({"network": ["a:1"]}, {"network": ["a:1", "b:2"]}, "`network` widens to b:2"),
    "env": ({"env": ["A"]}, {"env": ["A", "B", "C"]}, "`env` widens to B, C"),
    "sandbox": ({}, {"sandbox": False}, "the subject runs with no sandbox"),
    "zero_wrong": ({}, {"zero_wrong": False}, "a license may serve despite wrong answers"),
    "pins": ({"pins": PINS}, {}, "the pinned cases or files change, and the new test may be easier"),
    "a budget over the usual one": (MEASURED, MEASURED | {"budget": 11}, "budget rises from 10 to 11"),
    "the usual budget": (MEASURED | {"budget": 9}, MEASURED, "budget rises from 9 to 10"),
}


@pytest.mark.parametrize("name", ASSURANCE_STEPS)
def test_each_weakening_of_a_lanes_assurance_is_named_and_its_reverse_is_not(name):
    *sides, words = ASSURANCE_STEPS[name]
    strict, loose = (lane(**each) for each in sides)
    assert said(strict, loose) == [f"lanes.sums: {words}"]
    assert said(loose, strict) == said(strict, strict) == said(loose, loose) == []


def test_a_lane_with_no_pins_loses_nothing_by_leaving_its_level_unsaid():
    assert said(lane(assurance="reported"), {}) == []


def test_a_change_of_pins_is_told_without_their_digests():
    def told(before, after):
        return list(changes(registry(before), registry(after)))

    pinned, other = lane(pins=PINS), lane(pins={"cases": {"public": "b" * 64}})
    assert [told({}, pinned), told(pinned, other), told(pinned, {}), told(pinned, pinned)] == [
        ["lanes.sums.pins: are set"],
        ["lanes.sums.pins: change"],
        ["lanes.sums.pins: are taken off"],
        [],
    ]


STARS = {"metrics": {"q": {"range": [1, 5]}}}


@pytest.mark.parametrize(
    ("strict", "loose", "words"),
    [
        (STARS, {}, "the metric q is no longer judged"),
        (STARS | {"margin": {"q": 0.1}}, STARS, "q has no margin any more"),
        (
            STARS | {"margin": {"q": "5%"}},
            STARS | {"margin": {"q": "10%"}},
            "margin of q rises from 5% to 10%",
        ),
        ({"margin": 0.1}, {"margin": {"accuracy": 0.2}}, "margin rises from 0.1 to 0.2"),
        ({"by_class": True}, {}, "one class may fall"),
        ({}, {"noisy": True}, "made up for by others"),
        ({}, {"max_errors": 0.1}, "more than 0.1 of errors"),
        ({"max_errors": 0.1}, {"max_errors": 0}, "more than 0 of errors"),
        ({"artifacts": ["weights"]}, {}, "weights.sha256 may no longer be part"),
        ({"harness": ["tool"]}, {}, "`harness` changes"),
        (STARS | {"primary": "q"}, STARS, "`primary` changes"),
    ],
)
def test_each_weakening_of_how_a_lane_is_measured_is_named_and_its_reverse_is_not(strict, loose, words):
    strict, loose = lane(**strict), lane(**loose)
    (weakening,) = said(strict, loose)
    assert words in weakening
    assert said(loose, strict) == said(strict, strict) == said(loose, loose) == []


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        (STARS, {"metrics": {"q": {"range": [0, 5]}}}, "the metric q changes"),
        (STARS | {"margin": {"q": 0.2}}, STARS | {"margin": {"q": "10%"}}, "margin of q changes from"),
    ],
)
def test_another_range_or_another_kind_of_margin_may_weaken_a_lane_either_way(one, other, words):
    for (weakening,) in (said(lane(**one), lane(**other)), said(lane(**other), lane(**one))):
        assert words in weakening
