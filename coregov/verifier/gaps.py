"""The ways in which a clone can lack history, each with the command that mends it."""

import shlex

from coregov.findings import Finding
from coregov.verifier.git import Repository


def _incomplete(cause: str, hint: str) -> Finding:
    return Finding("history-incomplete", f"{cause}, so the audit can't see all of history", hint)


def shallow() -> Finding:
    return _incomplete(
        "this is a shallow clone",
        "Run `git fetch --unshallow`. In GitHub Actions, check out with `fetch-depth: 0`; "
        "in GitLab CI, set `GIT_DEPTH: 0`.",
    )


def promisors(repo: Repository) -> list[str]:
    """The remotes from which a partial clone expects to get the objects that it lacks."""
    pattern = r"^(remote\..*\.(promisor|partialclonefilter)|extensions\.partialclone)$"
    names = []
    for line in repo.text("config", "--get-regexp", pattern, ok=(0, 1)).splitlines():
        key, _, value = line.partition(" ")
        names.append(key.removeprefix("remote.").rpartition(".")[0] if key.startswith("remote.") else value)
    if not names and any((repo.common_dir / "objects" / "pack").glob("*.promisor")):
        return ["origin"]
    return names


def lacking(repo: Repository, detail: str) -> Finding:
    if remotes := promisors(repo):
        command = f"git fetch --refetch --no-filter -- {shlex.quote(remotes[0])}"
        return _incomplete("this is a partial clone", f"Run `{command}`, or clone again without `--filter`.")
    return _incomplete(
        f"this repository is damaged ({detail})", "Run `git fsck` to see what is lost, or make a new clone."
    )
