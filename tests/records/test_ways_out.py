"""Format 2 splits a record over files and chains its events.

Each way for those to come apart has a way out.
"""

import datetime

import pytest
from msgspec.structs import replace
from support.team import HOLDOUT, PUBLIC, cases, results

from coregov.commands import evidence as importing
from coregov.commands.row_files import detached


def staged_rows(team):
    return [path for path in team.git("diff", "--cached", "--name-only").split() if "/rows/" in path]


@pytest.mark.parametrize("honest", [True, False])
def test_a_run_renews_a_claim_only_if_its_rows_give_its_counts(started, honest):
    team, today = started, datetime.datetime.now(datetime.UTC).date()
    good, bad = (team.record(team.add("public", results(PUBLIC, right))["id"]).body for right in (18, 0))
    team.git("reset", "--quiet", "--hard")
    team.forge("ci", replace(good, date=today - datetime.timedelta(100)))
    team.by("bob", "ratify", team.propose("benchmarked"))
    gate = ("require", "math", "--tier", "benchmarked", "--max-age", "30")
    assert "retract the claim" in team(*gate, status=1).finding("too-old")["hint"]
    body, files = detached(good if honest else bad)
    for path, data in files.items():
        team.write(path, data)
    renewal = team.forge("ci", replace(body, rows=replace(body.rows, counts=detached(good)[0].rows.counts)))
    assert team(*gate, status=int(not honest)).codes() == (set() if honest else {"bad-record"})
    assert ("Don't rely" in team.run("show", renewal.id).out) != honest


def test_rows_that_were_damaged_before_their_commit_are_mended_by_a_withdrawal(started):
    evidence = started.add("dev", results(PUBLIC, 3))["id"]
    started.write(staged_rows(started)[0], "{}")
    started.commit()
    assert f"coregov retract {evidence[:12]}" in started("verify", status=1).finding("bad-record")["hint"]
    started.by("bob", "retract", evidence, "--why", "Its rows are lost")
    (started.path / started("verify", status=1).finding("bad-record")["path"]).unlink()
    started("verify")


def test_evidence_that_was_committed_without_its_rows_can_be_restored(started):
    record = started.record(started.add("dev", results(PUBLIC, 3))["id"])
    started.git("rm", "--quiet", "--force", *staged_rows(started))
    started.commit()
    started.git("rm", "--quiet", record.path)
    hint = started("verify", status=1).finding("record-removed")["hint"]
    started.git(*hint.split("`")[1].split()[1:])
    assert "record-removed" not in started("verify", status=1).codes()


def test_an_event_that_is_picked_without_the_one_that_it_follows_says_so(accepted):
    team = accepted
    team.git("branch", "release")
    team.add("holdout", results(HOLDOUT, 3), "--system", "rival")
    team.commit()
    team.by("alice", "holdout", "open", "sums", "--why", "Curious")
    reading = team.commit()
    assert team("require", "math")["findings"] == []
    team.git("switch", "--quiet", "release")
    team.git("cherry-pick", reading)
    assert "event-missing" in team("require", "math", status=1).codes("warning")
    team.git("merge", "--quiet", "--no-edit", "main")
    team("require", "math")


def test_claims_that_a_drop_would_save_are_not_retracted_as_failing(accepted):
    accepted.write("notes.txt", HOLDOUT[0]["input"])
    accepted.commit()
    assert accepted.by("bob", "retract", "--failing", "--why", "Tidy", status=1).codes() == {"holdout-leaked"}
    accepted.by("alice", "holdout", "drop", "sums", "--why", "It leaked")
    accepted("require", "math")


@pytest.mark.parametrize("meanwhile", ["resealed", "retired", "removed"])
def test_the_lane_and_the_seal_are_checked_again_under_the_lock(scored, monkeypatch, meanwhile):
    team, record = scored, importing.record

    def record_later(*arguments, **options):
        if meanwhile == "resealed":
            team.seal(cases(20, "new"))
        elif meanwhile == "retired":
            team.by("alice", "holdout", "drop", "sums", "--all", "--why", "Published")
        else:
            team.amend('remove = ["lanes.sums", "domains.math"]')
        return record(*arguments, **options)

    monkeypatch.setattr(importing, "record", record_later)
    refused = team.add("holdout", results(HOLDOUT, 19), status=1)
    assert refused.codes() == {"unknown-lane" if meanwhile == "removed" else "holdout-unsealed"}
