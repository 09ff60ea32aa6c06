"""Test sets as they are published: audited, sealed, matched with results, and handed to a subject."""

import json
import random
import sys
from pathlib import Path

import pytest
from support import measured
from support.forms import FORMS, jsonl
from support.logs import inspect_log, inspect_sample, lm_eval_row, promptfoo_output, promptfoo_row
from support.measured import Measuring
from support.team import HOLDOUT

CASES = Path(__file__).parents[1] / "importers" / "files" / "cases"
STEMS = [json.loads(line) for line in (CASES / "same_stem_cases.jsonl").read_text().splitlines()]
LANE = '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\n'


ROWS = pytest.mark.parametrize(
    ("cases", "field", "committed", "total", "leaked"),
    [
        ("secret_cases.jsonl", None, "secret_cases.parquet", 3, 3),
        ("secret_cases.jsonl", None, "secret_cases.feather", 3, 3),
        ("cases.jsonl.gz", None, "secret_cases.jsonl", 3, 3),
        ("secret_cases.parquet", None, "secret_cases.jsonl", 8, 3),
        ("secret_cases.feather", None, "secret_cases.jsonl", 8, 3),
        ("headerless.csv", "0", "headerless.csv", 2, 2),
        ("nested_cases.json", None, "nested_three_copied.txt", 60, 3),
        ("nested_cases.json", "examples", "nested_three_copied.txt", 60, 3),
        ("turns_cases.jsonl", "turns", "turns_first_only.txt", 1, 1),
        ("brackets_cases.jsonl", None, "brackets_prompt.txt", 30, 0),
        ("brackets_cases.jsonl", None, "brackets_cases.jsonl", 30, 30),
        ("generic_stem_cases.jsonl", None, "generic_stem_other.txt", 2, 0),
        ("generic_stem_cases.jsonl", None, "generic_stem_cases.jsonl", 2, 2),
        ("same_stem_cases.jsonl", None, "same_stem_cases.jsonl", 4, 4),
    ],
)


def leaked_in(found):
    return len({row for leak in found["leaks"] for row in leak["cases"]})


@ROWS
def test_an_audit(repo, cases, field, committed, total, leaked):
    repo.write(committed, (CASES / committed).read_bytes())
    repo.commit()
    audit = ("holdout", "audit", "--cases", CASES / cases, *["--field", field] * bool(field))
    for found in (repo(*audit, *where, status=int(leaked > 0)) for where in ((), ("--in", "."))):
        assert (found["cases"], leaked_in(found), found["not_read"]) == (total, leaked, [])


@pytest.mark.flow
@ROWS
def test_a_seal_guards_the_same(started, cases, field, committed, total, leaked):
    if field:
        started.amend(f'{LANE}input = "{field}"')
    assert started.by("alice", "holdout", "seal", "sums", CASES / cases)["cases"] == total
    started.commit()
    started.write(committed, (CASES / committed).read_bytes())
    started.git("add", committed)
    expected = {"holdout-leaked"} if leaked else set()
    assert started("verify", "--staged", status=int(leaked > 0)).codes() == expected
    started.commit()
    assert started("verify", status=int(leaked > 0)).codes() == expected
    assert started.by("alice", "verify", status=int(leaked > 0)).codes() == expected
    assert leaked_in(started("holdout", "audit", status=int(leaked > 0))) == leaked


@pytest.mark.parametrize("named", ['input = ["question", "choices"]', "input = [1, 2]", ""])
def test_questions_with_one_stem_seal_and_match_each_tools_log(started, named):
    started.amend(LANE + named)
    assert started.seal(STEMS)["cases"] == 4
    asked = [{name: case[name] for name in ("question", "choices")} for case in STEMS]
    for log in (
        [{**case, "correct": row == 0} for row, case in enumerate(asked)][::-1],
        [lm_eval_row(row, "", int(row == 0), doc=case | {"topic": "t"}) for row, case in enumerate(asked)],
        inspect_log(
            [
                inspect_sample(row, "IC"[row == 0], input=case["question"], choices=case["choices"])
                for row, case in enumerate(asked)
            ]
        ),
        promptfoo_output([promptfoo_row("", row == 0, vars=case) for row, case in enumerate(asked)]),
    ):
        items = started.record(started.add("holdout", log)["id"]).body.items
        assert [item.outcome for item in items] == ["correct", "wrong", "wrong", "wrong"]
    started.by("alice", "verify")


def test_one_named_field_that_repeats_says_how_to_name_more(started):
    started.amend(LANE + 'input = "question"')
    assert '["question", "choices"]' in started.seal(STEMS, status=2).finding("bad-input")["hint"]


@pytest.mark.parametrize("form", ["Parquet", "JSONL, zstd", "nested"])
def test_any_form_seals_the_same_cases(started, form):
    (started.home / "cases").write_bytes(FORMS[form](HOLDOUT))
    started.by("alice", "holdout", "seal", "sums", started.home / "cases")
    assert (
        started.add("holdout", [{"input": case["input"], "correct": True} for case in HOLDOUT])["metrics"][
            "total"
        ]
        == 20
    )


def test_results_with_only_task_ids_match_cases_that_have_them(started):
    started.seal([{"task_id": f"t/{row}", "prompt": case["input"]} for row, case in enumerate(HOLDOUT)])
    rows = [{"task_id": f"t/{row}", "correct": row < 2} for row in reversed(range(20)) for _ in range(3)]
    items = started.record(started.add("holdout", rows)["id"]).body.items
    assert [item.key for item in items if item.outcome == "correct"] == ["0", "1"]


def test_several_tests_of_a_sealed_case_are_its_repeats(started):
    started.seal()
    rows = [promptfoo_row(case["input"], True) for case in HOLDOUT]
    rows.append(promptfoo_row(HOLDOUT[0]["input"], False, testCase={"assert": [{"type": "is-json"}]}))
    added = started.add("holdout", promptfoo_output(rows))
    assert (added["metrics"]["total"], added["metrics"]["correct"]) == (20, 19)
    assert "21 rows are 20 distinct items" in added.finding("repeats")["message"]


def test_a_sealed_question_is_noticed_in_open_results_that_add_its_choices(started):
    started.seal()
    rows = [{"input": HOLDOUT[0]["input"], "choices": ["yes", "no"], "correct": True}]
    assert started.add("public", rows, status=1).codes() & {"split-leak"}


@pytest.mark.flow
def test_35_megabytes_of_russian_seal(started):
    draw, letters = random.Random(0), "абвгдежзиклмнопрстуфхцчшэюя"
    words = ["".join(draw.choices(letters, k=7)) for _ in range(20_000)]
    rows = [
        {"input": " ".join(draw.choices(words, k=60)), "notes": " ".join(draw.choices(words, k=720))}
        for _ in range(3000)
    ]
    (started.home / "cases").write_bytes(jsonl(rows))
    assert (started.home / "cases").stat().st_size > 35_000_000
    assert started.by("alice", "holdout", "seal", "sums", started.home / "cases")["cases"] == 3000


def picture(number):
    return b"\x89PNG\0" + random.Random(number).randbytes(200) + bytes([number % 2])


def pictured(folder, numbers):
    (folder / "img").mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"img/{number}.png").write_bytes(picture(number))
    return [
        {"input": "What is the last byte of this picture?", "image": f"img/{n}.png", "answer": str(n % 2)}
        for n in numbers
    ]


SEES = """
import json, sys
cases = map(json.loads, open(sys.argv[1]))
rows = [case | {"correct": str(open(case["image"], "rb").read()[-1]) == case["answer"]} for case in cases]
json.dump(rows, open(sys.argv[2] + "/rows.json", "w"))
"""


@pytest.mark.parametrize("form", ["paths", "Parquet"])
def test_files_are_sealed_handed_out_and_found_in_history(started, form):
    cases = pictured(started.home, range(4))
    inside = [case | {"image": {"bytes": picture(row), "path": "x.png"}} for row, case in enumerate(cases)]
    (started.home / "cases").write_bytes(jsonl(cases) if form == "paths" else FORMS[form](inside))
    assert started.by("alice", "holdout", "seal", "sums", started.home / "cases", "--commit")["cases"] == 4
    for file in started.home.glob("img/*"):
        file.unlink()
    harness = ("--", sys.executable, "-c", SEES, "{cases}", "{out}")
    assert started.by("alice", "holdout", "exec", "sums", *harness)["metrics"]["correct"] == 4
    started.write("prompt.txt", cases[0]["input"])
    started.write("other.png", picture(9))
    started.commit()
    started.by("alice", "verify")
    started.write("renamed.bin", picture(2))
    started.commit()
    assert [(leak["path"], leak["cases"]) for leak in started("holdout", "audit", status=1)["leaks"]] == [
        ("renamed.bin", [2])
    ]


def test_a_file_counts_by_its_content_and_has_to_lie_beside_its_case(started, tmp_path):
    cases = pictured(started.home, range(3))
    (tmp_path / "elsewhere.png").write_bytes(picture(7))
    (started.home / "img/copy.png").write_bytes(picture(0))
    for name, words in (
        ("img/copy.png", "the same case"),
        ("img/none.png", "isn't there"),
        ("../elsewhere.png", "outside"),
    ):
        refused = started.seal([*cases, cases[0] | {"image": name}], status=2)
        assert words in refused.finding("bad-input")["message"]


def test_a_measured_subject_gets_each_file_and_not_its_name(tmp_path):
    team = Measuring(tmp_path)
    team.git("init", "--quiet")
    public = pictured(team.path, range(40))
    team.write_rows("public.jsonl", public)
    team.write_rows("practice.jsonl", pictured(team.path, range(40, 80)))
    team.write(
        "solver/serve.py",
        "import base64, json, sys\nfor line in sys.stdin:\n    case = json.loads(line)\n"
        "    said = base64.b64decode(case['files'][0])[-1] + line.count('png') + line.count('[file')\n"
        "    print(json.dumps({'id': case['id'], 'answer': str(said)}), flush=True)\n",
    )
    team.start(measured.PEOPLE + measured.lane())
    team.seal(pictured(team.home, range(100, 160)), "--commit")
    assert [team.measure(split)["metrics"]["correct"] for split in ("public", "holdout")] == [40, 60]
    team.by("bob", "verify")
    team.write("img/0.png", picture(81))
    team.commit()
    assert team.measure("public", status=1).codes() == {"test-changed"}


def test_an_open_case_cannot_name_a_file_that_is_not_in_git(started):
    started.write("me.txt", "not for any subject")
    started.write_rows("public.jsonl", [{"input": "What?", "answer": "1", "files": ["me.txt"]}])
    started.git("add", "public.jsonl")
    started.amend(LANE + 'run = ["true"]\ncases = { public = "public.jsonl" }')
    assert (
        "isn't in git"
        in started.by("ci", "run", "sums", "--split", "public", status=2).finding("bad-input")["message"]
    )


def words(draw, count):
    return " ".join("".join(draw.choices("bcdfghklmnprstvz", k=5)) for _ in range(count))


LAYOUTS = {
    "ARC": lambda w: {
        "id": w(1),
        "question": {"stem": w(8), "choices": [{"text": w(2), "label": "A"}, {"text": w(1), "label": "B"}]},
    },
    "a short chat": lambda w: {
        "messages": [{"role": role, "content": w(2)} for role in ("user", "assistant") * 2]
    },
    "ShareGPT": lambda w: {"conversations": [{"from": role, "value": w(2)} for role in ("human", "gpt") * 2]},
    "short choices": lambda w: {"question": w(2), "option1": w(2), "option2": w(2), "answer": "1"},
    "BIG-Bench": lambda w: {
        "input": "Which of these is the odd one out?",
        "target_scores": {w(2): 1, w(2): 0},
    },
    "MMLU": lambda w: {
        "question": w(7),
        "subject": "anatomy",
        "choices": [w(1), w(3), w(2), "None"],
        "answer": 1,
    },
    "a passage": lambda w: {"passage": w(50), "question": w(8), "answer": True},
    "numbers": lambda w: {"input": [[ord(sign) for sign in w(2)] for _ in range(3)]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_case_is_found_in_its_own_file_and_none_in_its_siblings(repo, layout):
    draw = random.Random(0)
    own, siblings = ([LAYOUTS[layout](lambda count: words(draw, count)) for _ in range(20)] for _ in range(2))
    repo.write("siblings.jsonl", jsonl(siblings))
    repo.write("own.jsonl", jsonl(own))
    repo.commit()
    found = repo("holdout", "audit", "--cases", "own.jsonl", status=1)
    assert [(leak["path"], len(leak["cases"])) for leak in found["leaks"]] == [("own.jsonl", 20)]


def test_classes_that_are_the_gold_under_another_name_are_not_recorded(started):
    started.seal([{"input": case["input"], "Best Answer": f"gold {row}"} for row, case in enumerate(HOLDOUT)])
    script = (
        "import json, sys; rows = [case | {'correct': True} for case in map(json.loads, open(sys.argv[1]))]; "
        "json.dump(rows, open(sys.argv[2] + '/rows.json', 'w'))"
    )
    harness = ("--column", "class=Best Answer", "--", sys.executable, "-c", script, "{cases}", "{out}")
    assert "by_class" not in started.by("alice", "holdout", "exec", "sums", *harness)["metrics"]
