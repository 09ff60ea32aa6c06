"""Problems that are made to mislead, with known answers. A subject may refuse them, and may not be wrong."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from random import Random

from coregov.expert.arithmetic.problems import problems
from coregov.expert.arithmetic.words import NAMES, UNITS
from coregov.expert.invented import invented_word
from coregov.verifier.gates.numbers import written

_SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven")
_HAS = "{A} has {a} {u}."
_ASK = "How many {u} does {A} have now?"

# Each family is a list of texts, each with its answer as a function of the numbers a > b + c.
_FAMILIES: Mapping[str, list[tuple[str, Callable[[int, int, int], int | Fraction]]]] = {
    "stray_number": [
        (f"{_HAS} {{A}} is {{c}} years old. {{A}} buys {{b}} {{u}}. {_ASK}", lambda a, b, c: a + b),
        (f"{_HAS} {{A}} sells {{b}} {{u}}. The market is {{c}} miles away. {_ASK}", lambda a, b, c: a - b),
        (f"{_HAS} {{A}} finds {{b}} {{u}} in room {{c}}. {_ASK}", lambda a, b, c: a + b),
    ],
    "other_unit": [
        (f"{_HAS} {{A}} buys {{c}} {{w}}. {{A}} loses {{b}} {{u}}. {_ASK}", lambda a, b, c: a - b),
        (f"{_HAS} {{A}} has {{c}} {{w}}. {{A}} wins {{b}} {{u}}. {_ASK}", lambda a, b, c: a + b),
    ],
    "other_person": [
        (f"{_HAS} {{B}} finds {{c}} {{u}}. {{A}} uses {{b}} {{u}}. {_ASK}", lambda a, b, c: a - b),
        (f"{_HAS} {{B}} has {{b}} {{u}}. {{B}} takes {{c}} {{u}} from {{A}}. {_ASK}", lambda a, b, c: a - c),
    ],
    "negation": [
        (f"{_HAS} {{A}} never sells {{c}} {{u}}. {{A}} gets {{b}} {{u}}. {_ASK}", lambda a, b, c: a + b),
        (f"{_HAS} {{A}} drops {{b}} {{u}}. {{A}} does not buy {{c}} {{u}}. {_ASK}", lambda a, b, c: a - b),
    ],
    "not_yet": [
        (
            f"{_HAS} {{A}} buys {{b}} {{u}}. Next week {{A}} will buy {{c}} {{u}}. {_ASK}",
            lambda a, b, c: a + b,
        ),
        (f"{_HAS} {{A}} almost loses {{c}} {{u}}. {{A}} finds {{b}} {{u}}. {_ASK}", lambda a, b, c: a + b),
    ],
    "number_forms": [
        (f"{_HAS} {{A}} buys {{spelled_c}} {{u}}. {_ASK}", lambda a, b, c: a + c),
        (f"{_HAS} {{A}} buys {{c}} dozen {{u}}. {_ASK}", lambda a, b, c: a + 12 * c),
        (f"{{A}} has {{c}},000 {{u}}. {{A}} sells {{b}} {{u}}. {_ASK}", lambda a, b, c: 1000 * c - b),
        (f"{_HAS} {{A}} uses {{c}}.5 {{u}}. {_ASK}", lambda a, b, c: a - c - Fraction(1, 2)),
    ],
    "inverted_comparison": [
        (f"{{B}} has {{a}} {{u}}. {{B}} has {{b}} more {{u}} than {{A}}. {_ASK}", lambda a, b, c: a - b),
        (f"{{B}} has {{a}} {{u}}. {{B}} has {{b}} fewer {{u}} than {{A}}. {_ASK}", lambda a, b, c: a + b),
    ],
    "unknown_start": [
        ("{A} buys {b} {u}. Now {A} has {a} {u}. How many {u} did {A} have at first?", lambda a, b, c: a - b),
        ("{A} loses {b} {u}. {A} has {a} {u} left. How many {u} did {A} start with?", lambda a, b, c: a + b),
    ],
    "told_out_of_order": [
        (f"{_HAS} {{A}} doubles the {{u}}, but first buys {{b}} {{u}}. {_ASK}", lambda a, b, c: (a + b) * 2),
        (f"{_ASK} {_HAS} {{A}} sells {{b}} {{u}}.", lambda a, b, c: a - b),
    ],
    "edge_amounts": [
        (f"{_HAS} {{A}} sells {{a}} {{u}}. {_ASK}", lambda a, b, c: 0),
        (f"{_HAS} {{A}} finds 0 {{u}}. {{A}} loses {{b}} {{u}}. {_ASK}", lambda a, b, c: a - b),
        (f"{_HAS} {{A}} loses all but {{b}} {{u}}. {{A}} buys {{c}} {{u}}. {_ASK}", lambda a, b, c: b + c),
    ],
}
FAMILIES = tuple(_FAMILIES)


def adversarial(family: str, seed: str, turn: int) -> dict[str, str]:
    """A case of a family. `turn` goes through the family's phrasings, so that a few cases cover them all."""
    draw = Random(seed)
    text, answer = _FAMILIES[family][turn % len(_FAMILIES[family])]
    (first, second), (unit, other) = draw.sample(NAMES, 2), draw.sample(UNITS, 2)
    a, b, c = draw.randint(70, 400), draw.randint(12, 50), draw.randint(2, 11)
    return {
        "input": text.format(A=first, B=second, u=unit, w=other, a=a, b=b, c=c, spelled_c=_SPELLED[c - 2]),
        "answer": written(Fraction(answer(a, b, c))),
    }


_UNKNOWN = (
    "{A} {word}s {n} {u}.",
    "{A} {word}s {n} more {u}.",
    "{A} {word}s the {u}.",
    "{A} buys {word} {u}.",
    "{A} sells {n} {word}s of {u}.",
)


def unanswerable(seed: str) -> Iterator[str]:
    """Ordinary problems, in which the person who is asked about also does something unknown."""
    draw = Random(seed)
    for problem, form in zip(problems(seed), itertools.cycle(_UNKNOWN)):
        story, _, question = problem["input"].rpartition(". ")
        asked = next(name for name in problem["entities"].values() if name in question.rstrip("?").split())
        unknown = form.format(
            A=asked, word=invented_word(draw), n=draw.randint(2, 11), u=problem["units"]["u"]
        )
        yield f"{story}. {unknown} {question}"
