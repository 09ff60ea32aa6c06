"""Whether one shape asks less than another."""

from coregov.verifier.gates.rules import Comparison, Metric, parse_rule
from coregov.verifier.gates.shapes import OPERATORS
from coregov.verifier.records.entries import Shape

_MIRROR = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def loosened(before: Shape, after: Shape) -> list[str]:
    """The rules of `before` that `after` isn't sure to uphold, and the fallbacks that it adds."""
    kept = [_metric_first(part) for rule in after.rules for part in parse_rule(rule)]
    lost = [
        f"`{rule}` no longer has to hold"
        for rule in before.rules
        if not all(any(_implies(new, _metric_first(old)) for new in kept) for old in parse_rule(rule))
    ]
    added = [(name, text) for name, text in after.fallback.items() if before.fallback.get(name) != text]
    return lost + [f"`{text}` may stand in for {name}" for name, text in added]


def _metric_first(comparison: Comparison) -> Comparison:
    if isinstance(comparison.left, Metric):
        return comparison
    return Comparison(comparison.right, _MIRROR[comparison.operator], comparison.left)


def _implies(new: Comparison, old: Comparison) -> bool:
    if new.left != old.left or type(new.right) is not type(old.right):
        return False
    if new == old or not isinstance(new.right, float):
        return new == old
    same_way = new.operator[0] == old.operator[0] and old.operator[0] in "<>"
    return (same_way or new.operator == "==") and OPERATORS[old.operator](new.right, old.right)
