"""Recording evidence loads only what it needs, and writes what loading everything would."""

import pytest
from support.team import HOLDOUT, PUBLIC, results

from coregov.verifier import record_files


def night(team, number):
    team.write("solver/solve.py", f"VERSION = {number}\n")
    team.commit()
    team.score(public=15 + number % 5, holdout=15 + number % 5)
    team.by("bob", "ratify", claim := team.propose())
    return claim


def checked_to_record(team, monkeypatch, split, rows):
    """How many signatures are checked to record these results."""
    checked, authenticate = [], record_files.authenticate
    with monkeypatch.context() as patch:
        patch.setattr(
            record_files,
            "authenticate",
            lambda files, keys: authenticate(checked.extend(files) or files, keys),
        )
        team.add(split, rows, "--system", f"rival {team.git('rev-parse', 'HEAD')}")
    return len(checked)


@pytest.mark.parametrize(("split", "cases"), [("public", PUBLIC), ("holdout", HOLDOUT)])
def test_no_more_records_are_checked_as_the_nights_go_by(accepted, monkeypatch, split, cases):
    counts = []
    for number in (2, 3):
        night(accepted, number)
        counts.append(checked_to_record(accepted, monkeypatch, split, results(cases, number)))
    assert counts[0] == counts[1] > 0


def test_a_scoring_spares_every_earlier_claim_though_it_loads_few(accepted):
    claims = {accepted.claim, night(accepted, 2), night(accepted, 3)}
    access = accepted.by("ci", "holdout", "announce", "sums", "--system", "rival")["id"]
    assert len(accepted.record(access).body.spares) == 1
    assert set(accepted("show", access)["payload"]["spares"]) == claims
