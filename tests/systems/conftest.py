import pytest
from support.systems import Harnessed


@pytest.fixture(scope="session")
def harnessed_once(tmp_path_factory):
    return Harnessed(tmp_path_factory.mktemp("harnessed")).prepare()


@pytest.fixture
def team(harnessed_once, tmp_path):
    """A measured lane with weights, a harness and two metrics, and a sealed holdout. Nothing has run."""
    return harnessed_once.copy(tmp_path / "team")


@pytest.fixture
def new(tmp_path):
    """Nothing yet. A test calls `prepare`."""
    return Harnessed(tmp_path / "new")
