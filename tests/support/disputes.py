"""States in which coregov is known to differ from its docs. A game doesn't compare the two there.

Each has a test in tests/machine/test_disputes.py that is expected to fail. Remove both once it passes.
"""


def disputed(view):
    """Several seals are in service, and one of the events that led there spares a claim."""
    serving = view.in_service()
    on_holdouts = (claim for claim in view.faults if any(each.split == "holdout" for each in claim.cites))
    return any(
        (own := view.in_service(claim)) != serving and max(len(own), len(serving)) > 1
        for claim in on_holdouts
    )
