"""The reliability ledger, as blocks and as JSON."""

from collections.abc import Mapping
from typing import Any

from coregov.render.blocks import Block, Line, Table
from coregov.verifier.gates.reliability import ClassTally, LicenseDecision, license_for
from coregov.verifier.records.entries import Theta

_THETA = Theta()


def _earned(decision: LicenseDecision) -> str:
    if decision.licensed:
        return "earned"
    return "out of reach" if decision.needed is None else f"needs {decision.needed} more"


def ledger_blocks(
    ledger: Mapping[str, ClassTally], theta: Theta = _THETA, coverage: float = 0.0
) -> list[Block]:
    if not ledger:
        return ["No practice is recorded for this subject."]
    rows, tethers, refusals = [], [], []
    for name, own in ledger.items():
        propose = license_for(own, "propose", theta, coverage=coverage)
        serve = license_for(own, "serve", theta, coverage=coverage)
        counts = map(str, (own.correct, own.wrong, own.refused))
        bars = (f"{decision.required}: {_earned(decision)}" for decision in (propose, serve))
        rows.append((name, *counts, f"{own.coverage:.0%}", f"{own.reliability:.9f}", *bars))
        if own.t2_verified or own.unchecked:
            provisional = license_for(own, "propose", theta, coverage=coverage, provisional=True)
            counts = map(
                str, (own.unchecked, len(own.unconfirmed), own.t2_agrees_gold, len(own.contradicted))
            )
            tethers.append((name, *counts, f"{own.t2_precision:.9f}", _earned(provisional)))
        refusals += [(name, cause, str(count)) for cause, count in own.refusals.items()]
    headers = ("class", "correct", "wrong", "refused", "coverage", "reliability", "propose", "serve")
    blocks: list[Block] = [Table(headers, rows)]
    if tethers:
        names = ("class", "no gold", "convergent", "confirmed", "contradicted", "t2_precision", "provisional")
        blocks += ["", Table(names, tethers)]
    if refusals:
        blocks += ["", Table(("class", "refused for lack of", "items"), refusals)]
    floor = f" Coverage has to reach {coverage}." if coverage else ""
    note = (
        f"What a class needs is counted in distinct, correct answers.{floor} Only a ratified license serves."
    )
    return [*blocks, Line(note, "dim")]


def ledger_data(
    ledger: Mapping[str, ClassTally], theta: Theta = _THETA, coverage: float = 0.0
) -> dict[str, Any]:
    """`licensed` says that a class has earned a proposal, not that anyone has ratified it."""
    classes = {}
    for name, own in ledger.items():
        decision = license_for(own, "propose", theta, coverage=coverage)
        classes[name] = {
            "correct": own.correct,
            "wrong": own.wrong,
            "refused": own.refused,
            "reliability": own.reliability,
            "licensed": decision.licensed,
            "required": decision.required,
            "needed": decision.needed,
            "coverage": own.coverage,
            "refusals": dict(own.refusals),
            "unchecked": own.unchecked,
            "unconfirmed": len(own.unconfirmed),
            "confirmed": own.t2_agrees_gold,
            "contradicted": len(own.contradicted),
            "t2_precision": own.t2_precision,
            "provisional": license_for(own, "propose", theta, coverage=coverage, provisional=True).licensed,
        }
    return {"classes": classes}
