"""Enough of a forge to run the shell steps of a workflow: a bare remote, shallow checkouts and contexts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from support.shell import COREGOV, Result, Shell

TOP = Path(__file__).parents[2]
_PACKAGED = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml")


def load(name):
    return yaml.safe_load((TOP / name).read_text("utf-8"))


def snapshot(folder):
    """The project as it is in the work tree, in a git repository of its own."""
    source = Shell(folder)
    shutil.copytree(TOP / "coregov", folder / "coregov", ignore=shutil.ignore_patterns("__pycache__"))
    for name in _PACKAGED:
        shutil.copy(TOP / name, folder)
    source.git("init", "--quiet")
    source.commit()
    return source


def run_program(command, folder, **environment):
    words = list(map(str, command))
    done = subprocess.run(words, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr)


def remote_of(team):
    team.git("clone", "--quiet", "--bare", ".", team.home / "remote.git")
    return Shell(team.home / "remote.git")


class Job(Shell):
    """A job's workspace, holding one commit of the remote and none of its history."""

    def __init__(self, remote, name, contexts=(), ref="refs/heads/main"):
        super().__init__(remote.path.parent / name / "workspace")
        self.temp = self.path.with_name("temp")
        self.temp.mkdir()
        self.contexts = {"github.token": "token", **dict(contexts)}
        self.environment = {
            "PATH": f"{COREGOV.parent}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_REF": ref,
            "GITHUB_SERVER_URL": "https://example.invalid",
            **{f"GITHUB_{each}": str(self.temp / each) for each in ("PATH", "OUTPUT", "STEP_SUMMARY")},
        }
        self.git("init", "--quiet")
        self.git("remote", "add", "origin", remote.path.as_uri())
        self.git("fetch", "--quiet", "--depth=1", "origin", ref)
        self.git("checkout", "--quiet", "--detach", "FETCH_HEAD")

    def filled(self, variables):
        return {
            name: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self.contexts[found[1]], value)
            for name, value in variables.items()
        }

    def step(self, step):
        """GitHub adds pipefail only where a step names its shell."""
        shell = ["bash", "-eo", "pipefail"] if "shell" in step else ["bash", "-e"]
        variables = self.environment | self.filled(step.get("env", {}))
        return run_program([*shell, "-c", step["run"]], self.path, **variables)

    def action(self, pin, source=None, only=None):
        """Run action.yml's steps until one fails. With no `source`, this environment is the installed one."""
        self.contexts |= {
            "inputs.trust": pin,
            "inputs.token": "token",
            "steps.python.outputs.python-path": sys.executable,
        }
        self.environment["GITHUB_ACTION_PATH"] = str(source)
        if source is None:
            (self.temp / "coregov").symlink_to(sys.prefix)
        for step in load("action.yml")["runs"]["steps"]:
            if "run" not in step or (step["name"] == "Install coregov" and source is None):
                continue
            if only in (None, step["name"]) and (done := self.step(step)).status:
                break
        return done

    @property
    def summary(self):
        return (self.temp / "STEP_SUMMARY").read_text("utf-8")
