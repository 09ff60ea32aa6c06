"""The base of what a record says, and the scalar types that records share."""

from typing import Annotated

import msgspec

from coregov import limits
from coregov.verifier.records.canonical import Strict

# A name becomes a file or folder name, so it holds no separator and doesn't start with a dot or a dash.
NAME_PATTERN = r"[A-Za-z0-9_](?:[A-Za-z0-9_.@+-]*[A-Za-z0-9_])?"

Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$", max_length=64)]
Name = Annotated[str, msgspec.Meta(pattern=rf"^{NAME_PATTERN}(?!\n)$", max_length=limits.NAME_LENGTH)]
Text = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=limits.REASON_LENGTH)]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Body(Strict, frozen=True, tag_field="kind"):
    """A payload, less the `format`, `signer` and `root` that every payload carries."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


def short(identifier: str) -> str:
    """An id as people are shown it."""
    return identifier[:12]
