"""What makes a sound registry risky."""

from collections.abc import Iterator

from coregov.findings import Finding, warning
from coregov.verifier.trust.registry import Registry


def risks(registry: Registry) -> Iterator[Finding]:
    """Warnings about a registry that has no faults."""
    keepers = registry.reviewers_with("registry")
    exposed = [member.name for member in keepers if len(member.entry.keys) == 1]
    if len(keepers) == registry.amendment_quorum and exposed:
        yield warning(
            "lockout-risk",
            f"losing the only key of {' or '.join(exposed)} would lock the team out of the registry",
            (
                "With `coregov propose amendment`, register a spare key, "
                "or another reviewer with the `registry` scope."
            ),
        )
    for name in registry.domains:
        proposers = sum(member.covers([name]) for member in registry.members)
        if not registry.self_ratify and proposers <= registry.policy.quorum:
            message = f"a claim on {name} needs all of its reviewers, and a proposer doesn't count"
            yield warning(
                "lockout-risk",
                message,
                "With `coregov propose amendment`, add an agent to propose, or lower the quorum.",
            )
    for name, lane in registry.lanes.items():
        if lane.level == "reproduced" and not any(
            each.has("holdout") for each in registry.reviewers_with("eval")
        ):
            message = f"lane {name} is reproduced, and no ratifying reviewer can open its holdout"
            yield warning(
                "lockout-risk",
                message,
                (
                    "With `coregov propose amendment`, give one the `holdout` scope, "
                    "or make the lane `measured`."
                ),
            )
        elif lane.level == "reproduced" and sum(each.has("holdout") for each in registry.members) < 2:
            message = (
                f"lane {name} is reproduced, which takes one key holder to measure and another to replay"
            )
            yield warning(
                "lockout-risk",
                message,
                (
                    "With `coregov propose amendment`, give someone else the `holdout` scope, "
                    "or make the lane `measured`."
                ),
            )
    for member in registry.members:
        for name in sorted(set(member.entry.domains) - {"*", *registry.domains}):
            yield warning(
                "unknown-domain",
                f"{member.name} has the unknown domain {name}",
                "Check the name against `coregov registry`.",
            )
        if member.has("holdout") and not member.recipients:
            message = (
                f"{member.name} has the `holdout` scope, and age can't encrypt to an ECDSA key, "
                "a FIDO key, or RSA of more than 4096 bits"
            )
            hint = 'Add `recipients = ["age1…"]` to their entry, with `coregov propose amendment FILE`.'
            yield warning("wrong-key", message, hint)
