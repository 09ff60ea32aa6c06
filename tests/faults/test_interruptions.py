"""A kill or a full disk at each write. The fault is put under coregov, at the calls that change the disk."""

import errno
import itertools
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest
from support.children import Child, clear, in_child, snapshot
from support.team import PUBLIC, results
from support.writers import WRITERS, writer

from coregov.commands.workspace import Workspace

pytestmark = pytest.mark.flow

QUICK = ("seal",)


def failing_at(turn, home, how, mark):
    """For `prepare`: the `turn`th change under `home` goes wrong. A disk that has filled up may stay full."""
    seen = itertools.count()

    def strike(takes_space):
        at = next(seen)
        if at == turn:
            os.rmdir(mark)
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if how == "interrupt":
                raise KeyboardInterrupt
        if takes_space and (at == turn or (at > turn and how == "stays full")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def watch(event, arguments):
        if event == "subprocess.Popen" and {"update-index", "--replace-all", "commit"} & set(arguments[1]):
            strike(True)
        elif event in ("open", "os.rename", "os.mkdir", "os.remove") and str(arguments[0]).startswith(
            str(home)
        ):
            if event == "open" and not (arguments[1] is None and arguments[2] & os.O_CREAT):
                return
            if os.path.exists(arguments[0]) == (event in ("os.rename", "os.remove")):
                strike(event != "os.remove")

    def prepare():
        sync = os.fsync

        def torn(descriptor):
            try:
                strike(True)
            except OSError:
                os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
                raise
            sync(descriptor)

        os.fsync = torn
        sys.addaudithook(watch)

    return prepare


def outline(team):
    """The files, with ids left out since a seal or a root is never the same twice; and what git sees."""
    files, _ = snapshot(team)
    assert not team.git("ls-files", "--others", "--modified"), "files are left that aren't staged"
    for path, data in files.items():
        assert not path.endswith(".json") or json.loads(data)
    return Counter(re.sub(r"[0-9a-f]{16,}", "ID", path) for path in files), files.get(".gitattributes")


def cases_of(names, *marks):
    return [pytest.param(name, marks=marks) for name in names]


@pytest.mark.parametrize(
    "how", ["kill", "full once", *cases_of(["stays full", "interrupt"], pytest.mark.slow)]
)
@pytest.mark.parametrize("name", [*QUICK, *cases_of(sorted({*WRITERS} - {*QUICK}), pytest.mark.slow)])
def test_a_fault_at_each_write_leaves_the_old_state_or_the_new(stages, tmp_path, name, how):
    template, command = writer(name, stages, tmp_path / "template")
    whole = template.copy(tmp_path / "whole")
    clear(whole.run(*command), 0)
    old, new = outline(template), outline(whole)
    allowed, verdicts = [old, new], [each("verify", status=None).codes() for each in (template, whole)]
    if name in ("exec", "add holdout"):
        # The access is written first, on purpose, so that a scoring that is killed still counts.
        allowed.append((old[0] + Counter(["holdouts/sums/access/ID.json"]), old[1]))
        verdicts.append(verdicts[0])
    reached, mark = set(), tmp_path / "not struck"
    for turn in itertools.count():
        team = template.copy(tmp_path / "turn")
        mark.mkdir()
        result = in_child(team, *command, prepare=failing_at(turn, team.path, how, mark))
        if mark.exists():
            break
        if how == "kill":
            assert result.status == -signal.SIGKILL
        else:
            clear(result, *([128 + signal.SIGINT] if how == "interrupt" else [0, 2]))
        left = snapshot(team)
        half_way = team("verify", status=None).codes()
        assert snapshot(team) == left and (name == "init" or half_way in verdicts)
        # Whatever writes next undoes the rest.
        Workspace(directory=team.path, notify=lambda _: None)
        if name == "init" and not team.git("ls-files", "registry"):
            team.git("checkout", ".gitattributes")
        verdict = team("verify", status=None).codes()
        state = outline(team)
        assert state in allowed, f"write {turn} left half a state"
        assert verdict == verdicts[allowed.index(state)]
        assert result.status or state == new
        reached.add(allowed.index(state))
        if state != new:
            clear(team.run(*command), 0)
        shutil.rmtree(team.home)
    assert turn >= 6 and reached >= {0, 1}


def test_a_real_write_failure_leaves_the_old_state(stages, tmp_path):
    """The kernel refuses to let any file grow past a size: git's too."""
    team, command = writer("seal", stages, tmp_path)
    before = snapshot(team)
    for size in (256, 1024, 4096):

        def limit(size=size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))

        clear(in_child(team, *command, prepare=limit), 2)
        team("verify")
        assert snapshot(team) == before
    clear(team.run(*command), 0)


@pytest.mark.parametrize("how", ["kill", "full once"])
def test_a_fault_in_hook_install_never_loses_the_hook_that_was_there(stages, tmp_path, how):
    mark = tmp_path / "not struck"
    for turn in itertools.count():
        team = stages("started").copy(tmp_path / str(turn))
        ran = team.home / "ran"
        team.write(".git/hooks/pre-commit", f"#!{sys.executable} -S\nopen({str(ran)!r}, 'w')\n").chmod(0o755)
        mark.mkdir()
        in_child(team, "hook", "install", "--json", prepare=failing_at(turn, team.path, how, mark))
        if mark.exists():
            break
        team.git("hook", "run", "--ignore-missing", "pre-commit")
        assert ran.exists(), f"after write {turn}, the user's own hook no longer runs"
        team("hook", "install")
    assert turn >= 3


@pytest.mark.parametrize("how", ["kill", "full once"])
def test_a_fault_in_keygen_leaves_a_whole_pair_or_a_way_on(shell, tmp_path, how):
    mark = tmp_path / "not struck"
    for turn in itertools.count():
        key = shell.path / f"key{turn}"
        mark.mkdir()
        in_child(shell, "keygen", key, "--json", prepare=failing_at(turn, shell.path, how, mark))
        if mark.exists():
            break
        assert how == "kill" or not key.exists()
        again = clear(shell.run("keygen", key, "--json"))
        assert key.with_suffix(".pub").exists() or "another name" in again
    assert turn >= 2


@pytest.mark.parametrize("commit", [[], ["--commit"]])
def test_commands_at_once_lose_nothing(accepted, commit):
    team, signing = accepted, ["--json", "--key", accepted.key("ci"), *commit]
    file = team.beside(results(PUBLIC, 15))
    children = [
        Child(team, "evidence", "add", "sums", file, "--split", "public", "--system", f"s{n}", *signing)
        for n in range(5)
    ]
    children += [Child(team, "verify", "--json") for _ in range(2)]
    done = [child.wait() for child in children]
    for result in done:
        clear(result, 0)
    kept = team.git("ls-tree", "-r", "--name-only", "HEAD") if commit else team.git("ls-files")
    assert sum(result["id"][:16] in kept for result in done[:5]) == 5
    assert not team.git("ls-files", "--others", "--modified")


def test_of_two_inits_at_once_one_wins_whole(stages, tmp_path):
    team, command = writer("init", stages, tmp_path)
    done = [child.wait() for child in [Child(team, *command) for _ in range(3)]]
    [winner] = (result for result in done if not clear(result))
    assert team.git("config", "coregov.trust") == winner["id"]
    assert not team("verify")["findings"]


def test_a_reader_that_starts_before_a_write_never_sees_half_of_it(stages, tmp_path):
    """The records land between the reader's looks at two folders."""
    team, command = writer("add holdout", stages, tmp_path)

    def prepare():
        looks = itertools.count()

        def watch(event, arguments):
            if (
                event == "os.scandir"
                and str(arguments[0]).endswith(("/proposals", "/holdouts"))
                and next(looks) == 1
            ):
                subprocess.run([sys.executable, "-m", "coregov", *command], check=True, capture_output=True)

        sys.addaudithook(watch)

    clear(in_child(team, "verify", "--json", prepare=prepare), 0)
    assert "access" in team.git("diff", "--cached", "--name-only")
