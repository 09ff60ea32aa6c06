"""What no record of a pinned lane may say."""

import msgspec
import pytest
from support.pinned_simulator import Pinned
from support.simulator import NOWHERE, SUBJECT, Simulator, but

from coregov.commands.drafts import draft_licenses
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.entries import Lane, Pins
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Attempt, Seal
from coregov.verifier.records.proposals import Change, Pair, Party, Ratification
from coregov.verifier.records.sealed_rows import PairedTable, Published
from coregov.verifier.records.trials import Trial

TOTALS = {
    "total": 6,
    "correct": 2,
    "passed": 2,
    "wrong": 1,
    "refused": 1,
    "errors": 1,
    "dropped": 1,
    "accuracy": 0.3,
}
CELLS = [{"cases": 2, "outcome": "correct", "note": {}}, {"cases": 4, "outcome": "wrong", "note": {}}]
CLASSES = {"names": ["a"], **{name: [1] for name in ("n", "correct", "refused", "fabricated")}}


def parses(kind, value):
    try:
        msgspec.convert(canonical.plain(value), kind)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize(
    ("value", "valid"),
    [
        ({"totals": TOTALS, "cells": CELLS}, True),
        ({"totals": TOTALS | {"total": 7}}, False),
        ({"totals": TOTALS | {"by_class": CLASSES}}, False),
        ({"totals": TOTALS | {"total": 10_000_000, "wrong": 9_999_995}}, True),
        ({"totals": TOTALS | {"total": 10_000_001, "wrong": 9_999_996}}, False),
        ({"totals": TOTALS, "cells": CELLS[:1]}, False),
        ({"totals": TOTALS, "cells": [CELLS[0] | {"cases": 1}, CELLS[1] | {"cases": 5}]}, False),
        ({"totals": TOTALS, "cells": [*CELLS, CELLS[1] | {"cases": 0}]}, False),
        ({"totals": TOTALS, "cells": [CELLS[0] | {"cases": 1}] * 2 + CELLS[1:]}, True),
        ({"totals": TOTALS, "cells": CELLS, "baselines": [NOWHERE]}, False),
    ],
)
def test_what_is_published_adds_up(value, valid):
    assert parses(Published, value) == valid


@pytest.mark.parametrize(("cases", "valid"), [(0, False), (1, True), (10_000_000, True), (10_000_001, False)])
def test_a_table_has_as_many_cases_as_a_seal_may(cases, valid):
    assert parses(PairedTable, {"cells": [[0, 1, cases]]}) == valid


def test_only_sealed_rows_are_published_or_restated():
    sim = Pinned()
    seal, run = sim.ready()
    body, plain = canonical.plain(run.body), canonical.plain(sim.evidence("public", {"accuracy": 1}).body)
    unsealed = {name: value for name, value in body.items() if name != "seal"} | {"keyed": "input"}
    failed = {name: value for name, value in body.items() if name != "published"}
    assert [parses(Evidence, each) for each in (body, failed, body | {"restates": NOWHERE})] == [True] * 3
    for value in (
        unsealed,
        failed | {"restates": NOWHERE},
        plain | {"published": body["published"]},
        body | {"metrics": {"a": 1}},
    ):
        assert not parses(Evidence, value)
    assert list(layout.row_files(run.body).values()) == [run.body.sealed.file]
    assert not parses(Seal, canonical.plain(seal.body) | {"keyring": None})
    assert not parses(Attempt, {"number": 0})


def test_the_hidden_adversary_is_a_trial_on_the_holdout():
    trial = {
        "kind": "trial",
        "lane": "sums",
        "subject": SUBJECT,
        "experiment": "adversarial",
        "generator": NOWHERE,
    }
    assert [parses(Trial, trial | {"split": split, "cases": NOWHERE}) for split in ("holdout", "public")] == [
        True,
        False,
    ]


def test_format_1_has_nothing_of_the_levels():
    sim = Simulator(version=1)
    seal, claim = sim.audited()
    newer = Pinned()
    pinned_seal, run = newer.ready()
    sim.evidence("practice")
    license_body = but(draft_licenses(sim.view, "sums")[0], action=None)
    change = Change(
        "sums",
        SUBJECT,
        Party(NOWHERE),
        {"public": Pair(NOWHERE, NOWHERE)},
        "ELEVATE",
        table=PairedTable(((0.0, 1.0, 1),)),
    )
    bodies = [
        *(
            pinned_seal.body,
            run.body,
            newer.scoring(pinned_seal).body,
            newer.strike(pinned_seal, [0]).body,
            change,
        ),
        *(
            but(license_body, **{name: value})
            for name, value in (("action", "serve"), ("holdout", NOWHERE), ("public", NOWHERE))
        ),
        Ratification(claim.id, reran=(NOWHERE,)),
        Trial("sums", SUBJECT, "adversarial", generator=NOWHERE, nonce=NOWHERE),
    ]
    for body in bodies:
        with pytest.raises(ValueError, match="format 1 has no field"):
            sim.sign("alice", body)
    sim.sign("alice", license_body), sim.drop(seal, [0])


def test_a_lanes_scoring_is_its_pinned_files_and_how_it_reads_and_matches():
    lane = Lane("shape", ("solver",))
    assert (
        lane.scoring
        == but(lane, pins=Pins({"public": NOWHERE})).scoring
        == canonical.digest([{}, "input", "answer", "exact"])
    )
