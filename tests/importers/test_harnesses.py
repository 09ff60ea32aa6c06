"""The importers against files that the tools themselves write, with a mock model and no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.logs import counts

from coregov.findings import BadInput
from coregov.importers.results import read_results

INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate

def answer(messages, *_):
    if "crash" in messages[-1].text:
        raise RuntimeError("the model is down")
    output = ModelOutput.from_content("mockllm", "4")
    output.usage = ModelUsage()
    return output

@scorer(metrics=[accuracy()])
def same():
    async def score(state, target):
        if "unscored" in state.input_text:
            return Score(value=float("nan"))
        flaky = "flaky" in state.input_text and state.epoch == 2
        return Score(value="C" if state.output.completion == target.text and not flaky else "I")
    return score

cases = [
    Sample("right " * 400, target="4"), Sample([ChatMessageUser(content="chat")], target="4"),
    Sample("wrong", target="5"), *(Sample(text, target="4") for text in ("flaky", "unscored", "crash")),
]
task = Task(cases, solver=generate(), scorer=same(), epochs=2, fail_on_error=False)
model = get_model("mockllm/model", custom_outputs=answer)
eval(task, model, log_dir="logs", log_format=sys.argv[1], display="none")
"""
# The model `dummy` answers "lol" to everything.
LM_EVAL = """
task: sums
dataset_path: json
dataset_kwargs: {data_files: {test: cases.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "Q: {{question}}"
doc_to_target: "{{answer}}"
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
filter_list:
  - {name: plain, filter: [{function: take_first}]}
  - {name: loud, filter: [{function: uppercase}, {function: take_first}]}
"""
PYTEST = """
import pytest

@pytest.fixture
def breaks_afterwards():
    yield
    raise RuntimeError

def test_passes(): pass
def test_fails(): assert False
def test_fails_then_errors(breaks_afterwards): assert False
def test_passes_then_errors(breaks_afterwards): pass
def test_skipped(): pytest.skip()
def test_expected_to_fail(): pytest.xfail()
"""


def python(folder, *arguments, status=0):
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    environment = {**os.environ, **offline, "XDG_DATA_HOME": str(folder / "data")}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == status, done.stderr.decode()[-3000:]


@pytest.mark.harness
@pytest.mark.parametrize("form", ["eval", "json"])
def test_inspect(tmp_path, form):
    python(tmp_path, "-c", INSPECT, form)
    results = read_results(next(tmp_path.glob(f"logs/*.{form}")))
    assert [item.key for item in results.items] == [
        ("right " * 400).strip(),
        *("chat", "wrong", "flaky", "unscored", "crash"),
    ]
    assert counts(results) == (6, 2, 2, 2)
    assert results.metrics["accuracy"] == pytest.approx(2.5 / 6)
    assert results.source.model == "mockllm/model" and results.source.version


@pytest.mark.harness
def test_lm_eval(tmp_path):
    cases = [
        {"question": f"Case {n}?", "answer": answer} for n, answer in enumerate(["lol", "lol", "LOL", "4"])
    ]
    Path(tmp_path, "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    Path(tmp_path, "sums.yaml").write_text(LM_EVAL)
    task = ("--model", "dummy", "--tasks", "sums", "--include_path", ".")
    python(tmp_path, "-m", "lm_eval", *task, "--log_samples", "--output_path", "out")
    samples = next(tmp_path.glob("out/*/samples_*.jsonl"))
    summary = read_results(next(tmp_path.glob("out/*/results_*.json"))).metrics
    with pytest.raises(BadInput, match="exact_match,loud; exact_match,plain"):
        read_results(samples)
    for name, accuracy in (("plain", 0.5), ("loud", 0.25)):
        results = read_results(samples, select=name)
        assert [item.key for item in results.items] == [case["question"] for case in cases]
        assert results.metrics["accuracy"] == summary[f"exact_match,{name}"] == accuracy
    assert summary["total"] == 4


def test_pytest(tmp_path):
    Path(tmp_path, "test_it.py").write_text(PYTEST)
    python(tmp_path, "-m", "pytest", "--disable-plugin-autoload", "--junitxml", "report.xml", status=1)
    assert Path(tmp_path, "report.xml").read_text().count("<testcase") == 7
    assert counts(read_results(tmp_path / "report.xml")) == (6, 1, 2, 3)
