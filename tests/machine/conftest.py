import pytest
from support.memory_driver import without_git
from support.moves import FIRST_REGISTRY
from support.team import Team


@pytest.fixture(scope="session")
def founded(tmp_path_factory):
    """The team with which every game starts. Games work on copies."""
    return Team(tmp_path_factory.mktemp("founded")).start(FIRST_REGISTRY)


@pytest.fixture
def in_memory(founded, tmp_path):
    """That team, for drivers that leave its repository alone."""
    team = founded.copy(tmp_path)
    with without_git():
        yield team
