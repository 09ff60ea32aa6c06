"""The lemmas that a trace cites. In every domain a trace is a list of steps, and each step has a `lemma`."""

from coregov.verifier.records.canonical import digest
from coregov.verifier.records.pack import Pack


def cited_lemmas(trace: object) -> list[str | None]:
    """The lemma id of each step, or None for a step that has none."""
    steps = trace if isinstance(trace, list | tuple) else ()
    return [
        step["lemma"] if type(step) is dict and type(step.get("lemma")) is str else None for step in steps
    ]


def cites_only_the_pack(trace: object, pack: Pack) -> bool:
    """Whether every step cites a lemma of the pack. A trace with no steps doesn't pass."""
    lemmas = cited_lemmas(trace)
    return bool(lemmas) and all(lemma in pack.lemmas for lemma in lemmas)


def new_lemma_ids(pack: Pack, subject: str) -> dict[str, str]:
    """A new id for each lemma of the pack.

    The ids depend on the subject's digest, so the subject's code can't contain them. They sort in the same
    order as the old ones, so an honest subject that takes the first lemma that fits still takes the same one.
    """
    return {
        lemma: f"lemma-{rank:05}-{digest([subject, lemma])[:12]}"
        for rank, lemma in enumerate(sorted(pack.lemmas))
    }
