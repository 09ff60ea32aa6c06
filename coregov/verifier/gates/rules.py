"""The rule language: chains of comparisons between metrics and constants. Rules are parsed, never run.

rule     = operand comparison operand {comparison operand}
operand  = number | "true" | "false" | metric
metric   = part {"." part}
part     = name | "*" | "`" any text "`"
fallback = metric ["/" metric]
"""

import functools
import math
import re
from dataclasses import dataclass

from coregov import limits

_NAME = r"[^\W\d][\w@]*"
_PART = r"(?:[\w@]+|\*|`[^`]+`)"
_METRIC = rf"(?:{_NAME}|\*|`[^`]+`)(?:\.{_PART})*"
_OPERAND = re.compile(rf"\s*(?:([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|({_METRIC}))\s*")
_COMPARISON = re.compile(r"<=|>=|==|!=|[<>=≤≥≠]")
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_FALLBACK = re.compile(rf"\s*({_METRIC})\s*(?:/\s*({_METRIC})\s*)?")


@dataclass(frozen=True)
class Metric:
    """A path into the metrics. A part that is None stands for every member."""

    parts: tuple[str | None, ...]

    @functools.cached_property
    def family(self) -> tuple[str | None, ...]:
        """The parts up to the last wildcard."""
        stars = [place for place, part in enumerate(self.parts) if part is None]
        return self.parts[: stars[-1] + 1] if stars else ()

    def __str__(self) -> str:
        return ".".join("*" if part is None else part for part in self.parts)


Operand = Metric | bool | float


@dataclass(frozen=True)
class Comparison:
    left: Operand
    operator: str
    right: Operand

    @functools.cached_property
    def metrics(self) -> list[Metric]:
        return [side for side in (self.left, self.right) if isinstance(side, Metric)]


def _metric(text: str) -> Metric:
    return Metric(tuple(None if part == "*" else part.strip("`") for part in re.findall(_PART, text)))


def _operand(text: str, at: int) -> tuple[Operand, int]:
    found = _OPERAND.match(text, at)
    if not found:
        raise ValueError(f"a number or a metric is expected at column {at + 1}")
    number, name = found.groups()
    if number is None:
        return {"true": True, "false": False}.get(name.lower(), _metric(name)), found.end()
    if not math.isfinite(float(number)):
        raise ValueError("a bound has to be finite")
    return float(number), found.end()


@functools.lru_cache(maxsize=4096)
def parse_rule(text: str) -> tuple[Comparison, ...]:
    """Raises ValueError, saying what is wrong."""
    if len(text) > limits.RULE_LENGTH:
        raise ValueError(f"a rule has at most {limits.RULE_LENGTH:,} characters")
    comparisons: list[Comparison] = []
    left, at = _operand(text, 0)
    while at < len(text) or not comparisons:
        sign = _COMPARISON.match(text, at)
        if not sign:
            raise ValueError(f"a comparison such as >= is expected at column {at + 1}")
        right, at = _operand(text, sign.end())
        comparisons.append(_checked(Comparison(left, _SPELLINGS.get(sign[0], sign[0]), right)))
        left = right
    return tuple(comparisons)


def _checked(comparison: Comparison) -> Comparison:
    if not comparison.metrics:
        raise ValueError("each comparison needs a metric on one side")
    if comparison.left == comparison.right:
        raise ValueError("a metric is compared with itself")
    if len({metric.family for metric in comparison.metrics if metric.family}) > 1:
        raise ValueError("the wildcards on both sides have to range over the same members")
    if bool in (type(comparison.left), type(comparison.right)) and comparison.operator not in ("==", "!="):
        raise ValueError("true and false are compared with == or != only")
    return comparison


def parse_fallback(text: str) -> tuple[Metric, ...]:
    """One metric, or a numerator and a denominator. Raises ValueError."""
    found = _FALLBACK.fullmatch(text) if len(text) <= limits.RULE_LENGTH else None
    metrics = tuple(_metric(name) for name in found.groups() if name) if found else ()
    if not metrics or any(metric.family for metric in metrics):
        raise ValueError("a fallback is a metric, or one metric divided by another, with no wildcard")
    return metrics
