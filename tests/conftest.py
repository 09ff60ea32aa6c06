import functools
import json
import os
from pathlib import Path

import pytest
from support.shell import Shell
from support.team import Team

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
        # Each start of numpy would otherwise spin up a thread for each core.
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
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


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """One team at each stage of a claim, each built once and on demand. Tests work on copies."""

    @functools.cache
    def stage(name):
        home = tmp_path_factory.mktemp(name)
        if name == "started":
            return Team(home).start()
        team = stage({"scored": "started", "proposed": "scored", "accepted": "proposed"}[name]).copy(home)
        if name == "scored":
            team.seal()
            team.score()
        elif name == "proposed":
            team.claim = team.propose()
        else:
            team.by("bob", "ratify", team.claim)
        team.commit(name.capitalize())
        return team

    return stage


@pytest.fixture
def installed():
    """Whether a team starts the installed command. A folder of tests may override this."""
    return False


def _stage_fixture(name):
    @pytest.fixture(name=name)
    def team(stages, tmp_path, installed):
        return stages(name).copy(tmp_path / name, installed)

    return team


# A registry; then a sealed holdout and passing evidence; then ci's proposal, `claim`; then bob's
# ratification.
started, scored, proposed, accepted = map(_stage_fixture, ("started", "scored", "proposed", "accepted"))
