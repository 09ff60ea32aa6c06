import subprocess

import pytest
from support import scenario
from support.versions import RELEASE, TOP, Version, VersionTeam


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    """The released version, from this repository's history."""
    git = ["git", "-C", TOP]
    if subprocess.run([*git, "cat-file", "-e", f"{RELEASE}^{{commit}}"], capture_output=True).returncode:
        pytest.skip(f"the released commit, {RELEASE}, is not in this clone: run `git fetch --unshallow`")
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run([*git, "archive", RELEASE, "coregov"], stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    yield from _running(folder, tmp_path_factory)


@pytest.fixture(scope="session")
def new(tmp_path_factory):
    yield from _running(TOP, tmp_path_factory)


def _running(folder, tmp_path_factory):
    """Checks, first and last, that all of coregov was loaded from this folder."""

    def check():
        files = version.call("support.resident:loaded_files")
        assert files and all(file.startswith(f"{folder}/coregov/") for file in files), files

    with Version(folder, tmp_path_factory.mktemp("scratch")) as version:
        check()
        yield version
        check()


@pytest.fixture(scope="session")
def keys(old, tmp_path_factory):
    """Both versions sign with the same keys, which the released one made."""
    folder = tmp_path_factory.mktemp("keys")
    for name in scenario.PEOPLE:
        old.call("coregov:keygen", folder / f"{name}.pem")
    return folder


@pytest.fixture(scope="session")
def built_by_old(old, keys, tmp_path_factory):
    return scenario.build(scenario.prepare(VersionTeam(tmp_path_factory.mktemp("built"), old), keys))


@pytest.fixture(scope="session")
def read_by_old(built_by_old, tmp_path_factory):
    """The same repository. Its log goes on with what the released version says of it."""
    return scenario.look(built_by_old.copy(tmp_path_factory.mktemp("read")))
