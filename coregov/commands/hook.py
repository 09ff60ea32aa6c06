"""The pre-commit hook: where git looks for it, and what it says."""

import os
import re
import shlex
import sys
from pathlib import Path

from coregov.findings import bad_input
from coregov.verifier.git import Repository

_HOOK_MARK = "# coregov: check the staged records and files"
_SHELL_SCRIPT = re.compile(rb"#![^\n]*\b(?:ba|da|k|z)?sh\b[^\n]*\n")


def hook_path(repo: Repository) -> Path:
    return Path(repo.text("rev-parse", "--path-format=absolute", "--git-path", "hooks")) / "pre-commit"


def hook_text(hook: Path) -> tuple[bytes, Path | None]:
    """The new content of the pre-commit hook, and the second name that the old one needs, if any.

    A shell script gets two lines at its top. Renaming it would break hooks that go by their own name.
    """
    python = shlex.quote(sys.executable)
    # -P keeps a `coregov` folder in the repository from standing in for the installed package.
    check = (
        f"if [ -x {python} ]; then {python} -P -m coregov verify --staged; else coregov verify --staged; fi"
    )
    ours = os.fsencode(f"{_HOOK_MARK}\n{check} || exit 1\n")
    if not os.path.lexists(hook):
        return b"#!/bin/sh\n" + ours, None
    in_place = not hook.is_symlink() and os.access(hook, os.X_OK)
    old = hook.read_bytes() if in_place else b""
    if first := _SHELL_SCRIPT.match(old):
        rest = re.sub(re.escape(_HOOK_MARK.encode()) + rb"\n[^\n]*\n", b"", old[first.end() :])
        return first[0] + ours + rest, None
    kept = hook.with_name("pre-commit.before-coregov")
    if os.path.lexists(kept) and not os.path.samestat(kept.lstat(), hook.lstat()):
        raise bad_input(f"both {hook} and {kept} exist", "Join the two hooks, or remove one.")
    chain = f'kept="$(dirname "$0")/{kept.name}"\nif [ -x "$kept" ]; then exec "$kept" "$@"; fi\n'
    return b"#!/bin/sh\n" + ours + chain.encode(), kept
