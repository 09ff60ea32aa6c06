import pytest
from support.experts import Experts


@pytest.fixture(scope="session")
def expert(tmp_path_factory):
    """A pending `expert` claim. Tests only read it."""
    team = Experts(tmp_path_factory.mktemp("expert")).prepare().add_baseline()
    team.prove(status=0)
    team.propose("expert", domain=next(iter(team("status")["domains"])))
    return team
