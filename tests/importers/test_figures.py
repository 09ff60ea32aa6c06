"""Where a log states its own count or score, a difference is explained. A limited run is `partial`."""

import json
from pathlib import Path

import pytest
from support.logs import inspect_log, inspect_sample, promptfoo_output, promptfoo_row
from support.systems import lm_eval_folder
from support.team import HOLDOUT, PUBLIC, results

from coregov.importers.results import read_results

RESULTS = Path(__file__).with_name("files") / "results"


def said(found):
    return {finding.code: finding.message for finding in found.warnings}


def test_a_laxer_reducer_is_named_and_not_followed():
    found = read_results(RESULTS / "inspect_pass_at.json")
    assert found.metrics["accuracy"] == 0.25
    assert (
        "own score is 1, and coregov's is 0.25: the log reduces epochs by pass_at_4" in said(found)["differs"]
    )


@pytest.mark.parametrize(
    ("reducer", "accuracy"),
    [
        ("mean", 0.5),
        ("at_least_4", 0),
        ("at_least_3", 0.375),
        ("pass_k_2", 0.25),
        ("median", 0.375),
        ("own", 0.1),
    ],
)
def test_a_stricter_reducer_is_followed(read, reducer, accuracy):
    grades = {1: "CCCI", 2: "IIIC"}
    log = inspect_log([inspect_sample(n, own, epoch) for n in grades for epoch, own in enumerate(grades[n])])
    log["eval"]["config"] = {"epochs": 4, "epochs_reducer": [reducer]}
    listed = [{"sample_id": n, "value": 0.1} for n in grades]
    log["reductions"] = [{"scorer": "match", "reducer": "own", "samples": listed}]
    assert read(log).metrics["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("name", "select", "words"),
    [
        ("inspect_limit.json", None, "3 of the task's 2,000"),
        ("lm_group_limit.json", "quiz", "10 of the task's 1,200"),
    ],
)
def test_a_limited_run_is_partial(name, select, words):
    assert words in said(read_results(RESULTS / name, select=select))["partial"]


def test_samples_that_were_cut_short_differ_from_their_summary(tmp_path):
    folder = lm_eval_folder(tmp_path, {"sums": {"One?": 1, "Two?": 0}})
    (summary,), (samples,) = folder.rglob("results_*"), folder.rglob("samples_*")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"results": {"sums": {"acc,none": 0.5}}}))
    assert said(read_results(samples)) == {}
    samples.write_text(samples.read_text().splitlines()[0])
    words = (
        "counts 2 items, and coregov 1; the tool's own score is 0.5, and coregov's is 1: the file may be cut"
    )
    assert words in said(read_results(samples))["differs"]


def test_promptfoos_passes_with_no_assertion_differ(read):
    output = promptfoo_output([promptfoo_row("a", True), promptfoo_row("b", True, gradingResult=None)])
    output["results"]["stats"] = {"successes": 2, "failures": 0}
    assert "own score is 1, and coregov's is 0.5: an error, or no score" in said(read(output))["differs"]


def test_a_report_that_lacks_tests_differs(read):
    assert "counts 3 items" in said(read('<testsuite tests="3"><testcase name="a"/></testsuite>'))["differs"]


@pytest.mark.parametrize("twice", [True, False])
def test_reviewers_are_shown_what_the_reader_said(started, twice):
    started.seal()
    rows = results(PUBLIC, 18) * (1 + twice)
    added = started.add("public", {"accuracy": 0.95 if twice else 0.9, "rows": rows})
    assert added.codes("warning") == ({"repeats", "differs"} if twice else set())
    started.add("holdout", results(HOLDOUT, 18))
    shown = started.run("ratify", started.propose(), "--key", started.key("bob"), input="n\n")
    text = " ".join((shown.out + shown.err).split())
    assert ("40 rows are 20 distinct items" in text, "own score is 0.95" in text) == (twice, twice)
