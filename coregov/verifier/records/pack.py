"""A pack: the lemmas and constants that a subject's traces may cite."""

from typing import Annotated

import msgspec

from coregov import limits
from coregov.verifier.records.canonical import Strict


class Pack(Strict, frozen=True):
    """`lemmas` maps each lemma id to an operation of the domain; `constants` maps names to values."""

    lemmas: Annotated[dict[str, str], msgspec.Meta(min_length=1, max_length=limits.PACK_LEMMAS)]
    constants: Annotated[dict[str, str | int | float], msgspec.Meta(max_length=limits.PACK_CONSTANTS)] = {}
