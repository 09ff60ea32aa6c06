"""A case as a template with slots, together with its graph. Variants are made from this form."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any

import msgspec

from coregov import limits
from coregov.expert.arithmetic.graph import BadGraph, Worked, work
from coregov.verifier.gates.numbers import last_number, number, written
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Case

_SLOT = re.compile(r"\{(\w+)\}")
_ANNOTATION = re.compile(r"<<[^<>]*=[^<>]*>>")


class Truth(msgspec.Struct, frozen=True, dict=True):
    """The part of a case that says how its answer comes about."""

    graph: tuple[str, ...]
    numbers: dict[str, str | int | float]

    @cached_property
    def amounts(self) -> dict[str, Fraction]:
        amounts = {
            name: value for name, given in self.numbers.items() if (value := number(given)) is not None
        }
        if len(amounts) != len(self.numbers):
            raise BadGraph("one of its `numbers` is not a number")
        return amounts

    @cached_property
    def worked(self) -> Worked:
        return work(self.graph, self.amounts)


class Story(Truth, frozen=True):
    """`template` has a sentence for each line of `graph`. A verb's first form is the one in the text."""

    template: tuple[str, ...]
    entities: dict[str, str] = {}
    units: dict[str, str] = {}
    verbs: dict[str, Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]] = {}

    @cached_property
    def text(self) -> str:
        slots = {
            **{name: str(value) for name, value in self.numbers.items()},
            **{name: forms[0] for name, forms in self.verbs.items()},
            **self.units,
            **self.entities,
        }
        return _SLOT.sub(lambda found: slots.get(found[1], found[0]), " ".join(self.template))

    def row(self) -> dict[str, Any]:
        return {"input": self.text, "answer": written(self.worked.answer)}


def truth_of(fields: Any) -> Truth | None:
    """The graph and numbers among a case's fields, if they are there and can be worked out."""
    try:
        truth = msgspec.convert(fields, Truth)
        return truth if truth.worked else None
    except (msgspec.ValidationError, BadGraph):
        return None


def story_of(case: Case) -> Story:
    """The story of a case. Raises BadGraph unless it gives the case's own text and answer."""
    try:
        story = msgspec.convert(case.fields, Story)
    except msgspec.ValidationError:
        raise BadGraph("it has no `template`, `graph` and `numbers` in the form that variants need") from None
    if len(story.template) != len(story.graph):
        raise BadGraph("its template and its graph differ in length")
    if story.worked.answer != last_number(case.answer or ""):
        raise BadGraph("its graph doesn't give its answer")
    if fold(story.text) != fold(case.input):
        raise BadGraph("its template doesn't give its text")
    return story


def depth_of(fields: Mapping[str, Any], answer: str | None) -> int | None:
    """The operations in a case's ground truth: by its graph, its `depth`, or its answer's `<<…>>` steps."""
    if truth := truth_of(fields):
        depth = truth.worked.depth
    elif (stated := number(fields.get("depth"))) is not None:
        depth = int(stated)
    else:
        depth = len(_ANNOTATION.findall(answer or ""))
    return depth if 1 <= depth <= limits.TRACE_STEPS else None
