"""When `require` passes, and what it says when it doesn't."""

import datetime

import pytest
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, rows

from coregov.commands.drafts import draft_change, draft_licenses
from coregov.findings import Finding, Refused
from coregov.verifier.claims import Requirement
from coregov.verifier.evaluate import Verification
from coregov.verifier.records import layout
from coregov.verifier.records.items import Source
from coregov.verifier.records.proposals import Party
from coregov.verifier.require import decide

TODAY = datetime.date(2030, 6, 15)


def required(sim, kind="promotion", target="math", subjects=None, **asked):
    requirement = Requirement(kind, target, **{"tier": "benchmarked"} | asked)
    return decide(Verification(sim.facts), requirement, subjects or sim.subjects, TODAY)


def answer(sim, *what, **asked):
    """The codes of the findings, after `holds` if it does."""
    result = required(sim, *what, **asked)
    return " ".join(["holds"] * result.holds + codes(result.findings))


def ago(days):
    return TODAY - datetime.timedelta(days)


def licensed(sim):
    sim.evidence("practice", rows("c" * 38, cases("case", 38), class_="add"))
    sim.accept(draft_licenses(sim.view, "sums")[0])


def test_a_claim_meets_its_own_tier_and_lower_ones_of_its_own_domain():
    sim = Simulator()
    assert answer(sim) == "not-accepted"
    lower = sim.benchmarked()
    assert (required(sim).claim.id, answer(sim, tier="audit-passed")) == (lower.id, "not-accepted")
    _, higher = sim.audited()
    for revision in "abcdefgh":
        sim.accept(sim.draft(revision=revision))
    assert required(sim).claim.id == required(sim, tier="audit-passed").claim.id == higher.id
    assert [answer(sim), answer(sim, tier="expert")] == ["holds", "not-accepted"]
    assert answer(sim, target="prose") == answer(sim, "license", "sums/add") == "not-accepted"


@pytest.mark.parametrize(
    ("kind", "target"), [("promotion", "art"), ("license", "art/add"), ("change", "art")]
)
def test_an_unknown_target_is_refused(kind, target):
    with pytest.raises(Refused, match="art"):
        required(Simulator(), kind, target)


def test_nothing_is_required_of_a_repository_with_no_registry():
    sim = Simulator()
    sim.benchmarked()
    sim.records.remove(sim.root)
    with pytest.raises(Refused, match="no valid root"):
        required(sim)
    assert sim.verification.proposals == []


@pytest.mark.parametrize(
    ("by", "ratifiers", "hint"),
    [("ci", ["bob"], "alice or carol can"), ("alice", ["bob", "carol"], "A reviewer")],
)
def test_a_pending_claim_grants_nothing(by, ratifiers, hint):
    sim = Simulator({"policy": {"quorum": 3}})
    sim.benchmarked(by=by, ratifiers=ratifiers)
    result = required(sim)
    (finding,) = result.findings
    assert (result.claim, result.holds, finding.code) == (None, False, "not-accepted")
    assert "is pending" in finding.message and finding.hint.startswith(hint)


def test_a_retracted_claim_grants_nothing():
    sim = Simulator()
    sim.retract(sim.benchmarked())
    assert answer(sim) == "not-accepted"
    assert required(sim).findings[0].message.endswith("was retracted: A doubt")


def test_a_lapsed_claim_gives_its_fault_once():
    sim = Simulator()
    sim.benchmarked()
    sim.evidence("public", "cw")
    assert (answer(sim), required(sim).claim) == ("threshold", None)


@pytest.mark.parametrize(
    ("subject", "cause"), [(OLDER, "the subject has changed"), (Finding("bad-subject", "dirty", ""), "dirty")]
)
def test_a_claim_holds_only_for_the_code_that_is_shipped(subject, cause):
    sim = Simulator()
    claim = sim.benchmarked()
    (finding,) = required(sim, subjects={"sums": subject}).findings
    assert (finding.code, finding.message.rpartition(": ")[2]) == ("stale", cause)
    sim.retract(claim)
    assert answer(sim, subjects={"sums": subject}) == "not-accepted"


def test_the_rows_are_read_even_if_the_code_that_is_shipped_is_not_checked_out():
    sim = Simulator()
    sim.benchmarked()
    sim.subjects["sums"] = OLDER
    assert answer(sim, subjects={"sums": SUBJECT}) == "holds"
    sim.files.clear()
    assert answer(sim, subjects={"sums": SUBJECT}) == "bad-record"


def test_any_error_in_the_repository_fails_it_with_or_without_a_claim():
    sim = Simulator()
    sim.faults.append(Finding("bad-signature", "A forgery", "Delete it."))
    assert answer(sim) == "bad-signature not-accepted"
    sim.benchmarked()
    assert answer(sim) == "bad-signature"


def test_what_blocks_every_claim_is_not_blamed_on_this_one():
    sim = Simulator()
    sim.remove(sim.benchmarked())
    assert list(required(sim).findings) == sim.verification.blocking != []


def test_a_lapsed_claim_on_another_domain_fails_it_until_that_code_changes():
    sim = Simulator()
    sim.benchmarked()
    sim.evidence("public", "w", lane="words")
    sim.accept(sim.draft(domain="prose"))
    assert answer(sim) == "threshold"
    sim.subjects["words"] = OLDER
    assert (answer(sim), sim.findings()) == ("holds", ["warning threshold"])


def test_it_warns_of_what_was_not_checked_and_not_of_other_records():
    sim = Simulator()
    sim.benchmarked()
    sim.evidence("public", "w", lane="words")
    sim.sign("ci", sim.draft(domain="prose"))
    sim.seal(by="carol")
    sim.pin = None
    assert answer(sim) == "holds unpinned"


def test_a_license_holds_for_its_class_and_for_the_actions_that_it_has_earned():
    sim = Simulator()
    licensed(sim)
    assert answer(sim, "license", "sums/add") == "missing-evidence"
    public = sim.evidence("public", rows("c", ["other"], class_="add"))
    assert answer(sim, "license", "sums/add") == "holds"
    assert answer(sim, "license", "sums/add", action="serve") == "threshold"
    assert answer(sim, "license", "sums/sub") == answer(sim, "license", "words/add") == "not-accepted"
    del sim.files[list(layout.row_files(public.body))[1]]
    assert answer(sim, "license", "sums/add") == "bad-record"


def test_a_change_holds_on_its_lane_against_its_baseline():
    sim = Simulator({"lanes.sums": {"rule": "no-regression", "margin": 0.5}})
    for subject in (OLDER, SUBJECT):
        sim.evidence("public", subject=subject)
    sim.accept(draft_change(sim.view, "sums", Party(OLDER)))
    assert answer(sim, "change", "sums") == "holds"
    assert answer(sim, "change", "sums", baseline=("v1", Party(OLDER))) == "holds"
    for lane, baseline, words in (("words", None, "holds"), ("sums", ("v0", Party(NOWHERE)), "against v0")):
        (finding,) = required(sim, "change", lane, baseline=baseline).findings
        assert (finding.code, finding.message.endswith(words)) == ("not-accepted", True)


@pytest.mark.parametrize(
    ("date", "words"),
    [
        (ago(7), None),
        (ago(-1), None),
        (ago(8), "is from 2030-06-07"),
        (ago(-2), "in the future"),
        (None, "has no date"),
    ],
)
def test_max_age(date, words):
    sim = Simulator()
    sim.evidence("public", date=date)
    sim.accept(sim.draft())
    assert answer(sim) == "holds"
    assert answer(sim, max_age=7) == ("too-old" if words else "holds")
    assert all(words in finding.message for finding in required(sim, max_age=7).findings)


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        pytest.param(lambda sim: sim.evidence("public", date=TODAY), "holds", id="the same cases"),
        pytest.param(
            lambda sim: sim.evidence("public", keys=cases("easy"), date=TODAY), "too-old", id="others"
        ),
        pytest.param(lambda sim: sim.evidence("public", "cc", date=TODAY), "too-old", id="fewer cases"),
        pytest.param(lambda sim: sim.evidence("public", {"accuracy": 1}, date=TODAY), "too-old", id="totals"),
        pytest.param(lambda sim: sim.evidence("public", date=TODAY, subject=OLDER), "too-old", id="old code"),
        pytest.param(lambda sim: sim.withdraw(sim.evidence("public", date=TODAY)), "too-old", id="withdrawn"),
    ],
)
def test_a_later_run_keeps_a_claim_young(again, expected):
    sim = Simulator()
    sim.evidence("public", date=ago(30))
    sim.accept(sim.draft())
    again(sim)
    assert answer(sim, max_age=0) == expected


@pytest.mark.parametrize(("total", "expected"), [(1000, "holds"), (1, "too-old")])
def test_later_totals_keep_a_claim_young_only_if_they_are_of_as_many_cases(total, expected):
    sim = Simulator()
    sim.evidence("public", {"accuracy": 0.9, "total": 1000}, date=ago(30))
    sim.accept(sim.draft())
    sim.evidence("public", {"accuracy": 1, "total": total}, date=TODAY)
    assert answer(sim, max_age=7) == expected


def test_each_cited_run_has_to_be_young_and_a_lower_tier_may_be_the_one_that_is():
    sim = Simulator()
    sim.evidence("public", date=TODAY)
    sim.evidence("holdout", seal=sim.seal(), date=ago(30))
    sim.accept(sim.draft("audit-passed"))
    assert answer(sim, max_age=7) == "too-old"
    lower = sim.accept(sim.draft())
    assert (answer(sim, max_age=7), required(sim, max_age=7).claim.id) == ("holds", lower.id)
    assert answer(sim, tier="audit-passed", max_age=7) == "too-old"


@pytest.mark.parametrize(
    ("old", "expected"), [(OLDER, "holds"), (SUBJECT, "too-old")], ids=["baseline", "subject"]
)
def test_only_the_subject_of_a_change_has_to_be_young(old, expected):
    sim = Simulator({"lanes.sums": {"rule": "no-regression", "margin": 0.5}})
    for subject in (OLDER, SUBJECT):
        sim.evidence("public", subject=subject, date=ago(30) if subject == old else TODAY)
    sim.accept(draft_change(sim.view, "sums", Party(OLDER)))
    assert answer(sim, "change", "sums", max_age=7) == expected


@pytest.mark.parametrize(("model", "expected"), [("small", "holds"), ("large", "too-old")])
def test_a_later_run_of_another_model_keeps_no_claim_young(model, expected):
    sim = Simulator({"lanes.sums": {"model": "small"}})
    sim.evidence("public", date=ago(30))
    sim.accept(sim.draft())
    sim.evidence("public", date=TODAY, source=Source("rows", NOWHERE, model=model))
    assert answer(sim, max_age=7) == expected


def test_the_rows_of_the_run_that_keeps_a_claim_young_have_to_give_its_counts():
    sim = Simulator()
    old = sim.evidence("public", date=ago(30))
    sim.accept(sim.draft())
    failed = sim.evidence("public", "w" * 10)
    sim.records.remove(failed)
    sim.sign("ci", but(failed.body, date=TODAY, rows=but(failed.body.rows, counts=old.body.rows.counts)))
    assert (answer(sim), answer(sim, max_age=7)) == ("holds", "bad-record")
