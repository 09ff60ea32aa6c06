"""How two states of the registry differ, which bars that weakens, and how two edits join."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from coregov.commands.shape_edits import loosened
from coregov.verifier.gates.bounds import DEFAULT_BUDGET
from coregov.verifier.gates.criteria import Criteria
from coregov.verifier.records.entries import LEVELS, Action, Lane
from coregov.verifier.records.expert import Expert, Minimum
from coregov.verifier.trust.registry import Registry

_ABSENT: Any = object()
_ACTIONS: tuple[Action, ...] = ("practice", "propose", "serve")


def _written(value: Any) -> str:
    return "(unset)" if value is _ABSENT else json.dumps(value, ensure_ascii=False)


def differences(name: str, old: Any, new: Any) -> Iterator[str]:
    if re.fullmatch(r"lanes\..*\.pins", name) and old != new:
        # Digests tell a reader nothing. `pins.pin_changes` has the files and the cases.
        yield f"{name}: {'are set' if old is _ABSENT else 'are taken off' if new is _ABSENT else 'change'}"
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in sorted({*old, *new}):
            yield from differences(f"{name}.{key}", old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif old != new:
        yield f"{name}: {_written(old)} -> {_written(new)}"


def changes(before: Registry, after: Registry) -> Iterator[str]:
    for label in sorted({*before.entries, *after.entries}):
        if label not in after.entries:
            yield f"removes {label}"
        elif label not in before.entries:
            yield f"adds {label}: {_written(after.entries[label].value)}"
        else:
            yield from differences(label, before.entries[label].value, after.entries[label].value)


def weakenings(before: Registry, after: Registry) -> Iterator[tuple[str, str]]:
    """Each label, with a way in which it asks less than it did."""
    yield from (("policy", words) for words in _weaker_policy(before, after))
    for name in sorted(before.shapes.keys() & after.shapes.keys()):
        yield from ((f"shapes.{name}", words) for words in loosened(before.shapes[name], after.shapes[name]))
    for name in sorted(before.lanes.keys() & after.lanes.keys()):
        old, new = before.lanes[name], after.lanes[name]
        swapped = (
            loosened(before.shapes[old.shape], after.shapes[new.shape]) if old.shape != new.shape else ()
        )
        yield from ((f"lanes.{name}", words) for words in (*swapped, *_weaker_lane(old, new)))
    for name in sorted(before.domains.keys() & after.domains.keys()):
        was, now = before.domains[name], after.domains[name]
        said = [f"lane {lane} no longer has to pass" for lane in was.lanes if lane not in now.lanes]
        said += weaker_expert(was.expert, now.expert) if was.expert and now.expert else []
        yield from ((f"domains.{name}", words) for words in said)


def _fall(what: str, old: float, new: float) -> Iterator[str]:
    if new < old:
        yield f"{what} falls from {old} to {new}"


def _weaker_policy(before: Registry, after: Registry) -> Iterator[str]:
    yield from _fall("the quorum", before.policy.quorum, after.policy.quorum)
    yield from _fall("the amendment quorum", before.amendment_quorum, after.amendment_quorum)
    if after.self_ratify and not before.self_ratify:
        yield "a proposer may ratify their own claim"
    for shape in before.policy.required_shapes:
        if shape not in after.policy.required_shapes:
            yield f"a lane of {shape} is no longer required"


def _budget(lane: Lane) -> int | None:
    return lane.budget or (None if lane.level == "reported" else DEFAULT_BUDGET)


def _weaker_assurance(old: Lane, new: Lane) -> Iterator[str]:
    if LEVELS.index(new.level) < LEVELS.index(old.level):
        yield f"the level falls from {old.level} to {new.level}"
    elif old.assurance and not new.assurance and new.pins:
        yield "`expert` may now lack the sandbox and the bound"
    for name in ("network", "env"):
        if more := [each for each in getattr(new, name) if each not in getattr(old, name)]:
            yield f"`{name}` widens to {', '.join(more)}"
    if old.sandbox and not new.sandbox:
        yield "the subject runs with no sandbox"
    if old.zero_wrong and not new.zero_wrong:
        yield "a license may serve despite wrong answers"
    if old.pins and old.pins != new.pins:
        yield "the pinned cases or files change, and the new test may be easier"


def _weaker_measures(old: Lane, new: Lane) -> Iterator[str]:
    for name, spec in old.metrics.items():
        if spec != new.metrics.get(name):
            yield f"the metric {name} {'changes' if name in new.metrics else 'is no longer judged'}"
    before, after = (Criteria.of(each).margins for each in (old, new))
    for name, was in before.items():
        of, now = "" if name == "accuracy" else f" of {name}", after.get(name)
        if now is None and new.metrics:
            yield f"{name} has no margin any more"
        elif now and (now.is_share != was.is_share or now.size > was.size):
            sizes = (f"{each.size * 100:g}%" if each.is_share else each.size for each in (was, now))
            how = "rises" if now.is_share == was.is_share else "changes"
            yield f"margin{of} {how} from {' to '.join(map(str, sizes))}"
    if old.by_class and not new.by_class:
        yield "one class may fall, if the others gain"
    if new.noisy and not old.noisy:
        yield "a run that fails may be made up for by others"
    if new.max_errors is not None and (old.max_errors is None or new.max_errors < old.max_errors):
        yield f"a run with more than {new.max_errors:.4g} of errors no longer counts against a claim"


def _weaker_lane(old: Lane, new: Lane) -> Iterator[str]:
    yield from _weaker_assurance(old, new)
    for action in _ACTIONS:
        yield from _fall(f"the {action} θ", getattr(old.theta, action), getattr(new.theta, action))
        for name in sorted({*old.theta.classes, *new.theta.classes}):
            yield from _fall(
                f"the {action} θ of {name}", old.theta.needed(name, action), new.theta.needed(name, action)
            )
    yield from _fall("the floor on coverage", old.coverage, new.coverage)
    yield from _fall("the minimum effect", old.min_effect, new.min_effect)
    yield from _weaker_measures(old, new)
    for name in ("alpha", "budget"):
        was, now = (_budget(each) if name == "budget" else getattr(each, name) for each in (old, new))
        if was is not None and (now is None or now > was):
            yield f"{name} rises from {was} to {now or 'no limit'}"
    strictest = {"rule": "replicate", "holdout": "sealed", "fingerprints": "public", "match": "exact"}
    for name, strict in strictest.items():
        if getattr(new, name) not in (strict, getattr(old, name)):
            yield f"`{name}` changes from {getattr(old, name)} to {getattr(new, name)}"
    if left := [path for path in old.paths if path not in new.paths]:
        yield f"{', '.join(left)} may no longer be part of the subject"
    for name in ("model", "select", "columns", "cases", "harness", "primary"):
        if getattr(old, name) and getattr(old, name) != getattr(new, name):
            yield f"`{name}` changes, so other results count"


def weaker_expert(before: Expert, after: Expert) -> list[str]:
    """In words, each bar that is lower than it was, and each change that may lower one."""
    said = []
    for name, old, new in (
        ("ε", before.epsilon, after.epsilon),
        ("the baseline cap", before.baseline.cap, after.baseline.cap),
    ):
        if new > old:
            said.append(f"{name} rises from {old} to {new}")
    for name in Minimum.__struct_fields__:
        old, new = getattr(before.minimum, name), getattr(after.minimum, name)
        if new < old:
            said.append(f"minimum.{name} falls from {old} to {new}")
    if after.baseline.label != before.baseline.label:
        said.append(f"the baseline changes from {before.baseline.label} to {after.baseline.label}")
    for name in ("lane", "pack", "verifier", "variants", "adversary"):
        if getattr(after, name) != getattr(before, name):
            said.append(f"`{name}` is replaced, and the new one may be easier")
    return said


def join(base: Mapping[str, Any], sides: Sequence[Mapping[str, Any]]) -> tuple[dict[str, Any], list[str]]:
    """Every side's edits of `base`, and the labels that two sides edit in ways that don't join."""
    joined, conflicts = {}, []
    for key in sorted({*base, *(key for side in sides for key in side)}):
        old = base.get(key, _ABSENT)
        edits = [value for side in sides if (value := side.get(key, _ABSENT)) != old]
        value = edits[0] if edits else old
        if any(edit != value for edit in edits):
            inner = [key]
            if all(isinstance(each, dict) for each in (old, *edits)):
                value, inner = join(old, edits)
            conflicts += [key] if inner else []
        if value is not _ABSENT:
            joined[key] = value
    return joined, conflicts
