import hashlib
import json

import pytest

from coregov.verifier.gates.promotion import derive_evidence_digest, evaluate_promotion, moved
from coregov.verifier.gates.shapes import STANDARD_SHAPES
from coregov.verifier.records.entries import Shape

SHAPE = STANDARD_SHAPES["accuracy_shape"]
GOOD = {"public": {"accuracy": 1.0}, "holdout": {"accuracy": 0.95}}


def test_the_digest_is_of_this_text():
    text = (
        b'{"domain_id":"d","evidence_lanes":["a","b"],"evidence_revision":"r","lane_metrics":'
        b'{"a":{"holdout":{"accuracy":0.95},"public":{"accuracy":1.0}},"b":{"holdout":{},"public":{}}}}'
    )
    results = {"a": GOOD | {"dev": {"accuracy": 0}}, "other": GOOD}
    assert derive_evidence_digest("d", "r", ["b", "a"], results) == hashlib.sha256(text).hexdigest()


def test_the_published_metrics_pass_and_give_the_published_digest(data):
    shapes = {
        "elementary_mathematics_ood": SHAPE,
        "inference_closure": STANDARD_SHAPES["inference_shape"],
        "fabrication_control": STANDARD_SHAPES["refusal_shape"],
    }

    def metrics(lane, split):
        found = json.loads((data / "core-math" / f"{lane}.{split}.json").read_text())
        return found.get("metrics", found) | {name: found[name] for name in found.keys() & {"by_class"}}

    results = {lane: {split: metrics(lane, split) for split in GOOD} for lane in shapes}
    verdict = evaluate_promotion("mathematics_logic", "adr-0110:reviewed:2026-05-22", shapes, results)
    assert verdict
    assert verdict.digest == "94d74781e103854230c1a71590e4df2287f5d2e87832f1c29b8ec4618853c04b"


def test_a_threshold_changes_the_verdict_and_never_the_digest():
    loose, tight = (
        evaluate_promotion("d", "r", {"a": shape}, {"a": GOOD})
        for shape in (SHAPE, Shape(("accuracy == 1",)))
    )
    assert (bool(loose), bool(tight), loose.digest) == (True, False, tight.digest)
    assert tight.findings[0].message == "a on holdout: accuracy is 0.95, and the bar is `accuracy == 1`"
    assert evaluate_promotion("d", "r", {"a": SHAPE}, {"a": GOOD}, claimed_digest=loose.digest)


@pytest.mark.parametrize(
    ("shapes", "results", "options", "codes"),
    [
        pytest.param({"a": None}, {"a": GOOD}, {}, ["unknown-lane"], id="no shape, whatever the metrics"),
        pytest.param({"a": SHAPE}, {"a": GOOD, "b": GOOD}, {}, ["unknown-lane"], id="a foreign lane"),
        pytest.param(
            {"a": SHAPE, "b": SHAPE}, {"a": GOOD}, {}, ["missing-evidence"] * 2, id="a lane left out"
        ),
        pytest.param({"a": SHAPE}, {"a": GOOD | {"public": {}}}, {}, ["threshold"], id="no metrics"),
        pytest.param(
            {"a": SHAPE}, {"a": {"public": GOOD["public"]}}, {}, ["missing-evidence"], id="one split"
        ),
        pytest.param(
            {"a": SHAPE}, {"a": GOOD | {"holdout": {}}}, {"splits": ["public"]}, [], id="benchmarked"
        ),
        pytest.param({}, {}, {}, ["missing-evidence"], id="no lane"),
        pytest.param({"a": SHAPE}, {"a": GOOD}, {"splits": []}, ["missing-evidence"], id="no split"),
        pytest.param({"a": SHAPE}, {"a": GOOD}, {"claimed_digest": ""}, ["digest-mismatch"], id="a digest"),
    ],
)
def test_what_fails(shapes, results, options, codes):
    verdict = evaluate_promotion("d", "r", shapes, results, **options)
    assert ([finding.code for finding in verdict.findings], verdict.passed) == (codes, not codes)


def test_what_moved_is_named():
    claimed, found = {"a": {"same": 1, "x": 1, "y": 1, "z": {}}}, {"a": {"same": 1, "x": 1.0, "w": 1, "z": 2}}
    assert list(moved(claimed, found)) == [
        "a.w is new",
        "a.x was 1 and is 1.0",
        "a.y is missing",
        "a.z was {} and is 2",
    ]
    assert list(moved({"z": 2}, {"z": {}})) == ["z was 2 and is {}"]


@pytest.mark.parametrize(("metrics", "listed"), [({"a": 0}, True), ({"a": 0, "b": 0}, False)])
def test_where_a_metric_is_missing_the_hint_lists_those_that_are_there(metrics, listed):
    verdict = evaluate_promotion("d", "r", {"x": Shape(("a > 0", "b > 0"))}, {"x": {"public": metrics}})
    assert verdict.findings[0].hint.startswith("The results have a") == listed


def test_a_result_that_is_among_no_runs_is_missing():
    shapes, results = {"sums": Shape(("accuracy > 0",))}, {"sums": {"public": {"accuracy": 1}}}
    verdict = evaluate_promotion("math", "1", shapes, results, splits=["public"], runs=lambda lane, split: [])
    assert [finding.code for finding in verdict.findings] == ["missing-evidence"]
