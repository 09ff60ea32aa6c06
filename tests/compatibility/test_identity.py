"""Evidence and seals in format 1 still match the cases that they were made for."""

import unicodedata

import pytest
from support.logs import inspect_log, inspect_sample, lm_eval_row
from support.team import HOLDOUT, PUBLIC, REGISTRY
from support.versions import VersionTeam


@pytest.fixture
def team(old, tmp_path):
    return VersionTeam(tmp_path, old)


def with_choices(cases, right):
    samples = [
        inspect_sample(row, "IC"[row < right], input=case["input"], choices=["yes", f"no {row}"])
        for row, case in enumerate(cases)
    ]
    return inspect_log(samples)


def as_chats(cases, right):
    turns = (
        [{"role": "user", "content": case["input"]}, {"role": "assistant", "content": "7"}] for case in cases
    )
    return [{"input": chat, "correct": row < right} for row, chat in enumerate(turns)]


def as_documents(cases, right):
    docs = ({"question": case["input"], "choices": ["yes", "no"], "answer": 0} for case in cases)
    return [lm_eval_row(row, "", int(row < right), doc=doc) for row, doc in enumerate(docs)]


@pytest.mark.parametrize("logged", [with_choices, as_chats, as_documents])
def test_a_case_keeps_its_key(team, new, logged):
    team.start()
    team.add("public", logged(PUBLIC, 2), "--system", "rival")
    team.add("practice", logged(HOLDOUT, 20))
    team.version = new
    team.add("public", logged(PUBLIC, 20))
    team.add("practice", logged(HOLDOUT, 20)[::-1] if logged is not with_choices else logged(HOLDOUT, 20))
    assert team("ledger", "sums")["classes"]["unclassified"]["correct"] == 20
    assert team.by("ci", "propose", "change", "sums", "--baseline", "rival", status=1).codes() == {
        "threshold"
    }
    assert team.add("dev", logged(PUBLIC, 20), status=1).codes() == {"split-leak"}


@pytest.mark.parametrize(
    ("sealed", "logged"),
    [
        ([case | {"choices": ["yes", "no"]} for case in HOLDOUT], with_choices(HOLDOUT, 3)),
        ([{"input": row["input"]} for row in as_chats(HOLDOUT, 0)], as_chats(HOLDOUT, 3)),
        (
            [case | {"task_id": f"t{row}"} for row, case in enumerate(HOLDOUT)],
            [{"task_id": f"t{row}", "correct": row < 3} for row in range(20)],
        ),
    ],
)
def test_a_seal_matches_its_results_and_opens(team, new, sealed, logged):
    team.start().seal(sealed)
    team.version = new
    team.by("alice", "holdout", "rekey", "sums")
    team.by("alice", "verify")
    assert team.add("holdout", logged)["metrics"]["correct"] == 3


def test_an_old_public_question_is_not_sealed_with_its_choices(team, new):
    team.start(REGISTRY).add("public", with_choices(PUBLIC, 20))
    team.version = new
    cases = [{"question": case["input"], "choices": ["yes", "no"]} for case in (*HOLDOUT, PUBLIC[0])]
    assert team.seal(cases, status=1).codes() == {"split-leak"}


def test_a_class_keeps_its_spelling(team, new):
    name = unicodedata.normalize("NFD", "géométrie")
    team.start().add("practice", [{"input": "One?", "class": name, "correct": False}])
    team.version = new
    team.add("practice", [{"input": "Two?", "class": name, "correct": True}])
    assert list(team("ledger", "sums")["classes"]) == [name]
