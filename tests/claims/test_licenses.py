from support.team import HOLDOUT, PUBLIC, results


def rows(name, correct, wrong=0, refused=0, tag="p"):
    outcomes = ["correct"] * correct + ["wrong"] * wrong + ["refused"] * refused
    return [
        {"id": f"{tag}-{name}-{row}", "class": name, "outcome": each} for row, each in enumerate(outcomes)
    ]


def licensed(team, practice):
    team.add("practice", practice)
    [claim] = team.by("ci", "propose", "license", "sums")["ids"]
    team.by("bob", "ratify", claim)
    return claim


def test_practice_earns_one_proposal_which_serves_nothing_until_it_is_ratified(started):
    team = started
    team.add("practice", rows("add", 95, 5, 50) + rows("divide", 20))
    team.add("public", rows("add", 5, 0, 2, tag="public"))
    proposed = team.by("ci", "propose")
    licenses = [body for each in proposed["ids"] if hasattr(body := team.record(each).body, "reliability")]
    assert [(each.class_, each.reliability) for each in licenses] == [("add", 0.860841620)]
    assert any("needs 18 more" in finding["message"] for finding in proposed["findings"])
    team("require", "--license", "sums/add", status=1).finding("not-accepted")

    team.add("practice", rows("add", 0, 0, 500, tag="more"))
    assert team.by("ci", "propose")["new"] == []
    assert team("ledger", "sums")["classes"]["add"]["reliability"] == 0.860841620
    team.by("bob", "ratify")
    team("require", "--license", "sums/add")
    team("require", "--license", "sums/divide", status=1).finding("not-accepted")
    assert (
        "0.99"
        in team("require", "--license", "sums/add", "--action", "serve", status=1).finding("threshold")[
            "message"
        ]
    )


def test_replays_count_once_within_a_file_and_across_files(started):
    started.add("practice", rows("add", 28) * 26)
    started.add("practice", rows("add", 28)[::-1], by="bob")
    assert started("ledger", "sums")["classes"]["add"]["correct"] == 28
    started.by("ci", "propose", "license", "sums", status=1).finding("threshold")
    by_input = [{"input": row["id"], "class": "add", "correct": True} for row in rows("add", 28)]
    started.add("practice", by_input, status=1).finding("split-leak")


def test_serving_needs_public_evidence_and_one_wrong_answer_closes_the_gate(started):
    licensed(started, rows("add", 657))
    serve = ("require", "--license", "sums/add", "--action", "serve")
    started(*serve, status=1).finding("missing-evidence")
    started.add("public", rows("add", 3, tag="public") + rows("divide", 1, 1, tag="public"))
    started(*serve)
    started.add("public", rows("add", 9, 1, tag="again"))
    started(*serve, status=1).finding("threshold")


def test_a_wrong_answer_on_the_holdout_closes_the_gate(started):
    licensed(started, rows("add", 40))
    started.add("public", [{**row, "class": "add"} for row in results(PUBLIC, 20)])
    started("require", "--license", "sums/add")
    started.seal()
    started.add("holdout", results(HOLDOUT, 19))
    assert "holdout" in started("require", "--license", "sums/add", status=1).finding("threshold")["message"]


def test_a_license_lapses_when_later_practice_pulls_the_floor_down(started):
    claim = licensed(started, rows("add", 40))
    started.add("practice", rows("add", 0, 3, tag="later"))
    assert started.state(claim) == "lapsed"
    started("verify", status=1).finding("threshold")


def test_theta_is_per_class_and_no_agent_changes_it(started):
    lane = (
        '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\ntheta = { classes = { b = { propose = 0.7 } } }'
    )
    started.add("practice", rows("c", 40) + rows("b", 20) + rows("a", 20))
    file = started.registry_file(lane)
    started.by("ci", "propose", "amendment", file, "--why", "Easier", status=1).finding("not-authorized")
    started.amend(lane)
    ids = started.by("ci", "propose", "license", "sums")["ids"]
    assert [started.record(each).body.class_ for each in ids] == ["b", "c"]
