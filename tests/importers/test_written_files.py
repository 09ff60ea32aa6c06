"""Files that the tools really wrote.

Each expected figure is the tool's own, or else a warning explains it.
"""

import shutil
from pathlib import Path

import pytest
from support.logs import counts

from coregov.findings import BadInput
from coregov.importers.results import read_results
from coregov.verifier.records.entries import MetricSpec

WRITTEN = Path(__file__).with_name("files") / "written"
STAMP = "2026-01-02T03-04-05.678901"


def codes(results):
    return {finding.code for finding in results.warnings} - {"same-input"}


@pytest.mark.parametrize(
    ("name", "select", "expected", "accuracy", "warned"),
    [
        ("deepeval/latest_test_run.json", None, (5, 2, 2, 1), 0.4, set()),
        ("deepeval/latest_test_run.json", "Overlap", (5, 3, 1, 1), 0.6, {"unscored"}),
        ("deepeval/repeated.json", None, (5, 2, 2, 1), 0.4, {"repeats"}),
        ("deepeval/version_3.json", None, (5, 2, 2, 1), 0.4, {"unscored"}),
        ("ragas/result_with_index.csv", "exact_match", (5, 2, 2, 1), 0.4, {"unscored"}),
        ("ragas/result.jsonl", "exact_match", (5, 2, 2, 1), 0.4, {"unscored"}),
        ("ragas/result_default_orient.json", "exact_match", (5, 2, 2, 1), 0.4, {"unscored"}),
        ("ragas/trial.csv", None, (5, 2, 2, 1), 0.4, {"unscored"}),
        ("mlflow/eval_results_table.json", "correct", (5, 2, 2, 1), 0.4, {"unscored"}),
        ("mlflow/logged_twice.json", None, (5, 2, 3, 0), 0.4, {"repeats"}),
        ("mlflow/genai.jsonl", "correct", (6, 2, 2, 2), 1 / 3, {"unscored"}),
        ("every_eval_ever", "match:accuracy", (5, 1, 3, 1), 0.3, {"repeats", "differs"}),
        ("lighteval/choice.parquet", "acc", (5, 3, 2, 0), 0.6, set()),
        ("lighteval/version_0_10.parquet", "em", (4, 2, 2, 0), 0.5, {"repeats"}),
        ("openai_evals/match.jsonl", None, (6, 4, 2, 0), 2 / 3, set()),
        ("openai_evals/graded.jsonl", None, (6, 3, 3, 0), 0.5, set()),
        ("openai_evals/dummy.jsonl", None, (6, 0, 6, 0), 0, set()),
        ("openai_evals/limited.jsonl", None, (3, 1, 2, 0), 1 / 3, {"partial"}),
        ("openai_evals/crashed.jsonl", None, (5, 3, 2, 0), 0.6, {"partial"}),
        ("helm", "exact_match,test", (5, 2, 2, 1), 0.4, set()),
        ("evalplus/repeats.json", "base", (5, 2, 3, 0), 8 / 15, {"repeats"}),
        ("evalplus/repeats.json", "plus", (5, 1, 4, 0), 0.4, {"repeats"}),
        ("evalplus/version_0_2.json", "plus", (5, 1, 4, 0), 0.4, {"repeats"}),
        ("promptfoo/repeated.json", None, (5, 1, 4, 0), 0.2, {"repeats"}),
        ("promptfoo/filtered.json", None, (2, 0, 2, 0), 0, {"partial"}),
    ],
)
def test_figures(name, select, expected, accuracy, warned):
    results = read_results(WRITTEN / name, select=select)
    assert (counts(results), codes(results)) == (expected, warned)
    assert results.metrics["accuracy"] == pytest.approx(accuracy)


def lighteval_run(folder, summary, **tasks):
    for kind in ("results/org/mock", f"details/org/mock/{STAMP}"):
        (folder / kind).mkdir(parents=True)
    shutil.copy(WRITTEN / "lighteval" / summary, folder / f"results/org/mock/results_{STAMP}.json")
    for task, name in tasks.items():
        shutil.copy(
            WRITTEN / "lighteval" / name,
            folder / f"details/org/mock/{STAMP}/details_{task}|0_{STAMP}.parquet",
        )
    return folder


def test_a_run_of_lighteval_is_a_suite(tmp_path):
    run = lighteval_run(tmp_path, "results.json", toy_choice="choice.parquet", toy_gen="gen.parquet")
    results = read_results(run, select="acc,em")
    assert {name: own["correct"] for name, own in results.metrics["by_class"].items()} == {
        "toy_choice": 3,
        "toy_gen": 2,
    }
    assert (results.source.model, codes(results)) == ("toy-org/mock", set())


def test_lightevals_summary_is_held_against_its_rows(tmp_path):
    limited = lighteval_run(tmp_path / "limited", "limited.json", toy_choice="limited.parquet")
    mixed = lighteval_run(tmp_path / "mixed", "results.json", toy_choice="limited.parquet")
    assert [codes(read_results(run, select="acc")) for run in (limited, mixed)] == [{"partial"}, {"differs"}]


def test_summaries_are_totals():
    assert read_results(WRITTEN / "lighteval/results.json", select="toy_gen|0").metrics["em"] == 0.4
    assert read_results(WRITTEN / "every_eval_ever/run.json").metrics == {
        "match:accuracy": 0.375,
        "overlap:mean": 0.5,
    }


@pytest.mark.parametrize("name", ["stats.json", "scenario_state.json"])
def test_helms_other_files_lead_to_the_right_one(name):
    with pytest.raises(BadInput) as caught:
        read_results(WRITTEN / "helm" / name)
    assert "per_instance_stats.json" in caught.value.findings[0].hint


@pytest.mark.parametrize(
    ("name", "source", "select", "mean"),
    [
        ("deepeval/latest_test_run.json", "Overlap", None, 0.5),
        ("mlflow/eval_results_table.json", "overlap/v1", None, 0.5),
        ("every_eval_ever", "overlap:mean", None, 0.4),
        ("helm", "seconds", "exact_match,test", 0.2),
    ],
)
def test_a_score_can_be_a_metric(name, source, select, mean):
    metrics = {"it": MetricSpec(source, (0, 1))}
    assert read_results(WRITTEN / name, select=select, metrics=metrics).metrics["it"][
        "mean"
    ] == pytest.approx(mean)
