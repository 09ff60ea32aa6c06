"""A folder in which a test types commands: git's, and coregov's."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from coregov.cli import main

COREGOV = Path(sys.executable).with_name("coregov")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def __getitem__(self, name):
        return self.json[name]

    def codes(self, severity="error"):
        return {finding["code"] for finding in self["findings"] if finding["severity"] == severity}

    def finding(self, code):
        """The first finding with this code, which has to name a cause and a next step."""
        found = [finding for finding in self["findings"] if finding["code"] == code]
        assert found, f"no {code} in {self['findings']}"
        assert found[0]["message"] and found[0]["hint"]
        return found[0]


class Shell:
    """`installed=True` starts the installed command; otherwise the same code runs in this process."""

    hints_name_commands = True

    def __init__(self, path, installed=False):
        self.path = Path(path)
        self.installed = installed
        self.path.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments, input="", env=None):
        arguments = [str(argument) for argument in arguments]
        if self.installed:
            environment = {**os.environ, **(env or {})}
            done = subprocess.run(
                [COREGOV, *arguments],
                cwd=self.path,
                input=input,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert "Traceback" not in done.stderr, done.stderr
            return Result(done.returncode, done.stdout, done.stderr)
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.path),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.object(sys, "stdin", io.StringIO(input)),
            mock.patch.dict(os.environ, env or {}),
        ):
            status = main.run(arguments)
        return Result(status, out.getvalue(), err.getvalue())

    def __call__(self, *arguments, status=0, **options):
        """Run coregov with `--json`, and check its exit status unless that is None."""
        cut = arguments.index("--") if "--" in arguments else len(arguments)
        result = self.run(*arguments[:cut], "--json", *arguments[cut:], **options)
        assert status in (None, result.status), f"exit {result.status}\n{result.out}\n{result.err}"
        assert result["ok"] == (result.status == 0)
        for finding in result["findings"] if self.hints_name_commands else ():
            assert re.search(r"`(coregov|git) \S", finding["hint"]), f"no command in {finding}"
        return result

    def git(self, *arguments, input=None, check=True):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.path, input=input, capture_output=True)
        assert not (check and done.returncode), (done.stdout + done.stderr).decode(errors="replace")
        return os.fsdecode(done.stdout).strip()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def commit(self, message="Work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")
