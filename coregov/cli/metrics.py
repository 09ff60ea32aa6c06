"""`--metric` and `--margin`, which say with no lane what a lane's `metrics` and `margin` do."""

import click
from msgspec.structs import replace

from coregov.verifier.gates.criteria import Margins
from coregov.verifier.records.entries import MetricSpec

_LIKE = "write it like judge=1..5, seconds=lower, bias=0..1,lower or quality=1..5,from=judge"


def _with(spec: MetricSpec, setting: str) -> MetricSpec:
    if setting.lower() in ("lower", "higher") and spec.better is None:
        return replace(spec, better=setting.lower())
    if setting.startswith("from=") and setting[5:] and spec.source is None:
        return replace(spec, source=setting[5:])
    try:
        low, high = map(float, setting.split("..") if spec.range is None else ())
    except ValueError:
        raise click.BadParameter(f"`{setting}` can't be used; {_LIKE}") from None
    return replace(spec, range=(low, high))


def _metrics(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, MetricSpec]:
    metrics: dict[str, MetricSpec] = {}
    for text in given:
        name, _sign, settings = (part.strip() for part in text.partition("="))
        if name in metrics:
            raise click.BadParameter(f"`{name}` is given twice")
        metrics[name] = MetricSpec()
        for setting in filter(None, map(str.strip, settings.split(","))):
            metrics[name] = _with(metrics[name], setting)
    return metrics


def _margins(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Margins | None:
    margins: dict[str, float | str] = {}
    for text in given:
        name, _sign, size = (part.strip() for part in text.rpartition("="))
        try:
            margins[name] = size if size.endswith("%") else float(size)
        except ValueError:
            raise click.BadParameter("write it like 0.02, quality=0.1 or seconds=10%") from None
    if margins.keys() == {""} and isinstance(alone := margins[""], float):
        return alone
    return {name or "accuracy": size for name, size in margins.items()} or None


metric_option = click.option(
    "--metric",
    "metrics",
    metavar="NAME[=LOW..HIGH,lower]",
    multiple=True,
    callback=_metrics,
    help="A further number to read from each row, such as judge=1..5 or seconds=lower. May repeat.",
)
margin_option = click.option(
    "--margin",
    metavar="[METRIC=]LOSS",
    multiple=True,
    callback=_margins,
    help="The largest loss that is accepted, such as 0.02, quality=0.1 or seconds=10%. May repeat.",
)
