import pytest


@pytest.fixture
def installed():
    """The main job is tested through the installed command, as its users run it."""
    return True
