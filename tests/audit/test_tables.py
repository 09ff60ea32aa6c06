"""Parquet and Arrow, Git LFS, and what follows from a file that was only partly read."""

import io
import random
import subprocess
import sys
import zlib

import pyarrow
import pytest
from pyarrow import parquet
from support.auditing import CASES, audited, leaks
from support.forms import ARROW_FORMS, jsonl
from support.planting import lfs_pointer, lines
from support.shell import COREGOV
from support.team import HOLDOUT, PUBLIC, results


def unread(found):
    return [(each.path, each.reason) for each in found.not_read]


def as_parquet(column, **options):
    file = io.BytesIO()
    parquet.write_table(
        pyarrow.table({"input": column, "correct": [True] * len(column)}), file, compression="zstd", **options
    )
    return file.getvalue()


@pytest.mark.parametrize(
    "column",
    [
        pyarrow.array([None, CASES[3]] * 2000).dictionary_encode(),
        pyarrow.array([CASES[3].encode(), None], pyarrow.large_binary()),
        pyarrow.array([None, [], [[None, CASES[3]]]]),
        pyarrow.array([[("a", 1)], None, [(CASES[3], 2)]], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        pyarrow.array([None, {"score": 0.5, "turns": [{"text": CASES[3], "vector": [1.0]}]}]),
        pyarrow.array([["a", CASES[3]]], pyarrow.list_(pyarrow.string(), 2)),
    ],
    ids=lambda column: str(column.type)[:12],
)
def test_text_of_any_type_is_read(repo, column):
    repo.write("table", as_parquet(column, write_statistics=False))
    commit, found = repo.commit(), audited(repo)
    assert (leaks(found), unread(found)) == ([(commit, "table", (3,))], [])


def test_what_looks_compressed_is_listed_and_what_only_starts_so_is_not(repo):
    bare = zlib.compressobj(wbits=-15)
    repo.write("bare.deflate", bare.compress(lines(CASES)) + bare.flush())
    repo.write("formula.txt", "x^2 + y^2 = 1\n")
    repo.write("notes.txt", "PAR1 is a protein. 日本語のテキストです。" * 3)
    repo.write("picture.png", b"\x89PNG" + random.Random(0).randbytes(9000))
    repo.commit()
    assert unread(audited(repo)) == [("bare.deflate", "content that looks compressed or encrypted")]


def test_other_bytes_in_the_place_of_an_lfs_object_are_not_believed(repo):
    repo.write("large.txt", lfs_pointer(repo, lines(CASES), stored=b"Nothing to see"))
    repo.commit()
    assert unread(audited(repo)) == [("large.txt", "Git LFS content")]


BAD_TABLES = {
    "cut short": lambda: ARROW_FORMS["Parquet"]([{"text": f"secret {n}"} for n in range(999)])[:-40],
    "overwritten": lambda: (
        (data := as_parquet([f"secret {n}" for n in range(999)]))[:9] + b"secret" * 30 + data[189:]
    ),
    "one text without end": lambda: as_parquet(
        pyarrow.DictionaryArray.from_arrays([0] * 100_000, ["secret " * 100_000]), store_schema=False
    ),
    "one list without end": lambda: as_parquet(
        pyarrow.ListArray.from_arrays(
            [0, 100_000], pyarrow.DictionaryArray.from_arrays([0] * 100_000, ["secret " * 100_000])
        ),
        store_schema=False,
    ),
    "a page of zeros": lambda: as_parquet(
        [b"secret" + bytes(100_000_000)], use_dictionary=False, write_statistics=False
    ),
}


@pytest.mark.flow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
@pytest.mark.parametrize("name", BAD_TABLES)
def test_a_bad_table_gets_a_clear_finding_under_a_memory_cap(repo, name):
    repo.write("bad.parquet", BAD_TABLES[name]())
    repo.commit()
    cases = repo.write("../cases.jsonl", jsonl([{"input": case} for case in CASES]))
    for words, status in (
        (("holdout", "audit", "--cases", cases), 0),
        (("holdout", "audit", "--cases", cases, "--in", "."), 1),
        (("holdout", "audit", "--cases", "bad.parquet"), 2),
        (("evidence", "inspect", "bad.parquet"), 2),
    ):
        capped = ["sh", "-c", 'ulimit -v 900000; exec "$@"', "sh", COREGOV, *words]
        done = subprocess.run(capped, cwd=repo.path, capture_output=True, text=True, timeout=60)
        said = done.stdout + done.stderr
        assert (done.returncode, "secret" in said, "Traceback" in said) == (status, False, False), said
        assert "damaged" in said or "expands" in said


def pasted(team, in_part):
    team.write("paper", (b"%PDF-1.7 " * in_part) + HOLDOUT[0]["input"].encode())
    team.commit()


@pytest.mark.parametrize("in_part", [True, False])
def test_leaving_the_found_cases_out_settles_only_a_file_that_was_read_whole(started, in_part):
    pasted(started, in_part)
    sealed = started.seal(HOLDOUT, "--drop-leaked", status=int(in_part))
    assert (
        "every case is in doubt" in sealed.finding("holdout-leaked")["message"]
        if in_part
        else sealed["cases"] == 19
    )


@pytest.mark.parametrize("in_part", [True, False])
def test_so_does_a_drop_and_retiring_the_holdout_is_the_way_out(accepted, in_part):
    pasted(accepted, in_part)
    accepted.by("alice", "holdout", "drop", "sums", "--why", "It leaked", status=int(in_part))
    if in_part:
        assert "--all" in accepted("verify", status=1).finding("holdout-leaked")["hint"]
        accepted.by("alice", "holdout", "drop", "sums", "--all", "--why", "It leaked")
    accepted("verify")


@pytest.mark.parametrize("searchable", [False, True])
def test_a_seal_with_no_searchable_case_earns_nothing(started, searchable):
    cases = [{"input": f"{n}+1?"} for n in range(19)] + HOLDOUT[: int(searchable)]
    started.seal(cases)
    started.add("public", results(PUBLIC, 20))
    started.add("holdout", results(cases, 20))
    expected = set() if searchable else {"unscannable"}
    assert started("holdout", "audit", status=None).codes() == expected
    assert started.by("ci", "propose", "promotion", "math", status=None).codes() == expected
    started.by("ci", "propose", "promotion", "math", "--tier", "benchmarked")


def test_a_path_appears_once_at_its_first_commit(repo):
    commits = []
    for count in (1, 2, 3):
        repo.write("notes.txt", lines(CASES[:count]))
        repo.write("paper.pdf", f"%PDF-1.{count}")
        commits.append(repo.commit())
    cases = repo.write("../cases.jsonl", jsonl([{"input": case} for case in CASES]))
    found = repo("holdout", "audit", "--cases", cases, status=1)
    assert [(leak["commit"], leak["cases"]) for leak in found["leaks"]] == [(commits[0], [0, 1, 2])]
    assert [each["commit"] for each in found["not_read"]] == commits[:1]


@pytest.mark.parametrize(
    "text", ['{"body": "Why?"}', "Why?,Because", '{"a": [{"input": "A"}], "b": [{"input": "B"}]}']
)
def test_hints_for_a_file_of_cases_do_not_speak_of_lanes(repo, text):
    refused = repo("holdout", "audit", "--cases", repo.write("cases", text), status=2)
    assert (
        "--field" in refused.finding("bad-input")["hint"]
        and "lane" not in refused.finding("bad-input")["hint"]
    )
