"""Variants of a story. The answer of each comes from its graph, never from the subject."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random

from msgspec.structs import replace

from coregov.expert.arithmetic.graph import BadGraph, parse
from coregov.expert.arithmetic.story import Story
from coregov.expert.arithmetic.words import NAMES, UNITS
from coregov.expert.transforms import CHANGE_THE_ANSWER
from coregov.verifier.gates.numbers import written

_TRIES = 6


def _with_unused_words(
    slots: Mapping[str, str], pool: Sequence[str], story: Story, draw: Random
) -> dict[str, str]:
    text = story.text.lower()
    unused = [word for word in pool if word.lower().removesuffix("s") not in text]
    # Two slots that hold one word are one thing, and stay so.
    words = list(dict.fromkeys(slots.values()))
    new = dict(zip(words, draw.sample(unused, min(len(words), len(unused))), strict=False))
    return {slot: new.get(word, word) for slot, word in slots.items()}


def _rename_entities(story: Story, draw: Random) -> Iterator[Story]:
    yield replace(story, entities=_with_unused_words(story.entities, NAMES, story, draw))


def _rename_units(story: Story, draw: Random) -> Iterator[Story]:
    yield replace(story, units=_with_unused_words(story.units, UNITS, story, draw))


def _swap_verb(story: Story, draw: Random) -> Iterator[Story]:
    yield replace(
        story, verbs={slot: (draw.choice(forms[1:] or forms),) for slot, forms in story.verbs.items()}
    )


def _exchanges(story: Story, draw: Random, independent: bool) -> Iterator[Story]:
    """The story with two neighbouring sentences exchanged. The question, and plain narration, stay put."""
    lines = [parse(line) for line in story.graph[:-1]]
    places = [
        place
        for place, (one, other) in enumerate(itertools.pairwise(lines))
        if one.writes and other.writes
        if (one.independent_of(other) if independent else one.reads & one.writes & other.reads & other.writes)
    ]
    for place in draw.sample(places, len(places)):
        order = [*range(place), place + 1, place, *range(place + 2, len(story.graph))]
        yield replace(
            story,
            template=tuple(story.template[n] for n in order),
            graph=tuple(story.graph[n] for n in order),
        )


def _scale_numbers(story: Story, draw: Random) -> Iterator[Story]:
    amounts = story.amounts

    def scaled(factors: Mapping[str, int]) -> Story:
        new = {name: written(amounts[name] * factor) for name, factor in factors.items()}
        return replace(story, numbers={**story.numbers, **new})

    for _ in range(_TRIES):
        yield scaled({name: draw.randint(2, 9) for name in amounts})
    # One factor for all but the multipliers and divisors scales each amount alike, so they stay whole.
    ratios = {
        operand
        for line in story.graph
        for _, parts in parse(line).assignments
        for operand, operation in itertools.pairwise(parts)
        if operation in (("multiply",), ("divide",))
    }
    factor = draw.randint(2, 9)
    yield scaled({name: factor for name in amounts if name not in ratios})
    yield scaled(dict.fromkeys(amounts, factor))


# For each transform, a function that yields possible variants. The first one that makes sense is used.
_CANDIDATES: Mapping[str, Callable[[Story, Random], Iterator[Story]]] = {
    "rename_entities": _rename_entities,
    "rename_units": _rename_units,
    "reorder_sentences": lambda story, draw: _exchanges(story, draw, independent=True),
    "swap_verb": _swap_verb,
    "scale_numbers": _scale_numbers,
    "swap_operations": lambda story, draw: _exchanges(story, draw, independent=False),
}


def vary(story: Story, transform: str, seed: str) -> Story | None:
    """A variant whose text differs and whose amounts make sense, or None if the story allows none."""
    candidates, changes = _CANDIDATES[transform], transform in CHANGE_THE_ANSWER
    before, text = story.worked, story.text
    for variant in candidates(story, Random(seed)):
        with contextlib.suppress(BadGraph):
            after = variant.worked
            if (
                (after.answer != before.answer) == changes
                and after.as_sensible_as(before)
                and variant.text != text
            ):
                return variant
    return None
