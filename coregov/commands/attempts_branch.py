"""The branch on a remote that has every access, so that no attempt can vanish with the branch that made it.

It holds access records alone, at their usual paths. It is only ever added to, and is never merged.
"""

import shlex
import tempfile
from dataclasses import dataclass

from coregov.commands.staging import run_git
from coregov.findings import Refused, bad_input, refusal
from coregov.verifier.git import GitFailed, Repository
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Access

BRANCH = "coregov-attempts"
_REF = f"refs/heads/{BRANCH}"
_AUTHOR = {f"GIT_{who}_{what}": "coregov" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


@dataclass(frozen=True)
class AttemptsBranch:
    repo: Repository
    remote: str

    def __post_init__(self) -> None:
        if self.remote not in self.repo.text("remote").split():
            raise bad_input(
                f"there is no remote {self.remote[:80]}", "Name one that `git remote` lists, such as origin."
            )

    @property
    def _tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{BRANCH}"

    def _must_be_the_branch(self, ref: str) -> None:
        """git takes even a whole name for the end of a longer one, and nothing protects that other ref."""
        if ref != _REF:
            delete = shlex.join(["git", "push", "--delete", "--", self.remote, ref])
            raise refusal(
                "git-failed",
                f"the remote has {ref}, which git could take for the branch {BRANCH}",
                f"Ask whoever pushed it why, and run `{delete}`.",
            )

    def fetch(self) -> str | None:
        """Its newest commit, if it exists.

        The fetch isn't forced, so git refuses a branch that was rewritten.
        """
        listed = run_git(self.repo.top, "ls-remote", "--refs", "--", self.remote, _REF).splitlines()
        for line in listed:
            self._must_be_the_branch(line.partition("\t")[2])
        if listed:
            refspec = f"{_REF}:{self._tracking}"
            run_git(self.repo.top, "fetch", "--no-tags", "--refmap=", "--", self.remote, refspec)
        return self.repo.commit_of(self._tracking)

    def _unreadable(self, tip: str | None, failure: GitFailed) -> Refused:
        """Anyone who can push can add a path that git won't check out, such as `.git/config`."""
        emptied = f'"$(git commit-tree -p {tip} -m Mend "$(git mktree </dev/null)")"'
        return refusal(
            "git-failed",
            f"the branch {BRANCH} can't be added to: {failure}",
            "Ask whoever pushed that why. Attempts count from the branch's history, so add an empty tree: "
            f"`git push -- {shlex.quote(self.remote)} {emptied}:{_REF}`.",
        )

    def push(self, access: Record[Access], onto: str | None) -> bool:
        """False if somebody else pushed first, so that the attempt has to be counted again."""
        top = self.repo.top
        with tempfile.TemporaryDirectory() as folder:
            env = _AUTHOR | {"GIT_INDEX_FILE": f"{folder}/index"}
            blob = run_git(top, "hash-object", "-w", "--stdin", input=access.to_bytes())
            try:
                run_git(top, "read-tree", onto or "--empty", env=env)
            except GitFailed as failure:
                raise self._unreadable(onto, failure) from None
            # Anyone who can push could put a file where a folder has to be, and so block every run.
            run_git(
                top, "update-index", "--add", "--replace", "--cacheinfo", "100644", blob, access.path, env=env
            )
            tree = run_git(top, "write-tree", env=env)
            message = f"Record access to the holdout of {access.body.lane}"
            commit = run_git(
                top, "commit-tree", tree, *(["-p", onto] if onto else []), "-m", message, env=env
            )
        try:
            said = run_git(top, "push", "--porcelain", "--", self.remote, f"{commit}:{_REF}")
        except GitFailed:
            if self.fetch() == onto:
                raise
            return False
        (line,) = (each for each in said.splitlines() if f"\t{commit}:" in each)
        flag, refspec, _ = line.split("\t", 2)
        self._must_be_the_branch(refspec.partition(":")[2])
        run_git(top, "update-ref", self._tracking, commit)
        # Two jobs with one key can make the very same commit, and only the one that moved the branch may run.
        return flag != "="
