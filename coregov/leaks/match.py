"""The audit's rule, applied to texts in memory."""

from collections.abc import Mapping, Sequence
from itertools import chain

from coregov.leaks.alternate_texts import as_utf8, wide_encodings
from coregov.leaks.index import Index
from coregov.leaks.report import Sighting
from coregov.leaks.rule import Rule
from coregov.leaks.search import Search


class Matcher:
    """`holdouts` maps a name to its fingerprints."""

    def __init__(self, salt: str, holdouts: Mapping[str, Sequence[str]]) -> None:
        self._index, self._rule = Index(salt, chain.from_iterable(holdouts.values())), Rule(holdouts)

    def match(
        self, texts: Mapping[str, bytes], files: Mapping[str, Sequence[str]] | None = None
    ) -> tuple[Sighting, ...]:
        """The cases in each text, and in the `files` whose digests go with it.

        A sighting's `path` is its name.
        """
        search = Search[str](self._index)
        for name, text in texts.items():
            search.add(name, text)
            for digest in files[name] if files else ():
                search.add_file(name, digest)
            for encoding in wide_encodings(text):
                search.add(name, as_utf8(text, encoding))
        found = search.finish()
        return tuple(
            seen for name in texts if name in found for seen in self._rule.judge(found[name], None, name)
        )


def match_texts(
    salt: str, holdouts: Mapping[str, Sequence[str]], texts: Mapping[str, bytes]
) -> tuple[Sighting, ...]:
    return Matcher(salt, holdouts).match(texts)
