"""A problem's ground truth: what each of its sentences does to the amounts, and what is asked.

A graph has one line for each sentence. A line is empty, or holds assignments such as
`x = x - c; y = y + c`. The last line ends with the expression that is asked for. Lines are parsed,
never run.
"""

import ast
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from coregov import limits
from coregov.expert.arithmetic.trace import OPERATIONS, Operand, Replayed
from coregov.verifier.gates.numbers import is_small, number

_SIGNS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}
_ASKED = ""

# An expression in postfix order: a name, a literal, or a one-element tuple that names an operation.
_Postfix = tuple[str | Fraction | tuple[str], ...]


class BadGraph(ValueError):
    """Its message quotes nothing, so that it can be shown for a sealed case."""


@dataclass(frozen=True)
class Line:
    assignments: tuple[tuple[str, _Postfix], ...]
    reads: frozenset[str]
    writes: frozenset[str]

    def independent_of(self, other: "Line") -> bool:
        return not (self.writes & (other.reads | other.writes) or other.writes & self.reads)


@dataclass(frozen=True)
class Worked:
    """`depth` counts the operations that the answer depends on. `values` has the result of every one."""

    answer: Fraction
    depth: int
    values: tuple[Fraction, ...]

    def as_sensible_as(self, other: "Worked") -> bool:
        """Whether these amounts are whole and positive if the other's are: no new debt, and no half apple."""
        whole = all(value.denominator == 1 for value in other.values)
        positive = all(value > 0 for value in other.values)
        return all(
            (value.denominator == 1 or not whole) and (value > 0 or not positive) for value in self.values
        )


def _postfix(node: ast.expr) -> Iterator[str | Fraction | tuple[str]]:
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Constant) and (value := number(node.value)) is not None:
        yield value
    elif isinstance(node, ast.BinOp) and type(node.op) in _SIGNS:
        yield from _postfix(node.left)
        yield from _postfix(node.right)
        yield (_SIGNS[type(node.op)],)
    else:
        raise BadGraph("its graph holds more than names, numbers and + - * /")


def _assignment(statement: ast.stmt) -> tuple[str, _Postfix]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, tuple(_postfix(value))
        case ast.Expr(value=value):
            return _ASKED, tuple(_postfix(value))
    raise BadGraph("its graph has a line that is neither assignments nor an expression")


@functools.lru_cache(maxsize=4096)
def parse(line: str) -> Line:
    try:
        assignments = tuple(map(_assignment, ast.parse(line.strip()).body))
    except BadGraph:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadGraph("its graph has a line that can't be parsed") from None
    reads = frozenset(part for _, parts in assignments for part in parts if isinstance(part, str))
    return Line(assignments, reads, frozenset(name for name, _ in assignments))


def work(graph: Sequence[str], numbers: Mapping[str, Fraction]) -> Worked:
    """Evaluate a graph on these numbers. Raises BadGraph if that can't be done."""
    if sum(map(len, graph)) > limits.GRAPH_LENGTH:
        raise BadGraph(f"its graph is longer than {limits.GRAPH_LENGTH} characters")
    # Beside each amount is the set of operations that it depends on, as bits.
    known = {name: (value, 0) for name, value in numbers.items() if name != _ASKED}
    values: list[Fraction] = []
    for line in graph:
        for name, parts in parse(line).assignments:
            if _ASKED in known:
                raise BadGraph("its graph goes on after the expression that is asked for")
            known[name] = _evaluate(parts, known, values)
    if _ASKED not in known:
        raise BadGraph("its graph doesn't end with the expression that is asked for")
    answer, operations = known[_ASKED]
    return Worked(answer, operations.bit_count(), tuple(values))


def _evaluate(
    parts: _Postfix, known: Mapping[str, tuple[Fraction, int]], values: list[Fraction]
) -> tuple[Fraction, int]:
    stack: list[tuple[Fraction, int]] = []
    for part in parts:
        if isinstance(part, str):
            if part not in known:
                raise BadGraph("its graph uses a name that is neither one of its numbers nor assigned before")
            stack.append(known[part])
        elif isinstance(part, tuple):
            (right, after), (left, before) = stack.pop(), stack.pop()
            if part[0] == "divide" and not right:
                raise BadGraph("its graph divides by zero")
            value = OPERATIONS[part[0]](left, right)
            if not is_small(value) or len(values) >= limits.TRACE_STEPS:
                raise BadGraph("its graph has too many operations, or numbers that are too large")
            stack.append((value, before | after | 1 << len(values)))
            values.append(value)
        else:
            stack.append((part, 0))
    return stack[0]


def computes_the_same(replayed: Replayed, graph: Sequence[str], numbers: Mapping[str, Fraction]) -> bool:
    """Whether a trace and a graph still agree when the case's numbers are others.

    A trace that was fitted to a known answer reaches it for these numbers alone. A number that the graph
    also has as a literal stays as it is, since nothing says which of the two a trace means.
    """
    literals = {part for line in graph for _, parts in parse(line).assignments for part in parts}
    free = sorted(set(numbers.values()) - literals)
    moved = {value: value + Fraction(1009 + rank**3, 997) for rank, value in enumerate(free)}
    # A percentage may be cited as 20 or as 0.2.
    cited = {
        value / 100: other / 100 for value, other in moved.items() if value / 100 not in literals
    } | moved
    values: list[Fraction] = []

    def value_of(operand: Operand) -> Fraction:
        if operand.kind == "step":
            return values[operand.step]
        return cited.get(operand.value, operand.value) if operand.kind == "quantity" else operand.value

    try:
        for operation, (left, right) in zip(replayed.operations, replayed.operands, strict=True):
            values.append(OPERATIONS[operation](value_of(left), value_of(right)))
            if not is_small(values[-1]):
                return False
        others = {name: moved.get(value, value) for name, value in numbers.items()}
        return values[-1] == work(graph, others).answer
    except (ZeroDivisionError, BadGraph):
        return False
