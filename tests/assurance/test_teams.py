"""Honest teams finish, and every place that states a claim states its level."""

import datetime

import pytest
from msgspec.structs import replace
from support.measured import HOLDOUT, PEOPLE, PUBLIC, answered, lane, sums

from coregov.commands import access
from coregov.commands.workspace import Workspace

pytestmark = pytest.mark.flow

SERVE = ("require", "--license", "sums/addition", "--action", "serve")


def test_the_level_is_stated_wherever_the_claim_is(earned):
    claim = earned.accepted
    for level in ("measured", "reproduced"):
        for words in (("require", "math"), ("status",), ("show", "math"), ("report", "--markdown")):
            assert level in earned.run(*words).out
        status = earned("status")
        assert {earned("require", "math")["assurance"], earned("show", claim)["assurance"]} == {level}
        assert (status["assurance"], status["proposals"][0]["assurance"]) == ({"math": level}, level)
        if level == "measured":
            assert earned("require", "math", "--assurance", "reproduced", status=1).codes() == {
                "low-assurance"
            }
            assert earned.by("bob", "ratify", claim, "--replay")["assurance"] == {claim: "reproduced"}
    shown = earned("show", claim)
    assert shown["obligations"] == [] and "Sealed by alice." in shown["caveats"]
    assert "Attempts, on every ref here: 1 of 10." in shown["caveats"]


@pytest.mark.parametrize("read", [False, True])
def test_sealing_warns_of_groups_that_the_lane_does_not_read(new, read):
    public, held = ([case | {"group": row // 2} for row, case in enumerate(own)] for own in (PUBLIC, HOLDOUT))
    team = new.prepare(lane() + 'columns = { group = "group" }\n' * read, None, public=public)
    assert ("unused" in team.seal(held).codes("warning")) is not read


def test_asking_for_a_level_takes_a_pin(earned):
    clone, asked = earned.clone(), ("require", "math", "--assurance", "measured")
    assert (
        clone(*asked, status=1).codes()
        == clone(*asked, "--trust", earned.root[:15], status=1).codes()
        == {"unpinned"}
    )
    clone(*asked, "--trust", earned.root[:16])


def test_a_reproduced_lane_waits_for_a_reviewer_who_did_not_measure(new):
    team = new.prepare(lane(assurance="reproduced"))
    team.measure("public", by="alice"), team.measure("holdout")
    claim = team.claim(replay=False, ratifier="carol")
    team.by("alice", "ratify", claim, "--replay")
    assert team.state(claim) == "pending"
    team.by("bob", "ratify", claim, "--replay")
    assert team("require", "math")["assurance"] == "reproduced"


def test_a_team_whose_only_holdout_key_is_in_ci(new):
    people = (
        PEOPLE.replace('["eval", "holdout"]', '["eval"]')
        + '[reviewers.alice]\nscopes = ["eval", "registry"]\n'
    )
    team = new.prepare(people=people)
    assert team.refused("run", "sums", "--split", "holdout", by="alice") == {"wrong-key"}
    team.earn(replay=False)
    assert (
        team.clone()("require", "math", "--assurance", "measured", "--trust", team.root)["assurance"]
        == "measured"
    )


def test_a_model_that_is_right_95_times_in_100_serves_where_wrong_answers_are_allowed(new):
    team = new.prepare(holdout=sums("many", 400), public=sums("open", 400), practice=sums("practice", 400))
    team.solver("a + b + (a % 20 == 0)")
    assert [team.measure(split)["metrics"]["wrong"] > 10 for split in ("practice", "public", "holdout")] == [
        True
    ] * 3
    claim = team.claim("license", "sums")
    assert "zero_wrong = false" in team(*SERVE, status=1).finding("threshold")["hint"]
    team.amend(lane(zero_wrong=False))
    assert team(*SERVE)["id"] == claim
    team.amend(lane(zero_wrong=False).replace("serve = 0.85", "serve = 0.99"))
    assert "threshold" in team(*SERVE, status=1).codes()


def test_a_key_holder_restates_the_totals_after_a_drop(new):
    wrong_gold = [case | {"answer": "-1"} for case in HOLDOUT[:5]]
    team = new.prepare(holdout=[*wrong_gold, *HOLDOUT[5:]])
    team.measure("public")
    attempt = team.measure("holdout", status=1)["id"]
    rows = team("show", attempt, "--key", team.key("bob"))["opened"]["rows"]["wrong"]
    assert team.refused("holdout", "restate", "sums") == {"attempt-failed"}
    team.by("alice", "holdout", "drop", "sums", "--why", "Typos", *(f"--wrong-gold={row}" for row in rows))
    assert team.refused("holdout", "restate", "sums", by="carol") == {"wrong-key"}
    (restated,) = team.by("ci", "holdout", "restate", "sums")["ids"]
    assert team.evidence(restated).body.published.totals.total == 55
    assert team.refused("holdout", "restate", "sums") == {"no-change"}
    assert "Attempts, on every ref here: 1 of 10." in team("show", team.claim())["caveats"]


def test_a_dropped_case_is_a_lost_right_answer_until_then(team):
    missed = HOLDOUT[:3]
    team.solver(f"a + b + (text[:6] in {[case['input'][:6] for case in missed]})")
    team.measure("public"), team.measure("holdout")
    team.write_rows("notes.jsonl", missed)
    team.commit()
    team.by("alice", "holdout", "drop", "sums", "--why", "They were pasted")
    refused = team.by("ci", "propose", "promotion", "math", status=1).finding("threshold")
    assert "as a lost right answer" in refused["message"] and "holdout restate" in refused["hint"]
    team.by("ci", "holdout", "restate", "sums")
    team.claim()


def test_a_restatement_is_shown_with_the_date_of_its_run(team):
    team.measure("public")
    run = team.evidence(team.measure("holdout")["id"])
    later = run.body.date + datetime.timedelta(100)
    restated = team.forge("ci", replace(run.body, restates=run.id, date=later))
    shown = team.run("show", team.claim(replay=False)).out
    assert restated.id[:12] in shown and str(later) not in shown


def test_a_rekey_carries_the_rows_over(earned):
    earned.amend('[reviewers.carol]\nkeys = ["carol.pem.pub"]\nscopes = ["eval", "holdout"]')
    earned.by("ci", "holdout", "rekey", "sums")
    earned.by("carol", "ratify", earned.accepted, "--replay")
    assert earned("require", "math")["assurance"] == "reproduced"


def test_a_seal_from_before_the_lane_was_raised_takes_a_reviewers_rekey(new):
    team = new.prepare(lane(assurance=None))
    team.amend(lane())
    assert team.refused("holdout", "rekey", "sums") == {"not-authorized"}
    team.by("alice", "holdout", "rekey", "sums")
    team.earn()


def test_sealing_says_what_the_bars_will_take(team):
    outlook = team.seal(sums("fresh", 100))["outlook"]
    assert outlook == (
        "With a budget of 10 attempts, the bars take 91 of 100 right (91.0%). "
        "With 400 cases they would take 85.2%."
    )
    team.amend('[shapes.bar]\nrules = ["0.95 <= accuracy <= 1"]')
    assert "Seal 104 cases or more" in team.seal(sums("few", 100)).finding("too-few-cases")["hint"]


def test_near_copies_in_a_holdout_count_as_one(team):
    cases = sums("fresh")
    sealed = team.seal([*cases, *(case | {"input": f"Problem 2: {case['input']}"} for case in cases[:9])])
    assert "rows 60, 61" in sealed.finding("near-copies")["message"]
    assert team.measure("holdout")["metrics"]["total"] == 60


def test_an_attempt_with_no_result_costs_budget_and_lapses_nothing(earned):
    earned.by("ci", "holdout", "announce", "sums", "--commit")
    assert (
        "Attempts, on every ref here: 2 of 10." in earned("show", earned("require", "math")["id"])["caveats"]
    )


def test_with_no_sandbox_a_run_is_refused_until_reviewers_do_without(team, monkeypatch):
    monkeypatch.setenv("COREGOV_SANDBOX", "none")
    assert "sandbox = false" in team.measure("holdout", status=1).finding("no-sandbox")["hint"]
    file = team.registry_file(lane(sandbox=False))
    assert team.by("alice", "propose", "amendment", file, "--why", "A throwaway machine")["weakens"]
    team.by("alice", "ratify")
    claim = team.earn(replay=False)
    assert "measured with no sandbox" in team.run("require", "math").out
    team.amend(lane())
    assert team.state(claim) == "lapsed"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"assurance": "reported"}, "the level falls from measured to reported"),
        ({"network": ["api.example.com:443"]}, "`network` widens to api.example.com:443"),
        ({"env": ["MODEL_API_KEY"]}, "`env` widens to MODEL_API_KEY"),
        ({"budget": 11}, "budget rises from 10 to 11"),
        ({"zero_wrong": False}, "despite wrong answers"),
    ],
)
def test_what_is_shown_as_a_weakening(team, keys, words):
    amendment = team.by("alice", "propose", "amendment", team.registry_file(lane(**keys)), "--why", "A test")
    assert any(words in each for each in amendment["weakens"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"run": None}, "no `run` command"),
        ({"holdout": "external"}, "external holdout"),
        ({"network": ["https://example.com"]}, "HOST:PORT"),
        ({"network": ["*:443"]}, "HOST:PORT"),
        ({"env": ["COREGOV_KEY"]}, "can't be in the `env`"),
        ({"pinned": ["../outside"]}, "outside the repository"),
        ({"pinned": ["nothing/"]}, "matches no committed file"),
    ],
)
def test_a_lane_that_cannot_be_measured_is_refused(team, keys, words):
    assert (
        words
        in team.by(
            "alice", "propose", "amendment", team.registry_file(lane(**keys)), "--why", "A test", status=1
        ).out
    )


def test_an_amendment_pins_again_only_the_lanes_that_it_names(team):
    first, second, *rest = PUBLIC
    team.write_rows(
        "public.jsonl", [first | {"answer": "0"}, second | {"class": "other"}, *rest[1:], *sums("new", 2)]
    )
    team.commit()
    team.amend("[policy]\nquorum = 1\nself_ratify = false")
    assert team.refused("run", "sums", "--split", "public") == {"test-changed"}
    amendment = team.amend(lane(), ratifiers=[])
    team.commit()
    changes = " ".join(team.clone()("show", amendment)["changes"])
    for words in (
        "2 cases added",
        "1 case removed",
        "1 case changed their answer",
        "1 case changed their class",
    ):
        assert words in changes


def test_the_same_cases_as_a_spreadsheet_saves_them_are_still_the_pinned_ones(team):
    text = (team.path / "public.jsonl").read_text()
    team.write("public.jsonl", "\ufeff" + text.replace("\n", "\r\n\r\n"))
    assert team.measure("public")["metrics"]["total"] == 60


def test_a_gain_over_a_reviewers_system(team):
    for split, cases in (("public", PUBLIC), ("holdout", HOLDOUT)):
        assert team.add(split, answered(cases, False), "--system", "rival", status=1).codes() == {
            "not-authorized"
        }
        team.add(split, answered(cases, False), "--system", "rival", by="alice")
        team.measure(split)
    team.claim("change", "sums", "--baseline", "rival")
    team.commit()
    assert team.clone()("require", "--change", "sums", "--baseline", "rival")["assurance"] == "reproduced"


def test_an_attempt_that_is_sure_to_fail_is_not_spent(team):
    team.amend('[shapes.bar]\nrules = ["wrong <= 2"]')
    assert "as a rate" in team.seal(sums("fresh")).finding("too-few-cases")["hint"]
    assert team.refused("run", "sums", "--split", "holdout") == {"too-few-cases"}
    # 57 of 60 meets this bar as the first attempt, and wouldn't as the second.
    team.amend('[shapes.bar]\nrules = ["accuracy >= 0.82"]')
    team.solver(f"a + b + (text[:6] in {[case['input'][:6] for case in sums('fresh')[:3]]})")
    team.measure("holdout")
    assert "has passed" in team.measure("holdout", status=1).finding("too-few-cases")["message"]


def test_a_reading_on_another_ref_spends_the_holdout_until_it_is_voided(team):
    team.git("switch", "--quiet", "--create", "side")
    reading = team.by("ci", "holdout", "open", "sums", "--why", "A slip", "--commit")["id"]
    team.git("switch", "--quiet", "main")
    assert "on another ref" in team.measure("holdout", status=1).finding("holdout-accessed")["message"]
    team.amend(f'void = ["{reading[:12]}"]')
    team.measure("holdout")


def test_a_seal_does_not_tell_which_near_copies_count(team):
    """They share an answer, so a list of them, or counting the first of a kind, would give answers away."""
    cases = sums("fresh", 40)
    sealed = team.seal([*cases, *(case | {"input": f"Problem 2: {case['input']}"} for case in cases)])
    assert team.record(sealed["id"]).body.terms.copies == 40
    team.solver("0 if text.startswith('Problem') else a + b")
    attempt = team.measure("holdout", status=None)["id"]
    workspace = Workspace(directory=team.path, key=team.key("bob"))
    copies = dict(access.unseal(workspace, "sums").keyring.copies)
    assert sorted(row % 40 for row in copies) == list(range(40)) and min(copies) < 40 <= max(copies)
    assert team.evidence(attempt).body.published is None


def test_a_leak_takes_the_credit_from_its_near_copies_and_sealing_again_does_not_restore_it(team):
    def shuffled(case):
        story, question = case["input"].split(":")
        return case | {"input": f"{' '.join(reversed(story.split()))}:{question}"}

    cases = sums("fresh", 200)
    file = [*cases, *map(shuffled, cases[:12])]
    team.seal(file)
    team.write_rows("leak.jsonl", file[200:])
    team.commit()
    team.by("alice", "holdout", "drop", "sums", "--why", "They were committed", "--commit")
    metrics = team.measure("holdout")["metrics"]
    assert (metrics["correct"], metrics["total"]) == (188, 200)
    assert team.seal(file, "--drop-leaked")["cases"] == 188


def test_a_link_that_would_lead_to_other_code_in_a_checkout_than_in_a_run(team):
    link = team.path / "solver" / "impl"
    team.write("lib/package/__init__.py", "")
    link.symlink_to("../docs/../lib/package")
    team.commit()
    assert team.measure("public", status=2).finding("bad-input")["path"] == "solver/impl"
    link.unlink()
    link.symlink_to("../lib/package")
    team.commit()
    team.measure("public")


@pytest.mark.parametrize(
    ("target", "status"), [("../plain.jsonl", 2), ("unadded.jsonl", 2), ("data.jsonl", 0)]
)
def test_open_cases_that_are_a_link_to_a_file_outside_git(team, target, status):
    team.write_rows("data.jsonl", PUBLIC)
    (team.path / "public.jsonl").unlink()
    (team.path / "public.jsonl").symlink_to(target)
    team.commit()
    team.write_rows(target, PUBLIC)
    team.measure("public", status=status)
    team.write_rows(target, HOLDOUT if status else sums("more"))
    team.by("alice", "propose", "amendment", "--pin", "sums", "--why", "New cases", status=status)
