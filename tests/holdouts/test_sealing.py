import json

import msgspec
import pytest
from support.team import HOLDOUT, PUBLIC, cases, results

from coregov.commands import age
from coregov.leaks.fingerprints import fingerprint_cases
from coregov.verifier.records import canonical, layout

SEALED = '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\nfingerprints = "sealed"'


def test_the_sealer_need_not_be_a_key_holder_and_a_plain_reviewer_cannot_seal(started):
    assert started.seal(by="bob")["holders"] == ["alice"]
    for name in ("carol", "ci"):
        started.seal(by=name, status=1).finding("not-authorized")


@pytest.mark.parametrize("form", ["array", "csv"])
def test_other_forms_give_the_same_cases(started, form):
    table = "input;answer\n" + "".join(f"{case['input']};{case['answer']}\n" for case in HOLDOUT)
    file = started.beside(json.dumps(HOLDOUT) if form == "array" else table, ".txt")
    started.by("alice", "holdout", "seal", "sums", file)
    assert started.by("alice", "holdout", "open", "sums", "--why", "Check")["cases"] == HOLDOUT


def test_empty_repeated_and_public_cases_are_refused(started):
    started.seal([], status=2)
    again = {"input": HOLDOUT[3]["input"].replace(" ", "\n ")}
    assert "rows 3 and 20" in started.seal([*HOLDOUT, again], status=2).finding("bad-input")["message"]
    started.add("public", results(PUBLIC, 18))
    assert "row 20" in started.seal([*HOLDOUT, PUBLIC[0]], status=1).finding("split-leak")["message"]
    started.write_rows("dev.jsonl", HOLDOUT[:1])
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\ncases = { dev = "dev.jsonl" }')
    started.seal(status=1).finding("split-leak")


def test_cases_that_have_leaked_on_any_branch_are_refused_or_left_out(started):
    started.git("checkout", "--quiet", "-b", "old")
    started.write("old.txt", HOLDOUT[4]["input"])
    started.commit()
    started.git("checkout", "--quiet", "main")
    assert "--drop-leaked" in started.seal(status=1).finding("holdout-leaked")["hint"]
    sealed = started.seal(HOLDOUT, "--drop-leaked")
    assert (sealed["cases"], sealed["left_out"]) == (19, 1)
    started.add("holdout", [{"correct": True}] * 19)
    assert started.by("alice", "holdout", "rekey", "sums")["left_out"] == 1


def test_plaintext_in_the_work_tree_is_kept_out_of_git(started):
    file = started.write_rows("evals/test set.jsonl", HOLDOUT)
    assert started.by("alice", "holdout", "seal", "sums", file).codes("warning") == {"plaintext-in-tree"}
    started.commit()
    assert started("holdout", "audit")["leaks"] == []


@pytest.mark.parametrize(
    "rows",
    [
        results(HOLDOUT[:-1], 19),
        results([*HOLDOUT, *cases(1, 1)], 21),
        results(cases(20, 2), 20),
        [{"id": row + 1, "correct": True} for row in range(20)],
        {"accuracy": 1.0, "total": 19},
    ],
)
def test_holdout_evidence_is_of_exactly_the_sealed_cases(started, rows):
    started.add("holdout", rows, status=1).finding("holdout-unsealed")
    started.seal()
    started.add("holdout", rows, status=1).finding("items-differ")


def test_rows_are_matched_by_input_then_id_then_number(started):
    named = [{**case, "id": f"q{row}"} for row, case in enumerate(HOLDOUT)]
    started.seal(named)
    for rows in (
        results(HOLDOUT, 3)[::-1],
        [{"id": f"q{row}", "correct": row < 3} for row in range(20)][::-1],
        [{"correct": row < 3} for row in range(20)],
    ):
        items = started.record(started.add("holdout", rows)["id"]).body.items
        assert [item.key for item in items if item.outcome == "correct"] == ["0", "1", "2"]


def test_a_record_that_would_quote_a_case_is_not_written(accepted):
    text = HOLDOUT[0]["input"]
    rows = [row | {"class": text[:80]} for row in results(HOLDOUT, 20)]
    accepted.add("holdout", rows, status=1).finding("holdout-leaked")
    accepted.by("bob", "retract", accepted.claim, "--why", f"It fails {text}", status=1).finding(
        "holdout-leaked"
    )
    assert accepted.git("status", "--porcelain") == ""


def test_rekey_lets_a_new_holder_in_and_keeps_claims(accepted):
    team = accepted
    team.amend('[reviewers.dave]\nkeys = ["dave.pem.pub"]\nscopes = ["holdout"]')
    assert "rekey" in team.by("dave", "holdout", "rekey", "sums", status=1).finding("wrong-key")["hint"]
    assert team.by("alice", "holdout", "rekey", "sums")["holders"] == ["alice", "dave"]
    team.amend('remove = ["reviewers.alice"]', by="bob")
    assert "alice" in team.by("dave", "holdout", "rekey", "sums").finding("old-ciphertext")["message"]
    assert len(list(team.path.glob("holdouts/sums/access/*"))) == 1
    team("require", "math")


def test_two_seals_from_two_branches_are_mended_by_sealing_again(started):
    for branch, rows in (("one", HOLDOUT), ("other", cases(20, 3))):
        started.git("checkout", "--quiet", "-b", branch, "main")
        started.seal(rows, "--commit")
    started.git("merge", "--no-edit", "one")
    assert (
        "2 seals"
        in started.add("holdout", results(HOLDOUT, 18), status=1).finding("holdout-unsealed")["message"]
    )
    started.seal()
    started.score()
    started.propose()


@pytest.mark.parametrize("lie", ["cases", "fingerprints"])
def test_a_key_holder_catches_a_seal_that_lies(started, lie):
    team, decoys = started, cases(20, 4)
    honest = team.record(team.seal()["id"]).body
    if lie == "cases":
        ciphertext = age.encrypt(
            "".join(json.dumps(case) + "\n" for case in decoys).encode(), honest.recipients
        )
        crooked = msgspec.structs.replace(honest, ciphertext=canonical.sha256(ciphertext))
    else:
        ciphertext = (team.path / layout.ciphertext_path(honest)).read_bytes()
        prints = fingerprint_cases(team.root, [case["input"] for case in decoys])
        crooked = msgspec.structs.replace(
            honest, index=msgspec.structs.replace(honest.index, fingerprints=prints)
        )
    team.git("reset", "--quiet", "--hard")
    team.write(layout.ciphertext_path(crooked), ciphertext)
    team.forge("bob", crooked)
    team.score()
    claim = team.propose()
    team("verify")
    assert "doesn't describe" in team.by("alice", "verify", status=1).finding("holdout-corrupt")["message"]
    team.by("alice", "ratify", claim, status=1).finding("holdout-corrupt")


def test_a_key_holder_searches_for_cases_whose_fingerprints_were_left_blank(started):
    team = started
    honest = team.record(team.seal()["id"])
    team.git("rm", "--quiet", "--force", honest.path)
    blank = msgspec.structs.replace(honest.body.index, fingerprints=("",) * 20)
    team.forge("bob", msgspec.structs.replace(honest.body, index=blank))
    team.write("pasted.txt", HOLDOUT[0]["input"])
    team.commit()
    assert team("verify").codes("warning") == {"unscannable"}
    team.by("alice", "verify", status=1).finding("holdout-leaked")


def test_sealed_fingerprints_show_nothing_and_need_a_key_holders_audit(started):
    team = started
    team.amend(SEALED)
    team.seal()
    team.add("public", results(PUBLIC, 18))
    team.add("holdout", results(HOLDOUT, 18), status=1).finding("wrong-key")
    team.add("holdout", results(HOLDOUT, 18), by="alice")
    stored = "".join(file.read_text() for file in team.path.rglob("*.json"))
    assert not any(canonical.case_digest(team.root, case["input"]) in stored for case in HOLDOUT)
    claim = team.propose()
    assert team.by("bob", "ratify", claim)["states"] == {claim: "pending"}
    team.commit()
    assert team("verify").codes("warning") == {"unscannable"}
    clean = team.copy(team.home.with_name("clean"))
    assert clean.by("alice", "ratify", claim)["states"] == {claim: "accepted"}
    team.write("pasted.txt", HOLDOUT[0]["input"])
    team.commit()
    team.by("alice", "ratify", claim, status=1).finding("holdout-leaked")
    assert team.by("alice", "holdout", "drop", "sums", "--why", "Pasted")["cases"] == [0]


def test_sealed_fingerprints_still_guard_what_a_key_holder_writes_and_requires(started):
    team = started
    team.amend(SEALED)
    team.seal()
    quoting = {"accuracy": 0.9, "by_class": {HOLDOUT[0]["input"][:190]: {"n": 1}}}
    team.add("holdout", quoting, status=1).finding("wrong-key")
    team.add("holdout", quoting, by="alice", status=1).finding("holdout-leaked")
    team.add("practice", results(HOLDOUT, 20), by="alice", status=1).finding("split-leak")
    team.add("public", results(PUBLIC, 18))
    team.add("holdout", [{"correct": True}] * 20)
    team.by("alice", "ratify", team.propose())
    team.write("pasted.txt", HOLDOUT[0]["input"])
    team.commit()
    team("require", "math", "--key", team.key("alice"), status=1).finding("holdout-leaked")


def test_aggregate_metrics_never_list_the_answers(scored):
    added = scored.add(
        "holdout", {"accuracy": 0.9, "detail": {"references": [each["answer"] for each in HOLDOUT]}}
    )
    assert scored.record(added["id"]).body.metrics == {"accuracy": 0.9}


def test_a_revision_is_checked_with_its_own_case_files(started):
    started.write_rows("public.jsonl", PUBLIC)
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\ncases = { public = "public.jsonl" }')
    started.seal()
    started.commit()
    started.write("public.jsonl", "")
    started.by("alice", "verify", "--rev", "HEAD")


def test_the_only_holder_rotates_their_key_and_rekeys_with_the_old_one(accepted):
    file = accepted.registry_file(
        '[reviewers.alice]\nkeys = ["new.pem.pub"]\nscopes = ["registry", "holdout"]'
    )
    proposed = accepted.by("alice", "propose", "amendment", file, "--why", "A new laptop")
    assert "--identity" in proposed.finding("wrong-key")["hint"]
    accepted.by("alice", "ratify")
    assert (
        "--identity" in accepted.by("new", "holdout", "rekey", "sums", status=1).finding("wrong-key")["hint"]
    )
    accepted.by("new", "holdout", "rekey", "sums", "--identity", accepted.key("alice"))
    assert accepted.by("new", "holdout", "open", "sums", "--why", "Check")["cases"] == HOLDOUT
