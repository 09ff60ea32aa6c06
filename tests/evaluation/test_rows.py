"""The rows of evidence are read when they are needed, and have to be the ones that were signed."""

import json

import pytest
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, rows

from coregov.findings import Refused
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.evidence.row_store import RowStore, digest_of_rows
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Item, Work
from coregov.verifier.records.rows import CaseList, Result, ResultList
from coregov.verifier.records.trials import Measurement, Note

ITEMS = (Item("a", "correct", "first", "add"), Item("b", "wrong", score=0.5, work=Work("Two and two")))
MEASUREMENT = Measurement(NOWHERE, notes={"a": Note(depth=2)}, sealed="an age file")


def put(sim, path, data):
    """Replace a file of rows, or with None delete it."""
    sim.files[path] = data
    sim.row_digests.pop(path, None)
    sim.row_digests |= {path: digest_of_rows(path, data)} if data else {}


def with_results(sim, piece, results):
    """The same evidence, signed for another file of results."""
    digest = canonical.digest(results)
    put(sim, layout.rows_path("sums", digest), canonical.encode(canonical.plain(results)))
    return sim.sign("ci", but(piece.body, rows=but(piece.body.rows, results=digest)))


@pytest.mark.parametrize("version", [1, 2])
def test_a_record_keeps_only_counts_and_the_store_gives_the_rest(version):
    sim = Simulator(version=version)
    body = Evidence("sums", "public", SUBJECT, items=ITEMS, keyed="input", measurement=MEASUREMENT)
    record, store = sim.sign("ci", body), sim.facts.rows
    assert (record.body.items, record.body.measurement) == (None, Measurement(NOWHERE))
    assert (record.body.rows.counts.total, record.body.rows.counts.accuracy) == (2, 0.75)
    assert record.body.rows.cases == canonical.digest(CaseList.of(ITEMS))
    assert (store.whole(record).body, store.cases(record)) == (body, CaseList.of(ITEMS))


def test_totals_have_no_rows_to_read():
    record = Simulator().evidence("public", {"accuracy": 1})
    assert (RowStore().whole(record), RowStore().cases(record)) == (record, CaseList(()))


def test_the_cases_are_read_without_the_results():
    sim = Simulator()
    record = sim.evidence("public", ITEMS)
    put(sim, list(layout.row_files(record.body))[1], None)
    assert sim.facts.rows.cases(record).keys == ("a", "b")


def test_a_formatter_may_lay_the_rows_out_anew():
    sim = Simulator()
    claim = sim.benchmarked()
    for path in list(sim.row_digests):
        put(sim, path, json.dumps(json.loads(sim.files[path]), indent=2).encode())
    assert (sim.state(claim), sim.findings()) == ("accepted", [])


@pytest.mark.parametrize("data", [None, b'{"keys":["a","c"]}'], ids=["missing", "altered"])
def test_cases_that_were_not_signed_are_refused(data):
    sim = Simulator()
    record = sim.evidence("public", ITEMS)
    put(sim, next(iter(layout.row_files(record.body))), data)
    for read in (sim.facts.rows.cases, sim.facts.rows.whole):
        with pytest.raises(Refused, match="missing or altered"):
            read(record)


@pytest.mark.parametrize("replaced", [False, True], ids=["missing", "replaced"])
def test_format_1_rows_come_only_from_the_file_that_was_checked(replaced):
    sim = Simulator(version=1)
    record, other = sim.evidence("public", "cw"), sim.evidence("public", "cc")
    sim.files[record.path] = sim.files[other.path] if replaced else None
    with pytest.raises(Refused, match="its file has changed" if replaced else "can't be used"):
        sim.facts.rows.whole(record)


def test_rows_that_are_about_to_be_written():
    sim = Simulator()
    first, store = sim.evidence("public", "cw"), RowStore(dict(sim.files).get)
    second = sim.evidence("dev", "r")
    later = store.plus({path: sim.files[path] for path in list(layout.row_files(second.body))})
    assert later.whole(first).body.items == rows("cw", cases("public"))
    assert later.whole(second).body.items == rows("r", cases("dev"))


@pytest.mark.parametrize(
    "results",
    [ResultList((Result("wrong"),), "000"), ResultList((Result("correct"),), "00"), {"rows": 7}],
    ids=["other counts", "too few rows", "no list of results"],
)
def test_signed_counts_bear_no_claim_unless_the_rows_give_them(results):
    sim = Simulator()
    honest = sim.evidence("public")
    with_results(sim, honest, results)
    sim.records.remove(honest)
    assert sim.state(sim.accept(sim.draft())) == "lapsed bad-record"


def test_the_rows_of_a_holdout_hold_no_text():
    sim = Simulator()
    piece = sim.evidence("holdout", seal=sim.seal())
    telling = with_results(sim, piece, ResultList((Result("correct", work=Work("A case")),), "000"))
    with pytest.raises(Refused, match="holds no text"):
        sim.facts.rows.whole(telling)


def test_the_rows_of_a_claim_about_earlier_code_are_left_unread():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.files.clear()
    assert sim.state(claim) == "lapsed bad-record"
    sim.subjects["sums"] = OLDER
    assert sim.state(claim) == "accepted"


@pytest.mark.parametrize("file", [0, 1], ids=["cases", "results"])
@pytest.mark.parametrize(("data", "what"), [(None, "missing"), (b"{}", "altered"), (b"{", "altered")])
def test_lost_rows_are_one_error_even_if_no_claim_cites_them(file, data, what):
    sim = Simulator()
    path = list(layout.row_files(sim.evidence("dev").body))[file]
    put(sim, path, data)
    (finding,) = sim.verification.damage
    assert (finding.code, finding.path, finding.message.split()[-1]) == ("bad-record", path, what)
    assert "coregov retract" in finding.hint


def test_lost_rows_are_no_error_once_their_evidence_is_withdrawn_or_if_it_never_counted():
    sim = Simulator({"agents.ci": {"domains": ["prose"]}})
    sim.evidence("dev", by="ci")
    sim.withdraw(sim.evidence("public", by="bob"))
    sim.row_digests.clear()
    assert sim.verification.damage == []


def test_a_file_of_rows_that_no_evidence_names_is_named_for_its_content():
    sim = Simulator()
    sim.seal()
    put(sim, layout.rows_path("sums", canonical.sha256(b"{}")), b"{}")
    assert sim.findings() == []
    put(sim, layout.rows_path("sums", NOWHERE), b"{}")
    assert sim.findings() == ["error bad-record"]


def test_a_proposal_is_checked_against_its_rows_before_it_is_signed():
    sim = Simulator()
    sim.evidence("public")
    sim.files.clear()
    assert codes(gate_faults(sim.view, sim.draft())) == ["bad-record"]


def test_a_later_withdrawal_of_other_evidence_is_not_offered_as_the_way_out_of_lost_rows():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.withdraw(sim.evidence("dev"))
    del sim.files[list(layout.row_files(sim.authority.records.cited_by(claim.body)[0].body))[1]]
    (fault,) = sim.judged(claim).faults
    assert "names a file to restore" in fault.hint


def test_groups_and_values_come_back_from_the_store():
    sim = Simulator()
    items = (Item("a", "rated", group="g", values={"q": (1, None)}), Item("b", "rated", values={"q": (2,)}))
    assert sim.facts.rows.whole(sim.evidence("public", items)).body.items == items


def test_a_list_of_cases_has_a_group_for_each_case_or_for_none():
    with pytest.raises(ValueError, match="one member for each case"):
        CaseList(("a", "b"), groups=("g",))
