"""What an attempt publishes, and how it is paid for: the fourth and fifth conditions."""

from dataclasses import replace
from itertools import product

import pytest
from support.pinned_simulator import PINS, RIGHT, TODAY, Pinned, right
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, ids, rows

from coregov.findings import Refused
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.measured_runs import original_of
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.holdouts import Attempt, Drop
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.rows import Counts
from coregov.verifier.records.sealed_rows import Ciphertext, Published

THIRD = "3" * 64
CLASSES = {"shapes.most": {"rules": ["0.8 <= accuracy <= 1", "by_class.*.correct >= 20"]}}


def saying(correct, total=40, **fields):
    return Published(Counts(total, correct, correct, total - correct, 0, 0, correct / total), **fields)


def pieces(sim, **options):
    return [each.record for each in sim.view.pieces("sums", Party(SUBJECT), "holdout", **options)]


@pytest.mark.parametrize(("correct", "lacks"), [(38, []), (37, ["threshold"])])
def test_the_bar_has_to_hold_at_its_bound_whatever_was_published(correct, lacks):
    sim = Pinned()
    sim.ready(published=saying(correct))
    assert sim.lacks() == lacks


def test_a_failed_attempt_fails_the_subject_beside_one_that_passed():
    sim = Pinned()
    seal, _ = sim.ready(right(37))
    assert sim.lacks() == ["attempt-failed"]
    sim.attempt(seal)
    assert sim.lacks() == ["attempt-failed"]


@pytest.mark.parametrize(
    ("total", "copies", "lacks"),
    [(39, (), ["missing-evidence"]), (39, (5,), []), (40, (5,), ["missing-evidence"])],
)
def test_the_totals_are_of_every_distinct_case(total, copies, lacks):
    sim = Pinned()
    sim.ready(copies=copies, published=saying(total, total))
    assert sim.lacks() == lacks


def test_totals_cannot_leave_cases_out_by_a_drop_that_strikes_none():
    sim = Pinned()
    seal = sim.sealed()
    drop, struck = sim.drop(seal, [0]), sim.strike(seal, [1])
    sim.ran("public")
    for stated, total, lacks in (
        (ids(drop), 39, True),
        ((NOWHERE,), 39, True),
        (ids(drop, struck), 39, False),
    ):
        run = sim.attempt(
            seal, published=saying(total, total, drops=stated), access=sim.scoring(seal, attempt=(1, 0))
        )
        assert ("missing-evidence" in sim.lacks()) == lacks
        sim.withdraw(run)


FREE = {
    "a replay": ({"through": "replay"}, False),
    "the trials": ({"through": "trials"}, False),
    "a comparison": ({"through": "compare"}, False),
    "a reviewer's baseline": ({"through": "baseline", "by": "bob"}, False),
    "a reviewer's system": ({"party": "rival", "through": "exec", "by": "bob"}, False),
    "someone with no key": ({"by": "bot"}, False),
    "an agent's baseline": ({"through": "baseline"}, True),
    "an agent's system": ({"party": "rival"}, True),
    "a reviewer's run": ({"by": "bob"}, True),
    "an announcement": ({"through": "announce"}, True),
}


@pytest.mark.parametrize("name", FREE)
def test_what_is_an_attempt(name):
    sim, (how, counts) = Pinned(), FREE[name]
    seal = sim.sealed()
    sim.scoring(seal, **how), sim.access(seal)
    assert sim.view.attempts.next(seal) == Attempt(1 + counts, counts)


def test_only_a_known_failure_that_nobody_compared_leaves_the_next_bound_alone():
    sim = Pinned()
    seal = sim.sealed(budget=9)

    def after():
        return sim.view.attempts.next(seal).after_totals

    failed = sim.attempt(seal, right(0), party=OLDER)
    sim.scoring(seal, OLDER, through="compare", by="bot"), sim.scoring(seal, OLDER, through="replay")
    assert after() == 0
    sim.attempt(seal)
    assert after() == 1
    unknown = sim.scoring(seal, THIRD)
    (
        sim.attempt(seal, right(0), party=THIRD, by="bot", access=unknown),
        sim.evidence("holdout", {"accuracy": 1}, seal=seal),
    )
    sim.sign("ci", but(failed.body, restates=NOWHERE, published=saying(40)))
    assert after() == 2
    sim.restate(sim.attempt(seal, party="2" * 64, published=None))
    assert after() == 3
    sim.scoring(seal, OLDER, through="compare")
    assert sim.view.attempts.next(seal) == Attempt(5, 4)


def test_each_run_of_a_baseline_widens_later_bounds_once_a_change_has_shown_its_total():
    sim = Pinned()
    seal = sim.sealed(budget=9)
    for party in (OLDER, OLDER, THIRD):
        sim.scoring(seal, party, through="baseline", by="alice")
    (
        sim.scoring(seal, OLDER, through="baseline", by="bot"),
        sim.scoring(seal, OLDER, through="replay", by="alice"),
    )
    assert sim.view.attempts.next(seal) == Attempt(1, 0)
    sim.scoring(seal, OLDER, through="compare")
    assert sim.view.attempts.next(seal) == Attempt(1, 2)


@pytest.mark.parametrize(("earlier", "lacks"), [(right(0), []), (RIGHT, ["threshold"])])
def test_earlier_totals_widen_the_bound_even_if_the_access_denies_them(earlier, lacks):
    sim = Pinned()
    seal = sim.sealed(budget=4)
    sim.attempt(seal, earlier, party=OLDER)
    sim.ran("public"), sim.attempt(seal, published=saying(38), access=sim.scoring(seal, attempt=(2, 0)))
    assert sim.lacks() == lacks


def place(sim, seal, run, claim=None):
    return sim.view.attempts.place(seal, sim.authority.records.by_id[run.body.sealed.access], claim)


def test_what_comes_later_does_not_move_an_attempt():
    sim = Pinned()
    seal = sim.sealed(budget=9)
    failed = sim.attempt(seal, party=OLDER, published=None)
    run = sim.attempt(seal)
    sim.attempt(seal, party=THIRD), sim.restate(failed), sim.scoring(seal, OLDER, through="compare")
    assert place(sim, seal, run) == Attempt(2, 0)
    # Nor does it if the failure was on a branch that is gone.
    sim.records.remove(failed)
    assert place(sim, seal, run) == Attempt(2, 0)


def test_an_attempt_keeps_its_place_when_the_earlier_ones_are_gone():
    sim = Pinned()
    seal = sim.sealed()
    sim.ran("public")
    run = sim.attempt(seal, access=sim.scoring(seal, attempt=(3, 1)))
    assert (place(sim, seal, run), sim.lacks()) == (Attempt(3, 1), ["over-budget"])


def test_attempts_at_one_place_on_many_refs_each_count_for_the_others():
    sim = Pinned()
    seal, run = sim.ready()
    sim.move_away(sim.scoring(seal, OLDER, attempt=(1, 0)), sim.scoring(seal, OLDER, attempt=(2, 0)))
    assert (place(sim, seal, run), sim.lacks()) == (Attempt(2, 1), [])
    claim = sim.claim()
    sim.move_away(sim.scoring(seal, THIRD, attempt=False, spares=[claim]))
    assert (sim.state(claim), sim.lacks()) == ("accepted", ["holdout-accessed", "over-budget"])
    unspared = sim.scoring(seal, THIRD, attempt=(1, 0))
    sim.move_away(unspared)
    assert sim.state(claim) == "lapsed over-budget"
    sim.amend(void=ids(unspared))
    assert sim.state(claim) == "accepted"


def test_an_amendment_on_another_ref_voids_nothing_here():
    sim = Pinned()
    seal, _ = sim.ready(budget=1)
    other = sim.scoring(seal, OLDER, attempt=(1, 0))
    before = len(sim.records)
    sim.amend(void=ids(other))
    sim.move_away(other, *sim.records[before:])
    assert sim.lacks() == ["over-budget"]


def test_another_repositorys_records_on_another_ref_change_nothing():
    sim = Pinned()
    sim.ready()
    claim = sim.claim()
    sim.beyond = [each for nonce in "23456" for each in Simulator(nonce=nonce).records]
    assert (sim.state(claim), sim.facts.elsewhere.authority.root) == ("accepted", sim.root.id)


def test_an_access_with_no_place_is_the_last_and_was_made_under_laxer_rules():
    sim = Pinned()
    seal = sim.sealed()
    sim.scoring(seal, OLDER), sim.ran("public"), sim.attempt(seal, access=sim.scoring(seal, attempt=False))
    assert sim.lacks() == ["holdout-accessed", "over-budget"]


def test_sealing_again_raises_no_budget_that_was_drawn_on():
    sim = Pinned()
    sim.sealed(budget=1)
    second = sim.sealed(budget=3)
    sim.scoring(sim.seal(cases("held", 40)), attempt=False)
    assert sim.view.attempts.budget(second) == 3
    sim.scoring(second)
    assert [sim.view.attempts.budget(sim.sealed(budget=each)) for each in (9, 2)] == [3, 2]
    assert sim.view.attempts.budget(sim.sealed("fresh", budget=9)) == 9


def test_a_pinned_lane_counts_attempts_and_not_who_was_scored():
    sim = Pinned(budget=1)
    seal, _ = sim.ready()
    sim.attempt(seal, party="rival", by="bob")
    claim = sim.claim()
    assert sim.state(claim) == "accepted"
    sim.amend({"lanes.sums": {"assurance": "reported", "pins": None}})
    assert sim.state(claim) == "lapsed holdout-accessed"


def test_an_attempt_has_one_result_and_only_its_signer_can_spoil_that():
    sim = Pinned()
    seal, run = sim.ready()
    access = sim.authority.records.by_id[run.body.sealed.access]
    sim.attempt(seal, by="bot", access=access), sim.restate(run)
    assert sim.lacks() == []
    sim.attempt(seal, right(39), access=access)
    assert sim.lacks() == ["over-budget"]


def test_a_baseline_is_no_result_of_the_subjects():
    sim = Pinned()
    seal, run = sim.ready(budget=1)
    baseline = sim.attempt(seal, baseline=True, by="bob")
    assert (pieces(sim), sim.lacks()) == ([run], [])
    assert set(pieces(sim, baselines=True)) == {run, baseline}


EXPOSURES = {
    "on this seal": lambda sim, seal: sim.evidence("holdout", RIGHT, seal=seal, subject=OLDER),
    "on another lane's": lambda sim, seal: sim.evidence(
        "holdout", "c", seal=sim.seal(cases("held", 1), lane="words"), lane="words"
    ),
    "in an open split": lambda sim, seal: sim.evidence("public", "c", keys=cases("held", 1), lane="words"),
}


@pytest.mark.parametrize("where", EXPOSURES)
def test_published_rows_spoil_the_cases_even_if_they_are_withdrawn(where):
    sim = Pinned()
    seal, _ = sim.ready()
    sim.evidence("holdout", {"accuracy": 1}, seal=seal, subject=OLDER)
    sim.evidence("public", "c", keys=cases("held", 1), lane="words", keyed="id")
    assert sim.lacks() == []
    rows = EXPOSURES[where](sim, seal)
    sim.withdraw(rows)
    assert sim.lacks() == ["rows-published"]
    sim.amend(void=ids(rows))
    assert sim.lacks() == []


def test_rows_that_are_on_another_ref_or_that_spare_the_claim():
    sim = Pinned()
    seal, _ = sim.ready()
    claim = sim.claim()
    sim.move_away(sim.evidence("holdout", RIGHT, seal=seal, subject=OLDER))
    assert sim.state(claim) == "lapsed rows-published"
    sim.access(seal, OLDER, spares=[claim])
    assert sim.state(claim) == "accepted"


def test_open_rows_of_dropped_cases_or_that_are_lost_tell_nothing():
    sim = Pinned()
    seal, _ = sim.ready()
    claim = sim.claim()
    sim.drop(seal, [0], spares=[claim]), sim.evidence("public", "c", keys=cases("held", 1), lane="words")
    lost = sim.evidence("public", "cc", keys=cases("held", 2), lane="words")
    assert sim.state(claim) == "lapsed rows-published"
    sim.withdraw(lost)
    del sim.row_digests[next(iter(layout.row_files(lost.body)))]
    assert sim.state(claim) == "accepted"


def test_rows_in_format_1_were_published_too():
    sim = Pinned()
    sim.ready()
    sim.version = 1
    sim.evidence("public", "c", keys=cases("held", 1), lane="words")
    assert sim.lacks() == ["rows-published"]


def test_a_seal_whose_index_is_sealed_too_needs_no_key_to_be_judged():
    sim = Pinned()
    seal = sim.sealed(hidden=True, count=11)
    assert [each.code for each in sealed_runs.seal_faults(sim.view, seal)] == ["too-few-cases"]


@pytest.mark.parametrize(("by", "lacks"), [("ci", ["holdout-accessed"]), ("bot", [])])
def test_a_reading_on_another_ref_counts_if_its_signer_had_the_key(by, lacks):
    sim = Pinned()
    seal, _ = sim.ready()
    sim.move_away(sim.access(seal, by=by), sim.scoring(seal, OLDER))
    assert sim.lacks() == lacks
    sim.access(seal, by=by)
    assert [each.code for each in sealed_runs.seal_faults(sim.view, seal)] == [*lacks, "holdout-accessed"]


@pytest.mark.parametrize("event", ["drop", "seal"])
@pytest.mark.parametrize(
    ("by", "spared", "state"),
    [("alice", False, "lapsed holdout-unsealed"), ("alice", True, "accepted"), ("ci", False, "accepted")],
)
def test_a_reviewers_drop_or_new_seal_counts_from_another_ref(event, by, spared, state):
    sim = Pinned()
    seal, _ = sim.ready()
    claim = sim.claim()
    spares = [claim] * spared
    if event == "drop":
        sim.move_away(sim.drop(seal, [0], by=by, spares=spares))
    else:
        sim.move_away(sim.sealed("new", replaces=ids(seal), by=by, spares=ids(*spares)))
    assert sim.state(claim) == state


def test_until_it_is_restated_each_dropped_case_is_a_lost_right_answer():
    sim = Pinned()
    seal, run = sim.ready(right(39), copies=(5,))
    spared = sim.claim()
    sim.drop(seal, [39], spares=[spared])
    assert sim.lacks() == []
    sim.drop(seal, [5], spares=[spared])
    assert sim.lacks() == ["threshold"]
    restated = sim.restate(run)
    assert (pieces(sim), sim.lacks()) == ([restated], [])
    view = sim.verification.view(sim.judged(spared))
    assert [each.record for each in view.pieces("sums", Party(SUBJECT), "holdout")] == [run]


def test_the_drops_of_a_retired_seal_do_not_bear_on_a_claim_on_other_cases():
    sim = Pinned()
    old, _ = sim.ready()
    sim.drop(old)
    sim.attempt(sim.sealed("fresh"), published=saying(40, level=0.025), date=TODAY)
    assert sim.lacks() == []


def test_striking_wrong_gold_lets_a_failed_attempt_be_restated():
    sim = Pinned()
    seal, run = sim.ready(right(36))
    sim.strike(seal, [37, 38, 39])
    first = sim.restate(run)
    sim.strike(seal, [36])
    second = sim.restate(first)
    assert (pieces(sim), sim.lacks(), second.body.published.totals.total) == ([second], [], 36)
    sim.withdraw(first)
    assert pieces(sim) == [second]
    sim.withdraw(run)
    assert (pieces(sim), sim.lacks()) == ([], ["missing-evidence"])


def test_a_strike_takes_a_signer_who_still_counts():
    sim = Pinned()
    seal, run = sim.ready(right(36))
    sim.strike(seal, [36, 37, 38, 39], by="bob"), sim.restate(run)
    assert sim.lacks() == []
    sim.amend({"reviewers.bob": None}, keep=False)
    assert sim.lacks() == ["missing-evidence"]


@pytest.mark.parametrize("assurance", ["measured", None])
def test_a_restatement_is_a_key_holders_and_is_of_the_same_run(assurance):
    sim = Pinned(assurance=assurance)
    _, run = sim.ready(published=None)
    sim.restate(run, by="bot"), sim.restate(run, by="carol"), sim.restate(run, restates=NOWHERE)
    sim.restate(run, measurement=but(run.body.measurement, generated=True))
    assert (pieces(sim), sim.lacks()) == ([run], ["attempt-failed"])
    assert [sim.restate(run, by="bob")] == pieces(sim)


def test_a_restatement_does_not_stand_for_a_measurer_who_no_longer_counts():
    sim = Pinned()
    _, run = sim.ready(published=None)
    sim.restate(run, by="bob")
    sim.amend({"agents.ci": None}, keep=False)
    assert pieces(sim) == []


@pytest.mark.parametrize(
    ("stated", "lacks"),
    [
        ({"level": 0.025}, []),
        ({"level": 0.03}, ["threshold"]),
        ({"level": None}, ["threshold"]),
        ({"level": 0.025, "rules": ()}, ["threshold"]),
    ],
)
def test_a_rule_about_classes_has_to_be_stated_at_the_level_that_is_due(stated, lacks):
    sim = Pinned(CLASSES)
    seal, _ = sim.ready(published=saying(40, **{"rules": ("by_class.*.correct >= 20",), **stated}))
    assert sim.lacks() == lacks
    sim.drop(seal, [0])
    assert sim.lacks() == ["threshold"]


def test_a_lane_that_is_only_pinned_may_do_without_the_bound_and_is_then_reported():
    for correct, level in ((38, "measured"), (33, "reported")):
        sim = Pinned(CLASSES, assurance=None)
        sim.ready(
            published=saying(
                correct, rules=("by_class.*.correct >= 20",), level=0.025 if correct > 33 else None
            )
        )
        claim = sim.claim()
        assert (sim.state(claim), sim.level(claim)) == ("accepted", level)


def test_a_statement_speaks_only_of_large_classes():
    sim = Pinned()
    seal = sim.sealed(count=100)
    keys = map(str, range(100))
    items = [
        *rows("c" * 40, keys, class_="a"),
        *rows("c" * 27 + "www", keys, class_="b"),
        *rows("c" * 29, keys, class_="c"),
    ]
    published = sim.statement(seal, items, 0.025)
    assert (published.cleared, published.clean) == ({"a": 0.85, "b": 0.6}, ("a",))


@pytest.mark.parametrize(("classes", "theta"), [(1, 0.85), (8, 0.6)])
def test_the_classes_share_an_attempts_chance_of_a_false_pass(classes, theta):
    sim = Pinned()
    seal, keys = sim.sealed(count=30 * classes), map(str, range(30 * classes))
    items = [item for name in range(classes) for item in rows("c" * 30, keys, class_=f"c{name}")]
    assert set(sim.statement(seal, items, 0.025).cleared.values()) == {theta}


def test_wrong_gold_leaves_the_count_on_a_reported_lane_too():
    sim = Simulator()
    seal, early = sim.audited("c" * 7 + "www")
    sim.strike(seal, [8, 9], spares=[early])
    assert sim.state(early) == "lapsed threshold"
    claim = sim.accept(sim.draft("audit-passed", revision="later"))
    assert sim.state(claim) == "accepted"
    sim.drop(seal, [0])
    assert sim.state(claim) == "lapsed threshold"
    sim.strike(seal, range(10))
    assert sim.state(claim) == "lapsed threshold"


@pytest.mark.parametrize(("copies", "found"), [((1,), []), ((1, 1), []), ((1, 2), ["too-few-cases"])])
def test_near_copies_do_not_count_toward_the_fewest_cases(copies, found):
    sim = Pinned()
    seal = sim.sealed(count=31, copies=copies)
    assert codes(sealed_runs.seal_faults(sim.view, seal)) == found


def test_cases_that_were_sealed_with_no_terms_have_no_attempts_and_keep_the_lanes_budget():
    sim = Pinned(assurance=None, budget=1)
    seal, claim = sim.audited()
    assert (sim.state(claim), sim.view.attempts.budget(seal)) == ("accepted", 0)
    sim.access(seal, OLDER)
    assert sim.state(claim) == "lapsed holdout-accessed"


def test_totals_beside_sealed_runs_count_and_bring_back_no_baseline():
    sim = Pinned(assurance=None)
    seal, run = sim.ready()
    sim.attempt(seal, baseline=True, by="bob")
    totals = sim.evidence("holdout", {"accuracy": 1}, seal=seal)
    assert set(pieces(sim)) == {run, totals}


def test_a_restatement_on_a_seal_that_is_not_here_does_not_apply():
    sim = Pinned(assurance=None)
    seal, run = sim.ready()
    restated = sim.restate(run)
    assert pieces(sim) == [restated]
    sim.records.remove(seal)
    assert pieces(sim) == [run]


def test_a_restatement_outlasts_its_lane():
    sim = Pinned()
    restated = sim.restate(sim.ready()[1])
    sim.amend({"lanes.sums": None, "domains.math": None})
    assert pieces(sim) == [restated]


def test_every_restatement_in_a_chain_has_to_be_of_the_same_run():
    sim = Pinned()
    _, run = sim.ready()
    honest, altered = sim.restate(run), sim.restate(run, subject=OLDER)
    assert original_of(sim.authority, sim.restate(honest)) == run
    assert original_of(sim.authority, sim.restate(honest, restates=altered.id)) is None


def test_sealed_rows_are_given_only_from_the_file_that_was_signed():
    sim = Pinned()
    _, run = sim.ready()
    content = Ciphertext("an age file")
    sealed = but(run.body.sealed, file=canonical.digest(content))
    sim.files[layout.rows_path("sums", sealed.file)] = canonical.encode(canonical.plain(content))
    assert sim.facts.rows.ciphertext(run, sealed) == b"an age file"
    with pytest.raises(Refused, match="missing or altered"):
        sim.facts.rows.ciphertext(run, run.body.sealed)


def test_a_run_with_no_access_is_the_last_attempt():
    sim = Pinned(assurance=None)
    seal, run = sim.ready()
    sim.scoring(seal, OLDER), sim.evidence("holdout", RIGHT, seal=seal)
    sim.records.remove(sim.authority.records.by_id[run.body.sealed.access])
    found = sim.view.pieces("sums", Party(SUBJECT), "holdout")
    assert [sealed_runs.place_of(sim.view, each, seal) for each in found] == [Attempt(2, 1)] * 2


def test_a_run_on_a_seal_that_is_not_here_has_no_bound():
    sim = Pinned(assurance=None)
    seal, _ = sim.ready()

    def level():
        view = replace(sim.view, as_measured=True)
        return sealed_runs.level_for(view, *view.pieces("sums", Party(SUBJECT), "holdout"))

    assert level() == 0.025
    sim.records.remove(seal)
    assert level() is None


def test_a_run_on_retired_cases_loses_no_answer_to_their_retirement():
    sim = Pinned()
    old, _ = sim.ready(right(38))
    sim.drop(old)
    sim.attempt(sim.sealed("fresh"))
    assert sim.lacks() == []


@pytest.mark.parametrize(("by", "lacks"), [("ci", ["holdout-accessed"]), ("bot", [])])
def test_a_key_holders_scoring_under_a_seal_that_never_counted_spends_the_cases(by, lacks):
    sim = Pinned()
    sim.ready()
    sim.scoring(sim.sealed(by="bot", replaces=()), OLDER, by=by)
    assert sim.lacks() == lacks


def test_a_reading_on_this_ref_is_not_said_to_be_on_another():
    sim = Pinned()
    seal = sim.sealed()
    sim.access(seal)
    (fault,) = sealed_runs.seal_faults(sim.view, seal)
    assert "ci opened its cases" in fault.message


@pytest.mark.parametrize(("by", "dropped"), [("alice", {0}), ("ci", set())])
def test_an_agent_drops_no_pinned_case_by_naming_another_lanes_seal_beside_it(by, dropped):
    sim = Pinned()
    seal, other = sim.sealed(), sim.seal(cases("other"), lane="words")
    sim.sign(by, Drop("words", "A leak", {other.id: (0,), seal.id: (0,)}))
    assert sim.view.holdouts.dropped(seal) == dropped


def test_a_lane_that_is_pinned_no_longer_is_served_by_a_new_seal_with_no_terms():
    sim = Pinned(assurance=None)
    sim.seal(cases("old"))
    pinned = sim.sealed()
    sim.amend({"lanes.sums": {"pins": None}})
    plain = sim.seal(cases("held", 40), replaces=ids(pinned))
    seals = sim.view.holdouts.seals
    assert (seals.in_service("sums"), seals.origin(plain)) == ([plain], plain)


@pytest.mark.parametrize(("pins", "command"), [(PINS, "coregov run"), (None, "coregov evidence add")])
def test_the_hint_for_cases_that_are_out_of_service_fits_the_lane(pins, command):
    sim = Pinned(assurance=None, pins=pins)
    _, claim = sim.audited()
    sim.seal(cases("new"))
    (fault,) = sim.judged(claim).faults
    assert command in fault.hint


def test_only_runs_of_one_kind_are_of_the_same_cases():
    sim = Pinned(assurance=None)
    seal, _ = sim.ready()
    sim.evidence("holdout", RIGHT, seal=seal), sim.evidence("holdout", {"accuracy": 1}, seal=seal)
    view = sim.view
    for one, other in product(view.pieces("sums", Party(SUBJECT), "holdout"), repeat=2):
        assert view.same_cases(one, other) == (one is other)


def test_a_draft_cites_rows_before_totals_whatever_those_say():
    sim = Simulator()
    with_rows = sim.evidence("public", "c")
    sim.evidence("public", {"accuracy": 1, "total": 1000}, date=TODAY)
    assert sim.draft().evidence["sums"]["public"] == with_rows.id


@pytest.mark.parametrize("newer", ["totals", "sealed"])
def test_a_draft_cites_the_newer_of_two_imports_that_show_no_rows(newer):
    sim = Pinned(assurance=None)
    seal, dates = sim.sealed(), {newer: TODAY}
    totals = sim.evidence("holdout", {"accuracy": 1}, seal=seal, date=dates.get("totals"))
    sealed = sim.attempt(
        seal, right(0), measurement=None, source=totals.body.source, date=dates.get("sealed")
    )
    assert (
        sim.draft("audit-passed").evidence["sums"]["holdout"] == (totals if newer == "totals" else sealed).id
    )


@pytest.mark.parametrize(
    ("by", "name", "lacks"),
    [("alice", "held", ["holdout-unsealed"]), ("alice", "other", []), ("ci", "held", [])],
)
def test_a_drop_on_another_ref_counts_only_if_it_is_a_reviewers_and_of_these_cases(by, name, lacks):
    sim = Pinned()
    sim.ready()
    sim.move_away(sim.drop(sim.seal(cases(name), lane="words"), [0], by=by))
    assert sim.lacks() == lacks


@pytest.mark.parametrize(
    ("struck", "possible"), [([], [38]), ([0], [37, 38]), ([0, 1], [36, 37, 38]), ([0, 1, 2], [35, 36, 37])]
)
def test_without_the_key_nobody_knows_whether_a_struck_case_was_a_near_copy(struck, possible):
    sim = Pinned()
    seal = sim.sealed(copies=(1, 7))
    drops = [sim.strike(seal, struck).id] if struck else []
    assert list(holdout_validity.cases_counted(sim.view, seal, drops)) == possible
