"""The pack file in an export: reading it, and giving its lemmas other ids."""

import json
from pathlib import Path

import msgspec

from coregov import limits
from coregov.expert.lemmas import new_lemma_ids
from coregov.findings import bad_input
from coregov.verifier.records import canonical
from coregov.verifier.records.pack import Pack


def read_pack(folder: Path, name: str) -> Pack:
    """The pack at the path `name` in an export. A path or link that leads out of the export is refused."""
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        raise bad_input(
            f"the pack {name} is not among the subject's committed files",
            "Commit it under one of the lane's `subject` paths, or amend the domain's `expert.pack`.",
        )
    try:
        if path.stat().st_size > limits.PACK_BYTES:
            raise ValueError(f"it is larger than {limits.PACK_BYTES // limits.MIB} MiB")
        return msgspec.convert(canonical.decode(path.read_bytes()), Pack)
    except ValueError as error:
        hint = 'A pack is {"lemmas": {id: operation}, "constants": {name: value}}.'
        raise bad_input(f"the pack can't be read: {error}", hint, name) from None


def change_lemma_ids(folder: Path, name: str, subject: str) -> None:
    """Give the pack's lemmas new ids, in place. An old id in a trace then shows that it is hard-coded."""
    pack = read_pack(folder, name)
    new = new_lemma_ids(pack, subject)
    lemmas = {new[lemma]: operation for lemma, operation in pack.lemmas.items()}
    (folder / name).write_text(json.dumps({"lemmas": lemmas, "constants": pack.constants}), "ascii")
