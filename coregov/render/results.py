"""Metrics, the reliability ledger and a verdict, as blocks and as JSON."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from coregov.render.blocks import Block, Line, Table
from coregov.verifier.gates.reliability import ClassTally, LicenseDecision, license_for
from coregov.verifier.gates.verdict import Judgement, Run, Verdict
from coregov.verifier.records.entries import Theta

_BUCKET = ("n", "correct", "refused", "fabricated")
_THETA = Theta()


def _flat(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in metrics.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value, ensure_ascii=False)


def metrics_blocks(metrics: Mapping[str, Any]) -> list[Block]:
    """Each metric under the name that a rule gives it, and the usual classes as a table of their own."""
    classes = metrics.get("by_class")
    if not (
        isinstance(classes, dict)
        and classes
        and all(isinstance(bucket, dict) and bucket.keys() <= set(_BUCKET) for bucket in classes.values())
    ):
        return [Table(("metric", "value"), list(_flat(metrics)))]
    others = list(_flat({name: value for name, value in metrics.items() if name != "by_class"}))
    rows = [
        (name, *(json.dumps(bucket[count]) if count in bucket else "" for count in _BUCKET))
        for name, bucket in classes.items()
    ]
    by_class = Table(("class", *_BUCKET), rows)
    return [Table(("metric", "value"), others), "", by_class] if others else [by_class]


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


def _run_row(run: Run) -> tuple[str, ...]:
    scores = (f"{run.baseline:.4f}", f"{run.candidate:.4f}", f"{run.delta:+.6f}")
    bounds = f"{run.low:+.4f} to {run.high:+.4f}"
    p = f"{run.p:.4g}" if run.p else "<1e-300"
    return (run.name, str(run.n), *scores, bounds, p, "yes" if run.significant else "no")


def verdict_blocks(judgement: Judgement) -> list[Block]:
    interval = f"{100 * (1 - judgement.alpha):g}% interval"
    headers = ("run", "items", "baseline", "candidate", "delta", interval, "p", "significant")
    against = judgement.verdict in (Verdict.KILL, Verdict.WORSE)
    return [
        Table(headers, [_run_row(run) for run in judgement.runs]),
        Line(
            f"{judgement.verdict} by the rule {judgement.rule}. {judgement.reason}",
            "good" if judgement.passes else "bad" if against else "warn",
        ),
        *(
            f"On {name}, the test and the interval are at alpha {alpha:.3g}, which pays for every attempt."
            for name, alpha in judgement.stricter.items()
        ),
        *(
            f"At this delta, about {run.needed:,} items would settle {run.name}."
            for run in judgement.runs
            if run.needed
        ),
    ]


def verdict_data(judgement: Judgement) -> dict[str, Any]:
    return {
        "verdict": judgement.verdict.value,
        "rule": judgement.rule,
        "reason": judgement.reason,
        "runs": [dataclasses.asdict(run) for run in judgement.runs],
    }
