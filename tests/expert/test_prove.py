"""From `prove` to an accepted claim, and the ways in which that is refused."""

import json
import re
from unittest import mock

import pytest
from msgspec.structs import replace
from support.experts import DOMAIN, broken
from support.solvers import example_cases

import coregov
from coregov.commands.drafts import draft_promotion
from coregov.measuring.protocol import Answer, Declined
from coregov.verifier.records import canonical
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.trials import Trial

pytestmark = pytest.mark.flow
HIDDEN_TRIALS = ["the perturbation trial on holdout", "the adversarial trial on holdout"]


def on_record(team, kind, **fields):
    records = coregov.status(directory=team.path).authority.records.of(kind)
    return [
        each for each in records if all(getattr(each.body, name) == value for name, value in fields.items())
    ]


def measured(team, split):
    found = next(each for each in on_record(team, Evidence, split=split) if each.body.measurement)
    return team.record(found.id)


def swap(team, record, body):
    """Put a hand-signed record in the place of one, as if that had never been written."""
    team.git("reset", "--quiet", "--mixed", "HEAD~")
    (team.path / record.path).unlink()
    return team.forge("ci", body)


def test_prove_runs_each_thing_once_and_the_holdout_last(proved, monkeypatch):
    assert [each["holds"] for each in proved.first["obligations"]] == [True] * 10
    assert proved.first["ran"][-4:] == [
        "the adversarial trial",
        "the holdout run",
        *HIDDEN_TRIALS,
    ]
    monkeypatch.setattr("coregov.measuring.program.run_jobs", lambda *_: pytest.fail("a process was started"))
    again = proved.prove(status=0)
    assert again["ran"] == []
    assert again["obligations"] == proved.first["obligations"]
    assert proved.git("status", "--porcelain") == ""
    assert proved.runs_on_holdout() == 1


def test_nothing_of_the_holdout_is_in_a_record_or_the_output(proved):
    assert proved("holdout", "audit")["leaks"] == []
    written = (
        "".join(file.read_text() for file in proved.path.glob("*/**/*.json"))
        + proved.first.out
        + proved.first.err
    )
    assert not any(case["input"][:60] in written for case in example_cases("holdout"))
    (evidence,) = (each for each in proved.stored("evidence", split="holdout") if "measurement" in each)
    assert "items" not in evidence and "notes" not in evidence["measurement"]
    assert {name for cell in evidence["published"]["cells"] for name in cell["note"]} == {
        "depth",
        "replayed",
        "resolved",
    }
    for trial in proved.stored("trial", split="holdout"):
        probes = [(probe.pop("kind"), probe.pop("outcome"), probe) for probe in trial["probes"]]
        assert probes == sorted(probes) and not any(rest for _, _, rest in probes)


def test_expert_takes_a_replay_by_a_key_holder(proved):
    claim = proved.propose("expert")
    proved.by("alice", "ratify", claim)
    assert proved.state(claim) == "pending"
    assert "wrong-key" in proved.by("carol", "ratify", claim, "--replay", status=1).codes()
    proved.by("bob", "ratify", claim, "--replay")
    proved.commit()
    clone = proved.clone()
    clone("require", "math", "--tier", "expert")
    shown = clone.run("show", "math").out
    assert len(re.findall(r" holds +(recomputed|attested by ci)", shown)) == 10
    assert "naive (a stand-in, not a frontier model)" in shown
    assert "coregov's own generator" in shown
    assert clone("show", "math")["assurance"] == "reproduced"
    # Another system's rows are sealed, so they tell nobody anything. A second attempt is refused.
    proved.add_baseline(system="another model")
    assert proved.prove(status=0)["ran"] == []
    assert proved.by("ci", "run", "sums", "--split", "holdout", status=1).codes() == {"over-budget"}
    assert proved.state(claim) == "accepted"


def test_a_hand_signed_pass_over_failing_rows_is_refused(proved):
    record = measured(proved, "public")
    first, *rest = record.body.items
    assert first.outcome == "correct"
    swap(
        proved,
        record,
        replace(record.body, items=(replace(first, work=replace(first.work, answer="-1")), *rest)),
    )
    assert (
        "obligation-4"
        in proved.by("ci", "propose", "promotion", "math", "--tier", "expert", status=1).codes()
    )
    claim = proved.forge(
        "ci", draft_promotion(coregov.status(directory=proved.path).evidence, "math", "expert")
    )
    proved.forge("bob", Ratification(claim.id, replayed=True))
    assert "1 wrong answer" in proved("verify", status=1).finding("obligation-4")["message"]
    assert proved.state(claim.id) == "lapsed"


def test_a_key_holder_derives_the_cells_again(proved):
    record = measured(proved, "holdout")
    first, *rest = record.body.published.cells
    cells = (replace(first, baselines=("error",)), *rest)
    swap(proved, record, replace(record.body, published=replace(record.body.published, cells=cells)))
    claim = proved.propose("expert")
    assert "cells" in proved.by("bob", "ratify", claim, "--replay", status=1).finding("bad-record")["message"]
    assert not proved.stored("ratification")


def test_a_replay_catches_traces_that_are_not_the_subjects(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "coregov.expert.laboratory.canonical.plain",
            lambda value, plain=canonical.plain: (
                [] if isinstance(value, list) and isinstance(value[0], Answer | Declined) else plain(value)
            ),
        )
        lie = team.by("ci", "run", "sums", "--split", "holdout")["id"]
    assert "sealed rows" in team.by("bob", "replay", lie, status=1).finding("replay-differs")["message"]


def test_each_run_of_a_generator_has_a_nonce_of_its_own(proved, prepared, tmp_path):
    team = prepared.copy(tmp_path / "again")
    team.prove(status=0)
    ours, theirs = (
        {each.body.nonce for each in on_record(one, Trial) if each.body.generator} for one in (proved, team)
    )
    assert None not in ours and not ours & theirs
    first, second = (
        on_record(one, Trial, experiment="adversarial", split=None)[0].body.probes for one in (proved, team)
    )
    assert not {probe.key for probe in first} & {probe.key for probe in second}
    # Seeds that followed from the subject could be chosen, by editing a comment.
    first, second = (on_record(one, Trial, experiment="determinism")[0] for one in (proved, team))
    assert first.body.runs[0].hash_seed != second.body.runs[0].hash_seed
    assert list(proved("replay", first.id)["ids"]) == [first.id]


def test_a_run_on_the_holdout_leaves_prove_only_the_trials(team):
    team.by("ci", "run", "sums", "--split", "holdout")
    assert team.prove(status=0)["ran"][-3:] == ["the adversarial trial", *HIDDEN_TRIALS]
    assert team.runs_on_holdout() == 1


def test_hidden_trials_cannot_be_left_behind_and_drawn_again(team):
    remote = team.clone("--bare", name="remote.git")
    team.git("remote", "add", "origin", remote.path)
    team.by("ci", "prove", "math", "--push", "origin", "--commit")
    before = team.git("log", "--format=%H", "--grep=Record holdout evidence", "-1")
    team.git("push", "--quiet", "origin", f"{before}:refs/heads/again")
    # This clone hears of the first trials only as it is about to push its own access.
    job = remote.clone("--single-branch", "--branch=again", name="job")
    refused = job.by("ci", "prove", "math", "--push", "origin", status=1)
    assert refused["ran"] == [] and "lacks their results" in refused.finding("missing-evidence")["message"]
    assert broken(job.prove()) == [1]
    job.git("pull", "--quiet", team.path, "main")
    assert job.prove(status=0)["ran"] == []


def test_the_holdout_is_not_tried_on_a_branch_that_lacks_a_stricter_expert_table(team):
    team.git("branch", "old")
    team.amend(DOMAIN + "minimum = { adversarial = 100 }\n")
    team.commit()
    team.git("switch", "--quiet", "old")
    assert "test-changed" in team.prove().codes() and team.runs_on_holdout() == 0
    team.commit()
    team.git("merge", "--quiet", "--no-edit", "main")
    team.prove(status=0)


def test_hidden_trials_that_were_cut_short_are_drawn_again_once_reviewers_void_the_access(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "coregov.expert.experiments.hidden_adversarial", mock.Mock(side_effect=KeyboardInterrupt)
        )
        team.prove(status=130)
    team.commit("Keep what there is")
    refused = team.prove()
    assert (refused["ran"], broken(refused)) == ([], [1])
    team.amend(re.search(r"`(void = .*?)`", refused.finding("obligation-1")["hint"])[1])
    assert team.prove(status=0)["ran"] == HIDDEN_TRIALS


@pytest.mark.parametrize(("answer", "status"), [("15", 0), (None, 1)])
def test_reviewers_seal_cases_of_their_own_for_the_adversary(team, answer, status):
    own = [{"input": "Ada has 12 figs. Ada buys 3 figs. How many figs does Ada have now?", "answer": answer}]
    cases = example_cases("a second holdout")
    team.seal(cases, "--adversarial", team.beside(own))
    team.add_baseline([{"input": case["input"], "correct": False} for case in cases])
    result = team.prove(status=status)
    assert broken(result) == [8] * status
    assert ("reviewers.own 1" in result.out) == bool(status)
    assert "Ada has 12 figs" not in result.out + "".join(
        each.read_text() for each in team.path.glob("*/**/*.json")
    )


def test_a_baseline_that_comes_after_the_run_takes_a_restatement(proved):
    proved.add_baseline([{"input": case["input"], "correct": False} for case in example_cases("holdout")])
    assert "holdout restate sums" in proved.prove().finding("obligation-7")["hint"]
    proved.by("ci", "holdout", "restate", "sums")
    assert proved.prove(status=0)["ran"] == []


def test_with_no_sandbox_a_lane_that_states_no_level_is_reported(team, monkeypatch):
    monkeypatch.setenv("COREGOV_SANDBOX", "none")
    assert "no-sandbox" in team.prove(status=0).codes("warning")
    team.by("bob", "ratify", team.propose("expert"), "--replay")
    assert team("require", "math", "--tier", "expert")["assurance"] == "reported"
    assert team("require", "math", "--assurance", "measured", status=1).codes() == {"low-assurance"}


def test_anyone_can_replay_a_public_record(proved):
    (trial,) = on_record(proved, Trial, experiment="adversarial", split=None)
    forged = proved.forge("ci", replace(trial.body, probes=trial.body.probes[1:]))
    public = measured(proved, "public")
    assert [proved("replay", each.id)["ids"] for each in (trial, public)] == [[trial.id], [public.id]]
    assert proved("replay", forged.id, status=1).codes() == {"replay-differs"}
    (baseline,) = on_record(proved, Evidence, system="naive")
    assert proved("replay", baseline.id, status=1).codes() == {"not-measured"}
    proved.cheat("def reply(text):\n    return NO\n")
    assert proved("replay", public.id)["ids"] == [public.id]
    proved.write_rows("public.jsonl", example_cases("public")[1:])
    assert proved("replay", public.id, status=1).codes() == {"test-changed"}


def test_a_failed_trial_stays_until_it_is_withdrawn(proved):
    (trial,) = on_record(proved, Trial, experiment="provenance")
    failed = proved.forge("ci", replace(trial.body, runs=(replace(trial.body.runs[0], traces="0" * 64),)))
    result = proved.prove()
    assert (broken(result), result["ran"]) == ([10], [])
    assert f"coregov retract {failed.id[:12]}" in result.finding("obligation-10")["hint"]
    for each in (failed, trial):
        proved.by("alice", "retract", each.id, "--why", "The machine was faulty")
    assert proved.prove(status=0)["ran"] == ["the provenance trial"]


def test_a_tighter_registry_has_prove_run_what_it_now_lacks(proved):
    proved.amend(DOMAIN + "minimum = { adversarial = 100 }\n")
    assert proved.prove(status=0)["ran"] == ["the adversarial trial", *HIDDEN_TRIALS]
    file = proved.registry_file(DOMAIN.replace("epsilon = 0.1", "epsilon = 0.2"))
    refused = proved.by("alice", "propose", "amendment", file, "--why", "Looser", status=2)
    assert "epsilon" in refused.finding("bad-input")["message"]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("leak", "has leaked"),
        ("drop", "were dropped"),
        ("read", "opened its cases"),
    ],
)
def test_what_spoils_the_holdout(proved, event, cause):
    if event in ("leak", "drop"):
        proved.write("notes.txt", json.dumps(example_cases("holdout")[7]["input"]))
        proved.commit()
    if event == "drop":
        proved.by("alice", "holdout", "drop", "sums", "--why", "It was pasted")
    if event == "read":
        proved.by("alice", "holdout", "open", "sums", "--why", "Curiosity")
    assert cause in proved.prove().finding("obligation-1")["message"]


def test_the_holdout_waits_for_the_baseline_and_for_a_key_holder(proved):
    proved.seal(example_cases("a second holdout"))
    result = proved.prove()
    assert (result.codes(), result["ran"]) == ({"obligation-7"}, [])
    proved.add_baseline(
        [{"input": case["input"], "correct": False} for case in example_cases("a second holdout")]
    )
    assert proved.prove(by="carol").codes() == {"wrong-key"}
    assert proved.runs_on_holdout() == 1
    assert proved.prove(status=0)["ran"] == ["the holdout run", *HIDDEN_TRIALS]


def test_a_later_key_holder_can_replay_the_holdout(proved):
    record = measured(proved, "holdout")
    proved.amend('[reviewers.carol]\nkeys = ["carol.pem.pub"]\nscopes = ["eval", "holdout"]\n')
    assert proved.by("carol", "replay", record.id, status=1).codes() == {"wrong-key"}
    proved.by("alice", "holdout", "rekey", "sums")
    assert proved.by("carol", "replay", record.id)["ids"] == [record.id]
    assert proved.prove(status=0)["ran"] == []
