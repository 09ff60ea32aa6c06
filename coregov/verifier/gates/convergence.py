"""What the ledger needs in order to judge answers that have no gold."""

from collections.abc import Callable

from coregov.verifier.gates.numbers import last_number, number
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Work

# Says whether an answer is convergent: its checks hold, and different derivations reach it. Replaying a
# derivation takes knowledge of the domain, so the gates are given this function by their callers.
Converges = Callable[[Work | None], bool]


def same_answer(answer: str, gold: str) -> bool:
    """The same text or, where either is a bare number, the same last number."""
    if fold(answer) == fold(gold):
        return True
    if number(answer) is None and number(gold) is None:
        return False
    return last_number(answer) == last_number(gold)
