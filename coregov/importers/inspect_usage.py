"""What an Inspect sample's events say of time, tokens and models. The scorers' own calls are kept apart."""

from collections import defaultdict
from typing import Any

import msgspec

_USED = {"tokens": "total_tokens", "input_tokens": "input_tokens", "output_tokens": "output_tokens"}


class _Output(msgspec.Struct):
    model: str = ""
    time: float | None = None
    usage: dict[str, Any] | None = None


class _Event(msgspec.Struct):
    event: str = ""
    type: Any = None
    name: Any = None
    action: Any = None
    id: Any = None
    parent_id: Any = None
    span_id: Any = None
    error: Any = None
    output: Any = None
    working_time: float | None = None


class Usage(msgspec.Struct):
    """`offered` goes by the metrics' names, and `graders` by scorer."""

    offered: dict[str, float] = {}
    served: set[str] = set()
    graders: dict[str, set[str]] = {}


def _total(outputs: list[_Output], name: str) -> float | None:
    counts = [(each.usage or {}).get(name) for each in outputs]
    known = [each for each in counts if isinstance(each, int | float)]
    return sum(known) if known and len(known) == len(counts) else None


def usage_of(sample: dict[str, Any]) -> Usage:
    """Events in a form that isn't known offer nothing, and the scores are read all the same."""
    try:
        return _usage(sample)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return Usage()


def _usage(sample: dict[str, Any]) -> Usage:
    scorer_of: dict[str, str] = {}
    outputs, times, graders, step = (
        list[_Output](),
        list[float | None](),
        defaultdict[str, set[str]](set),
        None,
    )
    for event in msgspec.convert(sample.get("events") or [], list[_Event]):
        # Newer logs have spans, and older ones steps.
        scorer = scorer_of.get(str(event.parent_id or event.span_id), step)
        if event.event == "span_begin" and (inside := event.name if event.type == "scorer" else scorer):
            scorer_of[str(event.id)] = str(inside)
        elif event.event == "step" and event.type == "scorer":
            step = str(event.name) if event.action == "begin" else None
        elif event.event == "model" and event.output and not event.error:
            output = msgspec.convert(event.output, _Output)
            if scorer:
                graders[scorer].add(output.model)
            else:
                outputs.append(output)
                times.append(event.working_time or output.time)
        elif event.event == "tool" and not scorer:
            times.append(event.working_time)
    # A solver that calls no model through Inspect, or a sample that failed, has only its whole time.
    seconds = sum(filter(None, times)) if outputs and any(times) else sample.get("working_time")
    found = {ours: _total(outputs, theirs) for ours, theirs in (_USED | {"cost": "total_cost"}).items()}
    if sample.get("error") and not outputs:
        found = dict.fromkeys(found, 0)
    offered = {
        name: value
        for name, value in (found | {"seconds": seconds}).items()
        if isinstance(value, int | float)
    }
    return Usage(offered, {each.model for each in outputs} - {""}, dict(graders))
