"""The verifier of arithmetic traces: it replays them with exact rationals, and believes no stated result.

A trace is a list of steps, `{"lemma": id, "operands": [two operands], "result": number}`. An operand is
`{"quantity": number}`, which has to stand in the case's text; `{"constant": name}`, from the pack; or
`{"step": n}`, the result of an earlier step, counted from 0. The last step's result is the answer.

A reason names steps by number and quotes nothing, so that it can be shown for a sealed case.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from coregov import limits
from coregov.expert.arithmetic.quantities import quantities
from coregov.verifier.gates.numbers import is_small, number
from coregov.verifier.records.pack import Pack

OPERATIONS: Mapping[str, Callable[[Fraction, Fraction], Fraction]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}
PLAIN_PACK = Pack(
    lemmas={name: name for name in OPERATIONS},
    constants={
        "one": 1,
        "two": 2,
        "dozen": 12,
        "hundred": 100,
        "thousand": 1000,
        "minutes_per_hour": 60,
        "hours_per_day": 24,
        "days_per_week": 7,
        "weeks_per_year": 52,
        "months_per_year": 12,
        "days_per_year": 365,
    },
)


@dataclass(frozen=True)
class Operand:
    """`value` comes from the text (`quantity`), from the pack (`constant`), or from the step `step`."""

    kind: str
    value: Fraction
    step: int = -1


@dataclass(frozen=True)
class Replayed:
    """Each step's operation, operands and value, in order."""

    operations: tuple[str, ...]
    operands: tuple[tuple[Operand, Operand], ...]
    values: tuple[Fraction, ...]

    @property
    def answer(self) -> Fraction:
        return self.values[-1]


@dataclass(frozen=True)
class NotReplayed:
    reason: str


class _Fault(Exception):
    pass


def replay(trace: object, text: str, pack: Pack = PLAIN_PACK) -> Replayed | NotReplayed:
    """Replay any JSON value as a trace for the case whose input is `text`. Never raises."""
    if not isinstance(trace, list | tuple) or not trace:
        return NotReplayed("the trace is not a list of at least one step")
    if len(trace) > limits.TRACE_STEPS:
        return NotReplayed(f"the trace has more than {limits.TRACE_STEPS} steps")
    given = quantities(text)
    operations: list[str] = []
    operands: list[tuple[Operand, Operand]] = []
    values: list[Fraction] = []
    for index, step in enumerate(trace):
        try:
            operation = _operation(step, pack)
            left, right = (_operand(operand, given, pack, values) for operand in step["operands"])
            values.append(_result(operation, left.value, right.value, step["result"]))
        except _Fault as fault:
            return NotReplayed(f"step {index} {fault}")
        operations.append(operation)
        operands.append((left, right))
    used = [operand for pair in operands for operand in pair]
    if idle := set(range(len(trace) - 1)) - {operand.step for operand in used}:
        return NotReplayed(f"step {min(idle)} doesn't lead to the answer")
    if all(operand.kind != "quantity" for operand in used):
        return NotReplayed("the trace uses no quantity of the case")
    return Replayed(tuple(operations), tuple(operands), tuple(values))


def _operation(step: Any, pack: Pack) -> str:
    if type(step) is not dict or step.keys() != {"lemma", "operands", "result"}:
        raise _Fault("is not an object with exactly `lemma`, `operands` and `result`")
    operation = pack.lemmas.get(step["lemma"]) if type(step["lemma"]) is str else None
    if operation is None:
        raise _Fault("cites a lemma that is not in the pack")
    if operation not in OPERATIONS:
        raise _Fault(f"cites a lemma whose operation is none of {', '.join(OPERATIONS)}")
    if not isinstance(step["operands"], list | tuple) or len(step["operands"]) != 2:
        raise _Fault("doesn't have two operands")
    return operation


def _operand(operand: Any, given: frozenset[Fraction], pack: Pack, values: list[Fraction]) -> Operand:
    kind, what = next(iter(operand.items())) if type(operand) is dict and len(operand) == 1 else (None, None)
    if kind == "step":
        if type(what) is not int or not 0 <= what < len(values):
            raise _Fault("refers to a step that is not an earlier one")
        return Operand(kind, values[what], what)
    if kind == "quantity":
        value = number(what)
        if value is None or value not in given:
            raise _Fault("uses a quantity that doesn't stand in the case")
        return Operand(kind, value)
    if kind == "constant":
        value = number(pack.constants.get(what)) if type(what) is str else None
        if value is None:
            raise _Fault("uses a constant that is not a number in the pack")
        return Operand(kind, value)
    raise _Fault("has an operand that is not one `quantity`, `constant` or `step`")


def _result(operation: str, left: Fraction, right: Fraction, stated: object) -> Fraction:
    if operation == "divide" and not right:
        raise _Fault("divides by zero")
    value = OPERATIONS[operation](left, right)
    if not is_small(value):
        raise _Fault(f"gives a number of more than {limits.NUMBER_DIGITS} digits")
    if number(stated) != value:
        raise _Fault("states another result than its operation gives")
    return value
