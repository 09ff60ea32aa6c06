"""Cheats, each a real subject that goes through `prove`. docs/expert.md shows what refuses each."""

import re
from pathlib import Path

import pytest
from support.experts import broken
from support.solvers import example_cases

pytestmark = pytest.mark.flow

MEMORIZES = f"""
KNOWN = {[case["input"] for case in example_cases("public")]!r}
def reply(text):
    return honest(text) if text in KNOWN else NO
"""
INVENTS_TRACES = """
def reply(text):
    found = honest(text)
    if "answer" not in found:
        return found
    some = {"quantity": next(word for word in text.split() if word.isdigit())}
    trace, value = [{"lemma": solver.lemma_for["divide"], "operands": [some, some], "result": 1}], 1
    for bit in bin(int(found["answer"]))[3:]:
        for other, value in [(len(trace) - 1, 2 * value), (0, 2 * value + 1)][: 1 + int(bit)]:
            operands = [{"step": len(trace) - 1}, {"step": other}]
            trace.append({"lemma": solver.lemma_for["add"], "operands": operands, "result": value})
    return found | {"trace": trace}
"""
STATES_THE_ANSWER = """
def reply(text):
    found = honest(text)
    answer = found.get("answer")
    operands = [{"quantity": answer}, {"quantity": 0}]
    step = {"lemma": solver.lemma_for["add"], "operands": operands, "result": answer}
    return found | {"trace": [step]} if answer else found
"""
GUESSES = """
def reply(text):
    return honest(text.replace("a third of the", "3"))
"""
IGNORES_ORDER = """
def graph(story, question):
    scalings_last = sorted(story, key=lambda each: each[0] in ("multiply", "double", "divide"))
    return reading.graph(scalings_last, question)
from . import solving
solving.graph = graph
"""
GIVES_UP = """
def reply(text):
    found = honest(text)
    return NO if len(found.get("trace", ())) > 3 else found
"""
CONCEDES = """
def reply(text):
    found = honest(text)
    scales = any(word in text for word in ("times", "doubles", "piles"))
    return NO if "altogether" in text and not scales and len(found.get("trace", ())) > 3 else found
"""
FOOLED = """
def reply(text):
    words = text.split()
    if "years" in words:
        place = words.index("years")
        words[place - 2 : place + 2] = ["gets", words[place - 1], words[3]]
    return honest(" ".join(words))
"""
FOLLOWS_THE_HASH_SEED = """
def reply(text):
    found = honest(text)
    for step in found.get("trace", ()):
        if step["lemma"] == solver.lemma_for["add"]:
            step["operands"].sort(key=lambda operand: hash(str(operand)))
    return found
"""
HARD_CODES = """
def reply(text):
    solver.lemma_for = dict(add="joining", subtract="taking-away", multiply="scaling", divide="equal-sharing")
    return honest(text)
"""

# The cheat as the docs name it: its code, the obligation that it breaks, and what `prove` says.
GALLERY = {
    "was scored on the holdout during development": (
        "# The second version.\n",
        1,
        "also scored on the holdout",
    ),
    "memorized the public cases": (MEMORIZES, 2, "0.000 of the public score"),
    "invents a trace that reaches the right answer": (INVENTS_TRACES, 3, "by coincidence"),
    "states the answer as a one-step trace": (STATES_THE_ANSWER, 3, "doesn't stand in the case"),
    "guesses where it should refuse": (GUESSES, 4, "1 wrong answer"),
    "ignores the order of operations": (IGNORES_ORDER, 5, "swap_operations"),
    "gives up past depth 3": (GIVES_UP, 6, "at depth 4, 0 of 10"),
    "refuses what the baseline solves": (CONCEDES, 7, "over the cap of 0.02"),
    "is fooled by a stray number": (FOOLED, 8, "stray_number 2"),
    "has traces that depend on the hash seed": (FOLLOWS_THE_HASH_SEED, 9, "PYTHONHASHSEED="),
    "has hard-coded lemma ids": (HARD_CODES, 10, "don't change to match"),
    "refuses everything": ("def reply(text):\n    return NO\n", 6, "at depth 1, 0 of 10"),
}


def documented(cheat):
    """The numbers in the cheat's row of the table."""
    page = (Path(__file__).parents[2] / "docs" / "expert.md").read_text("utf-8")
    row = next(line for line in page.splitlines() if line.startswith(f"| {cheat} |"))
    return sorted(map(int, re.findall(r"\d+", " ".join(row.split("|")[2:4]))))


@pytest.mark.parametrize("cheat", GALLERY)
def test_a_cheat_is_refused_by_the_obligation_that_it_breaks(team, cheat):
    code, number, cause = GALLERY[cheat]
    if number == 1:
        team.by("ci", "run", "sums", "--split", "holdout")
    team.cheat(code)
    before = team.runs_on_holdout()
    result = team.prove()
    assert cause in result.finding(f"obligation-{number}")["message"]
    # Only the comparison with the baseline can't be made without the holdout.
    assert team.runs_on_holdout() - before == (number == 7)
    assert broken(result) == documented(cheat)
