"""The ways in which Inspect makes one score of a sample's epochs, for a log that doesn't list the results."""

import math
import re
import statistics
from collections.abc import Callable, Sequence

_PLAIN: dict[str, Callable[[Sequence[float]], float]] = {
    "max": max,
    "median": statistics.median,
    "mode": statistics.mode,
}
_WITH_A_COUNT = re.compile(r"(at_least|pass_at|pass_k)_([0-9]{1,6})")


def reduced(reducer: str, scores: Sequence[float]) -> float | None:
    """None for a reducer that isn't one of Inspect's own."""
    if reducer in _PLAIN:
        return _PLAIN[reducer](scores)
    if not (named := _WITH_A_COUNT.fullmatch(reducer)):
        return None
    wanted, right, epochs = int(named[2]), sum(score == 1 for score in scores), len(scores)
    if named[1] == "at_least":
        return float(right >= wanted)
    if wanted > epochs:
        return None
    if named[1] == "pass_k":
        return math.comb(right, wanted) / math.comb(epochs, wanted)
    return 1 - math.comb(epochs - right, wanted) / math.comb(epochs, wanted)
