"""The released coregov and the present one, side by side."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.shell import Result
from support.team import Team

RELEASE = "d4ee6c4"
TOP = Path(__file__).parents[2]


class Version:
    """The package `coregov` in `folder`. One process runs all of its commands, since starting is slow."""

    def __init__(self, folder, scratch):
        path = os.pathsep.join([str(folder), str(TOP / "tests")])
        self._environment = {**os.environ, "PYTHONPATH": path, "TMPDIR": str(scratch)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "support.resident"],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def call(self, function, *arguments):
        """`function` is `module:name`. Its arguments and its result travel as JSON."""
        print(json.dumps([function, *arguments], default=str), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "value" in reply, reply["traceback"]
        return reply["value"]

    def python(self, *arguments, cwd=None, input=""):
        """A new interpreter that imports this version."""
        command = [sys.executable, "-P", *arguments]
        done = subprocess.run(
            command, cwd=cwd, input=input, env=self._environment, capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout, done.stderr)


class Step(NamedTuple):
    """A command, with the team's folder written `<home>`. `added` has the content of each new file."""

    typed: str
    result: Result
    added: dict[str, bytes]


class VersionTeam(Team):
    """A team that uses one version, and keeps a `log` of its steps."""

    # Those of the first release needn't.
    hints_name_commands = False

    def __init__(self, home, version):
        super().__init__(home)
        self.version, self.log = version, []

    def run(self, *arguments, input="", env=None):
        words, before = [str(argument) for argument in arguments], self.governed_files()
        result = Result(**self.version.call("support.resident:command", self.path, words, input, env))
        added = {path: content for path, content in self.governed_files().items() if path not in before}
        typed, out = (text.replace(str(self.home), "<home>") for text in (" ".join(words), result.out))
        self.log.append(Step(typed, Result(result.status, out, result.err), added))
        return result

    def governed_files(self):
        folders = (self.path / name for name in ("registry", "holdouts", "proposals"))
        files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(self.path).as_posix(): file.read_bytes() for file in files}

    def using(self, version):
        """The same repository, with another version and an empty log."""
        other = copy.copy(self)
        other.version, other.log = version, []
        return other

    def _like(self, home, name):
        other = copy.copy(self)
        other.home, other.path, other.log = Path(home), Path(home, name), list(self.log)
        return other
