"""The audit of files, folders and object stores, for a file of cases or for sealed holdouts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from coregov.commands.audit_file import SALT, fingerprints_of, unscannable_rows
from coregov.commands.settings import Options, PathName, Settings, complete
from coregov.corpus.search import search
from coregov.findings import Finding, Refused, bad_input, refusal
from coregov.importers.fields import Names
from coregov.leaks.report import Audit, AuditReport, audit_findings
from coregov.words import counted, listed, rows_in_words

_LEAK_FINDINGS = 10


def _sealed(lane: str | None, options: Options) -> tuple[str, dict[str, Sequence[str]]]:
    """The salt, and the fingerprints of each seal in service, by its lane."""
    from coregov.verifier.evaluate import Verification
    from coregov.verifier.load import Checkout

    verification = complete(Verification(Settings(**options).facts(Checkout(history=False))))
    view, found = verification.evidence, dict[str, Sequence[str]]()
    if verification.damage:
        raise Refused(*verification.damage)
    if lane is not None:
        view.registry.lane(lane)
    for name in view.registry.lanes if lane is None else [lane]:
        for number, seal in enumerate(view.holdouts.seals.in_service(name)):
            if (index := view.holdouts.seals.index(seal)) is None:
                hint = "A key holder can search for them, with `--key FILE`."
                raise refusal("unscannable", f"the fingerprints of {name} are sealed", hint)
            found[name + f" ({number + 1})" * bool(number)] = index.fingerprints
    if not found:
        hint = "Seal one with `coregov holdout seal LANE FILE`, or give `--cases FILE`."
        raise refusal("holdout-unsealed", f"there is no sealed holdout{f' for {lane}' if lane else ''}", hint)
    return view.authority.root, found


def _findings(audit: Audit, holdouts: Mapping[str, Sequence[str]], of_a_file: bool) -> Iterator[Finding]:
    for leak in [each for each in audit.sightings if each.leak][:_LEAK_FINDINGS]:
        whose, places = "" if of_a_file else f" of {leak.holdout}", listed(list(filter(None, leak.places)), 3)
        message = f"{leak.path} has {rows_in_words(leak.cases)}{whose}" + f", at {places}" * bool(places)
        hint = "Take them out of the corpus. A model that was trained on it has seen these cases."
        yield Finding("holdout-leaked", message, hint, leak.path)
    hint = "`--json` lists each. Mend or convert them, or name only the other files."
    yield from (replace(each, severity="error", hint=hint) for each in audit_findings(audit))
    for name, fingerprints in holdouts.items():
        if rows := [row for row, fingerprint in enumerate(fingerprints) if not fingerprint]:
            found = unscannable_rows(rows, len(fingerprints))
            # A lane's later seals have a number after its name.
            hint = f"Seal longer cases: `coregov holdout seal {name.partition(' ')[0]} FILE`."
            yield found if of_a_file else replace(found, message=f"in {name}, {found.message}", hint=hint)


def audit_corpus(
    paths: Sequence[PathName],
    *,
    lane: str | None = None,
    cases: PathName | None = None,
    field: Names = None,
    ray: str | None = None,
    **options: Unpack[Options],
) -> AuditReport:
    """Search files, folders and URLs for the cases in a file, or else for sealed ones.

    `ray` is the address of a Ray cluster to search on. An empty one starts a local cluster.
    """
    if not paths or isinstance(paths, str | os.PathLike) or (cases is not None and lane is not None):
        raise bad_input(
            "a search takes a list of paths, and a lane or a file of cases", "Give one of the two."
        )
    salt, holdouts = (
        _sealed(lane, options) if cases is None else (SALT, {"cases": fingerprints_of(cases, field)})
    )
    corpus = search(salt, holdouts, [os.fspath(path) for path in paths], ray)
    every = [each for own in holdouts.values() for each in own]
    findings = tuple(_findings(corpus.audit, holdouts, cases is not None))
    notes = (f"An earlier search had read {corpus.resumed / 1e6:,.0f} MB of this.",) * bool(corpus.resumed)
    searched = f"{counted(corpus.files, 'file')} ({corpus.size / 1e6:,.1f} MB)"
    return AuditReport(corpus.audit, len(every), every.count(""), findings, notes, searched)
