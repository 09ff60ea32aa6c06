"""The least evidence on which all ten obligations hold, made without running anything."""

from msgspec.structs import replace

from coregov.expert.arithmetic.trace import PLAIN_PACK
from coregov.expert.domains import generator_id, verifier_id
from coregov.expert.obligations.inputs import CountedRecord, Holdout, ObligationInputs
from coregov.expert.transforms import CHANGE_THE_ANSWER, RENDERINGS, TRANSFORMS
from coregov.verifier.records.canonical import case_digest, digest
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Baseline, Expert
from coregov.verifier.records.items import Item, Source, Work
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Measurement, Note, Probe, Rerun, Trial
from support.practice import step
from support.simulator import NOWHERE, OUTCOMES, SUBJECT, rows

SALT = "a" * 64
CASES = {"dev": "1" * 64, "public": "2" * 64, "holdout": "3" * 64}
LANE = Lane("shape", ("solver",))
EXPERT = Expert("sums", "solver/pack.json", 0.1, "why", Baseline("model", "cited", 0.2))
SOURCE = Source("rows", NOWHERE)
RIGHT = "c" * 30


def _item(split, row, letter):
    outcome, refusal = OUTCOMES[letter], "skill" if letter == "r" else None
    if split == "holdout":
        return Item(str(row), outcome, refusal=refusal)
    text, gold = f"Add {row} and 100 for {split}.", str(row + 100)
    answer = {"c": gold, "w": "0"}.get(letter)
    work = Work(text, answer, gold, answer and [step("add", row, 100, row + 100)])
    return Item(case_digest(SALT, text), outcome, refusal=refusal, work=work)


def run(split, outcomes=RIGHT, depths="1234" * 20, note=None, **fields):
    """Measured evidence. `depths` has a digit for each row, 0 where it isn't known."""
    items, sealed = tuple(_item(split, *each) for each in enumerate(outcomes)), split == "holdout"
    said = {"reason": None if sealed else "It has a fraction", "replayed": True, "resolved": True}
    notes = {
        item.key: Note(int(depth) or None, **said | (note or {}))
        for item, depth in zip(items, depths, strict=False)
    }
    measurement = Measurement(CASES[split], verifier_id(EXPERT), PLAIN_PACK, notes, "age" if sealed else None)
    place = {"keyed": "row", "seal": NOWHERE} if sealed else {"keyed": "input"}
    return Evidence("sums", split, SUBJECT, items=items, measurement=replace(measurement, **fields), **place)


def imported(split, results, **fields):
    given = {"metrics": results} if isinstance(results, dict) else {"keyed": "id"}
    given |= {"items": rows(results, map(str, range(99)))} if "keyed" in given else {}
    return Evidence("sums", split, source=SOURCE, **({"subject": SUBJECT} | given | fields))


def baseline(results=RIGHT):
    return imported("holdout", results, subject=None, system="model")


def _trial(experiment, split, **fields):
    return Trial("sums", SUBJECT, experiment, split, CASES.get(split), **fields)


def variants(experiment, split, count=30, **fewer):
    """A right answer to a variant of each of the first `count` cases, or `fewer` of them, in each kind."""
    probes = []
    for kind in RENDERINGS if experiment == "surface" else TRANSFORMS:
        for row in range(fewer.get(kind, count)):
            item = _item(split, row, "c")
            gold = item.work and ("1" if kind in CHANGE_THE_ANSWER else item.work.gold)
            probes.append(Probe(kind, "correct", item.key, gold and f"{kind} {row}", gold, gold))
    return _trial(experiment, split, generator=generator_id(None), probes=tuple(probes))


def adversarial(families=(9, 3, 3, 3, 3, 3, 3, 3)):
    probes = (
        Probe(f"family{kind}", "refused", key=f"{kind} {row}", gold="1")
        for kind, size in enumerate(families)
        for row in range(size)
    )
    return _trial("adversarial", None, generator=generator_id(None), probes=tuple(probes))


def determinism(public, nonce=None):
    right = [item for item in public.items if item.outcome == "correct"]
    chosen = sorted(right, key=lambda item: digest([nonce or SUBJECT, item.key]))[:30]
    some, every = (digest([item.work.trace for item in items]) for items in (chosen, right))
    runs = (*(Rerun(seed, some) for seed in range(100)), Rerun(100, every, rebuilt=True))
    return replace(_trial("determinism", "public", runs=runs), nonce=nonce)


def provenance(public):
    lemma = f"lemma-00000-{digest([SUBJECT, 'add'])[:12]}"
    traces = [[item.work.trace[0] | {"lemma": lemma}] for item in public.items if item.outcome == "correct"]
    return _trial("provenance", "public", runs=(Rerun(0, digest(traces)),))


def edit(body, field, count=1, **fields):
    """The body with new values in the first `count` members of a field. Those of Work go to the work."""

    def changed(member):
        if isinstance(member, Item) and fields.keys() <= set(Work.__struct_fields__):
            return replace(member, work=replace(member.work, **fields))
        return replace(member, **fields)

    members = getattr(body, field)
    return replace(body, **{field: (*map(changed, members[:count]), *members[count:])})


LEAST = {
    **{split: run(split) for split in CASES},
    "baseline": baseline(),
    "surface": variants("surface", "public"),
    "varied dev": variants("perturbation", "dev"),
    "varied holdout": variants("perturbation", "holdout", 10),
    "adversarial": adversarial(),
    "determinism": determinism(run("public")),
    "provenance": provenance(run("public")),
}


def inputs(changes=None):
    """LEAST with other records, or with None for none. A record whose name starts with `old` doesn't favor.

    Each is signed by its own name. `expert`, `lane` and `seal` set the rest of the inputs.
    """
    bodies = LEAST | (changes or {})
    seal = bodies.pop("seal", Holdout(30, (), [(Party(SUBJECT), "run"), (Party(system="model"), "import")]))
    lane, expert = bodies.pop("lane", LANE), replace(EXPERT, **bodies.pop("expert", {}))
    held = [
        CountedRecord(
            name, name, body, not name.startswith("old"), "other" if "elsewhere" in name else "these"
        )
        for name, body in bodies.items()
        if body
    ]
    evidence = [each for each in held if isinstance(each.body, Evidence)]
    return ObligationInputs(
        *("math", SALT, SUBJECT, lane, expert, seal),
        evidence=[each for each in evidence if each.body.subject],
        trials=[each for each in held if isinstance(each.body, Trial)],
        baseline=[each for each in evidence if each.body.system],
    )
