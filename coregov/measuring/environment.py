"""The environment variables and the command line with which coregov starts a program."""

import os
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path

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


def caches_in(folder: Path) -> dict[str, str]:
    """Where the common harnesses keep what they have read. Stock lm-eval leaves the cases in its cache."""
    names = ("HF_DATASETS_CACHE", "LM_HARNESS_CACHE_PATH", "INSPECT_CACHE_DIR", "PROMPTFOO_CONFIG_DIR")
    return {name: str(folder / name.lower()) for name in (*names, "PROMPTFOO_CACHE_PATH")}


def at_home_in(folder: Path) -> dict[str, str]:
    """For a harness with no sandbox. It still finds the user's own packages and models."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    kept = {"HF_HOME": str(cache / "huggingface"), "PYTHONUSERBASE": site.getuserbase()}
    inherited = {name: value for name, value in for_an_export().items() if not name.startswith("XDG_")}
    return kept | inherited | caches_in(folder) | {"HOME": str(folder), "TMPDIR": str(folder)}
