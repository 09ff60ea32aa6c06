"""Whether an answer is the gold one. The runner scores with this, and `verify` scores again with it."""

from collections.abc import Hashable
from typing import Literal

from coregov.verifier.gates.numbers import last_number
from coregov.verifier.records.canonical import fold

Match = Literal["exact", "number"]


def scorable(match: Match, gold: str | None) -> bool:
    return bool(gold and gold.strip() and (match == "exact" or last_number(gold) is not None))


def matches(match: Match, answer: str | None, gold: str | None) -> bool:
    """`exact` compares text with its white space folded; `number` the last number on each side."""
    if answer is None or gold is None:
        return False
    if match == "exact":
        return fold(answer) == fold(gold) != ""
    value = last_number(gold)
    return value is not None and (answer == gold or value == last_number(answer))


def gold_of(match: Match, gold: str | None) -> Hashable:
    """Equal for two golds that the same answers match."""
    return last_number(gold or "") if match == "number" else fold(gold or "")
