"""Whatever a file is, no case or answer in it reaches a holdout's records, or any output."""

import json
import re
import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import logs
from support.forms import FORMS, table
from support.team import REGISTRY, Team

MARKER = "xyzzy7"
EXTERNAL = REGISTRY.replace('subject = ["solver/"]', 'subject = ["solver/"]\nholdout = "external"')


def junit(cases):
    tests = (
        f'<testcase name="t[{text}]"><failure message="{answer}">{text}</failure></testcase>'
        for text, answer in cases
    )
    return f"<testsuite>{''.join(tests)}</testsuite>"


def each(row):
    return lambda cases: [row(number, *case) for number, case in enumerate(cases)]


# Each gives a document, rows or text, from pairs of a case and its answer.
KNOWN = [
    each(lambda n, q, a: {"input": q, "answer": a, "gold": a, "correct": True, "refusal": q}),
    each(lambda n, q, a: {"id": q, "outcome": "refused", "refusal": a}),
    each(lambda n, q, a: logs.lm_eval_row(n, q, 1, doc={"question": q, "answer": a}, target=a)),
    lambda cases: logs.inspect_log(
        [logs.inspect_sample(q, "C", input=q, target=a, choices=[a]) for q, a in cases]
    ),
    lambda cases: logs.inspect_archive(
        logs.inspect_log([logs.inspect_sample(1, cases[0][1], input=cases[0][0])])
    ),
    lambda cases: logs.promptfoo_output([logs.promptfoo_row(q, False, error=a) for q, a in cases]),
    junit,
    lambda cases: {
        "testCases": [{"name": q, "input": q, "expectedOutput": a, "success": True} for q, a in cases]
    },
    each(lambda n, q, a: {"user_input": q, "response": a, "reference": a, "faithfulness": 1, "why": a}),
    each(lambda n, q, a: {"inputs": q, "outputs": a, "match/score": 1, "match/justification": a}),
    each(lambda n, q, a: {"trace_id": n, "request": {"q": q}, "ok/value": True, "gold/value": a}),
    each(
        lambda n, q, a: {
            "doc": {"query": q, "choices": [a], "id": n},
            "metric": {"em": 1},
            "model_response": a,
        }
    ),
    each(
        lambda n, q, a: {
            "evaluation_id": "e",
            "sample_id": q,
            "input": {"raw": q},
            "evaluation": {"score": 1},
            "error": a * (n == 0),
        }
    ),
    each(lambda n, q, a: {"instance_id": q, "train_trial_index": 0, "predicted_text": a, "stats": {"em": 1}}),
    lambda cases: [
        {"spec": {"eval_name": "e"}},
        *({"sample_id": q, "type": "metrics", "data": {"score": 1, "said": a}} for q, a in cases),
    ],
    lambda cases: {"hash": "h", "eval": {q: [{"solution": a, "base_status": "pass"}] for q, a in cases}},
    lambda cases: logs.swebench_report(unresolved_ids=[q for q, _ in cases][:2]),
]
UNKNOWN = [
    each(lambda n, q, a: {"q": q, "a": a, "fine": True}),
    each(lambda n, q, a: {"q": q, "options": {a: 1, "other": 0}, "grade": {"ok": True}}),
    lambda cases: table([{"q": q, "a": a, "verdict": "correct"} for q, a in cases], header=False),
    lambda cases: {"version": 3, "log": [{"q": q, "a": a, "ok": True} for q, a in cases]},
    lambda cases: {"accuracy": 1.0, "last": cases[0][1], "log": [[q, a] for q, a in cases]},
    lambda cases: {"accuracy": 1.0, "log": {f"c{n}": {"q": q, "a": a} for n, (q, a) in enumerate(cases)}},
    lambda cases: {"metrics": {"accuracy": 1.0, "answers": {f"c{n}": a for n, (_, a) in enumerate(cases)}}},
    lambda cases: {"accuracy": 1.0, "prediction": cases[0][1], "first": f"{cases[0][0]}, and why?"},
    lambda cases: {"accuracy": 1.0, "scores": {f"{q}, and why?": 1 for q, _ in cases}},
    lambda cases: {q: {"said": a, "ok": True} for q, a in cases},
    lambda cases: dict(cases),
    lambda cases: {f"{a} or {other}": True for _, a in cases for other in "xy"},
]
# An answer is one word, and a case may be one too.
TEXTS = st.sampled_from(["{}", "What is {} for?", 'Say "{}",\nplease', "{} " * 40])
CASES = st.lists(TEXTS, min_size=3, max_size=5).map(
    lambda own: [
        (text.replace("{}", f"{MARKER}q{n}").replace('"', "'"), f"{MARKER}a{n}") for n, text in enumerate(own)
    ]
)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return Team(tmp_path_factory.mktemp("external")).start(EXTERNAL)


def as_bytes(content, form):
    if isinstance(content, list):
        is_even = all(row.keys() == content[0].keys() for row in content)
        return FORMS[form if is_even else "JSONL"](content)
    return (
        json.dumps(content).encode()
        if isinstance(content, dict)
        else content.encode()
        if isinstance(content, str)
        else content
    )


@pytest.mark.parametrize("examples", [2, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("layout", range(len(KNOWN + UNKNOWN)))
def test_a_marker_in_the_cases_is_never_recorded_or_printed(team, layout, examples):
    recorded = []

    @settings(max_examples=examples, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(CASES, st.sampled_from(list(FORMS)))
    def run(cases, form):
        file = team.home / "results"
        file.write_bytes(as_bytes((KNOWN + UNKNOWN)[layout](cases), form))
        added = team.by("ci", "evidence", "add", "sums", file, "--split", "holdout", status=None)
        shown = [added, team.run("evidence", "inspect", file)]
        shown += [team.run("show", added["id"], "--json")] if added.status == 0 else []
        records = "".join(path.read_text() for path in team.path.glob("proposals/**/*.json"))
        assert MARKER not in "".join(each.out + each.err for each in shown) + records
        recorded.append(added.status == 0)

    run()
    # The one archive has an answer where its grade should be.
    assert any(recorded) or layout == 4 or layout >= len(KNOWN)


def test_only_numbers_and_booleans_are_kept_beside_other_text(read):
    results = read(
        {
            "accuracy": 0.5,
            "done": True,
            "model": "m",
            "notes": "A long story of how this run went.",
            "all": [1],
        }
    )
    assert (results.metrics, results.warnings[0].code) == ({"accuracy": 0.5, "done": True}, "left-out")


@pytest.mark.parametrize("form", ["JSONL", "nested", "Parquet"])
def test_the_hint_for_an_unknown_log_reads_it(shell, form):
    rows = [
        {"cached": True, "case": {"prompt": f"Case {n % 4}?"}, "graded": {"ok": n % 4 > 0}} for n in range(8)
    ]
    file = shell.write("log", FORMS[form](rows))
    refused = shell("evidence", "inspect", file, status=2).finding("bad-input")
    assert "`graded.ok` (true or false)" in refused["message"] and "Case" not in refused["message"]
    options = [word for each in re.findall("`(--column .*?)`", refused["hint"]) for word in shlex.split(each)]
    metrics = shell("evidence", "inspect", file, *options)["metrics"]
    assert (metrics["total"], metrics["correct"]) == (4, 3)


def test_a_rule_on_a_files_own_metric_reads_its_totals(started):
    log = {"f1": 0.9, "items": [{"id": "a", "correct": True}, {"id": "b", "correct": False}]}
    assert started.add("public", log)["metrics"]["accuracy"] == 0.5
    assert started.add("public", log, "--select", "metrics")["metrics"] == {"f1": 0.9}
    started.amend('[shapes.half]\nrules = ["f1 >= 0.5"]')
    assert started.add("public", log)["metrics"] == {"f1": 0.9}


def test_the_hint_never_takes_a_reply_for_the_case(fault):
    said = fault([{"task_id": "t", "completion": f"Reply {n}", "passed": True} for n in range(3)])
    assert "--column id=task_id" in said and "input=" not in said


def test_a_class_that_is_the_case_is_not_recorded(team):
    rows = [{"input": f"{MARKER} {n}?", "correct": True} for n in range(3)]
    refused = team.add("holdout", rows, "--column", "class=input", "--column", "input=input", status=1)
    assert refused.codes() == {"holdout-leaked"} and MARKER not in refused.out
