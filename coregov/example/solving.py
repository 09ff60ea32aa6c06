"""From a graph to an answer and its trace, through the lemmas of a pack."""

from .reading import Node, Refusal, graph, read

Step = dict[str, object]


class Solver:
    def __init__(self, lemmas: dict[str, str], constants: dict[str, int]) -> None:
        self.lemma_for = {operation: lemma for lemma, operation in lemmas.items()}
        self.constants = constants

    def reply(self, text: str) -> dict[str, object]:
        """An answer with its trace, or a refusal with its type and reason."""
        try:
            answer, trace = self.solve(graph(*read(text)))
        except Refusal as refusal:
            return {"refused": {"type": refusal.kind, "reason": refusal.reason}}
        except RecursionError:
            return {"refused": {"type": "skill", "reason": "the story has too many steps"}}
        return {"answer": str(answer), "trace": trace}

    def solve(self, asked: Node) -> tuple[int, list[Step]]:
        trace: list[Step] = []
        answer, _ = self._value(asked, trace)
        if not trace:
            raise Refusal("skill", "nothing is to be worked out, so there is no trace to give")
        return answer, trace

    def _value(self, node: Node, trace: list[Step]) -> tuple[int, dict[str, object]]:
        """A node's value, and how a later step refers to it."""
        if node.kind == "unknown":
            raise Refusal("knowledge", "the text doesn't say how many there were at first")
        if node.kind == "quantity":
            return int(node.name.replace(",", "")), {"quantity": node.name}
        if node.kind == "constant" and node.name in self.constants:
            return self.constants[node.name], {"constant": node.name}
        if node.kind not in self.lemma_for:
            raise Refusal("knowledge", f"the pack has nothing for: {node.name or node.kind}")
        (left, first), (right, second) = (self._value(operand, trace) for operand in node.inputs)
        result = _apply(node.kind, left, right)
        trace.append({"lemma": self.lemma_for[node.kind], "operands": [first, second], "result": str(result)})
        return result, {"step": len(trace) - 1}


def _apply(operation: str, left: int, right: int) -> int:
    if operation == "add":
        return left + right
    if operation == "multiply":
        return left * right
    if operation == "subtract":
        if right > left:
            raise Refusal("ambiguity", f"{right} can't be taken from {left}")
        return left - right
    if not right or left % right:
        raise Refusal("skill", f"{left} doesn't split into {right} equal whole piles")
    return left // right
