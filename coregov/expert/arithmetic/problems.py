"""Word problems of depth 1 to 8 about two people and their things, each with its template and graph."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import msgspec

from coregov.expert.arithmetic.story import Story
from coregov.expert.arithmetic.words import NAMES, UNITS

DEPTHS = range(1, 9)

_LARGEST = 20_000
_SYNONYMS = {
    "has": ("has", "owns", "holds"),
    "gains": ("buys", "finds", "gets", "receives", "wins", "collects"),
    "loses": ("loses", "sells", "drops", "uses", "donates"),
    "gives": ("gives", "hands", "passes"),
    "splits": ("splits", "divides", "sorts"),
}


class _Form(NamedTuple):
    """P and Q are the two people, p and q their amounts, n the sentence's number and V its verb."""

    sentence: str
    line: str
    verb: str | None = None
    numbers: range = range(2, 60)


_START = _Form("{P} {V} {n} {u}.", "{p} = {n}", "has", range(12, 240))
_ADDITIVE = (
    _Form("{P} {V} {n} {u}.", "{p} = {p} + {n}", "gains"),
    _Form("{P} {V} {n} more {u}.", "{p} = {p} + {n}", "gains"),
    _Form("{P} {V} {n} {u}.", "{p} = {p} - {n}", "loses"),
    _Form("{P} {V} {Q} {n} {u}.", "{p} = {p} - {n}; {q} = {q} + {n}", "gives"),
    _Form("{P} {V} {n} {u} to {Q}.", "{p} = {p} - {n}; {q} = {q} + {n}", "gives"),
)
_MULTIPLICATIVE = (
    _Form("{P} ends up with {n} times as many {u} as before.", "{p} = {p} * {n}", None, range(2, 7)),
    _Form("{P} doubles the pile of {u}.", "{p} = {p} * 2"),
    _Form("{P} {V} the {u} into {n} equal piles and keeps one.", "{p} = {p} / {n}", "splits", range(2, 7)),
    _Form("{P} {V} the {u} into {n} equal piles and keeps one.", "{p} = {p} / {n}", "splits", range(2, 4)),
)
_RARE = _Form("{P} {V} a third of the {u}.", "{p} = {p} - {p} / 3", "loses")
_QUESTIONS = (
    _Form("How many {u} does {P} have now?", "{p}"),
    _Form("How many {u} does {P} have in the end?", "{p}"),
    _Form("How many {u} do {P} and {Q} have altogether?", "{p} + {q}"),
    _Form("How many more {u} does {P} have than {Q}?", "{p} - {q}"),
)


def _with_sentence(story: Story, form: _Form, place: int, first: bool, draw: Random) -> Story:
    """The story with one more sentence, before the one at `place`."""
    n = len(story.template)
    people, amounts = ("AB", "xy") if first else ("BA", "yx")
    slots = {"P": people[0], "Q": people[1], "V": f"v{n}", "n": f"n{n}", "u": "u"}
    sentence = form.sentence.format_map({name: f"{{{slot}}}" for name, slot in slots.items()})
    line = form.line.format(p=amounts[0], q=amounts[1], n=f"n{n}")
    numbers = {f"n{n}": draw.choice(form.numbers)} if "{n}" in form.line else {}
    synonyms = _SYNONYMS.get(form.verb or "")
    verbs = {f"v{n}": tuple(draw.sample(synonyms, 3))} if synonyms else {}
    return msgspec.structs.replace(
        story,
        template=(*story.template[:place], sentence, *story.template[place:]),
        graph=(*story.graph[:place], line, *story.graph[place:]),
        numbers=story.numbers | numbers,
        verbs=story.verbs | verbs,
    )


def _attempt(depth: int, rare: bool, draw: Random) -> Story | None:
    entities = dict(zip("AB", draw.sample(NAMES, 2), strict=True))
    story = Story((), {}, (), entities, {"u": draw.choice(UNITS)})
    story = _with_sentence(_with_sentence(story, _START, 0, True, draw), _START, 1, False, draw)
    story = _with_sentence(story, draw.choice(_QUESTIONS), 2, draw.random() < 0.5, draw)
    forms = _ADDITIVE if draw.random() < 0.35 else _ADDITIVE + _MULTIPLICATIVE
    for _ in range(6 * depth):
        worked = story.worked
        if worked.depth == depth:
            return story if not rare and all(value > 0 for value in worked.values) else None
        longer = _with_sentence(story, _RARE if rare else draw.choice(forms), -1, draw.random() < 0.5, draw)
        after = longer.worked
        plain = all(0 < value <= _LARGEST and value.denominator == 1 for value in after.values)
        # Now and then something happens that has no bearing on the question.
        if plain and after.depth <= depth and (after.depth > worked.depth or draw.random() < 0.15):
            story, rare = longer, False
    return None


def problems(seed: str) -> Iterator[dict[str, Any]]:
    """Distinct cases without end, the depths in turn. One in 32 takes a fraction of an amount."""
    draw = Random(seed)
    seen: set[str] = set()
    while True:
        turn, place = divmod(len(seen), len(DEPTHS))
        depth = DEPTHS[place]
        story = _attempt(depth, depth >= 6 and turn % 12 == 9, draw)
        if story is None or story.text in seen:
            continue
        seen.add(story.text)
        additive = not any("*" in line or "/" in line for line in story.graph)
        yield {
            **story.row(),
            "class": "additive" if additive else "multiplicative",
            **msgspec.to_builtins(story),
        }
