"""Recording evidence loads only what it needs, and writes what loading everything would."""

import pytest
from support.team import HOLDOUT, PUBLIC, results
from support.ways_out import nothing_written

from coregov.commands.listing import Listing
from coregov.verifier import record_files
from coregov.verifier.git import Repository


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


@pytest.mark.parametrize(
    ("lost", "split", "is_needed"),
    [
        ("proposals/{amendment}/proposal.json", "dev", True),
        ("proposals/{amendment}/ratifications/*", "dev", True),
        ("proposals/evidence/sums/*.json", "dev", True),
        ("proposals/evidence/sums/rows/*", "dev", True),
        ("proposals/evidence/sums/rows/*", "holdout", True),
        ("holdouts/sums/access/*", "holdout", True),
        ("holdouts/sums/access/*", "dev", False),
        ("proposals/{claim}/ratifications/*", "dev", False),
    ],
)
def test_a_committed_file_that_is_gone_stops_a_recording_that_needs_it(accepted, lost, split, is_needed):
    amendment = accepted.amend('[shapes.other]\nrules = ["0.1 <= accuracy <= 1"]\n')
    accepted.commit()
    files = list(accepted.path.glob(lost.format(amendment=amendment, claim=accepted.claim)))
    assert files
    for file in files:
        file.unlink()
    rows = results(HOLDOUT, 19) if split == "holdout" else [{"input": "One and one?", "correct": True}]
    if is_needed:
        with nothing_written(accepted):
            assert accepted.add(split, rows, status=1).codes() == {"history-incomplete"}
        accepted.git("restore", ".")
    accepted.add(split, rows)


@pytest.mark.parametrize(
    "change",
    [
        lambda team: team.write("proposals/evidence/sums/unstaged.json", ""),
        lambda team: team.git("update-index", "--force-remove", "registry/root.json"),
    ],
    ids=["a new file", "the index"],
)
def test_a_listing_is_kept_only_while_nothing_changes(accepted, change):
    listing = Listing(Repository.discover(accepted.path))
    assert listing.is_current
    change(accepted)
    assert not listing.is_current
