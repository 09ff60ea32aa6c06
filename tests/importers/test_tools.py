import pytest
from support import logs
from support.logs import counts, inspect_log, inspect_sample, lm_eval_row, promptfoo_output, promptfoo_row

from coregov.importers.archives import zipfile
from coregov.importers.results import read_results

NAN = float("nan")


def real(data, pattern):
    (path,) = (data / "results").glob(pattern)
    return path


@pytest.mark.parametrize(
    ("pattern", "select", "expected", "accuracy"),
    [
        ("lm-eval/samples_*", None, (3, 1, 2, 0), 1 / 3),
        ("inspect/log_streaming.eval", None, (2, 1, 1, 0), 0.75),
        ("inspect/data_arc_qwen.json", None, (3, 1, 2, 0), 1 / 3),
        ("promptfoo/simple-cli*", None, (4, 0, 0, 4), 0),
        ("promptfoo/node-package*", "openai:gpt-3.5-turbo,prompt-0", (2, 0, 1, 1), 0),
        ("junit/*", None, (5, 3, 1, 1), 0.6),
        ("swebench/*", None, (300, 12, 0, 288), 0.04),
    ],
)
def test_published_files(data, pattern, select, expected, accuracy):
    results = read_results(real(data, pattern), select=select)
    assert (counts(results), results.metrics["accuracy"]) == (expected, accuracy)
    assert results.format == pattern.split("/")[0]


def test_published_files_that_are_refused(data, fault):
    assert "none of the file's 10 items has a score" in fault(real(data, "*/unscored.eval").read_bytes())
    assert "openai:gpt-3.5-turbo,prompt-3" in fault(real(data, "*/node-package*").read_bytes())


@pytest.mark.parametrize("select", [None, "gsm8k", "exact_match,strict-match"])
def test_a_published_lm_eval_summary(data, select):
    results = read_results(real(data, "lm-eval/results_*"), select=select)
    names = ("exact_match,strict-match", "exact_match,flexible-extract", "total", "dataset_size")
    assert [results.metrics[name] for name in names] == [0.75, 0.78, 100, 1319]
    assert (results.items, results.source.model, results.source.version) == (None, "gemma3:12b-u1", "0.4.9.1")
    assert "100 of the task's 1,319" in results.warnings[0].message


def test_lm_eval_tasks_need_a_selection(read, fault):
    summary = {"results": {"a": {"acc,none": 0.5, "err": "N/A"}, "b": {"acc,none": NAN}}, "n-shot": {}}
    assert "several tasks: a; b" in fault(summary)
    assert "none of the file's tasks" in fault(summary, select="c")
    assert "no metrics" in fault(summary, select="b")
    assert read(summary, select="a").metrics == {"acc,none": 0.5}


def test_lm_eval_filters_are_not_repeats(read, fault):
    rows = [lm_eval_row(0, "One?", 0), lm_eval_row(1, "Two?", NAN), lm_eval_row(2, "Three?", 1)]
    rows += [lm_eval_row(0, "One?", 1, "loose"), lm_eval_row(1, "Two?", True, "loose")]
    assert "acc,loose; acc,strict" in fault(rows)
    assert counts(read(rows, select="strict")) == (3, 1, 1, 1)
    assert counts(read(rows, select="acc,loose")) == (3, 2, 0, 1)


def test_lm_eval_documents_are_known_by_their_text(read, fault):
    assert read([lm_eval_row(0, "One?", 1)]).items[0].key == "One?"
    assert read([lm_eval_row(0, "", 1, doc={"input": "One?", "depth": 2})]).items[0].key == "One?"
    assert "different inputs" in fault([lm_eval_row(0, "Secret?", 1), lm_eval_row(0, "Secret too?", 1)])
    rows = [lm_eval_row(n, "", n, doc={"question": "Which?", "choices": [n], "topic": "t"}) for n in (0, 1)]
    assert counts(read(rows)) == (2, 1, 1, 0)
    (item,) = read(rows[:1], input_field="question", columns={"class": "topic"}).items
    assert (item.key, item.class_) == ("Which?", "t")


def test_lm_eval_metrics_that_are_no_scores(fault):
    assert "row 0 (line 1)" in fault([lm_eval_row(0, "Secret?", -3.5)])
    assert "BLEU" in fault([lm_eval_row(0, "Secret?", ["secret", "secret"])])


@pytest.mark.parametrize("method", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_inspect_keeps_unscored_and_crashed_samples(read, method):
    values = ["C", "I", "P", "N", True, "0.5", NAN, None]
    samples = [inspect_sample(n, value) for n, value in enumerate(values)]
    samples += [
        inspect_sample(8, "C", error={"message": "x"}),
        inspect_sample(9, "C", invalidation={"by": 1}),
    ]
    log = inspect_log(samples)
    results = read(log if method is None else logs.inspect_archive(log, method))
    assert (counts(results), results.metrics["accuracy"]) == ((10, 2, 4, 4), 0.3)
    assert (results.source.model, results.items[0].key) == ("m", "Case 0?")


def test_inspect_samples_that_were_never_logged_are_errors(read, fault):
    samples = [inspect_sample(1, "C"), inspect_sample(1, "C", 2), inspect_sample(2, "C")]
    log = inspect_log(samples, planned=[1, 2, 3], epochs=2, status="started")
    results = read(logs.inspect_archive(log, header="_journal/start.json"))
    assert (counts(results), results.metrics["accuracy"]) == ((3, 1, 0, 2), 0.5)
    assert "lacks samples" in fault(inspect_log(samples, status="cancelled"))
    assert "no samples" in fault(inspect_log([]))


def test_inspect_reads_a_sample_that_is_kept_as_a_folder(read):
    members = {"samples/1_epoch_1/sample.json": inspect_sample(1, "C"), "samples/1_epoch_1/events/0.json": []}
    assert counts(read(logs.zipped({**members, "header.json": inspect_log(None)}))) == (1, 1, 0, 0)


def test_inspect_scorers_need_a_selection(read, fault):
    scores = {"match": {"value": "C"}, "judge": {"value": {"tone": 0, "facts": 7, "note": "secret"}}}
    log = inspect_log([inspect_sample(1, None, scores=scores)])
    assert "judge,facts; judge,note; judge,tone; match" in fault(log)
    assert [read(log, select=name).metrics["correct"] for name in ("sums,match", "judge,tone")] == [1, 0]
    assert "row 0 has a score that is not from 0 to 1" in fault(log, select="facts")
    assert "no grade" in fault(log, select="note")


def test_promptfoo_tells_failures_from_crashes(read):
    rows = [
        promptfoo_row("a", True, id="random-1"),
        promptfoo_row("a", True, id="random-2", vars={"q": "a", "sessionId": "s", "__repeatIndex": 1}),
        promptfoo_row("b", False, error="Expected 4", failureReason=1),
        promptfoo_row("c", False, error="Expected 4"),
        promptfoo_row("d", False, error="Timed out", failureReason=2),
        promptfoo_row("e", False, error="Timed out", gradingResult=None),
        promptfoo_row("f", True, gradingResult={"pass": True, "reason": "No assertions"}),
        promptfoo_row("g", True, gradingResult=None),
    ]
    expected = dict(zip("abcdefg", ["correct", "wrong", "wrong", *["error"] * 4], strict=True))
    for content in (promptfoo_output(rows), {**promptfoo_output(rows)["results"], "version": 2}, rows):
        assert {item.key: item.outcome for item in read(content).items} == expected


def test_promptfoo_columns_are_not_repeats(read, fault):
    output = promptfoo_output([promptfoo_row("secret", False), promptfoo_row("secret", True, column=1)])
    assert "echo,prompt-0; echo,prompt-1" in fault(output)
    assert counts(read(output, select="prompt-1")) == (1, 1, 0, 0)
    assert "version 2 or 3" in fault({**output["results"], "version": 4})


def test_junit(read):
    results = read(
        """<testsuites><testsuite name="s" failures="1">
        <testcase classname="a" name="passes"><system-out>error</system-out></testcase>
        <testcase classname="b" name="passes"><skipped/></testcase>
        <testcase classname="a" name="twice"><failure/></testcase>
        <testcase classname="a" name="twice"><error/></testcase>
        <testsuite name="inner"><testcase name="flaky"><flakyFailure/></testcase><error/></testsuite>
        <testcase name="disabled" status="notrun"/>
        </testsuite></testsuites>"""
    )
    assert {item.key: item.outcome for item in results.items} == {
        "a::passes": "correct",
        "b::passes": "error",
        "a::twice": "wrong",
        "inner::flaky": "wrong",
        "inner::(the suite itself)": "error",
        "s::disabled": "error",
    }


def test_swebench_counts_the_whole_data_set(read):
    report = logs.swebench_report(empty_patch_ids=["c"], incomplete_ids=["d"])
    assert counts(read(report)) == (5, 1, 1, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html>secret</html>", "not a JUnit report"),
        ("<testsuite/>", "no items"),
        ('<testsuite errors="1"><testcase name="a"/></testsuite>', "no test shows one"),
        ('<testsuite>\n<testcase name="secret">', "line 2 is not well-formed"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>', "document type"),
        ('<?xml version="1.0" encoding="secret"?><testsuite/>', "encoding"),
        (logs.swebench_report(total_instances=1), "counts don't match"),
        (logs.swebench_report(resolved_instances=2), "counts don't match"),
        (logs.swebench_report(resolved_ids="secret"), "not as SWE-bench writes it"),
        (logs.zipped({"xl/workbook.xml": b""}), "CSV UTF-8"),
        (logs.inspect_archive(inspect_log([inspect_sample(1, "C")]))[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(fault, content, cause):
    assert cause in fault(content)


def test_options_that_a_format_has_no_use_for_are_reported(read):
    results = read(logs.swebench_report(), select="x", columns={"correct": "y"})
    assert [finding.code for finding in results.warnings] == ["unused", "unused"]
