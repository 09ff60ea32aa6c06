"""The environment variables and the command line with which coregov starts a program."""

import os
import shutil
import sys
from collections.abc import Sequence

_WITHHELD_PREFIXES = ("COREGOV_", "GIT_", "SSH_", "GPG_", "GNUPG", "AGE_", "SOPS_")
# The first three would lead back to the work tree. An export is temporary, so it may hold bytecode.
_NOT_IN_AN_EXPORT = frozenset(("PWD", "OLDPWD", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"))
_KEY_MARKS = ("PRIVATE KEY-----", "AGE-SECRET-KEY-")


def without_keys() -> dict[str, str]:
    """This process's environment, without the variables that could sign, decrypt or locate the repository."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_WITHHELD_PREFIXES) and not any(mark in value for mark in _KEY_MARKS)
    }


def for_an_export() -> dict[str, str]:
    return {name: value for name, value in without_keys().items() if name not in _NOT_IN_AN_EXPORT}


def resolved(command: Sequence[str]) -> list[str]:
    """The command, with `python` standing for `python3` on a machine that has no other."""
    if command[0] == "python" and not shutil.which("python"):
        return [shutil.which("python3") or sys.executable, *command[1:]]
    return list(command)
