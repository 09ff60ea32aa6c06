"""What a change is judged by: a rule, some metrics, and their margins."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from coregov import limits
from coregov.verifier.gates.bounds import COUNTS
from coregov.verifier.records.entries import Lane, MetricSpec, VerdictRule

ACCURACY = "accuracy"
Specs = Mapping[str, MetricSpec]
Margins = float | Mapping[str, float | str]
Fault = tuple[str, str]

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_TAKEN = (*COUNTS, "total", "n", "by_class", "true", "false")
_PERCENTAGE = re.compile(r"\s*([0-9]{1,6}(?:\.[0-9]{1,9})?)\s*%\s*")


def directed(specs: Specs, lower: Iterable[str]) -> dict[str, MetricSpec]:
    """A log that says that lower is better is believed, even of the score that stands as `accuracy`.

    It can't turn round a direction that the lane gives.
    """
    said = {name: specs.get(name, MetricSpec()) for name in lower if name in specs or name == ACCURACY}
    return {**specs, **{name: replace(spec, better=spec.better or "lower") for name, spec in said.items()}}


def ranged(specs: Specs) -> list[str]:
    return [name for name, spec in specs.items() if spec.range]


@dataclass(frozen=True)
class Margin:
    """The largest loss that is accepted: in the metric's own units, or as a share of the baseline."""

    size: float
    is_share: bool = False

    @classmethod
    def of(cls, given: float | str) -> "Margin":
        """What isn't a number or a percentage has the size NaN."""
        if not isinstance(given, str):
            return cls(given)
        found = _PERCENTAGE.fullmatch(given)
        return cls(float(found[1]) / 100 if found else math.nan, True)


@dataclass(frozen=True)
class Criteria:
    """The first of the `metrics` is the one that has to gain. A `margin` that is one number is accuracy's."""

    rule: VerdictRule = "replicate"
    min_effect: float = 0.05
    alpha: float = 0.05
    margin: Margins | None = None
    metrics: Mapping[str, MetricSpec] = field(default_factory=dict)
    by_class: bool = False

    @classmethod
    def of(cls, lane: Lane) -> "Criteria":
        metrics = dict(sorted(lane.metrics.items(), key=lambda each: (each[0] != lane.primary, each[0])))
        return cls(lane.rule, lane.min_effect, lane.alpha, lane.margin, metrics, lane.by_class)

    @property
    def margins(self) -> dict[str, Margin]:
        if isinstance(self.margin, Mapping):
            return {name: Margin.of(given) for name, given in self.margin.items()}
        return {} if self.margin is None else {"accuracy": Margin(self.margin)}

    def faults(self) -> Iterator[Fault]:
        """Each cause, which names its key, with a next step."""
        if len(self.metrics) > limits.METRICS:
            yield f"`metrics` has more than {limits.METRICS}", "Keep those that decide something."
        for name, spec in self.metrics.items():
            yield from _metric_faults(name, spec)
        known = {"accuracy": MetricSpec(), **self.metrics}
        for name, margin in self.margins.items():
            key, ends = f"margin.{name[:64]}", (0, 1) if name == "accuracy" else None
            if name not in known:
                yield f"`{key}` is of no metric", f"The metrics are {', '.join(known)}."
                continue
            low, high = ends or known[name].range or (0, limits.VALUE)
            if not 0 < margin.size < (limits.VALUE if margin.is_share else high - low):
                cause = f"`{key}` has to be above 0, and less than the metric's whole range"
                yield cause, 'Give a number in its own units, such as 0.1, or a share such as "10%".'
            elif margin.is_share and margin.size >= 1 and known[name].better != "lower":
                cause = f"`{key}` allows a fall of 100% or more"
                yield cause, "If less of it is better, say so. Otherwise give a smaller margin."
        for name in (self.metrics or known) if self.rule == "no-regression" else ():
            if name not in self.margins:
                hint = f"Give the largest loss that you accept: `margin = {{ {name} = 0.02 }}`, "
                yield f"the rule no-regression has no margin for {name}", f"{hint}or `--margin {name}=0.02`."


def _metric_faults(name: str, spec: MetricSpec) -> Iterator[Fault]:
    key = f"metrics.{name[:64]}"
    if not _NAME.fullmatch(name) or name.lower() in _TAKEN:
        hint = (
            "Use letters, digits and `_`, and no name that the counts have. `from` gives the log's own name."
        )
        yield f"`{key}` can't be a metric's name", hint
    elif name == "accuracy" and spec != MetricSpec():
        hint = "It is the rows' own score, from 0 to 1. Give any other metric a name of its own."
        yield f"`{key}` takes no settings", hint
    elif spec.range and not -limits.VALUE <= spec.range[0] < spec.range[1] <= limits.VALUE:
        yield (
            f"`{key}.range` doesn't go from a lower number to a higher one",
            "Write it like `[1, 5]`. See docs/limits.md.",
        )
