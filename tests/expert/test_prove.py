"""From `prove` to an accepted claim, and the ways in which that is refused."""

import json
import re

import pytest
from msgspec.structs import replace
from support.experts import DOMAIN, broken
from support.solvers import example_cases

import coregov
from coregov.commands.drafts import draft_promotion
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.trials import Trial

pytestmark = pytest.mark.flow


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
    assert proved.first["ran"][-3:] == [
        "the adversarial trial",
        "the holdout run",
        "the perturbation trial on holdout",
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
    (trial,) = proved.stored("trial", split="holdout")
    assert {name for item in evidence["items"] for name in item} == {"key", "outcome", "class", "refusal"}
    notes = evidence["measurement"]["notes"].values()
    assert {name for note in notes for name in note} == {"depth", "replayed", "resolved"}
    assert {name for probe in trial["probes"] for name in probe} == {"kind", "outcome", "source"}
    assert evidence["measurement"]["sealed"].startswith("-----BEGIN AGE ENCRYPTED FILE-----")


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
    # A later scoring spares the accepted claim, and bars a new one.
    proved.add_baseline(system="another model")
    assert proved.state(claim) == "accepted"
    assert broken(proved.prove()) == [1]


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


def test_a_replay_catches_what_only_the_measurer_attests(proved):
    record = measured(proved, "holdout")
    row = next(item.key for item in record.body.items if item.outcome == "refused")
    items = tuple(
        replace(each, outcome="correct", refusal=None) if each.key == row else each
        for each in record.body.items
    )
    notes = record.body.measurement.notes
    notes = notes | {row: replace(notes[row], replayed=True, resolved=True)}
    swap(
        proved,
        record,
        replace(record.body, items=items, measurement=replace(record.body.measurement, notes=notes)),
    )
    claim = proved.propose("expert")
    refused = proved.by("bob", "ratify", claim, "--replay", status=1).finding("replay-differs")
    assert f"row {row} was correct, and is refused" in refused["message"]
    assert not proved.stored("ratification")
    assert proved.runs_on_holdout() == 2


def test_a_replay_opens_the_sealed_traces(proved):
    record = measured(proved, "holdout")
    assert proved.by("bob", "replay", record.id[:10])["ids"] == [record.id]
    forged = proved.forge(
        "ci", replace(record.body, measurement=replace(record.body.measurement, sealed="nothing"))
    )
    assert (
        "sealed with it"
        in proved.by("bob", "replay", forged.id, status=1).finding("replay-differs")["message"]
    )


def test_anyone_can_replay_a_public_record(proved):
    (trial,) = on_record(proved, Trial, experiment="adversarial")
    forged = proved.forge("ci", replace(trial.body, probes=trial.body.probes[1:]))
    public = measured(proved, "public")
    assert [proved("replay", each.id)["ids"] for each in (trial, public)] == [[trial.id], [public.id]]
    assert proved("replay", forged.id, status=1).codes() == {"replay-differs"}
    (baseline,) = on_record(proved, Evidence, system="naive")
    assert proved("replay", baseline.id, status=1).codes() == {"not-measured"}
    proved.cheat("def reply(text):\n    return NO\n")
    assert proved("replay", public.id)["ids"] == [public.id]
    proved.write_rows("public.jsonl", example_cases("public")[1:])
    assert "cases have changed" in proved("replay", public.id, status=1).finding("replay-differs")["message"]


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
    assert proved.prove(status=0)["ran"] == ["the adversarial trial"]
    file = proved.registry_file(DOMAIN.replace("epsilon = 0.1", "epsilon = 0.2"))
    refused = proved.by("alice", "propose", "amendment", file, "--why", "Looser", status=2)
    assert "epsilon" in refused.finding("bad-input")["message"]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("leak", "has leaked"),
        ("drop", "were dropped"),
        ("read", "opened its cases"),
        ("import", "outside `coregov run`"),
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
    if event == "import":
        proved.add(
            "holdout", [{"input": case["input"], "correct": True} for case in example_cases("holdout")]
        )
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
    assert proved.prove(status=0)["ran"] == ["the holdout run", "the perturbation trial on holdout"]


def test_a_later_key_holder_can_replay_the_holdout(proved):
    record = measured(proved, "holdout")
    proved.amend('[reviewers.carol]\nkeys = ["carol.pem.pub"]\nscopes = ["eval", "holdout"]\n')
    assert proved.by("carol", "replay", record.id, status=1).codes() == {"wrong-key"}
    proved.by("alice", "holdout", "rekey", "sums")
    assert proved.by("carol", "replay", record.id)["ids"] == [record.id]
    assert proved.prove(status=0)["ran"] == []
