import json
import os
from pathlib import Path

import pytest
from support.shell import Shell

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def plain_environment(tmp_path_factory):
    """Keep the developer's own git and coregov settings out of the tests."""
    config = tmp_path_factory.mktemp("home") / "gitconfig"
    config.write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT_", "COREGOV_", "SSH_AUTH", "GITHUB_")):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(config))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout, in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def gsm8k(data):
    return [json.loads(line) for line in (data / "gsm8k" / "test.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def shell(tmp_path):
    """An empty folder that is no repository."""
    return Shell(tmp_path / "folder")


@pytest.fixture
def repo(tmp_path):
    """An empty git repository."""
    made = Shell(tmp_path / "repo")
    made.git("init", "--quiet")
    return made
