"""Records as a forger or a snoop would handle them."""

from coregov.verifier.records import envelope


def unchecked(path, data):
    """What a file says, with no look at its signature. The product has no way to get this."""
    return envelope.parse(path, data)._record
