import csv

import pytest
from support.logs import lm_eval_row, promptfoo_output, promptfoo_row
from support.practice import convergent_row
from support.shell import Shell


def write_run(shell, name, ids, right, **fields):
    """Rows of which the first `right` are correct. Each field is a template for a row's number."""
    fields = fields or {"id": "q{}"}
    rows = [{**{f: text.format(n) for f, text in fields.items()}, "correct": n - ids[0] < right} for n in ids]
    return shell.write_rows(name, rows).name


@pytest.mark.parametrize("rule", ["replicate", "decide"])
@pytest.mark.parametrize(
    ("baseline", "candidate", "deltas", "ps", "verdict"),
    [
        ("175b_finetuning", "175b_verification", (0.221212, 0.209408), (9.530e-26, 3.939e-21), "ELEVATE"),
        ("175b_finetuning", "6b_verification", (0.062121, 0.024279), (0.002129, 0.276463), "DIRECTIONAL"),
        ("6b_verification", "175b_finetuning", (-0.062121, -0.024279), (0.002129, 0.276463), "KILL"),
    ],
)
def test_the_published_gsm8k_systems(shell, data, rule, baseline, candidate, deltas, ps, verdict):
    rows = list(csv.DictReader((data / "gsm8k" / "four_systems.csv").read_text().splitlines()))
    shell.write_rows("first", rows[:660])
    shell.write_rows("second", rows[660:])
    columns = ("--column", f"correct={candidate}", "--baseline-column", f"correct={baseline}")
    runs = ("--run", "first", "first", "--run", "second", "second")
    result = shell("verdict", *runs, *columns, "--rule", rule, status=int(verdict != "ELEVATE"))
    assert result["verdict"].startswith(verdict)
    assert [run["n"] for run in result["runs"]] == [660, 659]
    assert [run["delta"] for run in result["runs"]] == pytest.approx(deltas, abs=5e-7)
    assert [run["p"] for run in result["runs"]] == pytest.approx(ps, rel=2e-4, abs=0)


def test_no_regression_and_its_text(shell):
    run = ("--run", write_run(shell, "a", range(500), 400), write_run(shell, "b", range(500), 399))
    assert shell("verdict", *run, status=1)["verdict"] == "KILL"
    assert shell("verdict", *run, "--rule", "no-regression", "--margin", 0.02)["verdict"] == "NOT-WORSE"
    unsettled = shell.run("verdict", *run, "--rule", "no-regression", "--margin", 0.005)
    assert unsettled.status == 1
    assert "INCONCLUSIVE" in unsettled.out and "items would settle run 1" in unsettled.out
    shell("verdict", *run, "--rule", "no-regression", status=2)
    shell("verdict", *run, "--margin", 0.02, status=2)


def test_one_run_given_twice_is_no_replication(shell):
    run = ("--run", write_run(shell, "a", range(50), 10), write_run(shell, "b", range(50), 40))
    assert "id q0 of run 2" in shell("verdict", *run, *run, status=1).finding("split-leak")["message"]


def test_a_file_is_not_its_own_baseline(shell):
    write_run(shell, "a", range(500), 400)
    result = shell("verdict", "--run", "a", "./a", "--rule", "no-regression", "--margin", 0.1, status=2)
    assert "itself" in result.finding("bad-input")["message"]


def test_one_file_may_hold_both_sides(shell):
    rows = [promptfoo_row(f"Case {n}", bool(side), column=side) for n in range(9) for side in (0, 1)]
    shell.write_rows("out", [promptfoo_output(rows)])
    sides = ("--baseline-select", "prompt-0", "--select", "prompt-1")
    assert shell("verdict", "--run", "out", "out", *sides, status=1)["runs"][0]["delta"] == 1


def test_row_numbers_pair_one_run_but_cannot_show_that_two_differ(shell):
    runs = [
        ("--run", *(write_run(shell, f"{n}-{right}", range(50 + n), right, note="") for right in (10, 40)))
        for n in (0, 1)
    ]
    assert shell("verdict", *runs[0], status=1)["runs"][0]["delta"] == 0.6
    assert "`input`" in shell("verdict", *runs[0], *runs[1], status=1).finding("split-leak")["hint"]


def test_inputs_decide_what_is_the_same_item(shell):
    def run(name, questions, score):
        return shell.write_rows(name, [lm_eval_row(n, f"Secret{q}", score) for n, q in enumerate(questions)])

    first = ("--run", run("a", range(9), 0), run("b", range(9), 1))
    assert shell("verdict", *first, "--run", run("c", range(9, 18), 0), run("d", range(9, 18), 1))["ok"]
    other_documents = shell("verdict", "--run", "a", "d", status=1)
    overlap = shell(
        "verdict", *first, "--run", run("e", range(8, 17), 0), run("f", range(8, 17), 1), status=1
    )
    assert (other_documents.codes(), overlap.codes()) == ({"items-differ"}, {"split-leak"})
    assert "Secret" not in other_documents.out + overlap.out


def test_files_with_and_without_inputs_meet_by_id(shell):
    write_run(shell, "ids", range(50), 10)
    write_run(shell, "both", range(50), 40, id="q{}", input="Case {}")
    write_run(shell, "inputs", range(50), 40, input="Case {}")
    assert shell("verdict", "--run", "ids", "both", status=1)["runs"][0]["delta"] == 0.6
    assert shell("verdict", "--run", "ids", "inputs", status=1).codes() == {"items-differ"}


def test_the_ledger_of_a_file(shell):
    outcomes = ["correct"] * 95 + ["wrong"] * 5 + ["refused"] * 50
    rows = [
        {"input": f"Sum {n}", "outcome": o, "class": "add", "refusal": "skill"}
        for n, o in enumerate(outcomes)
    ]
    rows += [{"input": f"Rate {n}", "outcome": "correct", "class": "rate"} for n in range(28)] * 26
    rows += [{**convergent_row(7), "outcome": "unchecked", "class": "\x1b[2J"}]
    shell.write_rows("practice", rows)
    classes = shell("ledger", "--file", "practice")["classes"]
    names = ("correct", "wrong", "refused", "reliability", "licensed", "needed", "refusals")
    assert [classes["add"][name] for name in names] == [95, 5, 50, 0.860841620, True, 0, {"skill": 50}]
    assert [classes["rate"][name] for name in ("correct", "licensed", "needed")] == [28, False, 10]
    installed = Shell(shell.path, installed=True)
    (text,) = {installed.run("ledger", "--file", "practice", env={"PYTHONHASHSEED": s}).out for s in "12"}
    assert "0.860841620" in text and "needs 10 more" in text and "t2_precision" in text
    assert "\x1b" not in text


def test_the_ledger_warns_where_it_cannot_see_repeats(shell):
    shell.write("rows.csv", "correct\n1\n1\n")
    assert shell("ledger", "--file", "rows.csv").codes("warning") == {"unidentified"}


def test_inspect_shows_what_would_be_read(shell):
    shell.write("rows.csv", "id,ok,class\n1,1,add\n2,0,add\n")
    result = shell("evidence", "inspect", "rows.csv", "--column", "correct=ok")
    assert (result["format"], result["metrics"]["accuracy"]) == ("csv", 0.5)
    shown = shell.run("evidence", "inspect", "rows.csv", "--column", "correct=ok").out
    lines = [line.split() for line in shown.splitlines()]
    assert ["accuracy", "0.5", "0.09453", "to", "0.9055"] in lines and ["add", "2", "1", "0", "1"] in lines


@pytest.mark.parametrize(
    "command",
    [
        "ledger",
        "ledger lane --file metrics",
        "ledger --file metrics",
        "verdict --run metrics metrics",
        "evidence inspect absent",
        "evidence inspect .",
        "evidence inspect metrics --column correct",
        "evidence inspect metrics --column right=ok",
    ],
)
def test_wrong_usage(shell, command):
    shell.write("metrics", '{"accuracy": 1}')
    shell(*command.split(), status=2).finding("bad-input")
