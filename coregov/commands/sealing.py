"""From cases to a seal's contents and back. The plaintext is JSONL, whatever file it came from."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from coregov.commands.age import Identities
from coregov.findings import Finding, Refused, bad_input
from coregov.importers.case_files import digests_of, written_out
from coregov.importers.case_pieces import pieces_of
from coregov.importers.inputs import whole_text
from coregov.leaks.fingerprints import describes, fingerprint_cases
from coregov.leaks.match import Matcher
from coregov.leaks.report import Sighting
from coregov.verifier.facts import RowPairs
from coregov.verifier.records import canonical
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex, Seal
from coregov.verifier.records.items import Case

_LINE_END = re.compile("[\x85\u2028\u2029]")


def id_digest(salt: str, identifier: str) -> str:
    """What an item with no input is known by. It can't equal the digest of an input."""
    return canonical.case_digest(f"{salt} id", identifier)


def plaintext_of(cases: Sequence[Case]) -> bytes:
    """Escapes would make text in most scripts three times as large. Only what can end a line gets one."""
    lines = (_LINE_END.sub(lambda end: f"\\u{ord(end[0]):04x}", _line(case.fields, False)) for case in cases)
    return b"".join(line.encode(errors="backslashreplace") for line in lines)


def _line(row: dict[str, Any], escaped: bool) -> str:
    try:
        return json.dumps(row, allow_nan=False, ensure_ascii=escaped) + "\n"
    except ValueError:
        raise bad_input("a case holds NaN or infinity, which isn't JSON", "Write null instead.") from None


def hand_out(cases: Sequence[Case], file: Path) -> None:
    """Write cases for a harness, in ASCII so that any locale reads them, with their files beside them."""
    with file.open("w", encoding="ascii") as out:
        out.writelines(_line(written_out(case.fields, file.with_name("files")), True) for case in cases)


def named_in_seal(cases: Sequence[Case]) -> str | tuple[str, ...]:
    """The one field, where that field just as it is gives these very cases. Or else the list of them."""
    (field, *more), plain = cases[0].named, all(case.own_id in (None, case.id) for case in cases)
    is_as_it_is = plain and all(whole_text(case.fields.get(field)) == case.input for case in cases)
    return field if is_as_it_is and not more else cases[0].named


def index_of(salt: str, cases: Sequence[Case], others: Sequence[Case], whole: bool = False) -> CaseIndex:
    """`others` are the cases of the lane's other splits. Format 1 fingerprints each input `whole`."""
    ids = [case.own_id or case.id for case in cases]
    numbered = all(own == str(row) for row, own in enumerate(ids))
    searched, known = (
        [case.input if whole else pieces_of(case) for case in some] for some in (cases, others)
    )
    return CaseIndex(
        tuple(canonical.case_digest(salt, case.input) for case in cases),
        fingerprint_cases(salt, searched, known),
        () if numbered else tuple(id_digest(salt, own) for own in ids),
    )


class OtherSeals:
    """Seals' indexes by id, made ready once to be compared with any number of sets of cases."""

    def __init__(self, salt: str, indexes: Mapping[str, CaseIndex]) -> None:
        self._salt, self._indexes = salt, indexes
        # A rekey repeats an index, so only the first seal with each is searched for.
        self._alike: dict[CaseIndex, list[str]] = {}
        for name, index in indexes.items():
            self._alike.setdefault(index, []).append(name)

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._salt, {names[0]: index.fingerprints for index, names in self._alike.items()})

    def shared_rows(self, cases: Sequence[Case], own: CaseIndex) -> RowPairs:
        """For each seal of other cases, the pairs (row here, row there) that the leak rule takes for one
        case.
        """
        if all(index.digests == own.digests for index in self._alike):
            return {}

        def in_others(texts: Mapping[str, bytes], files: Mapping[str, Sequence[str]]) -> list[Sighting]:
            return [
                each
                for each in self._matcher.match(texts, files)
                if self._indexes[each.holdout].digests != own.digests
            ]

        texts = {str(row): case.input.encode(errors="replace") for row, case in enumerate(cases)}
        files = {str(row): digests_of(case.fields) for row, case in enumerate(cases)}
        together = in_others({"all": b"\n".join(texts.values())}, {"all": list(chain(*files.values()))})
        in_bulk = {sighting.holdout for sighting in together if sighting.bulk}
        pairs: dict[str, set[tuple[int, int]]] = {}
        for sighting in in_others(texts, files) if together else ():
            if sighting.leak or sighting.holdout in in_bulk:
                pairs.setdefault(sighting.holdout, set()).update(
                    (int(sighting.path), row) for row in sighting.cases
                )
        return {
            name: sorted(found)
            for first, found in pairs.items()
            for name in self._alike[self._indexes[first]]
        }


def untruthful(seal: Record[Seal], what: str) -> Refused:
    return Refused(
        Finding(
            "holdout-corrupt",
            f"the seal {short(seal.id)} doesn't describe its ciphertext: {what}",
            f"Seal the cases again (`coregov holdout seal {seal.body.lane} FILE`), "
            f'and ratify an amendment with `void = ["{short(seal.id)}"]`.',
            seal.path,
        )
    )


def open_index(seal: Record[Seal], identities: Identities) -> CaseIndex:
    """The index of a seal that these identities are recipients of. Raises Refused."""
    if seal.body.index:
        return seal.body.index
    try:
        data = identities.decrypt((seal.body.sealed_index or "").encode())
        index = msgspec.json.decode(data or b"", type=CaseIndex)
    except ValueError:
        raise untruthful(seal, "its index doesn't open") from None
    if not seal.body.is_indexed_by(index):
        raise untruthful(seal, "its index is of other cases")
    return index


def true_fingerprints(
    seal: Record[Seal], index: CaseIndex, cases: Sequence[Case], others: Sequence[Case]
) -> tuple[str, ...]:
    """The cases' fingerprints as they would be made now, once those of the seal prove to be theirs.

    The two may differ honestly, since the lane's other splits decide what is boilerplate. Raises Refused.
    """
    made = index_of(seal.root, cases, others, whole=seal.format == 1)
    # A pinned lane's seal may leave its ids out, since they could give answers away.
    if made.ids != index.ids and (index.ids or not seal.body.terms):
        raise untruthful(seal, "its cases have other ids")
    for row, (case, given, fresh) in enumerate(
        zip(cases, index.fingerprints, made.fingerprints, strict=True)
    ):
        if given != fresh and not any(
            describes(seal.root, own, given) for own in (case.input, pieces_of(case))
        ):
            raise untruthful(seal, f"the fingerprint of row {row} is not of that case")
    from coregov.leaks.copies import containing

    # What a case shares with an open one is left out of its fingerprint, even if that is the whole open case.
    # Such a row is searched for by the open case, which history has.
    inside = containing([case.input for case in cases], [case.input for case in others])
    return tuple(
        fingerprint_cases(seal.root, [inside[row]])[0] if row in inside else own
        for row, own in enumerate(made.fingerprints)
    )
