"""The facts as they stand once a command has added some files, with no need to read the others again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from coregov.findings import Finding
from coregov.verifier.facts import Facts
from coregov.verifier.git import Repository
from coregov.verifier.other_refs import with_other_records
from coregov.verifier.record_files import load_files
from coregov.verifier.records.keys import PublicKey
from coregov.verifier.trust.establish import establish


class _Written:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents, self.paths, self.faults = contents, sorted(contents), list[Finding]()

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        return ((path, self._contents[path]) for path in paths)


def with_written(repo: Repository, facts: Facts, contents: Mapping[str, bytes], key: PublicKey) -> Facts:
    """The files are `key`'s accesses and evidence, which change no subject, seal or registry."""
    files, known = _Written(contents), {each.path for each in facts.records}
    new = load_files(repo, files, [path for path in files.paths if path not in known], [key])
    records = [*facts.records, *new.records]
    facts = replace(
        facts,
        records=records,
        trust=establish(records, facts.pin),
        faults=(*facts.faults, *new.faults),
        digests={**facts.digests, **new.digests},
        rows=facts.rows.plus(contents),
    )
    return replace(facts, elsewhere=facts.elsewhere and with_other_records(facts, facts.elsewhere.found))
