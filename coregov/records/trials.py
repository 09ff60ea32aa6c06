"""What `run` and `prove` record beside the rows."""

from coregov.records.body import Body, Id, Name
from coregov.records.canonical import Strict


class Measurement(Strict, frozen=True):
    """Marks evidence as measured by `coregov run`. `cases` is the digest of the cases that were run."""

    cases: Id


class Trial(Body, frozen=True, tag="trial"):
    """What one of the obligations' experiments gave, for one subject of a lane."""

    lane: Name
    subject: Id
