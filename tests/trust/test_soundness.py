"""What makes a registry unusable or risky, and the values that follow from it."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from support.simulator import AGE, ALONE, EXPERT, codes, key, member, registry

from coregov.commands.registry_risks import risks
from coregov.findings import Refused
from coregov.verifier.records.keys import public_key
from coregov.verifier.trust.soundness import faults

ECDSA = public_key(ec.derive_private_key(7, ec.SECP256R1()).public_key()).text
SECOND_KEEPER = {"reviewers.bob": {"scopes": ["eval", "registry"]}}
ONLY_PROSE = {"domains": ["prose"]}

FAULTS = {
    "names that differ in case": ({"reviewers.Bob": member("bob2")}, "named bob"),
    "an agent with a reviewer's name": ({"agents.bob": member("bob2")}, "named bob"),
    "a device name": ({"shapes.NUL.x": {"rules": ["a > 0"]}}, "Windows"),
    "a key with a comment": ({"agents.bot": {"keys": [f"{key('bob')} bob@laptop"]}}, "standard form"),
    "no key at all": ({"agents.bot": {"keys": ["junk"]}}, "standard form"),
    "a bad recipient": ({"agents.ci": {"recipients": [f"{AGE}q"]}}, "standard form"),
    "one key, two names": ({"reviewers.dave": member("bob")}, "two names"),
    "one recipient, two names": (
        {"agents.ci": {"recipients": [AGE]}, "reviewers.bob": {"recipients": [AGE]}},
        "two names",
    ),
    "a compromised key": ({"reviewers.dave": member("lost")}, "compromised"),
    "a bad rule": ({"shapes.most": {"rules": ["a > 0", "accuracy"]}}, "`accuracy`"),
    "a bad fallback": ({"shapes.most": {"fallback": {"accuracy": "a + b"}}}, "`a + b`"),
    "an unknown required shape": ({"policy": {"required_shapes": ["most", "x"]}}, "unknown shape x"),
    "a lane with no shape": ({"lanes.sums": {"shape": "x"}}, "lane sums has no registered shape"),
    "no margin": ({"lanes.sums": {"rule": "no-regression"}}, "no margin"),
    "an absolute path": ({"lanes.sums": {"subject": ["/etc"]}}, "outside"),
    "a path upwards": ({"lanes.sums": {"cases": {"public": "a/../../b"}}}, "outside"),
    "a NUL in a path": ({"lanes.sums": {"subject": ["a\0"]}}, "outside"),
    "a pack outside": ({"domains.math": {"expert": EXPERT | {"pack": "../pack.json"}}}, "outside"),
    **{
        f"a {role} outside": (
            {"domains.math": {"expert": EXPERT | {role: {"run": ["x"], "paths": ["/x"]}}}},
            "outside",
        )
        for role in ("verifier", "variants", "adversary")
    },
    "an unknown lane": ({"domains.math": {"lanes": ["sums", "x"]}}, "lane x has no registered shape"),
    "a lane twice": ({"domains.math": {"lanes": ["sums", "sums"]}}, "twice"),
    "a foreign expert lane": ({"domains.prose": {"expert": EXPERT}}, "not attached"),
    "nobody keeps the registry": ({"reviewers.alice": {"scopes": ["eval"]}}, "amendments need"),
    "too few keepers": ({"policy": {"amendment_quorum": 2}}, "amendments need"),
    "too few in a domain": ({"policy": {"quorum": 3}, "reviewers.bob": ONLY_PROSE}, "claims on math"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_an_unusable_registry(name):
    changes, cause = FAULTS[name]
    (fault,) = faults(registry(changes), [key("lost")])
    assert cause in fault.message


def test_a_registry_at_its_limits_is_usable():
    changes = {
        "policy": {"quorum": 3, "amendment_quorum": 1, "required_shapes": ["most"]},
        "agents.ci": {"recipients": [AGE]},
        "shapes.sums": {"rules": ["a > 0"], "fallback": {"a": "b / c"}},
        "lanes.sums": {"rule": "no-regression", "margin": 0.1, "subject": ["a..b/"]},
        "domains.math": {"expert": EXPERT},
    }
    assert faults(registry(changes)) == []


SPARE_KEY = {"reviewers.alice": {"keys": [key("alice"), key("alice2")]}}


@pytest.mark.parametrize(
    ("changes", "warned"),
    [
        pytest.param({}, ["lockout-risk"], id="one keeper with one key"),
        pytest.param(SPARE_KEY, [], id="a spare key"),
        pytest.param(SPARE_KEY | SECOND_KEEPER, ["lockout-risk"], id="both keepers are needed"),
        pytest.param(SECOND_KEEPER | {"policy": {"amendment_quorum": 1}}, [], id="a spare keeper"),
        pytest.param(SPARE_KEY | {"policy": {"quorum": 3}}, [], id="an agent proposes"),
        pytest.param(
            SPARE_KEY | {"policy": {"quorum": 3}, "agents.ci": ONLY_PROSE},
            ["lockout-risk"],
            id="nobody is left to propose",
        ),
        pytest.param(SPARE_KEY | ALONE | {"agents.ci": None}, [], id="a lone maintainer"),
        pytest.param(SPARE_KEY | {"agents.ci": {"domains": ["maths"]}}, ["unknown-domain"], id="a typo"),
        pytest.param(SPARE_KEY | {"agents.ci": {"keys": [ECDSA]}}, ["wrong-key"], id="ECDSA can't decrypt"),
        pytest.param(SPARE_KEY | {"reviewers.carol": {"keys": [ECDSA]}}, [], id="ECDSA that needn't"),
        pytest.param(SPARE_KEY | {"agents.ci": {"keys": [ECDSA], "recipients": [AGE]}}, [], id="an age key"),
    ],
)
def test_risks(changes, warned):
    assert codes(risks(registry(changes))) == warned


@pytest.mark.parametrize(
    ("changes", "self_ratify", "amendment_quorum"),
    [
        pytest.param(ALONE, True, 1, id="one reviewer and an agent"),
        pytest.param(ALONE | {"policy": None}, True, 1, id="no policy"),
        pytest.param(ALONE | {"policy": {"self_ratify": False}}, False, 1, id="turned off"),
        pytest.param({"reviewers.carol": None}, False, 1, id="two reviewers"),
        pytest.param({"policy": {"self_ratify": True}}, True, 1, id="turned on"),
        pytest.param(SECOND_KEEPER, False, 2, id="two keepers"),
        pytest.param(SECOND_KEEPER | {"policy": {"amendment_quorum": 1}}, False, 1, id="set"),
    ],
)
def test_the_policy_follows_the_team_unless_it_is_set(changes, self_ratify, amendment_quorum):
    state = registry(changes)
    assert (state.self_ratify, state.amendment_quorum) == (self_ratify, amendment_quorum)


def test_an_agent_is_no_reviewer_whatever_its_scopes():
    assert [each.name for each in registry().reviewers_with("holdout")] == ["alice", "bob"]


def test_unknown_names_are_refused():
    with pytest.raises(Refused, match="lane sum has no registered shape"):
        registry().lane("sum")
    with pytest.raises(Refused, match="no domain maths") as refused:
        registry().domain("maths")
    assert "Did you mean math?" in refused.value.findings[0].hint


@pytest.mark.parametrize(
    ("holders", "warned"),
    [
        (["reviewers.bob", "agents.ci"], None),
        (["reviewers.bob"], "one key holder to measure and another to replay"),
        (["agents.ci"], "no ratifying reviewer can open"),
    ],
)
@pytest.mark.parametrize("level", ["measured", "reproduced"])
def test_a_reproduced_lane_takes_two_key_holders_of_whom_one_ratifies(level, holders, warned):
    scopes = {"reviewers.bob": ["eval"], "agents.ci": []}
    changes = {label: {"scopes": own + ["holdout"] * (label in holders)} for label, own in scopes.items()}
    changes["reviewers.alice"] = {"keys": [key("alice"), key("alice2")], "scopes": ["eval", "registry"]}
    found = list(risks(registry(changes | {"lanes.sums": {"assurance": level}})))
    assert codes(found) == ["lockout-risk"] * bool(warned and level == "reproduced")
    assert all(warned in each.message for each in found)


HARNESS, STARS = {"harness": ["tool"]}, {"metrics": {"q": {"range": [1, 5]}}}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (STARS | {"margin": {"q": 4}}, "`margin.q`"),
        (STARS | {"primary": "other"}, "`primary`"),
        (HARNESS | {"run": ["solve"]}, "`run` and `harness`"),
        (STARS | {"run": ["solve"]}, "`run` and `metrics`"),
        ({"artifacts": ["../weights"]}, "outside"),
        *(({"artifacts": [path]}, "can't have") for path in ("./", "~/a", "a/.git", "*.bin", "Registry/a")),
        ({"artifacts": ["solver"]}, "lies in it"),
        ({"artifacts": ["model", "model/a"]}, "lies in it"),
        ({"artifacts": ["model"], "pinned": ["model/a"]}, "lies in it"),
        ({"artifacts": ["model"], "cases": {"public": "model/a"}}, "lies in it"),
    ],
    ids=str,
)
def test_a_lane_whose_keys_do_not_go_together_is_unusable(keys, cause):
    sound = (
        HARNESS
        | STARS
        | {"primary": "q", "noisy": True, "artifacts": ["solver/weights", "solve", "a/registry"]}
    )
    assert faults(registry({"lanes.sums": sound})) == []
    (fault,) = faults(registry({"lanes.sums": keys}))
    assert cause in fault.message


@pytest.mark.parametrize("keys", [HARNESS, STARS, {"noisy": True}, {"max_errors": 0}], ids=str)
def test_an_expert_lane_has_a_subject_that_repeats_itself(keys):
    assert faults(registry({"lanes.words": keys, "domains.math": {"expert": EXPERT}})) == []
    (fault,) = faults(registry({"lanes.sums": keys, "domains.math": {"expert": EXPERT}}))
    assert "expert lane" in fault.message
