"""What a record may say. A body that contradicts itself can't be built, and so can't be read."""

import msgspec
import pytest
from support.simulator import NOWHERE, OLDER, SUBJECT

from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.records.body import Count, short
from coregov.verifier.records.entries import ClassTheta, Theta
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Baseline
from coregov.verifier.records.holdouts import Access, CaseIndex, Seal
from coregov.verifier.records.items import Item, Source, Work
from coregov.verifier.records.pack import Pack
from coregov.verifier.records.proposals import Change, License, Pair, Party, claim_key
from coregov.verifier.records.registry import Entry
from coregov.verifier.records.rows import CaseList, ClassCounts, Counts, Result, ResultList, packed
from coregov.verifier.records.trials import Measurement, Note, Probe, Rerun, Trial

ITEM, INDEX = Item("0", "correct"), CaseIndex(("a", "b"), ("", ""))
TOTALS = {"items": None, "keyed": None, "metrics": {"accuracy": 1}}
MEASURED = {"source": None, "measurement": Measurement(NOWHERE)}
SEALED = {"split": "holdout", "seal": NOWHERE, "keyed": "row"}
RERUNS = {"experiment": "determinism", "generator": None, "probes": (), "runs": (Rerun(0, NOWHERE),)}
PERTURBED = {"experiment": "perturbation", "split": "holdout"}
SOUND = {
    Evidence: {"lane": "sums", "split": "public", "subject": SUBJECT, "items": (ITEM,), "keyed": "input"}
    | {"source": Source("rows", NOWHERE)},
    Seal: {"lane": "sums", "ciphertext": NOWHERE, "recipients": ("a key",), "input": "input", "cases": 2}
    | {"case_set": INDEX.case_set, "index": INDEX},
    Trial: {"lane": "sums", "subject": SUBJECT, "experiment": "surface", "split": "public", "cases": NOWHERE}
    | {"generator": NOWHERE, "probes": (Probe("names", "correct"),)},
    Access: {"lane": "sums", "seal": NOWHERE, "purpose": "read", "turn": 0},
    CaseIndex: {"digests": ("a", "b"), "fingerprints": ("", "")},
    CaseList: {"keys": ("a", "b")},
    ClassCounts: {"names": ("add", "sub")} | dict.fromkeys(("n", "correct", "refused", "fabricated"), (1, 0)),
    Entry: {"section": "policy", "name": "policy", "value": {}},
    Measurement: {"cases": NOWHERE},
    Party: {"subject": SUBJECT},
}


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        *((kind, {}) for kind in SOUND),
        (Evidence, TOTALS),
        (Evidence, SEALED | TOTALS),
        (Evidence, SEALED | MEASURED),
        (Evidence, {"items": (Item("a", "wrong", id="first", work=Work("text")), ITEM)}),
        (Seal, {"index": None, "sealed_index": "xx"}),
        (Trial, {"experiment": "adversarial", "split": None, "cases": None}),
        (Trial, {"probes": (Probe("names", "wrong", input="text"),)}),
        (Trial, PERTURBED),
        (Trial, RERUNS),
        (Trial, RERUNS | {"experiment": "provenance"}),
        (Access, {"purpose": "score", "scored": Party(SUBJECT)}),
        (CaseIndex, {"ids": ("x", "y")}),
        (CaseList, {"ids": ("x", None), "classes": (None, "add")}),
        (Entry, {"section": "domains", "name": "math", "value": {"lanes": ["sums"]}}),
        (Measurement, {"verifier": NOWHERE, "pack": Pack({"add": "+"}), "notes": {"0": Note(reason="text")}}),
        (Measurement, {"sealed": "an age file", "notes": {"0": Note(depth=2)}}),
    ],
)
def test_a_sound_body_is_read_back(kind, changes):
    body = kind(**SOUND[kind] | changes)
    assert msgspec.convert(msgspec.to_builtins(body), kind) == body


@pytest.mark.parametrize(
    ("kind", "changes", "why"),
    [
        (Evidence, {"system": "rival"}, "exactly one of `subject`"),
        (Evidence, {"subject": None}, "exactly one of `subject`"),
        (Evidence, {"metrics": {"accuracy": 1}}, "exactly one of `metrics`"),
        (Evidence, {"source": None}, "exactly one of `source`"),
        (Evidence, {"keyed": None}, "go together"),
        (Evidence, TOTALS | {"keyed": "input"}, "go together"),
        (Evidence, SEALED | {"split": "public"}, "only holdout evidence"),
        (Evidence, SEALED | {"keyed": "input"}, "keyed by row"),
        (Evidence, SEALED | {"seal": None}, "keyed by row"),
        (Evidence, MEASURED | TOTALS, "measured evidence has"),
        (Evidence, MEASURED | {"subject": None, "system": "rival"}, "measured evidence has"),
        (Evidence, {"items": (ITEM, ITEM)}, "one key"),
        (Evidence, SEALED | {"items": (ITEM, Item("1", "wrong", id="text"))}, "no text"),
        (Evidence, SEALED | {"items": (ITEM, Item("1", "wrong", work=Work("text")))}, "no text"),
        (Seal, {"index": None}, "exactly one"),
        (Seal, {"sealed_index": "xx"}, "exactly one"),
        (Seal, {"index": None, "sealed_index": "x"}, "too short"),
        (Seal, {"cases": 3}, "not that of the seal's cases"),
        (Seal, {"case_set": NOWHERE}, "not that of the seal's cases"),
        (Trial, {"split": "dev"}, "don't fit"),
        (Trial, {"cases": None}, "don't fit"),
        (Trial, {"generator": None}, "either `runs`"),
        (Trial, {"runs": RERUNS["runs"]}, "either `runs`"),
        (Trial, RERUNS | {"probes": SOUND[Trial]["probes"]}, "either `runs`"),
        *(
            (
                Trial,
                PERTURBED | {"probes": (Probe("a", "wrong"), Probe("a", "wrong", **{name: "x"}))},
                "no text",
            )
            for name in ("key", "gold", "answer", "input")
        ),
        (Access, {"purpose": "score"}, "who was scored"),
        (Access, {"scored": Party(SUBJECT)}, "who was scored"),
        (CaseIndex, {"fingerprints": ("",)}, "one member for each case"),
        (CaseIndex, {"ids": ("x",)}, "one member for each case"),
        (CaseList, {"ids": ("x",)}, "one member for each case"),
        (CaseList, {"classes": ("add",)}, "one member for each case"),
        (ClassCounts, {"refused": (0,)}, "one member for each class"),
        (ClassCounts, {"names": ("add", "add")}, "one member for each class"),
        (ClassCounts, dict.fromkeys(SOUND[ClassCounts], ()), "one member for each class"),
        (Entry, {"section": "wishes"}, "no such section"),
        (Entry, {"name": "second"}, "no such section"),
        (Entry, {"value": {"quorum": 0}}, "quorum"),
        (Measurement, {"verifier": NOWHERE}, "go together"),
        (Measurement, {"sealed": "x", "notes": {"0": Note(), "1": Note(reason="text")}}, "no text"),
        (Measurement, {"sealed": "x", "notes": {"0": Note(truth="text")}}, "no text"),
        (Party, {"system": "rival"}, "exactly one"),
        (Party, {"subject": None}, "exactly one"),
    ],
)
def test_a_body_that_contradicts_itself_is_refused(kind, changes, why):
    with pytest.raises(ValueError, match=why):
        kind(**SOUND[kind] | changes)


def test_a_count_is_not_negative():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(-1, Count)


def test_a_class_has_its_own_theta_only_where_one_is_set():
    theta = Theta(classes={"add": ClassTheta(serve=0.0)})
    asked = (("add", "serve"), ("add", "propose"), ("sub", "serve"))
    assert [theta.needed(*each) for each in asked] == [0.0, 0.85, 0.99]


def change(baseline, verdict="ELEVATE"):
    return Change("sums", SUBJECT, baseline, {"public": Pair(OLDER, NOWHERE)}, verdict)


def test_changes_against_different_baselines_are_different_claims():
    baselines = (Party(OLDER), Party(NOWHERE), Party(system="rival"), Party(system="other"))
    assert len({claim_key(change(each)) for each in baselines}) == 4
    assert claim_key(change(Party(OLDER))) == claim_key(change(Party(OLDER), "NOT-WORSE"))


def test_a_change_cites_both_of_its_sides():
    assert list(change(Party(OLDER)).cited()) == [OLDER, NOWHERE]


def test_how_things_are_named_to_people():
    assert short(SUBJECT) == "5" * 12
    assert change(Party(OLDER)).title == "sums beats subject 444444444444"
    assert change(Party(system="rival"), "NOT-WORSE").title == "sums is no worse than system rival"
    assert License("sums", SUBJECT, "add", (NOWHERE,), 1, 0, 0, 0.0).title == "sums/add is licensed"
    labels = [Baseline("model", "Its report", 0.3, stand_in).label for stand_in in (False, True)]
    assert labels == ["model", "model (a stand-in, not a frontier model)"]


def test_a_column_with_no_value_is_left_out():
    items = (Item("a", "correct", id="first"), Item("b", "wrong", class_="add"))
    assert CaseList.of(items) == CaseList(("a", "b"), ("first", None), (None, "add"))
    assert CaseList.of([ITEM]) == CaseList(("0",))
    assert ResultList((Result("correct"), Result("wrong")), "4").items(CaseList.of(items)) == items


@pytest.mark.parametrize(
    ("results", "places", "rows"),
    [
        (1, [0] * 5, "00"),
        (2, [0, 0, 1, 0, 1], "28"),
        (2, [1] * 4, "f"),
        (3, [0, 0, 2], "08"),
        (4, [3, 1], "d"),
        (17, [16, 10, 0], "8280"),
    ],
)
def test_each_row_takes_as_many_bits_as_the_last_result_needs(results, places, rows):
    assert packed(places, results) == rows
    listed = ResultList(tuple(Result("wrong", refusal=str(place)) for place in range(results)), rows)
    items = listed.items(CaseList(tuple("abcde"[: len(places)])))
    assert [int(item.refusal) for item in items] == places


@pytest.mark.parametrize(
    ("keys", "rows"),
    [("abc", "0"), ("abc", "000"), ("abc", "01"), ("abc", "0c"), ("", "0")],
    ids=["too few", "too many", "one more in the padding", "no such result", "no case"],
)
def test_there_is_exactly_one_result_for_each_case(keys, rows):
    with pytest.raises(ValueError, match="one result for each case"):
        ResultList((Result("correct"), Result("wrong"), Result("error")), rows).items(CaseList(tuple(keys)))


@pytest.mark.parametrize("class_", [None, "add"])
def test_counts_give_back_the_metrics(class_):
    metrics = derive_metrics([Item("a", "correct", class_=class_), Item("b", "unchecked")])
    assert Counts.of(metrics).metrics() == metrics


def test_a_license_cites_its_practice_and_the_runs_that_it_has():
    body = License("sums", SUBJECT, "add", (NOWHERE,), 1, 0, 0, 0.0)
    assert list(body.cited()) == [NOWHERE]
    assert list(msgspec.structs.replace(body, holdout=OLDER).cited()) == [NOWHERE, OLDER]
