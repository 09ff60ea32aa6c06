"""Ratings, latencies and costs: read from each format, judged by rules, and compared."""

import json

import pytest
from support.systems import inspect_log, lm_eval_folder
from support.team import PUBLIC, REGISTRY, Team

import coregov
from coregov import MetricSpec

NO_WORSE = ("--rule", "no-regression")
BOTH = ("--metric", "judge=1..5", "--metric", "seconds=lower")
LANE = REGISTRY.replace('"0.5 <= accuracy <= 1"', '"quality.mean >= 4.2", "seconds.p95 <= 2"') + (
    '[lanes.sums.metrics]\nseconds = { better = "lower" }\nquality = { from = "judge", range = [1, 5] }\n'
)


def rows(count=400, judge=5, seconds=0.29, **more):
    return [
        {"id": row, "judge": judge - row % 2, "seconds": seconds * (1 + row % 3 / 10), **more}
        for row in range(count)
    ]


def verdict(shell, before, after, *options, status):
    files = shell.write_rows("a.jsonl", before), shell.write_rows("b.jsonl", after)
    return shell("verdict", "--run", *files, *options, status=status)


def test_each_metric_has_a_mean_a_median_and_a_p95_overall_and_by_class(shell):
    file = shell.write_rows(
        "r.jsonl",
        [{"id": n, "class": "ab"[n % 2], "usage": {"ms": n}, "correct": n < 5} for n in range(1, 21)],
    )
    found = shell("evidence", "inspect", file, "--metric", "ms=lower,from=usage.ms")["metrics"]
    assert found["ms"] == {"mean": 10.5, "median": 10.5, "p95": 19.05}
    assert (found["by_class"]["a"]["ms"]["mean"], found["by_class"]["a"]["accuracy"]) == (11, 0.2)


@pytest.mark.parametrize(("option", "mean"), [("judge=1..5", 3), ("judge=1..5,lower", 5), ("judge", None)])
def test_a_row_with_no_value_counts_at_the_worst_end_of_a_range(shell, option, mean):
    file = shell.write("r.csv", "id,judge\na,5\nb,\n")
    found = shell("evidence", "inspect", file, "--metric", option)["metrics"]
    assert (found["judge"]["mean"], found["errors"]) == (mean, 1)


def test_the_p95_is_of_every_repeat_and_the_mean_of_every_item(shell):
    file = shell.write_rows("r.jsonl", [{"id": "a", "s": s} for s in (1, 1, 1, 9)] + [{"id": "b", "s": 1}])
    assert shell("evidence", "inspect", file, "--metric", "s")["metrics"]["s"] == {
        "mean": 2,
        "median": 1,
        "p95": 7.4,
    }


@pytest.mark.parametrize(
    "text",
    [
        "id,score\na,4.5\nb,3\n",
        "Ratings\n\nID;Score\na;4,5\nb; 3\n\n",
        '\ufeffid\tSCORE\r\na\t"4.5"\r\nb\t3.0\r\n',
    ],
)
def test_a_rating_reads_the_same_however_a_spreadsheet_saved_it(shell, text):
    assert (
        shell("evidence", "inspect", shell.write("r.csv", text), "--metric", "score=1..5")["metrics"][
            "score"
        ]["mean"]
        == 3.75
    )


@pytest.mark.parametrize(
    ("cell", "option", "cause"),
    [
        ("6", "x=1..5", "row 0 (line 2) has a value of x that is not from 1 to 5"),
        ("0.3 s", "x", "no finite number"),
        ("1e400", "x", "no finite number"),
        ('"1,234"', "x", "decimals or thousands"),
        ('1.200\nb,"0,5"', "x", "a point in row 0 (line 2) could mark thousands"),
        ("1", "y", "no row has a value of `y`"),
        ("1", "x=5..1", "metrics.x.range"),
        ("1", "x=fast", "`fast` can't be used"),
        ("1", "errors", "metrics.errors"),
    ],
)
def test_a_value_or_a_metric_that_cannot_be_used_is_named(shell, cell, option, cause):
    refused = shell(
        "evidence", "inspect", shell.write("r.csv", f"id,x\na,{cell}\n"), "--metric", option, status=2
    )
    assert cause in refused.finding("bad-input")["message"]


def test_inspect_offers_the_subjects_time_tokens_and_cost_and_not_the_graders(shell):
    file = shell.write("log.json", inspect_log([5, 4]))
    assert "--metric" in shell("evidence", "inspect", file, status=2).finding("bad-input")["hint"]
    asked = {"judge": MetricSpec(range=(1, 5))} | dict.fromkeys(("seconds", "tokens", "cost"), MetricSpec())
    found = coregov.inspect_results(file, metrics=asked)
    assert [found.metrics[name]["mean"] for name in asked] == [4.5, 0.5, 100, 0.0001]
    assert (found.source.served, found.source.graders) == (("chat-01",), ("judge (judge-01)",))


def test_promptfoo_and_junit_offer_their_times(shell):
    result = {
        "success": True,
        "prompt": {},
        "latencyMs": 250,
        "namedScores": {"tone": 4},
        "response": {"tokenUsage": {"total": 19}},
    }
    asked = dict.fromkeys(("seconds", "tone", "tokens"), MetricSpec())
    found = coregov.inspect_results(shell.write_rows("p.jsonl", [result]), metrics=asked).metrics
    assert [found[name]["mean"] for name in asked] == [0.25, 4, 19]
    result["response"]["cached"] = True
    shell("evidence", "inspect", shell.write_rows("p.jsonl", [result]), "--metric", "seconds", status=2)
    report = shell.write("j.xml", '<testsuite name="s"><testcase name="a" time="1.5"/></testsuite>')
    assert shell("evidence", "inspect", report, "--metric", "seconds")["metrics"]["seconds"]["mean"] == 1.5


@pytest.mark.parametrize(
    ("after", "outcome", "about"),
    [
        (rows(seconds=0.3), "NOT-WORSE", "No metric"),
        (rows(seconds=0.81), "WORSE", "seconds"),
        (rows(judge=4), "WORSE", "judge"),
        (rows(seconds=0.319)[::-1], "INCONCLUSIVE", "seconds"),
    ],
)
def test_quality_and_latency_are_one_gate(shell, after, outcome, about):
    after = [row | {"seconds": row["seconds"] + (row["id"] % 2 - 0.5) / 10} for row in after]
    margins = ("--margin", "judge=0.1", "--margin", "seconds=10%")
    judged = verdict(shell, rows(), after, *NO_WORSE, *BOTH, *margins, status=int(outcome != "NOT-WORSE"))
    assert judged["verdict"] == outcome and about in judged["reason"]


def test_accuracy_is_judged_wherever_rows_have_it(shell):
    options = (*NO_WORSE, "--metric", "seconds=lower", "--margin", "seconds=10%")
    assert verdict(shell, rows(correct=True), rows(correct=False), *options, status=1)["verdict"] == "WORSE"
    verdict(shell, rows(correct=True), rows(correct=True), *options, status=0)
    assert verdict(shell, rows(correct=True), rows(), *options, status=1).codes() == {"missing-evidence"}


@pytest.mark.parametrize(("seconds", "outcome"), [(0.29, "ELEVATE"), (0.6, "KILL")])
def test_the_first_metric_has_to_gain_and_the_rest_be_no_worse(shell, seconds, outcome):
    sides = rows(judge=4), rows(seconds=seconds)
    runs = [
        word
        for run, part in enumerate((slice(200), slice(200, None)))
        for word in (
            "--run",
            *(
                shell.write_rows(f"{run}{n}.jsonl", [row | {"id": f"q{row['id']}"} for row in side[part]])
                for n, side in enumerate(sides)
            ),
        )
    ]
    assert shell("verdict", *runs, *BOTH, status=None)["verdict"] == outcome
    assert shell("verdict", *runs, *BOTH[2:], *BOTH[:2], status=1)["verdict"] != "ELEVATE"


@pytest.mark.parametrize(
    ("margins", "cause"),
    [
        (["judge=0.1"], "no margin for seconds"),
        (["judge=4", "seconds=1"], "margin.judge"),
        (["speed=1"], "margin.speed"),
    ],
)
def test_a_margin_that_cannot_be_used_is_named(shell, margins, cause):
    options = [word for each in margins for word in ("--margin", each)]
    assert (
        cause
        in verdict(shell, rows(), rows(), *NO_WORSE, *BOTH, *options, status=2).finding("bad-input")[
            "message"
        ]
    )


def test_a_log_that_says_lower_is_better_is_believed(shell):
    before, after = (
        lm_eval_folder(
            shell.path / name,
            {"bias": {f"text {n}": float(n < count) for n in range(200)}},
            ["bias"],
            "biased",
        )
        for name, count in (("before", 40), ("after", 120))
    )
    for options in (["--margin", "0.05"], ["--metric", "biased=0..1", "--margin", "biased=0.05"]):
        assert shell("verdict", "--run", before, after, *NO_WORSE, *options, status=1)["verdict"] == "WORSE"
        shell("verdict", "--run", after, before, *NO_WORSE, *options)
    shell("evidence", "inspect", before, "--metric", "biased=higher", status=2)


def test_another_grader_is_refused_and_another_served_model_is_said(shell):
    def judged(status, **other):
        files = (
            shell.write("a.json", inspect_log([5] * 200)),
            shell.write("b.json", inspect_log([5] * 200, **other)),
        )
        return shell("verdict", "--run", *files, *NO_WORSE, *BOTH[:2], "--margin", "judge=0.1", status=status)

    assert judged(0)["remarks"] == []
    assert "by chat-02" in judged(0, served="chat-02")["remarks"][0]
    assert "judge-02" in judged(1, grader="judge-02").finding("grader-differs")["message"]


def test_a_claim_on_ratings_holds_until_a_run_is_slow(tmp_path):
    team = Team(tmp_path).start(LANE)
    assert 'primary = "seconds"' in team.run("registry").out
    fast = [{"input": case["input"], "judge": 5 - row % 2, "seconds": 1} for row, case in enumerate(PUBLIC)]
    assert team.add("public", fast)["metrics"]["quality"]["mean"] == 4.5
    team.by("bob", "ratify", team.propose("benchmarked"))
    team("require", "math", "--tier", "benchmarked")
    team.add("public", [row | {"seconds": 1 + 9 * (place < 2)} for place, row in enumerate(fast)])
    assert "seconds.p95 is 10" in team("verify", status=1).finding("threshold")["message"]


def test_rated_rows_meet_no_rule_about_right_and_wrong(tmp_path):
    team = Team(tmp_path).start(LANE.replace('"seconds.p95 <= 2"', '"wrong == 0"'))
    added = team.add("public", [{"input": case["input"], "judge": 5, "seconds": 1} for case in PUBLIC])
    assert "the metric wrong is missing" in added.finding("threshold")["message"]


def test_a_run_by_another_served_model_is_noticed(tmp_path):
    team = Team(tmp_path).start(LANE)

    def add(**other):
        return team.by(
            "ci",
            "evidence",
            "add",
            "sums",
            team.beside(inspect_log([5] * 9, **other), ".json"),
            "--split",
            "public",
        )

    add()
    team.by("bob", "ratify", team.propose("benchmarked"))
    assert "model-changed" not in add(tokens=101).codes("warning")
    assert "chat-02" in add(served="chat-02").finding("model-changed")["message"]
    assert "model-changed" in team("require", "math", "--tier", "benchmarked").codes("warning")
    assert "chat-02" in json.dumps(team("show", "math")["caveats"])


def test_an_error_earns_nothing_where_lower_is_better(shell):
    log = shell.write("log.json", inspect_log([5] * 4, failed=[0]))
    found = shell("evidence", "inspect", log, "--metric", "judge=1..5", "--metric", "tokens=0..500,lower")
    assert found["metrics"]["tokens"]["mean"] == 200
    folder = lm_eval_folder(shell.path / "out", {"toxic": {"a": 0.0, "b": float("nan")}}, ["toxic"])
    assert shell("evidence", "inspect", folder)["metrics"]["accuracy"] == 0.5
