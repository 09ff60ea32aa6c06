"""Rows that have values for a lane's metrics."""

from coregov.verifier.records.entries import MetricSpec
from coregov.verifier.records.items import Item

STARS, FREE = MetricSpec(range=(1, 5)), MetricSpec()
SECONDS, CAPPED = MetricSpec(better="lower"), MetricSpec(range=(2, 10), better="lower")


def rated(outcome="rated", *, prefix="", classes=None, groups=None, **columns):
    """An item for each member of the columns. A member is a value, None, or a tuple of repeats."""
    return tuple(
        Item(
            f"{prefix}{row}",
            outcome,
            class_=classes and classes[row],
            group=groups and groups[row],
            values={
                name: each if isinstance(each, tuple) else (each,)
                for name, each in zip(columns, own, strict=True)
            },
        )
        for row, own in enumerate(zip(*columns.values(), strict=True))
    )
