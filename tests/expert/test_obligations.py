"""The pure gate: real evidence on which the ten hold, and then each way in which it can fall short."""

import dataclasses

import msgspec
import pytest
from msgspec.structs import replace
from support.solvers import RUN, example_cases, solver_files

from coregov.commands.registry_edits import weaker_expert
from coregov.expert import experiments
from coregov.expert.laboratory import Laboratory
from coregov.expert.obligations.inputs import CountedRecord, Holdout, ObligationInputs
from coregov.expert.obligations.judgement import judge
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Baseline, Command, Expert, Minimum
from coregov.verifier.records.items import Case, Item, Source
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Trial

SUBJECT, SALT, OTHER = "5" * 64, "a" * 64, "b" * 64
DIGESTS = {"dev": "1" * 64, "public": "2" * 64, "holdout": "3" * 64}
LANE = Lane("shape", ("solver", "main.py"), match="number", run=tuple(RUN))
EXPERT = Expert("sums", "solver/pack.json", 0.02, "why", Baseline("model", "cited", 0.4))
SOURCE = Source("rows", OTHER)


def export(folder):
    (folder / "solver").mkdir()
    for name, text in solver_files().items():
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def bodies():
    found, solved = {}, {}
    with Laboratory("sums", LANE, SUBJECT, SALT, export, None, EXPERT, workers=2) as lab:
        for split, digest in DIGESTS.items():
            cases = [
                Case(str(n), row["input"], row["answer"], row) for n, row in enumerate(example_cases(split))
            ]
            measured = lab.measure(split, cases, digest)
            items, sealed = tuple(measured.items), split == "holdout"
            measurement = replace(measured.measurement, sealed="an age file" if sealed else None)
            place = {"keyed": "row", "seal": OTHER} if sealed else {"keyed": "input"}
            found[split] = Evidence("sums", split, SUBJECT, items=items, measurement=measurement, **place)
            by_key = {item.key: case for item, case in zip(items, cases, strict=True)}
            solved = {item.key: by_key[item.key] for item in items if item.outcome == "correct"}
            if split == "public":
                correct = [item for item in items if item.key in solved]
                found["surface"] = experiments.surface(lab, by_key, digest)
                found["determinism"] = experiments.determinism(lab, correct, digest)
                found["provenance"] = experiments.provenance(lab, correct, digest)
            else:
                found[f"perturbed {split}"] = experiments.perturbation(lab, split, solved, digest)
        found["adversarial"] = experiments.adversarial(lab)
    rows = tuple(Item(item.key, "correct") for item in found["holdout"].items)
    found["baseline"] = Evidence(
        "sums", "holdout", system="model", items=rows, keyed="row", seal=OTHER, source=SOURCE
    )
    return found


def inputs(bodies, **changes):
    held = [CountedRecord(name, "ada", body) for name, body in bodies.items() if body]
    whole = ObligationInputs(
        *("math", SALT, SUBJECT, LANE, EXPERT),
        Holdout(80, (), [(Party(SUBJECT), "run"), (Party(system="model"), "import")]),
        evidence=[each for each in held if isinstance(each.body, Evidence) and each.body.subject],
        trials=[each for each in held if isinstance(each.body, Trial)],
        baseline=[each for each in held if isinstance(each.body, Evidence) and each.body.system],
    )
    return dataclasses.replace(whole, **changes)


def failing(bodies, **changes):
    assessment = judge(inputs(bodies, **changes))
    assert [each.number for each in assessment.obligations] == list(range(1, 11))
    assert all(finding.hint for finding in assessment.findings)
    return {each.number: each.detail for each in assessment.obligations if not each.holds}


def test_the_ten_hold_for_the_example_solver_in_their_order(bodies):
    obligations = judge(inputs(bodies)).obligations
    assert [(each.name, each.holds, each.attested_by) for each in obligations] == [
        ("sealed holdout", True, ()),
        ("surface variation", True, ()),
        ("replayable traces", True, ("ada",)),
        ("zero wrong", True, ()),
        ("perturbations", True, ("ada",)),
        ("depth curve", True, ()),
        ("baseline", True, ()),
        ("adversarial", True, ()),
        ("determinism", True, ("ada",)),
        ("provenance", True, ("ada",)),
    ]
    assert all(each.recomputed != bool(each.attested_by) for each in obligations)


def test_with_nothing_on_record_none_holds():
    assert list(failing({}, holdout=Holdout())) == list(range(1, 11))


@pytest.mark.parametrize(
    ("missing", "numbers"),
    [
        ("public", [2, 3, 4, 6, 9, 10]),
        ("holdout", [3, 4, 5, 6, 7, 10]),
        ("dev", [5]),
        ("surface", [2]),
        ("perturbed dev", [5]),
        ("perturbed holdout", [5]),
        ("baseline", [7]),
        ("adversarial", [8]),
        ("determinism", [9]),
        ("provenance", [10]),
    ],
)
def test_each_record_is_needed_and_has_to_be_in_favor(bodies, missing, numbers):
    assert list(failing(bodies | {missing: None})) == numbers
    whole = inputs(bodies)
    disfavored = {
        kind: [dataclasses.replace(held, favors=held.id != missing) for held in getattr(whole, kind)]
        for kind in ("evidence", "trials", "baseline")
    }
    assert list(failing(bodies, **disfavored)) == numbers


def each(field, change, where=lambda _: True, first=None):
    """An edit of a body: `change` is applied to the members of a field, and may give None to remove one."""

    def edit(body):
        chosen = [member for member in getattr(body, field) if where(member)][:first]
        assert chosen
        members = [
            change(member) if any(member is c for c in chosen) else member for member in getattr(body, field)
        ]
        return replace(body, **{field: tuple(filter(None, members))})

    return edit


def notes(change):
    def edit(body):
        changed = {
            key: change(place, note) for place, (key, note) in enumerate(body.measurement.notes.items())
        }
        return replace(body, measurement=replace(body.measurement, notes=changed))

    return edit


def becomes(**fields):
    return lambda struct: replace(struct, **fields)


def work(**fields):
    return lambda item: replace(item, work=replace(item.work, **fields))


def of_kind(*kinds):
    return lambda probe: probe.kind in kinds


def refused(item):
    return item.outcome == "refused"


def gone(_):
    return None


REFUSED = becomes(outcome="refused", refusal="skill")
FAULTS = [
    (2, "surface", each("probes", becomes(answer="-1"), of_kind("rename_units"), 5), "under 0.95"),
    (3, "public", each("items", work(trace=None)), "there is no trace"),
    (3, "public", each("items", work(trace=[{"lemma": "joining"}]), first=1), "1 of 77 right answers"),
    (3, "holdout", notes(lambda place, note: replace(note, replayed=place > 0)), "row 0"),
    (3, "holdout", lambda body: replace(body, measurement=replace(body.measurement, sealed=None)), "sealed"),
    (4, "public", each("items", work(answer="-1"), first=1), "1 wrong answer"),
    (4, "public", each("items", work(input="another text"), first=1), "1 error"),
    (4, "public", each("items", becomes(work=None), first=1), "1 error"),
    (4, "public", each("items", becomes(outcome="correct"), refused), "3 errors"),
    (4, "public", each("items", work(answer="-1"), refused), "3 wrong answers"),
    (4, "public", notes(lambda _, note: replace(note, reason=None)), "3 unexplained refusals"),
    (4, "holdout", each("items", becomes(outcome="wrong"), first=1), "1 wrong answer"),
    (4, "holdout", each("items", becomes(outcome="error"), first=1), "1 error"),
    (4, "holdout", each("items", becomes(refusal=None), refused), "unexplained"),
    (
        4,
        "public",
        lambda body: replace(body, measurement=None, source=SOURCE, items=(Item("k", "wrong"),)),
        "imported",
    ),
    (5, "perturbed dev", each("probes", becomes(answer="-1"), of_kind("swap_verb"), 1), "swap_verb 1"),
    (5, "perturbed holdout", each("probes", becomes(outcome="refused"), first=1), "of holdout cases fail"),
    (6, "holdout", each("items", REFUSED, first=1), "at depth 1, 9 of 10"),
    (7, "holdout", each("items", REFUSED, first=30), "33 of 80"),
    (8, "adversarial", each("probes", becomes(outcome="correct", answer="-1"), first=1), "1 of 60"),
    (8, "adversarial", each("probes", becomes(outcome="error", answer=None), first=1), "1 of 60"),
    (9, "determinism", each("runs", becomes(traces=OTHER), first=1), "differ in 1 of"),
    (9, "determinism", each("runs", becomes(traces=OTHER), lambda run: run.rebuilt), "after a rebuild"),
    (10, "provenance", each("runs", becomes(traces=OTHER)), "don't change to match"),
    (10, "public", each("items", work(trace=[{"lemma": "invented"}]), first=1), "lemma of the pack"),
    (10, "holdout", notes(lambda place, note: replace(note, resolved=place > 0)), "row 0"),
]


@pytest.mark.parametrize(("number", "name", "edit", "cause"), FAULTS, ids=[f"{n} {c}" for n, *_, c in FAULTS])
def test_a_fault_fails_its_obligation_even_beside_a_good_record(bodies, number, name, edit, cause):
    assert cause in failing(bodies | {"another": edit(bodies[name])})[number]


TOO_LITTLE = [
    (
        2,
        "surface",
        each("probes", gone, of_kind("reorder_sentences")),
        "reorder_sentences applies to 0 of 80",
    ),
    (2, "surface", each("probes", lambda probe: replace(probe, key=probe.source)), "applies to 0 of 80"),
    (2, "surface", each("probes", gone, of_kind("scale_numbers"), 41), "it needs 40"),
    (
        2,
        "surface",
        lambda body: each("probes", gone, lambda p: p.source == body.probes[0].source)(body),
        "1 public case",
    ),
    (
        2,
        "surface",
        each("probes", becomes(gold="0", answer="0"), of_kind("rename_units")),
        "rename_units applies",
    ),
    (2, "surface", becomes(generator=OTHER), "no other renderings"),
    (3, "holdout", each("items", REFUSED, first=72), "right answers on holdout; 10 are needed"),
    (4, "public", each("items", gone, first=51), "29 cases on public"),
    (
        5,
        "perturbed dev",
        each("probes", gone, of_kind("reorder_sentences")),
        "0 variants by reorder_sentences",
    ),
    (5, "perturbed dev", each("probes", gone, of_kind("rename_units"), 31), "29 variants"),
    (5, "perturbed dev", each("probes", becomes(key="same")), "1 variant by"),
    (5, "perturbed holdout", each("probes", gone, of_kind("rename_units"), 51), "9 variants"),
    (5, "dev", each("items", REFUSED), "0 variants"),
    (6, "public", notes(lambda place, note: replace(note, depth=1 if place else 2)), "1 case of depth 2"),
    (6, "public", notes(lambda _, note: replace(note, depth=min(note.depth, 3))), "0 cases of depth 4"),
    (6, "holdout", notes(lambda _, note: replace(note, depth=note.depth + (note.depth > 6))), "of depth 7"),
    (
        6,
        "holdout",
        notes(lambda place, note: replace(note, depth=note.depth if place > 4 else None)),
        "no known",
    ),
    (7, "baseline", becomes(items=None, keyed=None, metrics={"accuracy": 0.9}), "totals"),
    (7, "baseline", each("items", gone, first=1), "not those of the sealed cases"),
    (7, "baseline", each("items", becomes(outcome="error"), first=41), "answered 39 of 80"),
    (
        8,
        "adversarial",
        each("probes", becomes(outcome="refused", answer=None, gold=None)),
        "0 cases with known",
    ),
    (8, "adversarial", each("probes", becomes(kind="one"), first=24), "in 7 families"),
    (8, "adversarial", each("probes", lambda probe: replace(probe, key=probe.kind)), "10 cases"),
    (9, "determinism", each("runs", gone, first=1), "99 hash seeds"),
    (9, "determinism", each("runs", becomes(hash_seed=1)), "1 hash seed"),
    (9, "determinism", each("runs", gone, lambda run: run.rebuilt), "no run after a rebuild"),
    (10, "provenance", becomes(runs=()), "no run on a pack"),
]


@pytest.mark.parametrize(
    ("number", "name", "edit", "cause"), TOO_LITTLE, ids=[f"{n} {c}" for n, *_, c in TOO_LITTLE]
)
def test_too_little_to_look_at_fails_and_says_so(bodies, number, name, edit, cause):
    assert cause in failing(bodies | {name: edit(bodies[name])})[number]


@pytest.mark.parametrize(
    ("holdout", "cause"),
    [
        (Holdout(29), "29 sealed cases"),
        (Holdout(80, [("it has leaked", "Seal others.")]), "it has leaked"),
        (Holdout(80, (), [(Party(OTHER), "run")]), "subject bbbb"),
        (Holdout(80, (), [(Party(system="another model"), "exec")]), "system another model"),
        (Holdout(80, (), [(Party(SUBJECT), "exec")]), "outside `coregov run`"),
    ],
)
def test_the_holdout_has_to_be_untouched(bodies, holdout, cause):
    assert cause in failing(bodies, holdout=holdout)[1]


def test_the_cap_is_inclusive(bodies):
    assert 7 not in failing(bodies | {"holdout": each("items", REFUSED, first=29)(bodies["holdout"])})


def test_only_what_the_holdout_alone_can_show_awaits_it(bodies):
    before = bodies | {"holdout": None, "perturbed holdout": None, "baseline": None}
    awaiting = [each.number for each in judge(inputs(before)).obligations if each.awaits_holdout]
    assert awaiting == [3, 4, 5, 6, 10]


def test_the_registry_can_tighten(bodies):
    minimum = Minimum(cases=81, variants=61, depth=9, families=11, runs=101)
    assert list(failing(bodies, expert=replace(EXPERT, minimum=minimum))) == [1, 2, 4, 5, 6, 8, 9]
    assert list(failing(bodies, expert=replace(EXPERT, epsilon=0.01))) == [6]


def test_a_command_has_to_be_bound_and_apart_from_the_subject(bodies):
    unbound, inside = Command(("vary",), ("tools",)), Command(("vary",), ("./solver/tools/",), OTHER)
    assert "no `digest`" in failing(bodies, expert=replace(EXPERT, variants=unbound))[2]
    assert "shares solver/tools" in failing(bodies, expert=replace(EXPERT, verifier=inside))[3]


@pytest.mark.parametrize(
    "change",
    [
        {"epsilon": 0.11},
        {"justification": " "},
        {"baseline": {"system": "model", "citation": "cited", "cap": 0.41}},
        {"baseline": {"system": "model", "cap": 0.4}},
        {"obligations": [1, 2, 3]},
        {"minimum": {"ratio": 0.94}},
        *({"minimum": {name: getattr(Minimum(), name) - 1}} for name in Minimum.__struct_fields__),
    ],
    ids=str,
)
def test_no_registry_entry_passes_a_limit(change):
    table = msgspec.to_builtins(EXPERT)
    assert msgspec.convert(table, Expert) == EXPERT
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(table | change, Expert)


def test_an_amendment_names_the_bars_that_it_lowers():
    strict = replace(
        EXPERT, epsilon=0.01, minimum=Minimum(runs=200), baseline=Baseline("model", "cited", 0.1)
    )
    assert weaker_expert(EXPERT, strict) == []
    lax = replace(EXPERT, baseline=Baseline("naive", "cited", 0.4, True), verifier=Command(("true",), ("x",)))
    assert weaker_expert(strict, lax) == [
        "ε rises from 0.01 to 0.02",
        "the baseline cap rises from 0.1 to 0.4",
        "minimum.runs falls from 200 to 100",
        "the baseline changes from model to naive (a stand-in, not a frontier model)",
        "`verifier` is replaced, and the new one may be easier",
    ]
