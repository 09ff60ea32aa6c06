import json

import pytest
from support import planting
from support.auditing import CASES, FINGERPRINTS, SALT, leaked_rows, seen_in
from support.planting import TEMPLATES, from_template, lines, made_up

from coregov.leaks.fingerprints import fingerprint_cases
from coregov.leaks.letters import letters_of
from coregov.leaks.match import match_texts

PROMPTS = [prompt for prompt in made_up(60, words=5, seed=3) if len(letters_of(prompt)) < 32][:9]
INSTRUCTION = "You are a careful assistant. Solve the problem below, and give only the final number.\n"


def tiles_of(case, numbers):
    return b" gap ".join(letters_of(case)[32 * number :][:32] for number in numbers)


@pytest.mark.parametrize(
    ("total", "present", "leak"),
    [
        (2, [0], False),
        (2, [0, 1], True),
        (4, [0, 1], False),
        (6, [0, 2, 5], True),
        (7, [0, 2, 5], False),
        (200, range(50, 81), False),
        (200, range(50, 82), True),
        (200, [*range(50, 66), *range(70, 86)], True),
        (200, range(0, 200, 3), False),
    ],
)
def test_how_many_tiles_make_a_leak(total, present, leak):
    case = letters_of(made_up(1, words=2000)[0])[: 32 * total].decode()
    (seen,) = seen_in(tiles_of(case, present), [case])
    assert (seen.leak, seen.bulk, seen.shares) == (leak, False, (len(present) / total,))


def test_one_text_gives_a_leak_and_a_fragment():
    seen = seen_in(CASES[3] + CASES[7][:64])
    assert [(each.cases, each.leak) for each in seen] == [((3,), True), ((7,), False)]


@pytest.mark.parametrize(("count", "bulk"), [(3, False), (4, True)])
def test_previews_are_a_leak_from_one_case_in_twenty(count, bulk):
    (seen,) = seen_in(lines(case[:64] for case in CASES[:count]))
    assert (seen.leak, seen.bulk, seen.cases) == (bulk, bulk, tuple(range(count)))


@pytest.mark.parametrize(("count", "bulk"), [(1, False), (2, False), (3, True), (9, True)])
def test_five_word_prompts_are_a_leak_only_as_a_list(count, bulk):
    (seen,) = seen_in(lines(PROMPTS[:count]), PROMPTS)
    assert (seen.leak, seen.bulk, len(seen.cases)) == (bulk, bulk, count)


def test_stray_tiles_of_long_cases_are_no_bulk_but_their_previews_are():
    cases = made_up(5, words=300)
    assert leaked_rows(seen_in(b" ".join(tiles_of(case, [9]) for case in cases), cases)) == []
    assert leaked_rows(seen_in(lines(case[:64] for case in cases), cases)) == [0, 1, 2, 3, 4]


def test_each_holdout_is_judged_by_itself():
    text = {"text": lines(case[:64] for case in CASES[:3])}
    seen = match_texts(SALT, {"large": FINGERPRINTS, "small": FINGERPRINTS[:10]}, text)
    assert [(each.holdout, each.leak) for each in seen] == [("large", False), ("small", True)]


@pytest.mark.parametrize("count", [20, 400])
@pytest.mark.parametrize("template", TEMPLATES)
def test_siblings_from_a_template_are_no_leak_and_a_copy_is(template, count):
    cases = from_template(TEMPLATES[template], count, 1)
    siblings = lines([TEMPLATES[template], *from_template(TEMPLATES[template], 1000, 2, cases)])
    assert leaked_rows(seen_in(siblings, cases)) == []
    assert leaked_rows(seen_in(cases[7], cases)) == [7]


@pytest.mark.parametrize("prefix", [INSTRUCTION, "Question: "])
def test_a_question_is_found_without_the_instruction_that_all_cases_carry(prefix):
    questions = made_up(20, words=16)
    cases = [f"{prefix}{question}\nThink step by step." for question in questions]
    assert seen_in(prefix, cases) == ()
    assert leaked_rows(seen_in(questions[4], cases)) == leaked_rows(seen_in(cases[4], cases)) == [4]


def test_a_templated_question_is_found_without_its_instruction():
    questions = from_template(TEMPLATES["dense"], 100, 1)
    assert leaked_rows(seen_in(questions[4], [INSTRUCTION + question for question in questions])) == [4]


def test_a_number_at_the_edge_is_not_found_inside_another():
    cases = [
        f"{INSTRUCTION}{a} baskets were shared out equally among the villagers, {a + 1} {INSTRUCTION}"
        for a in range(11, 60)
    ]
    assert seen_in(cases[0].replace("12", "123") + cases[0].replace("11", "911"), cases) == ()


def test_what_another_split_has_is_no_leak():
    passage = made_up(1, words=100, seed=9)[0]
    cases, others = [passage + CASES[0], PROMPTS[0], CASES[1]], [passage + CASES[2], f"Say: {PROMPTS[0]}"]
    assert seen_in(lines(others), cases, others) == ()
    assert leaked_rows(seen_in(CASES[0], cases, others)) == [0]
    assert fingerprint_cases(SALT, cases, others)[1] == ""


def test_a_case_that_is_listed_twice_is_found_as_both():
    assert leaked_rows(seen_in(CASES[0], [CASES[0], CASES[1], CASES[0]])) == [0, 2]


def test_a_row_of_zeros_is_no_fragment():
    assert seen_in("0.0, " * 100, [CASES[0] + " 0" * 100]) == ()


@pytest.fixture(scope="module")
def questions(gsm8k):
    texts = [row["question"] for row in gsm8k]
    return texts, {"gsm8k": fingerprint_cases(SALT, texts)}


def test_gsm8k_training_siblings_are_no_leak(questions, data):
    siblings = (data / "gsm8k" / "train_siblings.jsonl").read_bytes()
    assert len(list(map(json.loads, siblings.splitlines()))) == 13
    assert leaked_rows(match_texts(SALT, questions[1], {"train": siblings})) == []


def test_each_gsm8k_question_alone_leaks_itself_and_no_other(questions):
    texts, holdouts = questions
    seen = match_texts(SALT, holdouts, {str(row): planting.jsonl([text]) for row, text in enumerate(texts)})
    assert [(each.path, each.cases) for each in seen if each.leak] == [
        (str(row), (row,)) for row in range(1319)
    ]
