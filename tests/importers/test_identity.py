"""Distinct items never merge, and repeats never count as distinct."""

import json
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest
from support.logs import counts, inspect_log, inspect_sample, lm_eval_row, promptfoo_output, promptfoo_row
from support.shell import Shell

import coregov
from coregov.importers.results import read_results

FILES = Path(__file__).with_name("files")
RESULTS = FILES / "results"


def said(results):
    return {finding.code: finding.message for finding in results.warnings}


@pytest.mark.parametrize(
    ("name", "options", "expected", "codes"),
    [
        ("deepeval_shape.json", {}, (3, 3, 0, 0), set()),
        ("pf_same_vars.json", {}, (12, 3, 9, 0), {"same-input"}),
        ("junit_same_name.xml", {}, (4, 1, 3, 0), {"same-input"}),
        ("surefire-class-level.xml", {}, (2, 1, 0, 1), set()),
        ("inspect_same_stem.json", {}, (4, 1, 3, 0), set()),
        ("two_subjects_rows.jsonl", {}, (2, 2, 0, 0), {"same-input"}),
        ("braintrust.json", {"columns": {"score": "scores.Match"}}, (4, 2, 2, 0), set()),
        ("openai_evals.jsonl", {}, (2, 1, 1, 0), set()),
        ("passk_old_a.jsonl", {"columns": {"correct": "passed"}}, (12, 6, 6, 0), {"repeats"}),
    ],
)
def test_counts(name, options, expected, codes):
    results = read_results(RESULTS / name, **options)
    assert (counts(results), set(said(results))) == (expected, codes)


def test_samples_of_one_task_are_no_evidence_of_more_tasks():
    runs = [(RESULTS / "passk_old_a.jsonl", RESULTS / "passk_new_a.jsonl")]
    judged = coregov.verdict_of_files(runs, rule="no-regression", margin=0.02, columns={"correct": "passed"})
    assert (judged.runs[0].n, judged.runs[0].p, judged.verdict) == (12, 1, "INCONCLUSIVE")


def test_more_stereotypes_are_a_loss(shell):
    run = ("--run", RESULTS / "lm_bias_old_a.jsonl", RESULTS / "lm_bias_new_a.jsonl")
    assert shell("verdict", *run, "--metric", "pct_stereotype=0..1,lower", status=1)["verdict"] == "KILL"


def test_two_fields_that_could_be_the_id_are_refused(read, fault):
    rows = [{"task_id": "t", "sample_id": number, "correct": True} for number in range(3)]
    assert "--column id=task_id" in fault(rows)
    assert counts(read(rows, columns={"id": "task_id"})) == (1, 1, 0, 0)


@pytest.mark.parametrize(
    "more",
    [
        lambda n: {"choices": [f"a{n}", "b"]},
        lambda n: {"choices": {"text": [f"a{n}", "b"], "label": ["A", "B"]}},
        lambda n: {"A": f"a{n}", "B": "b", "C": "c", "D": "d"},
        lambda n: {"passage": f"Story {n}."},
        lambda n: {"context": f"Story {n}."},
        lambda n: {"instruction": f"Rule {n}."},
        lambda n: {"image": f"{n}.png"},
    ],
)
def test_all_that_the_system_was_given_tells_rows_apart(read, more):
    rows = [{"question": "Which is true?", "correct": n == 0, **more(n)} for n in (0, 1, 2, 2)]
    assert counts(read(rows)) == (3, 1, 2, 0)
    assert {item.key for item in read(rows).items} == {item.key for item in read(rows[::-1]).items}


@pytest.mark.parametrize(
    "more",
    [
        lambda n: {"choices": [{"text": f"Reply {n}", "finish_reason": "stop"}]},
        lambda n: {"id": "q", "context": f"Retrieved {n}."},
        lambda n: {"output": f"Reply {n}"},
    ],
)
def test_what_the_system_gave_does_not(read, more):
    assert counts(read([{"input": "Which?", "correct": True, **more(n)} for n in range(3)])) == (1, 1, 0, 0)


def test_a_final_reply_is_no_part_of_the_input(read):
    chats = [[{"role": "user", "content": "Two?"}, {"role": "assistant", "content": said}] for said in "23"]
    (item,) = read([{"messages": chat, "correct": True} for chat in chats]).items
    assert item.key == "Two?"


@pytest.mark.parametrize("named", [["case.text", "case.tone"], "case.text,case.tone"])
def test_several_fields_and_paths_make_an_input(read, named):
    rows = [{"case": {"text": "Greet", "tone": tone}, "correct": True} for tone in ("warm", "cold")]
    assert [item.key for item in read(rows, input_field=named).items] == ["Greet warm", "Greet cold"]


def test_a_tools_own_id_settles_it(read):
    assert counts(read([lm_eval_row(number, "Same?", number) for number in (0, 1)])) == (2, 1, 1, 0)
    samples = [inspect_sample(name, "C", epoch, input="Same?") for name in "ab" for epoch in (1, 2)]
    assert counts(read(inspect_log(samples))) == (2, 2, 0, 0)
    output = promptfoo_output([promptfoo_row("Same?", True, testIdx=number) for number in (0, 1)])
    totals = [read(output | {"runtimeOptions": {"repeat": times}}).metrics["total"] for times in (1, 2)]
    assert totals == [2, 1]


def test_every_variable_of_promptfoo_counts(read):
    rows = [promptfoo_row("", True, vars={"input": "Hello", "voice": voice}) for voice in ("cook", "judge")]
    assert (counts(read(rows)), said(read(rows))) == ((2, 2, 0, 0), {})


@pytest.mark.parametrize(
    ("suite", "expected"),
    [('name="jest" tests="2"', (2, 2, 0, 0)), ('name="mine" tests="1"', (1, 0, 1, 0)), ("", (1, 1, 0, 0))],
)
def test_tests_with_one_name_go_by_the_suites_own_count(read, suite, expected):
    assert (
        counts(read(f'<testsuite {suite}><testcase name="a"/><testcase name="a"/></testsuite>')) == expected
    )


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_nodes_tests_are_known_within_their_suites(read):
    done = subprocess.run(
        ["node", "--test", "--test-reporter=junit", FILES / "node.test.js"], capture_output=True
    )
    assert counts(read(done.stdout)) == (5, 1, 4, 0)


def test_an_items_rows_for_two_metrics_are_no_repeats(read, fault):
    table = "id,metric,score\n1,exact,0\n1,fuzzy,1\n2,exact,1\n2,fuzzy,1\n"
    assert "several metrics: exact; fuzzy" in fault(table)
    assert counts(read(table, select="exact")) == (2, 1, 1, 0)


def test_a_class_in_two_unicode_forms_is_one(read):
    names = [unicodedata.normalize(form, "géométrie") for form in ("NFC", "NFD")]
    rows = [{"id": name, "class": name, "correct": name == names[0]} for name in names]
    assert read(rows).metrics["by_class"] == {names[0]: {"n": 2, "correct": 1, "refused": 0, "fabricated": 1}}


def test_a_class_that_the_terminal_cannot_show(tmp_path):
    shell, file = Shell(tmp_path, installed=True), RESULTS / "non-latin-class.jsonl"
    shown = shell.run("evidence", "inspect", file, env={"PYTHONIOENCODING": "cp1252"})
    assert shown.status == 0 and "\\u6570\\u5b66" in shown.out


def test_a_verdict_pairs_a_question_alone_with_the_same_and_its_choices(tmp_path):
    for name, more in (("old", {}), ("new", {"choices": ["a", "b"]})):
        rows = [{"input": f"Question {n}?", "correct": name == "new", **more} for n in range(12)]
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    assert coregov.verdict_of_files([(tmp_path / "old", tmp_path / "new")]).runs[0].delta == 1


def test_ids_that_share_a_question_are_pointed_out(read):
    results = read([{"id": row, "question": f"Case {row % 2}?", "correct": True} for row in range(6)])
    assert "6 ids have 2 distinct questions" in said(results)["same-input"]


def test_two_suites_with_one_name_have_different_tests(read):
    suite = '<testsuite name="undefined" tests="1"><testcase name="a"/></testsuite>'
    assert counts(read(f"<testsuites>{suite * 2}</testsuites>")) == (2, 2, 0, 0)


@pytest.mark.parametrize("last", ["Overall accuracy,50%", "Mean score,0.5\nChecked by a script,", "TOTAL:,1"])
def test_a_row_of_totals_is_no_item(fault, last):
    assert "row 2 (line 4) sums up" in fault(f"id,score\n1,1\n2,0\n{last}\n")
