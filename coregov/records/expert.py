"""A domain's `expert` table in the registry."""

from coregov.records.body import Name
from coregov.records.canonical import Strict


class Expert(Strict, frozen=True):
    lane: Name
