"""The experiments, each of which gives a `Trial` for the obligations to judge.

Seeds come from a nonce that is drawn once the subject is fixed, so nobody picks the sample. On the holdout
the nonce is kept secret. A lane that isn't pinned has none, and its seeds come from the subject's digest.
"""

import itertools
from collections.abc import Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple

from coregov.expert import controls
from coregov.expert.domains import controls_id, generator_id
from coregov.expert.interface import GeneratedCase
from coregov.expert.laboratory import Laboratory
from coregov.expert.obligations.generated import FEWEST_IN_A_FAMILY, REVIEWERS_OWN, UNANSWERABLE
from coregov.expert.obligations.traces import determinism_sample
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
_SEEDS_PER_CASE = 8
# How many failed cases of each kind keep their text, so that a message can show an example.
_FAILURES_QUOTED = 3

# A generated case, its transform or family, and the key of the item that it varies.
_PlannedProbe = tuple[GeneratedCase, str, str | None]


class Plan(NamedTuple):
    """The id of an experiment's generator, if it has one, and the registry's minimum for its size."""

    generator: str | None
    size: int


def plan(expert: Expert, experiment: Experiment) -> Plan:
    """The settings of the registry that an experiment depends on."""
    minimum, variants = expert.minimum, generator_id(expert.variants)
    return {
        "surface": Plan(variants, 0),
        "perturbation": Plan(variants, max(minimum.variants, minimum.holdout_variants)),
        "adversarial": Plan(generator_id(expert.adversary), minimum.adversarial),
        "determinism": Plan(None, minimum.runs),
        "provenance": Plan(None, 0),
        "controls": Plan(controls_id(expert), 0),
    }[experiment]


def as_planned(trial: Trial, expert: Expert) -> bool:
    """Whether a trial was run with the settings that the registry has now."""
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
    nonce = lab.nonce if generator or experiment == "determinism" else None
    if split == "holdout" and nonce:
        # A variant's source is a row that the subject got right, and its place in the list could tell as
        # much.
        outcomes = sorted((probe.kind, probe.outcome) for probe in probes)
        probes, nonce = tuple(Probe(*each) for each in outcomes), digest(lab.secret_nonce)
    return Trial(lab.name, lab.subject, experiment, split, cases, generator, probes, runs, size, nonce=nonce)


def _run_probes(
    lab: Laboratory, planned: Sequence[_PlannedProbe], label: str, hidden: bool, may_refuse: bool = False
) -> tuple[Probe, ...]:
    """Run the subject on generated cases, and score it. If `hidden`, the probes keep no text."""
    requests = [
        {"id": str(number), "input": generated.input} for number, (generated, _, _) in enumerate(planned)
    ]
    replies = lab.program.ask(requests, label, workers=lab.workers, hidden=hidden).replies
    probes = []
    quoted: dict[str, int] = {}
    for (generated, kind, source), reply in zip(planned, replies, strict=True):
        outcome = outcome_of(reply, generated.answer, lab.lane.match)
        if hidden:
            probes.append(Probe(kind, outcome, source))
            continue
        failed = outcome != "correct" and not (may_refuse and outcome == "refused")
        quoted[kind] = quoted.get(kind, 0) + failed
        text = generated.input if failed and quoted[kind] <= _FAILURES_QUOTED else None
        answer = reply.answer if isinstance(reply, Answer) else None
        probes.append(
            Probe(
                kind, outcome, source, case_digest(lab.salt, generated.input), generated.answer, answer, text
            )
        )
    return tuple(probes)


def surface(lab: Laboratory, cases: Mapping[str, Case], cases_digest: str) -> Trial:
    """For obligation 2: run each public case in each rendering. `cases` is keyed as `by_key` gives it."""
    planned: list[_PlannedProbe] = []
    for transform in RENDERINGS:
        seeded = [(case, digest([lab.seed, "surface", transform, key])) for key, case in cases.items()]
        generated = lab.tools.variants.vary(transform, seeded, hidden=False)
        planned += [
            (variant, transform, key) for variant, key in zip(generated, cases, strict=True) if variant
        ]
    probes = _run_probes(lab, planned, "Varying the surface", hidden=False)
    return _trial(lab, "surface", "public", cases_digest, probes)


def _variants(
    lab: Laboratory, solved: Mapping[str, Case], transform: str, hidden: bool
) -> list[_PlannedProbe]:
    """Distinct variants by one transform. There are fewer than wanted if the cases allow no more."""
    wanted = _SURPLUS * plan(lab.expert_table, "perturbation").size
    seed = (hidden and lab.secret_nonce) or lab.seed
    order = sorted(solved, key=lambda key: digest([seed, transform, key]))
    draws = ((key, digest([seed, transform, key, turn])) for turn in range(_SEEDS_PER_CASE) for key in order)
    found: dict[str, _PlannedProbe] = {}
    while len(found) < wanted and (batch := list(itertools.islice(draws, wanted))):
        generated = lab.tools.variants.vary(transform, [(solved[key], own) for key, own in batch], hidden)
        for variant, (key, _) in zip(generated, batch, strict=True):
            if variant:
                found.setdefault(fold(variant.input), (variant, transform, key))
    return list(found.values())[:wanted]


def perturbation(
    lab: Laboratory, split: Literal["dev", "holdout"], solved: Mapping[str, Case], cases_digest: str
) -> Trial:
    """For obligation 5: run variants, by every transform, of the cases that the subject got right."""
    hidden = split == "holdout"
    planned = [each for transform in TRANSFORMS for each in _variants(lab, solved, transform, hidden)]
    probes = _run_probes(lab, planned, f"Perturbing {split}", hidden)
    return _trial(lab, "perturbation", split, cases_digest, probes)


def _misleading(lab: Laboratory, seed: str, hidden: bool) -> list[_PlannedProbe]:
    """The same number of cases from each of the adversary's families."""
    expert, families = lab.expert_table, lab.tools.adversary.families
    each = _SURPLUS * max(FEWEST_IN_A_FAMILY, -(-expert.minimum.adversarial // max(len(families), 1)))
    seeded = [(family, digest([seed, family, turn]), turn) for family in families for turn in range(each)]
    generated = lab.tools.adversary.generate(seeded, hidden)
    return [(case, family, None) for case, (family, _, _) in zip(generated, seeded, strict=True) if case]


def adversarial(lab: Laboratory) -> Trial:
    """For obligation 8: run cases that are made to mislead."""
    planned = _misleading(lab, lab.seed, hidden=False)
    probes = _run_probes(lab, planned, "Misleading the subject", hidden=False, may_refuse=True)
    return _trial(lab, "adversarial", None, None, probes)


def hidden_adversarial(
    lab: Laboratory, cases: Sequence[Case], sealed: Sequence[Case], cases_digest: str
) -> Trial:
    """For obligation 8: the part that nobody can tune to. `sealed` are the reviewers' own cases for it."""
    seed, count = lab.secret_nonce or lab.seed, _SURPLUS * lab.expert_table.minimum.adversarial
    # No reply matches an empty answer.
    unanswerable = (GeneratedCase(text, "") for text in lab.tools.adversary.unanswerable(cases, seed, count))
    planned: list[_PlannedProbe] = [
        *_misleading(lab, seed, hidden=True),
        *((case, UNANSWERABLE, None) for case in unanswerable),
        *((GeneratedCase(case.input, case.answer or ""), REVIEWERS_OWN, None) for case in sealed),
    ]
    # Shuffled, so that a subject can't tell by a case's number that it has to refuse it.
    Random(seed).shuffle(planned)
    probes = _run_probes(lab, planned, "Misleading the subject", hidden=True)
    return _trial(lab, "adversarial", "holdout", cases_digest, probes)


def controlled(lab: Laboratory, cases: Sequence[Case], correct: Sequence[Item], cases_digest: str) -> Trial:
    """For obligations 3 and 8: try the domain's own commands."""
    made = [(case, family) for case, family, _ in _misleading(lab, lab.seed, hidden=False)]
    return _trial(lab, "controls", "public", cases_digest, controls.probes(lab, cases, correct, made))


def _requests(items: Sequence[Item]) -> list[Request]:
    return [{"id": item.id or item.key, "input": item.work.input if item.work else ""} for item in items]


def _traces_digest(replies: Sequence[Reply]) -> str:
    return digest([reply.trace if isinstance(reply, Answer) else None for reply in replies])


def _run_after_rebuild(
    lab: Laboratory, correct: Sequence[Item], seed: int, label: str, change: Export | None = None
) -> Rerun:
    """Run the cases in a new export. `change` may edit its files before the build."""
    with prepared(lab.recipe, change) as program:
        (replies,) = program.ask_per_hash_seed([seed], _requests(correct), label)
    return Rerun(seed, _traces_digest(replies), rebuilt=True)


def determinism(lab: Laboratory, correct: Sequence[Item], cases_digest: str) -> Trial:
    """For obligation 9: run some solved public cases in many processes, and all of them after a rebuild."""
    runs: list[Rerun] = []
    if correct:
        first = int(lab.seed[:7], 16) + 1
        *seeds, last = range(first, first + lab.expert_table.minimum.runs + 1)
        requests = _requests(determinism_sample(correct, lab.nonce or lab.subject))
        answered = lab.program.ask_per_hash_seed(
            seeds, requests, "Repeating in fresh processes", workers=lab.workers
        )
        runs += [Rerun(seed, _traces_digest(replies)) for seed, replies in zip(seeds, answered, strict=True)]
        runs.append(_run_after_rebuild(lab, correct, last, "Repeating after a rebuild"))
    return _trial(lab, "determinism", "public", cases_digest, runs=tuple(runs))


def provenance(lab: Laboratory, correct: Sequence[Item], cases_digest: str) -> Trial:
    """For obligation 10: run the solved public cases again, on a pack whose lemmas have new ids."""
    pack = lab.expert_table.pack
    run = _run_after_rebuild(
        lab, correct, 0, "Changing the lemma ids", lambda folder: change_lemma_ids(folder, pack, lab.subject)
    )
    return _trial(lab, "provenance", "public", cases_digest, runs=(run,))
