import hashlib
import json
import os

import pytest
from support.logs import counts
from support.practice import convergent_row

from coregov.expert.domains import converges
from coregov.importers.results import read_results
from coregov.verifier.gates.reliability import tally
from coregov.verifier.records.items import Item

CLEAN = [Item("1", "correct", class_="add"), Item("2", "wrong", class_="add", score=0.25), Item("3", "wrong")]


@pytest.mark.parametrize(
    "content",
    [
        "id,score,class\n1,1,add\n2,0.25,add\n3,0,\n",
        "\ufeffID;Score;CLASS\r\n1;1;add\r\n2;0,25;add\r\n3;0;\r\n;;\r\n",
        "Results, by score;;\n;;\nid;score;class\n\n1;1,00;add\n2;25%;add\n3;0",
        "Score\nModel:,small\nid, score, class,,\n1, TRUE, add\n2, 2.5E-1, add,,\n3, false\n",
        'sep=,\r"id","score","class"\r"1","1","add"\r"2","0,25","add"\r"3","0",""\r',
        "\tid\tscore\tclass\n0\t1\t1\tadd\n1\t2\t.25\tadd\n\tid\tscore\tclass\n2\t3\t0\t\n",
        '\ufeff{"Id":1,"Score":1,"Class":"add"}\r\n\r\n{"id":2.0,"score":"0.25","class":"add"}\r\n'
        '{"id":"3","correct":false,"note":NaN}',
        '[{"id":1,"outcome":"Correct","class":"add"},\n{"id":2,"correct":0,"score":0.25,"class":"add"},'
        '{"id":3,"outcome":"wrong","score":null}]',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    results = read(content)
    assert results.items == CLEAN
    assert results.source.sha256 == hashlib.sha256(content.encode()).hexdigest()


def test_errors_stay_in_the_denominator(read):
    rows = [{"outcome": outcome} for outcome in ["correct"] * 80 + ["wrong"] * 10 + ["error"] * 10]
    results = read(rows)
    assert (results.metrics["accuracy"], results.by_row, results.items[99].key) == (0.8, True, "99")


def test_a_row_with_no_result_is_an_error(read):
    results = read("id,correct\na,1\nb,\n")
    assert counts(results) == (2, 1, 0, 1)
    assert [finding.code for finding in results.warnings] == ["unscored"]


@pytest.mark.parametrize("score", [float("inf"), float("nan"), 2, -1, "inf", "85", "n/a", [1], 10**400])
def test_a_score_off_the_scale_names_its_row(fault, score):
    assert "row 1 (line 2)" in fault([{"id": "a", "score": 1}, {"id": "secret", "score": score}])


def test_repeats_are_one_item(read):
    rows = [{"id": n, "correct": n > 0} for _ in range(10) for n in range(50)]
    assert counts(read(rows)) == (50, 49, 1, 0)


def test_an_input_is_one_item_whatever_its_ids_and_spacing(read):
    results = read("id,input,correct\nx,One  two,1\ny,Three,1\nz, One two ,0\n")
    assert results.by_input
    assert results.items == [Item("One two", "wrong", "x", score=0.5), Item("Three", "correct", "y")]
    assert [finding.code for finding in results.warnings] == ["repeats"]
    assert counts(read("question,correct\nOne,1\nOne,1\n")) == (1, 1, 0, 0)


def test_columns_and_the_lanes_field_are_found_by_name(read):
    content = "Case No,Task text,input,score,big model\n7,Two?,x,0.1,1\n"
    results = read(content, columns={"id": "case no", "correct": "Big Model"}, input_field="task text")
    assert results.items == [Item("Two?", "correct", "7")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,input,correct\nsecret,secret a,1\n\nsecret,secret b,1\n", "row 0 (line 2) and row 1 (line 4)"),
        ("id,class,correct\n1,a,1\n1,b,1\n", "one id and different classes"),
        ("id,class,correct\n1,add,1\n2,ADD,0\n", "spell one class in two ways"),
        ("id,score\n1,0,5\n", "line 2 has 3 cells"),
        ("id,score\n1,1\n2,0\nAverage,0.5\n", "row 2 (line 4) sums up"),
        ("id,score\n1,1\n,0.5\n", "row 1 (line 3) has no id"),
        ("id,score\n1,1\nsecret note\n", "line 3 has one cell"),
        ("id,score,Score\n1,1,0\n", "two columns are named `score`"),
        ('input,score\n"secret,1\nb,0\n', "line 2 is not CSV"),
        ("id,outcome\n1,secret\n", "unknown `outcome`"),
        ("id,correct\n1,0.5\n", "--column score="),
        ("id,outcome,correct\n1,correct,0\n", "and not by another"),
        ("id,small,large\n1,1,0\n", "`small` (0 to 1), `large` (0 to 1)"),
        ("A secret question,wrong\nAnother secret,correct\nThird secret,correct\n", "no header"),
        ("id,correct\n1,\n2,\n", "none of the file's 2 items has a score"),
        ("id,correct\n", "no rows"),
        (" \n", "empty"),
        ("[]", "no rows"),
        ("id,correct\ncafé,1\n".encode("cp1252"), "not UTF-8"),
        ("id,correct\n1,1\n".encode("utf-16"), "not UTF-8"),
        ('{"id":1,"correct":1}\n{"id":"secret', "line 2 is not JSON"),
        ('{"id":1,"correct":1}\n"secret"', "line 2 is not a JSON object"),
        ('Loading secret\n{"id":1,"correct":1}', "text above the JSON"),
        ('{"A secret?":1}\n{"Secret too?":0}', "no field whose name can be shown"),
        ('{"accuracy":NaN}', "not a finite number"),
        ('{"accuracy":0.1,"accuracy":1}', "same key twice"),
        ('{"metrics":{}}', "no metrics"),
        ('{"metrics":{"by_class":{"a":1}},"by_class":{}}', "two different `by_class`"),
        ([{"input": "secret", "outcome": "unchecked", "gold": "secret"}], "can't be unchecked"),
        ([{"input": "secret", "outcome": "unchecked", "checks": {"secret": True}}], "can't be read"),
        ([{"input": "secret", "outcome": "unchecked", "checks": {"units": "no"}}], "can't be read"),
        ([{"id": 1, "outcome": "unchecked", "answer": 1, "derivations": [[]]}], "no input"),
    ],
)
def test_a_fault_is_named_and_no_case_is_quoted(fault, content, cause):
    assert cause in fault(content)


def test_a_named_column_has_to_exist(fault):
    assert "no `big`" in fault("id,correct\n1,1\n", columns={"correct": "big"})


def test_metrics_are_kept_just_as_they_are(read):
    metrics = {"correct": 80, "rate": 1.0, "model": "org/small 8B", "by_size": {"s": None, "l": True}}
    assert repr(read(metrics).metrics) == repr(metrics)
    wrapped = read({"lane": "x", "metrics": {"n": 3}, "by_class": {"a": {"n": 3}}})
    assert (wrapped.items, wrapped.metrics) == (None, {"n": 3, "by_class": {"a": {"n": 3}}})
    assert read({"id": "only", "correct": True}).items == [Item("only", "correct")]


def test_practice_rows_reach_the_ledger(read):
    rows = [
        {**convergent_row(10), "outcome": "correct", "gold": 90},
        {**convergent_row(11), "outcome": "unchecked"},
        {**convergent_row(12), "outcome": "unchecked"},
        {"input": convergent_row(12)["input"], "outcome": "correct", "answer": 7},
        {"input": "Why?", "outcome": "refused", "refusal": {"type": "Skill", "reason": "no"}},
        {"input": "How?", "outcome": "refused", "refusal": "I can't answer How?"},
    ]
    own = tally(read(rows).items, converges)["unclassified"]
    assert (own.t2_agrees_gold, own.unconfirmed) == (1, (rows[1]["input"],))
    assert (own.contradicted, own.refusals) == ((rows[2]["input"],), {"other": 1, "skill": 1})
    cells = (cell if isinstance(cell, str) else json.dumps(cell) for cell in rows[1].values())
    table = ",".join(rows[1]) + "\n" + ",".join('"' + cell.replace('"', '""') + '"' for cell in cells)
    assert read(table).items == read(rows[1:2]).items


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no /dev/fd")
def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, b"id,correct\n1,1\n")
    os.close(writer)
    assert read_results(f"/dev/fd/{reader}").items == [Item("1", "correct")]
    os.close(reader)
