"""The tools themselves, over varied settings: our figure is theirs, or a warning explains the difference."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.logs import counts

from coregov.importers.results import read_results

INSPECT = """
import json, sys
from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver

@solver
def scripted():
    async def solve(state, generate):
        if state.metadata["right"] < 0:
            raise RuntimeError("the model is down")
        said = "yes" if state.epoch <= state.metadata["right"] else "no"
        state.output = ModelOutput.from_content("mockllm", said)
        return state
    return solve

for name, own in json.loads(sys.argv[1]).items():
    cases = [
        Sample(f"Case {n}?" if n < own.get("distinct", 99) else "Which is true?", target="yes",
               choices=[f"{n}", "none"] if own.get("choices") else None, metadata={"right": right})
        for n, right in enumerate(own.get("right", [4, 4, 3, 1, 0]))
    ]
    epochs = Epochs(own.get("epochs", 1), own.get("reducer"))
    task = Task(cases, solver=scripted(), scorer=match(), epochs=epochs, fail_on_error=own.get("stop", False))
    (log,) = eval(task, "mockllm/model", log_dir=name, log_format=own.get("form", "eval"), display="none",
                  limit=own.get("limit"), max_samples=1)
    figures = [each.metrics["accuracy"].value for each in (log.results.scores if log.results else [])]
    json.dump(figures, open(f"{name}.json", "w"))
"""
REDUCERS = ("mean", "median", "mode", "max", "at_least_4", "at_least_2", "pass_at_2", "pass_k_2", "majority")
INSPECT_RUNS = {
    "plain": {},
    "json": {"form": "json", "epochs": 4, "reducer": "at_least_4"},
    "choices": {"distinct": 2, "choices": True, "right": [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]},
    "same": {"distinct": 1},
    "limit": {"limit": 3},
    "errors": {"right": [1, -1, 0]},
    "stopped": {"right": [1, -1, 1, 1], "stop": True},
    "two": {"epochs": 4, "reducer": ["max", "at_least_4"]},
    **{name: {"epochs": 4, "reducer": name} for name in REDUCERS},
}
# The model `dummy` answers "lol" to everything, and picks among choices at random.
LM_TASK = """
task: {name}
dataset_path: json
dataset_kwargs: {{data_files: {{test: cases.jsonl}}}}
test_split: test
doc_to_text: "Q: {{{{question}}}}"
"""
GENERATE = """output_type: generate_until
doc_to_target: "{{answer}}"
metric_list: [{metric: exact_match, aggregation: %s}]
"""
LM_TASKS = {
    "said": GENERATE % "mean",
    "median": GENERATE % "median",
    "repeated": GENERATE % "mean" + "repeats: 3\n",
    "picked": "output_type: multiple_choice\ndoc_to_choice: choices\ndoc_to_target: 0\n"
    "metric_list: [{metric: acc}]\n",
}
PYTEST = """
import itertools, pytest
tries = itertools.count()

def test_fine(): pass
def test_flaky(): assert next(tries) == 2
@pytest.mark.parametrize("n", [1, 1, 2])
def test_each(n): assert n == 1
class TestOther:
    def test_fine(self): pass
"""


def run(folder, *command, **variables):
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    environment = {**os.environ, **offline, "XDG_DATA_HOME": str(folder / "data"), **variables}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def check(results, theirs):
    """Gives the warnings' codes."""
    said = {finding.code: finding.message for finding in results.warnings}
    if results.metrics["accuracy"] != pytest.approx(theirs):
        assert (
            f"own score is {theirs:.4g}, and coregov's is {results.metrics['accuracy']:.4g}: "
            in said["differs"]
        )
    else:
        assert "differs" not in said
    return set(said)


@pytest.fixture(scope="module")
def inspected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    done = run(folder, sys.executable, "-c", INSPECT, json.dumps(INSPECT_RUNS))
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.mark.harness
@pytest.mark.parametrize("name", INSPECT_RUNS)
def test_inspect(inspected, name):
    results, figures = read_results(inspected / name), json.loads((inspected / f"{name}.json").read_text())
    codes = check(results, figures[0]) if figures else {each.code for each in results.warnings}
    assert all(results.metrics["accuracy"] <= figure + 1e-9 for figure in figures)
    assert ("partial" in codes) == (name in ("limit", "stopped"))
    if name in ("choices", "same"):
        assert counts(results) == {"choices": (10, 2, 8, 0), "same": (5, 4, 1, 0)}[name]


@pytest.mark.harness
@pytest.mark.parametrize("limit", [(), ("--limit", "3")])
def test_lm_eval(tmp_path, limit):
    cases = [
        {
            "question": "Which?" if n > 3 else f"Case {n}?",
            "choices": ["a", f"b{min(n, 6)}"],
            "answer": "lol" if n % 3 else "4",
        }
        for n in range(8)
    ]
    Path(tmp_path, "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    for name, rest in LM_TASKS.items():
        Path(tmp_path, f"{name}.yaml").write_text(LM_TASK.format(name=name) + rest)
    group = "group: both\ntask: [said, repeated]\naggregate_metric_list: [{metric: exact_match}]\n"
    Path(tmp_path, "both.yaml").write_text(group)
    tasks = ("--model", "dummy", "--tasks", "both,median,picked", "--include_path", ".", *limit)
    done = run(tmp_path, sys.executable, "-m", "lm_eval", *tasks, "--log_samples", "--output_path", "out")
    assert done.returncode == 0, done.stderr[-3000:]
    (summary,) = tmp_path.glob("out/*/results_*.json")
    for name in LM_TASKS:
        results = read_results(next(tmp_path.glob(f"out/*/samples_{name}_*")))
        codes = check(results, json.loads(summary.read_text())["results"][name][results.source.select])
        assert (results.metrics["total"], "partial" in codes) == (3 if limit else 8, bool(limit))
        assert ("differs" in codes) == (name == "median")
    assert [each.message for each in read_results(summary, select="both").warnings] == [
        "6 of the task's 16 items were run"
    ][: len(limit)]


@pytest.mark.harness
@pytest.mark.parametrize(
    ("options", "output", "expected", "warned"),
    [
        ((), "out.json", (5, 1, 4, 0), set()),
        ((), "out.jsonl", (5, 1, 4, 0), set()),
        (("--repeat", "3"), "out.json", (5, 1, 4, 0), {"repeats"}),
        (("--filter-first-n", "2"), "out.json", (2, 0, 2, 0), {"partial"}),
    ],
)
def test_promptfoo(tmp_path, options, output, expected, warned):
    quiet = {
        f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    }
    config = Path(__file__).with_name("files") / "promptfoo.yaml"
    command = (
        shutil.which("promptfoo"),
        "eval",
        "-c",
        config,
        "--no-cache",
        "--no-table",
        "-o",
        output,
        *options,
    )
    done = run(tmp_path, *command, PROMPTFOO_CONFIG_DIR=str(tmp_path), NO_COLOR="1", **quiet)
    passed, failed = (int(re.search(rf"(\d+) {word}", done.stdout)[1]) for word in ("passed", "failed"))
    results = read_results(tmp_path / output)
    assert (counts(results), check(results, passed / (passed + failed))) == (expected, warned)


@pytest.mark.parametrize(
    ("options", "expected", "warned"),
    [
        ((), (6, 4, 2, 0), set()),
        (("-k", "fine"), (2, 2, 0, 0), set()),
        (
            ("-k", "test_it.py and not Other and not each", "--reruns", "2"),
            (2, 1, 1, 0),
            {"repeats", "differs"},
        ),
        (
            ("--reruns", "2", "-o", "junit_suite_name=mine", "-o", "junit_family=xunit1"),
            (6, 4, 2, 0),
            {"repeats", "differs"},
        ),
    ],
)
def test_pytest(tmp_path, options, expected, warned):
    Path(tmp_path, "test_it.py").write_text(PYTEST)
    plugins = ("--disable-plugin-autoload", "-p", "pytest_rerunfailures")
    done = run(tmp_path, sys.executable, "-m", "pytest", *plugins, "--junitxml", "report.xml", *options)
    results = read_results(tmp_path / "report.xml")
    assert (counts(results), {each.code for each in results.warnings}) == (expected, warned)
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) == expected[1] + ("differs" in warned)
