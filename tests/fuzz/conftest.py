import pytest
from support.oddities import with_every_kind


@pytest.fixture(scope="session")
def varied(stages, tmp_path_factory):
    """A team with records of every kind. Tests that change it work on a copy."""
    return with_every_kind(stages("accepted").copy(tmp_path_factory.mktemp("varied")))
