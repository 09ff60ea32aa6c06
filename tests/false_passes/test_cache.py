"""Nothing that grants rests on the audit's cache, which anyone with the clone can write."""

import os
import sys
import zlib

import pytest
from support.children import in_child
from support.team import HOLDOUT
from support.variations import slow_but

GRANTING = {
    "verify": ("accepted", None, "verify"),
    "verify with a key": ("accepted", "alice", "verify"),
    "verify a revision": ("accepted", None, "verify", "--rev", "HEAD"),
    "require": ("accepted", None, "require", "math"),
    "report": ("accepted", None, "report", "--markdown"),
    "ratify": ("proposed", "bob", "ratify", "--yes"),
    "propose": ("scored", "ci", "propose"),
    "propose promotion": ("scored", "ci", "propose", "promotion", "math"),
}


def uses_cache(team, *arguments):
    """Whether a command that succeeds opens or lists anything in the cache."""
    mark = team.home / "used"
    mark.unlink(missing_ok=True)

    def watch(event, details):
        if event in ("open", "os.listdir", "os.scandir") and ".git/coregov/audit" in str(details[0]):
            mark.touch()

    result = in_child(team, *arguments, prepare=lambda: sys.addaudithook(watch))
    assert result.status == 0, result.out + result.err
    return mark.exists()


@pytest.mark.parametrize("name", slow_but(GRANTING, "verify", "require", "report", "ratify", "propose"))
def test_a_command_that_grants_never_opens_the_cache(stages, tmp_path, name):
    stage, signer, *words = GRANTING[name]
    team = stages(stage).copy(tmp_path)
    assert uses_cache(team, "holdout", "audit")
    assert not uses_cache(team, *words, *(["--key", team.key(signer)] if signer else []))


def test_verify_and_require_write_nothing_in_the_git_folder(accepted):
    team = accepted.clone()

    def files():
        return {path: path.is_dir() or path.read_bytes() for path in (team.path / ".git").rglob("*")}

    before = files()
    team("verify")
    team("require", "math")
    assert files() == before


def forge_cache(team, name):
    """Leave a cache, valid in every way, which says that an object is blank.

    git doesn't check a loose object against its name, so the audit is shown a blank in its place.
    """
    oid = team.git("rev-parse", name)
    file, kept = team.path / ".git" / "objects" / oid[:2] / oid[2:], team.home / "object"
    os.replace(file, kept)
    file.write_bytes(zlib.compress(b"blob 1\0\n"))
    team("status")
    team("holdout", "audit")
    os.replace(kept, file)


def test_a_forged_cache_hides_no_deleted_retraction(accepted):
    accepted.by("bob", "retract", accepted.claim, "--why", "It is wrong", "--commit")
    path = accepted.git("ls-files", "*/retractions/*")
    accepted.git("rm", "--quiet", path)
    accepted.commit()
    forge_cache(accepted, f"HEAD~:{path}")
    accepted("require", "math", status=1).finding("record-removed")
    accepted("verify", status=1).finding("record-removed")


@pytest.mark.parametrize(
    "name", slow_but(["require", "verify", "ratify", "propose promotion"], "require", "ratify")
)
def test_a_forged_cache_hides_no_leak(stages, tmp_path, name):
    stage, signer, *words = GRANTING[name]
    team = stages(stage).copy(tmp_path)
    team.write("notes.txt", HOLDOUT[0]["input"])
    team.commit()
    forge_cache(team, "HEAD:notes.txt")
    assert team("holdout", "audit")["leaks"] == [], "the forgery didn't take"
    team(*words, *(["--key", team.key(signer)] if signer else []), status=1).finding("holdout-leaked")
