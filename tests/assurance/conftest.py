import pytest
from support.measured import Measuring


@pytest.fixture(scope="session")
def sealed_once(tmp_path_factory):
    return Measuring(tmp_path_factory.mktemp("measured")).prepare()


@pytest.fixture
def team(sealed_once, tmp_path):
    """An honest solver and a sealed holdout, with nothing measured yet."""
    return sealed_once.copy(tmp_path / "team")


@pytest.fixture(scope="session")
def earned_once(sealed_once, tmp_path_factory):
    team = sealed_once.copy(tmp_path_factory.mktemp("earned"))
    team.accepted = team.earn(replay=False)
    return team


@pytest.fixture
def earned(earned_once, tmp_path):
    """`accepted` is a measured claim that `math` is audit-passed."""
    return earned_once.copy(tmp_path / "earned")


@pytest.fixture
def new(tmp_path):
    """Nothing yet. A test calls `prepare`."""
    return Measuring(tmp_path / "new")
