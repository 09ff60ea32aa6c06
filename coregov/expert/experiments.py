"""The five trials. Each is seeded from the subject's digest, so nobody picks its sample."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from coregov.expert.domains import generator_id
from coregov.expert.interface import GeneratedCase
from coregov.expert.laboratory import Laboratory
from coregov.expert.obligations.generated import FEWEST_IN_A_FAMILY
from coregov.expert.obligations.traces import sample
from coregov.expert.packs import change_lemma_ids
from coregov.expert.transforms import RENDERINGS, TRANSFORMS
from coregov.measuring.program import Export, Request, prepared
from coregov.measuring.protocol import Answer, Reply
from coregov.measuring.rows import outcome_of
from coregov.verifier.records.canonical import case_digest, digest, fold
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.items import Case, Item, Split
from coregov.verifier.records.trials import Experiment, Probe, Rerun, Trial

# A trial makes this many times the fewest cases that its obligation needs.
_SURPLUS = 2
# How many seeds one case is tried with, when there are too few cases for each to give one variant.
_ROUNDS = 8
_FAILURES_QUOTED = 3

# A generated case, its transform or family, and the key of the item that it varies.
_Planned = tuple[GeneratedCase, str, str | None]


class Plan(NamedTuple):
    generator: str | None
    size: int


def plan(expert: Expert, experiment: Experiment) -> Plan:
    """All that the registry has to say about how an experiment is run."""
    minimum, variants = expert.minimum, generator_id(expert.variants)
    return {
        "surface": Plan(variants, 0),
        "perturbation": Plan(variants, max(minimum.variants, minimum.holdout_variants)),
        "adversarial": Plan(generator_id(expert.adversary), minimum.adversarial),
        "determinism": Plan(None, minimum.runs),
        "provenance": Plan(None, 0),
    }[experiment]


def as_planned(trial: Trial, expert: Expert) -> bool:
    return (trial.generator, trial.size) == plan(expert, trial.experiment)


def by_key(lab: Laboratory, cases: Sequence[Case], split: Split) -> dict[str, Case]:
    """Each case, by the key of its item."""
    sealed = split == "holdout"
    return {str(row) if sealed else case_digest(lab.salt, case.input): case for row, case in enumerate(cases)}


def _trial(
    lab: Laboratory,
    experiment: Experiment,
    split: Literal["dev", "public", "holdout"] | None,
    cases: str | None,
    probes: tuple[Probe, ...] = (),
    runs: tuple[Rerun, ...] = (),
) -> Trial:
    generator, size = plan(lab.expert_table, experiment)
    return Trial(lab.name, lab.subject, experiment, split, cases, generator, probes, runs, size)


def _probes(
    lab: Laboratory, planned: Sequence[_Planned], label: str, hidden: bool, may_refuse: bool = False
) -> tuple[Probe, ...]:
    requests = [{"id": str(number), "input": made.input} for number, (made, _, _) in enumerate(planned)]
    replies = lab.program.ask(requests, label, workers=lab.workers, hidden=hidden).replies
    probes = []
    quoted: dict[str, int] = {}
    for (made, kind, source), reply in zip(planned, replies, strict=True):
        outcome = outcome_of(reply, made.answer, lab.lane.match)
        if hidden:
            probes.append(Probe(kind, outcome, source))
            continue
        failed = outcome != "correct" and not (may_refuse and outcome == "refused")
        quoted[kind] = quoted.get(kind, 0) + failed
        text = made.input if failed and quoted[kind] <= _FAILURES_QUOTED else None
        answer = reply.answer if isinstance(reply, Answer) else None
        probes.append(
            Probe(kind, outcome, source, case_digest(lab.salt, made.input), made.answer, answer, text)
        )
    return tuple(probes)


def surface(lab: Laboratory, cases: Mapping[str, Case], cases_digest: str) -> Trial:
    """Every public case, given by its item's key, in each rendering."""
    planned: list[_Planned] = []
    for transform in RENDERINGS:
        seeded = [(case, digest([lab.subject, "surface", transform, key])) for key, case in cases.items()]
        made = lab.tools.variants.vary(transform, seeded, hidden=False)
        planned += [(variant, transform, key) for variant, key in zip(made, cases, strict=True) if variant]
    probes = _probes(lab, planned, "Varying the surface", hidden=False)
    return _trial(lab, "surface", "public", cases_digest, probes)


def _variants(lab: Laboratory, solved: Mapping[str, Case], transform: str, hidden: bool) -> list[_Planned]:
    wanted = _SURPLUS * plan(lab.expert_table, "perturbation").size
    order = sorted(solved, key=lambda key: digest([lab.subject, transform, key]))
    draws = ((key, digest([lab.subject, transform, key, turn])) for turn in range(_ROUNDS) for key in order)
    found: dict[str, _Planned] = {}
    while len(found) < wanted and (batch := list(itertools.islice(draws, wanted))):
        made = lab.tools.variants.vary(transform, [(solved[key], seed) for key, seed in batch], hidden)
        for variant, (key, _) in zip(made, batch, strict=True):
            if variant:
                found.setdefault(fold(variant.input), (variant, transform, key))
    return list(found.values())[:wanted]


def perturbation(
    lab: Laboratory, split: Literal["dev", "holdout"], solved: Mapping[str, Case], cases_digest: str
) -> Trial:
    """Variants in each class, of the cases that the subject got right."""
    hidden = split == "holdout"
    planned = [each for transform in TRANSFORMS for each in _variants(lab, solved, transform, hidden)]
    probes = _probes(lab, planned, f"Perturbing {split}", hidden)
    return _trial(lab, "perturbation", split, cases_digest, probes)


def adversarial(lab: Laboratory) -> Trial:
    expert, families = lab.expert_table, lab.tools.adversary.families
    each = _SURPLUS * max(FEWEST_IN_A_FAMILY, -(-expert.minimum.adversarial // max(len(families), 1)))
    seeded = [
        (family, digest([lab.subject, family, turn]), turn) for family in families for turn in range(each)
    ]
    made = lab.tools.adversary.generate(seeded)
    planned: list[_Planned] = [
        (case, family, None) for case, (family, _, _) in zip(made, seeded, strict=True) if case
    ]
    probes = _probes(lab, planned, "Misleading the subject", hidden=False, may_refuse=True)
    return _trial(lab, "adversarial", None, None, probes)


def _requests(items: Sequence[Item]) -> list[Request]:
    return [{"id": item.id or item.key, "input": item.work.input if item.work else ""} for item in items]


def _traces(replies: Sequence[Reply]) -> str:
    return digest([reply.trace if isinstance(reply, Answer) else None for reply in replies])


def _rebuilt(
    lab: Laboratory, correct: Sequence[Item], seed: int, label: str, change: Export | None = None
) -> Rerun:
    with prepared(lab.recipe, change) as program:
        (replies,) = program.ask_under([seed], _requests(correct), label)
    return Rerun(seed, _traces(replies), rebuilt=True)


def determinism(lab: Laboratory, correct: Sequence[Item], cases_digest: str) -> Trial:
    """A sample of the public cases that were right, in each of many processes; then all, after a rebuild."""
    runs: list[Rerun] = []
    if correct:
        first = int(lab.subject[:7], 16) + 1
        *seeds, last = range(first, first + lab.expert_table.minimum.runs + 1)
        requests = _requests(sample(correct, lab.subject))
        answered = lab.program.ask_under(seeds, requests, "Repeating in fresh processes", workers=lab.workers)
        runs += [Rerun(seed, _traces(replies)) for seed, replies in zip(seeds, answered, strict=True)]
        runs.append(_rebuilt(lab, correct, last, "Repeating after a rebuild"))
    return _trial(lab, "determinism", "public", cases_digest, runs=tuple(runs))


def provenance(lab: Laboratory, correct: Sequence[Item], cases_digest: str) -> Trial:
    pack = lab.expert_table.pack
    run = _rebuilt(
        lab, correct, 0, "Changing the lemma ids", lambda folder: change_lemma_ids(folder, pack, lab.subject)
    )
    return _trial(lab, "provenance", "public", cases_digest, runs=(run,))
