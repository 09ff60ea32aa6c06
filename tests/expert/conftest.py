import pytest
from support.experts import Experts


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """The honest solver, with a sealed holdout on which only the baseline was scored."""
    return Experts(tmp_path_factory.mktemp("prepared")).prepare().add_baseline()


@pytest.fixture
def team(prepared, tmp_path):
    return prepared.copy(tmp_path)


@pytest.fixture(scope="session")
def proved_once(prepared, tmp_path_factory):
    team = prepared.copy(tmp_path_factory.mktemp("proved"))
    team.first = team.prove(status=0)
    team.commit("Prove it")
    return team


@pytest.fixture
def proved(proved_once, tmp_path):
    """All ten hold, and nothing is proposed yet."""
    return proved_once.copy(tmp_path)
