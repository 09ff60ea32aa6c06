"""A lane that could never work is refused when it is registered, and the key at fault is named."""

import pytest
from support.systems import toml

SOUND = {"shape": "good", "subject": ["solver/"], "metrics": {"quality": {"range": [1, 5]}}}


def amendment(team, rule="quality.mean >= 4", raw="", status=0, **keys):
    lines = [f"{name} = {toml(value)}" for name, value in (SOUND | keys).items() if value is not None]
    text = "\n".join([f'[shapes.good]\nrules = ["{rule}"]\n[lanes.sums]', *lines, raw])
    return team.by(
        "alice", "propose", "amendment", team.registry_file(text), "--why", "A test", status=status
    )


REFUSED = [
    ({"metrics": {"quality": {"range": [5, 1]}}}, "metrics.quality.range"),
    ({"metrics": {"quality": {"range": [1]}}}, "metrics.quality"),
    ({"metrics": None, "raw": "metrics = { quality = { range = [1, inf] } }"}, "metrics.quality.range"),
    ({"metrics": {"quality": {"better": "less"}}}, "metrics.quality"),
    ({"metrics": {"quality": {"form": "judge"}}}, "metrics.quality.form"),
    ({"metrics": {"quality": {}, "wrong": {}}}, "metrics.wrong"),
    ({"metrics": {"quality": {}, '"a b"': {}}}, "metrics.a b"),
    ({"metrics": {"quality": {}, "accuracy": {"range": [0, 100]}}}, "metrics.accuracy"),
    ({"primary": "speed"}, "`primary`"),
    ({"margin": {"quality": 4}}, "margin.quality"),
    ({"margin": {"quality": -0.1}}, "margin.quality"),
    ({"margin": {"quality": "ten percent"}}, "margin.quality"),
    ({"margin": {"quality": "100%"}}, "margin.quality"),
    ({"margin": {"quality": True}}, "margin.quality"),
    ({"raw": "margin = { quality = nan }"}, "margin.quality"),
    ({"margin": {"qualty": 0.1}}, "margin.qualty"),
    ({"raw": 'rule = "no-regression"\nmargin = 0.1'}, "no margin for quality"),
    ({"max_errors": 5}, "max_errors"),
    *(({"artifacts": [path]}, path) for path in ("/srv/weights", "../weights")),
    *(
        ({"artifacts": [path]}, "`artifacts`")
        for path in (".", "~/model", "w/*.bin", "registry/w", ".git/w", "solver")
    ),
    ({"artifacts": ["w", "w/"]}, "`artifacts`"),
    ({"run": ["a"]}, "`run` and `metrics`"),
    ({"run": ["a"], "harness": ["b"]}, "`run` and `harness`"),
    ({"columns": {"gruop": "passage"}}, "columns.gruop"),
    ({"rule": "qualty.mean >= 4"}, "qualty.mean"),
    ({"rule": "quality >= 4"}, "is on quality,"),
    ({"rule": "quality.p99 >= 4"}, "quality.p99"),
    ({"rule": "by_class.*.seconds.mean <= 4"}, "by_class.*.seconds.mean"),
    ({"rule": "f1 >= 0.5", "metrics": None, "harness": ["a"]}, "is on f1,"),
]


def test_each_bad_key_is_named_and_nothing_is_written(started):
    for keys, named in REFUSED:
        refused = amendment(started, status=None, **keys)
        assert refused.status and named in refused["findings"][0]["message"], (keys, refused.out)
    assert started.git("status", "--porcelain") == ""
    amendment(started, "by_class.*.quality.p95 >= 4", artifacts=["solver/weights/"], margin={"quality": "5%"})
    amendment(started, "f1 >= 0.5", metrics=None)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"margin": {"quality": 0.2}}, "margin of quality rises from 0.1 to 0.2"),
        ({"margin": {"quality": "1%"}}, "margin of quality changes from 0.1 to 1%"),
        ({"metrics": {"quality": {"range": [2, 5]}}}, "the metric quality changes"),
        ({"artifacts": None}, "weights.sha256 may no longer be part"),
        ({"by_class": False}, "one class may fall"),
        ({"noisy": True}, "made up for"),
        ({"max_errors": 0.5}, "no longer counts against"),
    ],
)
def test_a_change_that_asks_less_is_shown_as_a_weakening(started, keys, words):
    strict = {"margin": {"quality": 0.1}, "artifacts": ["weights"], "by_class": True}
    started.by("alice", "ratify", amendment(started, **strict)["ids"][0])
    (weakening,) = amendment(started, **strict | keys)["weakens"]
    assert words in weakening
