"""A folder of tasks is one import, one scoring and one verdict."""

import sys

import pytest
from support.systems import STAMP, lm_eval_folder
from support.team import HOLDOUT, REGISTRY, Team, cases

TASKS = [f"task_{number:02}" for number in range(20)]
FLOOR = REGISTRY.replace("0.5 <= accuracy <= 1", "by_class.*.accuracy >= 0.3")
NO_WORSE = ("--rule", "no-regression", "--margin", "0.02")


def suite(folder, right=37, **own):
    return lm_eval_folder(
        folder, {task: {f"{task} {n}": float(n < own.get(task, right)) for n in range(100)} for task in TASKS}
    )


def test_a_folder_its_files_and_a_pattern_read_alike_with_a_class_for_each_task(shell):
    folder = suite(shell.path / "out", task_03=50)
    found = shell("evidence", "inspect", folder)
    assert (
        list(found["metrics"]["by_class"]) == TASKS
        and found["metrics"]["by_class"]["task_03"]["accuracy"] == 0.5
    )
    assert (found["source"]["model"], found["source"]["version"], found["findings"]) == (
        "some/model",
        "0.4.13",
        [],
    )
    for files in (sorted(folder.glob("*/*")), ["out/*/samples_*.jsonl"]):
        assert shell("evidence", "inspect", *files).json == found.json


def test_an_item_is_known_within_its_task(shell):
    folder = lm_eval_folder(shell.path, {"plain": {"Why?": 1}, "with_hints": {"Why?": 0}})
    assert shell("evidence", "inspect", folder)["metrics"]["accuracy"] == 0.5
    files = [shell.write(f"{name}.csv", "id,correct\n1,yes\n2,no\n") for name in "ab"]
    assert shell("evidence", "inspect", *files)["metrics"]["total"] == 4


def test_one_selection_serves_tasks_with_different_metrics(shell):
    row = {"doc_id": 0, "doc": {"input": "a"}}
    shell.write_rows("out/one.jsonl", [row | {"metrics": ["acc", "acc_norm"], "acc": 0, "acc_norm": 1}])
    shell.write_rows("out/two.jsonl", [row | {"metrics": ["exact_match"], "exact_match": 1}])
    assert "acc_norm" in shell("evidence", "inspect", "out", status=2).finding("bad-input")["message"]
    assert shell("evidence", "inspect", "out", "--select", "acc_norm")["metrics"]["accuracy"] == 1
    assert (
        "`f1`"
        in shell("evidence", "inspect", "out", "--select", "acc,f1", status=2).finding("bad-input")["message"]
    )
    shell.write("out/one.jsonl", '{"notes": 1}')
    shell("evidence", "inspect", "out", "--select", "acc_norm", status=2)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "no samples of that"),
        (lambda file: file.write_text("{"), "not JSON"),
        (
            lambda file: file.with_name(file.name.replace("2026", "2027")).write_text(file.read_text()),
            "two files",
        ),
    ],
)
def test_no_task_is_lost_or_taken_twice_in_silence(shell, spoil, cause):
    folder = suite(shell.path / "out")
    spoil(folder / "some__model" / f"samples_task_05_{STAMP}.jsonl")
    assert cause in shell("evidence", "inspect", folder, status=2).finding("bad-input")["message"]


def test_tasks_that_point_different_ways_are_refused(shell):
    folder = lm_eval_folder(shell.path, {"good": {"a": 1}, "bad": {"b": 1}}, lower=["bad"])
    assert (
        "lower is better in some"
        in shell("evidence", "inspect", folder, status=2).finding("bad-input")["message"]
    )


def test_the_collapse_of_one_task_is_worse_however_the_rest_gain(shell):
    before, collapsed, better = (
        suite(shell.path / "a"),
        suite(shell.path / "b", 60, task_07=0),
        suite(shell.path / "c", 60, task_07=36),
    )
    judged = shell("verdict", "--run", before, collapsed, *NO_WORSE, status=1)
    assert judged["verdict"] == "WORSE" and "task_07" in judged["reason"] and judged["runs"][0]["low"] > 0.1
    assert [each["class_name"] for each in judged["classes"]] == TASKS
    assert shell("verdict", "--run", before, collapsed, status=1)["verdict"] == "KILL"
    shell("verdict", "--run", before, better, *NO_WORSE)


def test_by_class_does_the_same_for_one_file_and_takes_the_classes_as_they_are(shell):
    def side(name, right, class_of=lambda n: n // 50):
        return shell.write_rows(
            name, [{"id": n, "class": class_of(n), "correct": right(n)} for n in range(500)]
        )

    before, after = side("a.jsonl", lambda n: n % 2), side("b.jsonl", lambda n: n >= 50)
    shell("verdict", "--run", before, after, *NO_WORSE)
    assert shell("verdict", "--run", before, after, *NO_WORSE, "--by-class", status=1)["verdict"] == "WORSE"
    mixed = side("c.jsonl", lambda n: n >= 50, lambda n: n % 10)
    assert shell("verdict", "--run", before, mixed, *NO_WORSE, "--by-class", status=1).codes() == {
        "items-differ"
    }


def test_a_floor_for_each_task_is_one_rule_and_a_signed_change_goes_by_task(tmp_path):
    team = Team(tmp_path).start(FLOOR.replace("[domains", 'rule = "no-regression"\nmargin = 0.02\n[domains'))

    def add(name, *scores, **own):
        team.write("solver/solve.py", name)
        commit = team.commit()
        return commit, team.by(
            "ci", "evidence", "add", "sums", suite(tmp_path / name, *scores, **own), "--split", "public"
        )

    first, added = add("first")
    assert "threshold" not in added.codes("warning")
    team.propose("benchmarked")
    _, added = add("collapsed", 60, task_07=0)
    assert "by_class.task_07.accuracy is 0.0" in added.finding("threshold")["message"]
    assert team.by("ci", "propose", "change", "sums", "--baseline", first, status=1)["verdict"] == "WORSE"
    add("better", 60)
    team.by("ci", "propose", "change", "sums", "--baseline", first)


def test_a_suite_under_holdout_exec_is_one_access(started):
    started.seal()
    script = (
        "import json, os, sys\n"
        "assert os.environ['HF_DATASETS_CACHE'].startswith(os.environ['TMPDIR'])\n"
        "for row, case in enumerate(map(json.loads, open(sys.argv[1]))):\n"
        "    with open(f'{sys.argv[2]}/t{row % 2}.jsonl', 'a') as out:\n"
        "        print(json.dumps({'input': case['input'], 'correct': row % 4 > 0}), file=out)"
    )
    scored = started.by(
        "alice", "holdout", "exec", "sums", "--", sys.executable, "-c", script, "{cases}", "{out}"
    )
    assert {name: own["accuracy"] for name, own in scored["metrics"]["by_class"].items()} == {
        "t0": 0.5,
        "t1": 1,
    }


def test_a_sealed_case_in_a_suite_of_open_ones_is_still_noticed(started):
    started.seal()
    tasks = {name: {case["input"]: 1 for case in (*cases(3, name), HOLDOUT[0])} for name in "ab"}
    refused = started.by(
        "ci",
        "evidence",
        "add",
        "sums",
        lm_eval_folder(started.home / "out", tasks),
        "--split",
        "public",
        status=1,
    )
    assert refused.codes() == {"split-leak"}
