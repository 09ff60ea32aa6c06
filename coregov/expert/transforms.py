"""The ways in which a case is varied. Every domain uses these names; docs/protocols.md describes each."""

# The order is part of the record format: a trial lists its variants in it, and a replay has to match.
TRANSFORMS = (
    "rename_entities",
    "rename_units",
    "reorder_sentences",
    "swap_verb",
    "scale_numbers",
    "swap_operations",
)

# A variant by one of these must have a new answer. A variant by any other must keep the original's.
CHANGE_THE_ANSWER = frozenset(("scale_numbers", "swap_operations"))

# The transforms that obligation 2 applies to every public case. Their order is fixed for the same reason.
RENDERINGS = ("rename_entities", "rename_units", "scale_numbers", "reorder_sentences")
