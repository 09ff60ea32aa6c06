"""The level of a claim, and what `require` asks of each kind from `measured` up."""

import datetime
from itertools import permutations

import pytest
from support.pinned_simulator import LANE, RIGHT, TODAY, Pinned, right
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, ids, member, rows

from coregov.commands import statements
from coregov.commands.drafts import draft_change, draft_licenses
from coregov.findings import Finding, Refused
from coregov.verifier.claims import Requirement
from coregov.verifier.claims import change as changes
from coregov.verifier.claims.license import class_tally, earns_serve, use_faults
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.records.proposals import Pair, Party
from coregov.verifier.records.sealed_rows import PairedTable

MISSING = "missing-evidence"
LICENSE, CHANGE, AGAINST = ("license", "sums/even"), ("change", "sums"), {"baseline": ("main", Party(OLDER))}


@pytest.mark.parametrize(
    ("ratifier", "said", "level"),
    [
        ("bob", {"replayed": True}, "reproduced"),
        ("bob", {}, "measured"),
        ("bob", {"reran": (NOWHERE,)}, "measured"),
        ("carol", {"replayed": True}, "measured"),
        ("alice", {"replayed": True}, "measured"),
    ],
)
@pytest.mark.parametrize("demanded", ["measured", "reproduced"])
def test_reproduced_takes_a_replay_by_a_key_holder_who_did_not_measure(ratifier, said, level, demanded):
    sim = Pinned(assurance=demanded)
    sim.ready(by="alice")
    claim = sim.claim(ratifiers=[ratifier], **said)
    assert (sim.level(claim), sim.state(claim)) == (
        level,
        "accepted" if demanded in ("measured", level) else "pending",
    )


def test_open_cases_are_reproduced_with_no_key_but_not_by_an_old_coregov():
    sim = Pinned()
    sim.ran("public")
    claim = sim.accept(sim.draft(), ratifiers=[])
    sim.version = 1
    sim.ratify(claim, "bob", replayed=True)
    assert sim.level(claim) == "measured"
    sim.version = 2
    sim.ratify(claim, "carol", replayed=True)
    assert sim.level(claim) == "reproduced"


def test_the_measurer_stays_one_behind_a_restatement():
    sim = Pinned()
    _, run = sim.ready(by="bob", published=None)
    sim.restate(run, by="alice")
    claim = sim.claim(ratifiers=["alice", "bob"], replayed=True)
    assert sim.level(claim) == "measured"


@pytest.mark.parametrize(("by", "level"), [("ci", "measured"), ("alice", "measured"), ("bob", "reproduced")])
def test_a_restatement_after_the_proposal_is_reproduced_only_if_another_reviewer_made_it(by, level):
    for demanded in ("measured", "reproduced"):
        sim = Pinned(assurance=demanded)
        seal, run = sim.ready(right(38), by="alice")
        claim = sim.claim(replayed=True)
        sim.drop(seal, [39]), sim.restate(run, by=by)
        holds = demanded in ("measured", level)
        assert (sim.state(claim), sim.level(claim)) == (
            ("accepted", level) if holds else ("lapsed threshold", "reported")
        )
        assert sim.level(sim.claim(ratifiers=["bob"], replayed=True)) == (
            "measured" if by == "bob" else "reproduced"
        )


def test_raising_a_lane_holds_its_claims_to_the_new_level():
    sim = Pinned()
    sim.ready()
    claim = sim.claim()
    sim.amend({"lanes.sums": {"assurance": "reproduced"}})
    assert sim.state(claim) == "pending"
    old = Simulator(version=1)
    claim = old.benchmarked()
    old.version = 2
    old.amend({"lanes.sums": LANE | {"assurance": None}})
    assert (old.state(claim), old.judged(claim).assurance) == ("accepted", "reported")
    old.amend({"lanes.sums": LANE})
    assert "not-measured" in old.state(claim)


def test_a_claim_in_format_1_is_reported_whatever_it_cites():
    sim = Pinned(version=1)
    sim.version = 2
    sim.ran("public")
    sim.version = 1
    claim = sim.accept(sim.draft())
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")


def test_a_claims_level_is_the_lowest_of_its_lanes():
    sim = Pinned({"domains.math": {"lanes": ["sums", "words"]}})
    sim.ran("public"), sim.evidence("public", lane="words")
    claim = sim.accept(sim.draft(), replayed=True)
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")
    sim.amend({"domains.math": {"lanes": ["sums"]}, "lanes.words": None, "domains.prose": None})
    assert "unknown-lane" in sim.state(claim)


def test_require_asks_for_a_level_and_a_pin():
    sim = Pinned()
    sim.ready()
    sim.claim()
    assert [sim.unmet(assurance=each) for each in (None, "reported", "measured", "reproduced")] == [
        [],
        [],
        [],
        ["low-assurance"],
    ]
    assert "--replay" in sim.require(assurance="reproduced").findings[0].hint
    best = [sim.accept(sim.draft("audit-passed", revision=name), replayed=name == "3") for name in "123456"][
        2
    ]
    assert (sim.require().claim.id, sim.require().assurance, sim.require("promotion", "prose").assurance) == (
        best.id,
        "reproduced",
        None,
    )
    for pin, unmet in ((sim.pin[:16], []), (sim.pin[:15], ["unpinned"]), (None, ["unpinned"])):
        sim.pin = pin
        assert (sim.unmet(assurance="reported"), sim.unmet()) == (unmet, [])


@pytest.mark.parametrize(
    ("assurance", "imported", "ignored", "severity", "level"),
    [
        ("measured", False, True, "error", "measured"),
        (None, False, True, "warning", "reported"),
        (None, True, False, "warning", "reported"),
    ],
)
def test_an_untracked_file_is_an_error_where_the_lane_is_measured(
    assurance, imported, ignored, severity, level
):
    sim, asked = Pinned(assurance=assurance), []
    sim.evidence("public", RIGHT) if imported else sim.ran("public")
    sim.accept(sim.draft())
    required = sim.require(
        tier="benchmarked", untracked=lambda *call: asked.append(call) or Finding("", "", "", "solver/a")
    )
    assert [(each.code, each.severity) for each in required.findings] == [("untracked", severity)]
    assert (asked, required.assurance) == ([(sim.lane, ignored)], level)


def test_a_retraction_on_another_ref_stops_require_unless_the_claim_follows_it():
    sim = Pinned()
    sim.ready()
    first = sim.claim()
    sim.move_away(sim.retract(first, by="bot"))
    assert sim.unmet() == []
    retraction = sim.retract(first)
    sim.move_away(retraction)
    assert (sim.state(first), sim.unmet()) == ("accepted", ["retracted"])
    second = sim.accept(but(first.body, after=ids(retraction)))
    assert (sim.require().claim.id, sim.unmet()) == (second.id, [])


def test_a_new_attempt_renews_a_claim_and_a_restatement_does_not():
    sim, old = Pinned(), TODAY - datetime.timedelta(10)
    seal = sim.sealed()
    sim.ran("public", date=TODAY)
    run = sim.attempt(seal, date=old)
    sim.claim()
    sim.strike(seal, [0]), sim.restate(run, date=TODAY)
    assert (sim.unmet(max_age=10), sim.unmet(max_age=9)) == ([], ["too-old"])
    sim.attempt(seal, date=TODAY)
    assert sim.unmet(max_age=9) == []


def license_of(sim):
    return next(each for each in draft_licenses(sim.view, "sums") if each.class_ == "even")


def practised(holdout=RIGHT, practice="c" * 60, public=RIGHT, changes=None, **lane):
    sim = Pinned({"shapes.most": {"rules": ["accuracy >= 0.1"]}, **(changes or {})}, **lane)
    sim.ran("practice", practice)
    public and sim.ran("public", public)
    sim.held = sim.sealed()
    sim.run = holdout and sim.attempt(sim.held, holdout)
    return sim


@pytest.mark.parametrize(
    ("given", "lacks", "to_serve"),
    [
        ({}, [], []),
        ({"holdout": None}, [MISSING], None),
        ({"holdout": right(0)}, ["attempt-failed"], None),
        ({"holdout": right(30)}, ["threshold"], None),
        ({"holdout": right(20, "r")}, [], ["threshold"]),
        ({"holdout": right(20, "r"), "coverage": 0.6}, ["threshold"], None),
        ({"holdout": right(39)}, [], ["threshold"]),
        ({"holdout": right(39), "zero_wrong": False}, [], []),
        ({"holdout": right(36), "zero_wrong": False}, [], ["threshold"]),
        ({"public": "c" * 99 + "w", "zero_wrong": False}, [], []),
        ({"public": right(36), "zero_wrong": False}, [], ["threshold"]),
        ({"practice": "c" * 29}, ["too-few-cases"], None),
        ({"practice": "c" * 29 + "r"}, [], ["threshold"]),
        ({"public": "c" * 29}, ["too-few-cases"], None),
        ({"public": None}, [], [MISSING]),
        ({"public": None, "assurance": "reproduced"}, [MISSING], None),
    ],
)
def test_a_measured_license(given, lacks, to_serve):
    sim = practised(**given)
    assert sim.lacks(license_of(sim)) == lacks
    if not lacks:
        sim.accept(license_of(sim))
        assert sim.unmet(*LICENSE, action="serve") == to_serve


def test_a_license_is_used_on_enough_open_cases_that_coregov_ran():
    sim = practised(public=None)
    claim = sim.accept(license_of(sim), replayed=True)
    sim.evidence("public", rows(RIGHT, cases("public", 40), class_="even"))
    assert sim.unmet(*LICENSE) == [MISSING, "not-measured"]
    sim.ran("public", "c" * 29)
    assert sim.unmet(*LICENSE) == ["too-few-cases"]
    sim.ran("public", "c" * 30)
    assert (sim.unmet(*LICENSE), sim.level(claim)) == ([], "measured")
    assert sim.level(sim.accept(license_of(sim), replayed=True)) == "reproduced"


def test_a_license_rests_on_the_runs_that_it_cites():
    sim = practised()
    body = license_of(sim)
    baseline = sim.attempt(sim.held, baseline=True, by="bob")
    assert [
        sim.lacks(but(body, **change))
        for change in ({"holdout": baseline.id}, {"holdout": NOWHERE}, {"public": NOWHERE})
    ] == [[MISSING]] * 3
    sim.sight(sim.held, [0])
    assert sim.lacks(body) == ["holdout-leaked"]


def test_a_license_cannot_rest_on_a_restatement_that_does_not_apply():
    sim = practised(right(0))
    said = but(
        sim.statement(sim.held, rows(RIGHT, map(str, range(40)), class_="even"), 0.025), drops=(NOWHERE,)
    )
    body = but(license_of(sim), holdout=sim.restate(sim.run, published=said).id)
    assert sim.lacks(body) == ["attempt-failed"]
    body = but(body, after=ids(sim.withdraw(sim.run)))
    assert sim.lacks(body) == [MISSING]


@pytest.mark.parametrize("change", ["coverage", "theta", "drop"])
def test_what_a_class_cleared_has_to_be_restated_after_a_change(change):
    sim = practised(right(39, "r"))
    claim = sim.accept(license_of(sim))
    edits = {"coverage": {"coverage": 0.5}, "theta": {"theta": {"propose": 0.86, "serve": 0.87}}}
    sim.amend({"lanes.sums": edits[change]}) if change in edits else sim.drop(sim.held, [39])
    assert sim.state(claim) == "lapsed threshold"
    sim.restate(sim.run)
    assert sim.state(claim) == "accepted"


def test_a_class_is_free_of_wrong_answers_if_the_attempt_says_so():
    for other, unmet in (("odd", []), (None, ["threshold"])):
        sim = practised(holdout=None)
        keys = map(str, range(41))
        sim.attempt(
            sim.sealed("more", 41), [*rows(RIGHT, keys, class_="even"), *rows("w", ["40"], class_=other)]
        )
        sim.accept(license_of(sim))
        assert sim.unmet(*LICENSE) == unmet


def test_a_license_on_a_lane_that_is_only_pinned_is_reported():
    for holdout, unmet, wrong_allowed in (
        (RIGHT, [], []),
        (right(39), ["threshold"], []),
        (right(25), ["threshold"], ["threshold"]),
        (right(0), ["threshold"], ["attempt-failed"]),
    ):
        sim = practised(holdout, assurance=None)
        claim = sim.accept(license_of(sim))
        assert (claim.body.holdout, sim.level(claim), sim.unmet(*LICENSE)) == (None, "reported", unmet)
        sim.amend({"lanes.sums": {"zero_wrong": False}})
        assert sim.unmet(*LICENSE) == wrong_allowed


def test_one_that_reaches_measured_there_is_so_only_for_a_use_that_does():
    sim = practised(right(20, "r"), assurance=None)
    claim = sim.accept(but(license_of(sim), holdout=sim.run.id))
    assert [
        sim.level(claim),
        *(sim.require(*LICENSE, action=each).assurance for each in ("propose", "serve")),
    ] == ["measured", "measured", "reported"]


def reported(**lane):
    sim = Pinned(assurance=None, pins=None, **lane)
    sim.add = lambda split, letters, start=0, **fields: sim.evidence(
        split, rows(letters, cases(split, 999)[start:], class_="even"), **fields
    )
    return sim


def test_reviewers_ratify_the_action():
    sim = reported()
    sim.add("public", "c"), sim.add("practice", "c" * 15)
    first = sim.accept(license_of(sim))
    unearned = sim.accept(but(first.body, action="serve"))
    sim.add("practice", "c" * 60, 15)
    assert (first.body.action, sim.state(unearned), sim.unmet(*LICENSE, action="serve")) == (
        "propose",
        "accepted",
        ["not-accepted"],
    )
    sim.accept(but(license_of(sim), action="propose"))
    assert sim.unmet(*LICENSE, action="serve") == ["not-accepted"]
    sim.accept(but(license_of(sim), action=None))
    assert (license_of(sim).action, sim.unmet(*LICENSE, action="serve")) == ("serve", [])


def test_where_wrong_answers_are_allowed_a_reported_license_needs_rows_that_clear_theta():
    sim = reported(zero_wrong=False)
    sim.add("public", right(39)), sim.add("practice", "c" * 60)
    sim.accept(license_of(sim))
    assert sim.unmet(*LICENSE) == []
    seal = sim.seal(cases("held", 40))
    assert sim.unmet(*LICENSE) == [MISSING]
    sim.evidence("holdout", rows(right(33), map(str, range(40)), class_="even"), seal=seal)
    assert sim.unmet(*LICENSE) == []
    sim.drop(seal, [0, 1, 2])
    assert sim.unmet(*LICENSE) == ["threshold"]
    sim.strike(seal, range(33, 40))
    assert sim.unmet(*LICENSE) == []
    sim.evidence("public", {"accuracy": 1})
    assert sim.unmet(*LICENSE) == ["threshold"]


def test_a_wrong_answer_to_a_case_with_wrong_gold_is_none():
    sim = reported()
    sim.add("public", "c"), sim.add("practice", "c" * 60)
    sim.accept(license_of(sim))
    seal = sim.seal()
    sim.evidence("holdout", "c" * 9 + "w", seal=seal)
    assert sim.unmet(*LICENSE) == ["threshold"]
    sim.strike(seal, [9])
    assert sim.unmet(*LICENSE) == []


def test_a_class_answers_for_its_own_items_and_for_misses_with_no_class():
    items = [*rows("ccrwe", "abcde", class_="even"), *rows("cwr", "fgh", class_="odd"), *rows("crwu", "ijkl")]
    assert [
        (each.correct, each.wrong, each.refused)
        for each in (class_tally(items, name) for name in ("even", "unclassified"))
    ] == [(2, 4, 1), (1, 2, 1)]


def compared(before, after=RIGHT, **lane):
    sim = Pinned(**lane)
    sim.held = sim.sealed()
    sim.ran("public", right(0), subject=OLDER), sim.ran("public")
    sim.runs = (
        sim.attempt(sim.held, before, party=OLDER, baseline=True, by="bob"),
        sim.attempt(sim.held, after),
    )
    return sim


def change_of(sim):
    table = statements.table_of(*(sim.items[each.body.sealed] for each in sim.runs), sim.counting(sim.held))
    return sim.tabled(draft_change(sim.view, "sums", Party(OLDER)), table, sim.held)


@pytest.mark.parametrize(
    ("gains", "totals", "lacks"), [(6, 0, []), (5, 0, ["threshold"]), (6, 1, ["threshold"]), (7, 1, [])]
)
def test_a_changes_test_on_the_holdout_pays_for_the_attempts(gains, totals, lacks):
    sim = compared(right(40 - gains))
    totals and sim.scoring(sim.held, "3" * 64, attempt=(1, 0))
    assert sim.lacks(change_of(sim)) == lacks


def test_a_change_may_rest_on_an_attempt_that_missed_the_bars():
    sim = compared(right(0), right(20))
    claim = sim.accept(change_of(sim), replayed=True)
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reproduced")
    assert changes.judgement(sim.view, claim.body).stricter == {"holdout": 0.05}
    assert (sim.unmet(*CHANGE), sim.unmet(*CHANGE, **AGAINST)) == (["no-baseline"], [])
    assert sim.judged(sim.accept(claim.body, by="bot")) is None


def test_a_table_is_of_an_attempt_and_of_all_its_cases():
    sim = compared(right(0))
    body = change_of(sim)
    free = sim.attempt(sim.held, baseline=True, by="bob")
    body = sim.tabled(body, body.table, sim.held)
    assert sim.lacks(but(body, table=None)) == [MISSING]
    assert sim.lacks(sim.tabled(body, PairedTable(((0.0, 1.0, 39),)), sim.held)) == ["digest-mismatch"]
    assert sim.lacks(but(body, evidence={**body.evidence, "holdout": Pair(sim.runs[0].id, free.id)})) == [
        MISSING
    ]
    assert sim.lacks(but(body, evidence={"public": body.evidence["public"]})) == [MISSING]
    sim.ran("public", right(3))
    assert sim.lacks(body) == ["threshold"]


@pytest.mark.parametrize("side", [SUBJECT, OLDER])
def test_a_run_that_the_table_leaves_out_stops_a_change_until_it_has_its_quorum(side):
    sim = compared(right(0))
    body = change_of(sim)
    sim.restate(sim.runs[1])
    assert sim.lacks(body) == []
    claim = sim.accept(body)
    sim.attempt(sim.held, party=side, baseline=True, by="bob")
    assert (sim.lacks(body), sim.state(claim)) == ([MISSING], "accepted")


def test_a_baseline_costs_no_budget_where_a_change_cites_it():
    sim = compared(right(0))
    sim.scoring(sim.held, "3" * 64)
    assert sim.lacks(change_of(sim)) == []


def test_a_table_hides_no_run_whose_rows_are_open():
    sim = Pinned(assurance=None, pins=None, rule="no-regression", margin=0.3)
    seal = sim.seal(cases("held", 40))
    sim.evidence("public", RIGHT, subject=OLDER), sim.evidence("public", RIGHT)
    body = draft_change(sim.view, "sums", Party(OLDER))
    sim.evidence("holdout", RIGHT, seal=seal, subject=OLDER), sim.evidence("holdout", right(0), seal=seal)
    table = PairedTable(((1.0, 1.0, 40),))
    assert (sim.lacks(body), sim.lacks(but(body, table=table))) == (["threshold"], [MISSING])
    assert sim.lacks(but(draft_change(sim.view, "sums", Party(OLDER)), table=table)) == [MISSING]


def test_sealed_and_open_rows_are_not_paired():
    sim = compared(right(0), assurance=None)
    body = change_of(sim)
    plain = sim.evidence("holdout", right(0), seal=sim.held, subject=OLDER)
    assert sim.lacks(body) == []
    assert sim.lacks(
        but(body, table=None, evidence={**body.evidence, "holdout": Pair(plain.id, sim.runs[1].id)})
    ) == [MISSING]
    pieces = [
        *sim.view.pieces("sums", Party(OLDER), "holdout", baselines=True),
        *sim.view.pieces("sums", Party(SUBJECT), "holdout"),
    ]
    assert all(
        sim.view.same_cases(one, other) == (bool(one.body.sealed) == bool(other.body.sealed))
        for one in pieces
        for other in pieces
    )


def test_a_drop_after_the_table_costs_the_candidate_wherever_that_is_worst():
    table = PairedTable(((0.0, 0.0, 1), (0.0, 1.0, 2), (1.0, 1.0, 2)))

    def scores(*how):
        return sorted((old.score, new.score) for old, new in zip(*changes.pairs_of(table, *how), strict=True))

    assert scores() == [(0, 0), (0, 1), (0, 1), (1, 1), (1, 1)]
    assert scores(1, False) == [(0, 0), (0, 1), (0, 1), (1, 0), (1, 1)]
    assert scores(1, True) == [(0, 0), (0, 0), (0, 1), (1, 1), (1, 1)]
    sim = compared(right(33))
    body = change_of(sim)
    sim.drop(sim.held, [39])
    assert (sim.lacks(body), sim.lacks(change_of(sim))) == (["threshold"], [])


@pytest.mark.parametrize("assurance", ["measured", None])
def test_a_measured_change_is_shown_on_the_holdout_wherever_the_lane_had_one(assurance):
    sim, demanded = Pinned(assurance=assurance, rule="no-regression", margin=0.3), bool(assurance)
    sim.ran("public", subject=OLDER), sim.ran("public"), sim.sealed("other", lane="words")
    claim = sim.accept(body := draft_change(sim.view, "sums", Party(OLDER)))
    assert sim.require(*CHANGE, **AGAINST).assurance == "measured"
    sim.drop(seal := sim.sealed())
    assert (sim.state(claim), sim.lacks(body)) == ("accepted", [MISSING] * demanded)
    assert sim.unmet(*CHANGE, **AGAINST, assurance="measured") == [MISSING if demanded else "low-assurance"]
    # A later attempt that nobody has compared says nothing against it.
    if demanded:
        sim.attempt(seal, right(0))
        assert sim.state(claim) == "accepted"


def test_wrong_gold_leaves_both_sides_of_a_reported_change():
    sim = Pinned(assurance=None, pins=None)
    seal = sim.seal(cases("held", 40))
    sim.evidence("public", right(0), subject=OLDER), sim.evidence("public", RIGHT)
    (
        sim.evidence("holdout", "w" * 6 + "c" * 34, seal=seal, subject=OLDER),
        sim.evidence("holdout", right(38), seal=seal),
    )
    assert codes(changes.faults(sim.view, draft_change(sim.view, "sums", Party(OLDER)))) == ["threshold"]
    sim.strike(seal, [38, 39])
    assert sim.lacks(draft_change(sim.view, "sums", Party(OLDER))) == []


TWO_LANES = {"domains.math": {"lanes": ["sums", "words"]}}


@pytest.mark.parametrize(
    ("sandbox", "ran", "words"),
    [(True, True, "measured"), (False, True, "measured with no sandbox"), (False, False, "reported")],
)
def test_a_level_that_was_reached_with_no_sandbox_says_so(sandbox, ran, words):
    sim = Pinned(assurance=None, sandbox=sandbox)
    sim.ran("public") if ran else sim.evidence("public")
    claim = sim.judged(sim.accept(sim.draft()))
    assert (claim.level_in_words, claim.unsandboxed) == (words, () if sandbox else ("sums",))


@pytest.mark.parametrize(("ran", "level"), [(True, "measured"), (False, "reported")])
def test_a_measured_lane_does_not_lift_one_that_is_only_pinned(ran, level):
    sim = Pinned(TWO_LANES | {"lanes.words": {"run": ["solve"], "pins": LANE["pins"]}})
    sim.ran("public")
    sim.ran("public", lane="words") if ran else sim.evidence("public", RIGHT, lane="words")
    claim = sim.accept(sim.draft())
    assert (sim.state(claim), sim.level(claim)) == ("accepted", level)


def test_a_use_that_fails_shows_no_level_beyond_what_all_the_lanes_demand():
    sim = Pinned(TWO_LANES | {"lanes.words": {"run": ["solve"], "pins": LANE["pins"]}})
    sim.ran("public"), sim.ran("public", lane="words")
    sim.accept(sim.draft())
    assert [sim.require(tier="benchmarked", max_age=days).assurance for days in (None, 7)] == [
        "measured",
        "reported",
    ]


def test_ignored_files_are_looked_for_on_the_measured_lane_of_a_reported_claim():
    sim, asked = Pinned(TWO_LANES), []
    sim.ran("public"), sim.evidence("public", lane="words")
    sim.accept(sim.draft())
    sim.require(tier="benchmarked", untracked=lambda *call: asked.append(call))
    assert [(lane.subject, strict) for lane, strict in asked] == [(("solver/",), True), (("writer/",), False)]


def test_an_event_spares_a_claims_level_only_once_it_has_its_quorum():
    sim = Pinned(assurance=None)
    seal, _ = sim.ready(budget=1)
    claim = sim.claim(ratifiers=[])
    sim.scoring(seal, OLDER, attempt=(1, 0), spares=[claim])
    assert (sim.state(claim), sim.level(claim)) == ("pending", "reported")
    sim.ratify(claim, "bob")
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "measured")


def test_a_later_attempt_that_passes_leaves_a_claim_reproduced():
    sim = Pinned()
    seal, _ = sim.ready()
    claim = sim.claim(replayed=True)
    sim.attempt(seal)
    assert sim.level(claim) == "reproduced"


def test_a_claim_on_open_rows_of_the_holdout_is_only_reported():
    sim = Pinned(assurance=None)
    sim.ran("public"), sim.evidence("holdout", RIGHT, seal=sim.sealed())
    claim = sim.claim()
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")


def test_a_claim_on_a_run_whose_access_is_not_here_is_only_reported():
    sim = Pinned(assurance=None)
    _, run = sim.ready()
    claim = sim.claim()
    assert sim.level(claim) == "measured"
    sim.records.remove(sim.authority.records.by_id[run.body.sealed.access])
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")


def test_imported_totals_are_only_reported_whatever_they_give_as_their_number():
    sim = Pinned(assurance=None)
    sim.evidence("public", {"accuracy": 1, "total": "many"})
    claim = sim.accept(sim.draft())
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")


def test_a_claim_on_a_restatement_of_no_run_lapses_though_it_was_replayed():
    sim = Pinned(assurance="reproduced")
    _, run = sim.ready()
    restated = sim.restate(run)
    claim = sim.claim(replayed=True)
    assert sim.state(claim) == "accepted"
    sim.records.remove(sim.authority.records.by_id[restated.body.restates])
    assert sim.state(claim).startswith("lapsed missing-evidence")


def test_of_many_runs_that_do_not_count_one_is_named():
    sim = practised(public=None)
    sim.accept(license_of(sim))
    sim.evidence("public"), sim.evidence("public"), sim.ran("public", subject=OLDER)
    with pytest.raises(Refused) as refused:
        draft_change(sim.view, "sums", Party(OLDER))
    for found in (refused.value.findings, gate_faults(sim.view, sim.draft()), sim.require(*LICENSE).findings):
        assert codes(found) == [MISSING, "not-measured"]


@pytest.mark.parametrize(("own", "lacks"), [(30, []), (29, ["too-few-cases"])])
def test_a_measured_license_takes_enough_practice_of_its_own_class(own, lacks):
    sim = Pinned()
    sim.ready()
    keys = cases("practice", 60)
    items = [*rows("c" * own, keys, class_="even"), *rows("c" * 30, keys[30:], class_="odd")]
    sim.evidence(
        "practice", items, measured=True, measurement=sim.measurement(sim.lane.pins.cases["practice"])
    )
    assert sim.lacks(license_of(sim)) == lacks


def test_a_license_that_cites_open_rows_of_the_holdout_is_only_reported():
    sim = practised(holdout=None, assurance=None)
    plain = sim.evidence("holdout", RIGHT, seal=sim.held)
    claim = sim.accept(but(license_of(sim), holdout=plain.id))
    assert (sim.state(claim), sim.level(claim)) == ("accepted", "reported")


def test_a_license_is_told_why_the_run_that_it_cites_does_not_count():
    sim = practised()
    (fault,) = gate_faults(sim.view, but(license_of(sim), holdout=NOWHERE))
    assert fault.message.endswith("is not here")


@pytest.mark.parametrize(("holdout", "found"), [(RIGHT, []), (None, [MISSING])])
def test_no_measured_license_is_used_without_a_run_on_the_holdout(holdout, found):
    sim = practised(holdout)
    assert codes(use_faults(sim.view, license_of(sim), Requirement(*LICENSE))) == found


@pytest.mark.parametrize(("class_", "lacks"), [("even", []), ("odd", ["threshold"])])
def test_a_class_that_the_holdout_lacks_does_not_clear_even_a_theta_of_0(class_, lacks):
    sim = practised(holdout=None, theta={"propose": 0.0, "serve": 0.85})
    sim.attempt(sim.held, class_=class_)
    assert sim.lacks(license_of(sim)) == lacks


def test_only_the_practice_that_a_license_cites_earns_it_serve():
    sim = practised()
    body = license_of(sim)
    assert earns_serve(sim.view, body) and not earns_serve(sim.view, but(body, evidence=(NOWHERE,)))


@pytest.mark.parametrize(("holdout", "unmet"), [(RIGHT, []), (right(39), ["threshold"])])
def test_an_attempt_with_no_wrong_answer_at_all_is_clean_for_a_class_that_it_does_not_name(holdout, unmet):
    sim = practised(holdout=None, assurance=None)
    sim.attempt(sim.held, holdout, class_="odd")
    sim.accept(license_of(sim))
    assert sim.unmet(*LICENSE) == unmet


def test_a_license_rests_on_the_seal_of_the_run_that_it_cites_or_else_on_the_one_in_service():
    sim = practised()
    body, newer = license_of(sim), sim.sealed("newer")
    assert sim.view.seen_by(body).resting_seal("sums") == sim.held
    assert sim.view.seen_by(but(body, holdout=None)).resting_seal("sums") == newer


@pytest.mark.parametrize(("gains_first", "lost"), [(True, (0, 0)), (False, (1, 0))])
def test_a_drop_takes_a_right_answer_whatever_the_order_and_size_of_the_cells(gains_first, lost):
    for cells in permutations([(0.0, 0.0, 5), (0.0, 1.0, 1), (1.0, 1.0, 1)]):
        before, after = changes.pairs_of(PairedTable(cells), 1, gains_first)
        scores = [(old.score, new.score) for old, new in zip(before, after, strict=True)]
        assert sorted(scores) == sorted([*[(0, 0)] * 5, lost, (1, 1) if gains_first else (0, 1)])


def test_a_sealed_baseline_is_not_set_against_open_rows_of_the_subject():
    sim = compared(right(0), assurance=None)
    body, plain = change_of(sim), sim.evidence("holdout", RIGHT, seal=sim.held)
    evidence = {**body.evidence, "holdout": Pair(sim.runs[0].id, plain.id)}
    assert sim.lacks(but(body, table=None, evidence=evidence)) == [MISSING]


def test_a_table_of_a_seal_that_is_not_here_is_of_no_attempt():
    sim = compared(right(0), assurance=None)
    body = change_of(sim)
    sim.records.remove(sim.held)
    assert sim.lacks(body) == ["holdout-unsealed", MISSING]


def test_a_change_with_a_table_needs_no_baseline_for_an_attempt_on_other_cases():
    sim = compared(right(0), assurance=None)
    claim = sim.accept(change_of(sim))
    sim.attempt(sim.sealed("newer", spares=ids(claim)))
    assert sim.state(claim) == "accepted"


@pytest.mark.parametrize(("version", "state"), [(1, "accepted"), (2, f"lapsed {MISSING}")])
def test_a_sealed_attempt_after_its_lane_was_pinned_lapses_no_change_in_format_1(version, state):
    sim = Pinned(version=version, assurance=None, pins=None, rule="no-regression", margin=0.3)
    sim.evidence("public", RIGHT, subject=OLDER), sim.evidence("public", RIGHT)
    claim = sim.accept(draft_change(sim.view, "sums", Party(OLDER)))
    sim.version = 2
    sim.amend({"lanes.sums": {"pins": LANE["pins"]}})
    sim.attempt(sim.sealed())
    assert sim.state(claim) == state
    # A run whose rows are open still has to give the verdict.
    sim.evidence("public", right(0))
    assert sim.state(claim) == "lapsed threshold"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_seal_on_another_ref_is_no_way_round_the_holdout_for_a_change(elsewhere):
    sim = Pinned(rule="no-regression", margin=0.3)
    sim.ran("public", subject=OLDER), sim.ran("public")
    seal = sim.sealed()
    sim.move_away(*[seal] * elsewhere)
    [fault] = changes.faults(sim.view, draft_change(sim.view, "sums", Party(OLDER)))
    assert (fault.code, fault.hint.startswith("Merge")) == (MISSING, elsewhere)


def test_a_retraction_counts_though_its_proposal_is_only_on_another_ref():
    sim = Pinned()
    sim.ready()
    first = sim.sign("bot", sim.draft("audit-passed"))
    twin = sim.claim()
    assert sim.unmet() == []
    sim.retract(first)
    sim.move_away(first)
    assert (sim.state(twin), sim.unmet()) == ("accepted", ["retracted"])


@pytest.mark.parametrize(
    ("event", "code"),
    [("retraction", "retracted"), ("drop", "holdout-unsealed"), ("seal", "holdout-unsealed")],
)
def test_a_record_counts_though_its_signer_has_the_right_only_on_another_ref(event, code):
    sim = Pinned({"reviewers.dave": member("dave")})
    seal, _ = sim.ready()
    claim, before = sim.claim(), len(sim.records)
    sim.amend({"reviewers.dave": member("dave", "eval", "holdout")})
    sim.move_away(*sim.records[before:])
    assert sim.unmet() == []
    if event == "retraction":
        sim.retract(claim, by="dave")
    elif event == "drop":
        sim.drop(seal, [0], by="dave")
    else:
        sim.sealed("new", replaces=ids(seal), by="dave")
    assert code in sim.unmet()


@pytest.mark.parametrize(("event", "code"), [("reading", "holdout-accessed"), ("drop", "holdout-unsealed")])
def test_an_event_counts_though_its_seal_is_only_on_another_ref(event, code):
    sim = Pinned()
    seal, _ = sim.ready()
    sim.claim()
    rekeyed = sim.rekey(seal)
    record = sim.access(rekeyed, by="bob") if event == "reading" else sim.drop(rekeyed, [0])
    sim.move_away(rekeyed)
    assert code in sim.unmet()
    sim.records.remove(record)
    assert sim.unmet() == []


def test_a_proposal_cannot_cite_a_retraction_before_it_is_made():
    sim = Pinned()
    sim.ready()
    first = sim.claim()
    retraction = sim.retract(first)
    twin = but(first.body, after=ids(retraction))
    assert sim.lacks(twin) == []
    sim.records.remove(retraction)
    assert sim.lacks(twin) == [MISSING]
