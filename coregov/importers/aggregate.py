"""A metrics file: one JSON object."""

from typing import IO, Any

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.contract import Reading
from coregov.importers.inputs import check_depth
from coregov.importers.text import read_bounded
from coregov.verifier.records import canonical

_HINT = 'Give a JSON object of metrics, such as {"accuracy": 0.97}, or a file with a row for each item.'


def checked(metrics: dict[str, Any]) -> dict[str, Any]:
    if not metrics:
        raise bad_input("the file has no metrics", _HINT)
    check_depth(metrics, "the file")
    return metrics


def read(stream: IO[bytes]) -> Reading:
    """The metrics just as the file has them, since an evidence digest rests on their bytes."""
    stream.seek(0)
    data = read_bounded(stream, limits.METRICS_FILE_BYTES)
    try:
        document = canonical.decode(data)
    except ValueError as error:
        raise bad_input(f"the metrics can't be recorded: {error}", _HINT) from None
    metrics = document.get("metrics")
    if not isinstance(metrics, dict):
        return Reading("metrics", metrics=checked(document))
    if "by_class" in document:
        if metrics.get("by_class", document["by_class"]) != document["by_class"]:
            raise bad_input("the file has two different `by_class`, in and beside `metrics`", "Keep one.")
        metrics = {**metrics, "by_class": document["by_class"]}
    return Reading("metrics", metrics=checked(metrics))
