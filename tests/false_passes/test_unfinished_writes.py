"""What a killed command meant to write never turns up later, least of all on another branch."""

import itertools
import os
import shutil
import signal
import sys

import pytest
from support.children import in_child, snapshot
from support.team import PUBLIC, results
from support.variations import slow_but
from support.writers import READERS, WRITERS, writer

USUAL_READERS = (("status",), ("require", "math"))
OTHER_READERS = (
    ("report", "--markdown"),
    ("verify", "--staged"),
    ("evidence", "digest", "math"),
    ("ledger", "sums"),
)


def killed_at(turn, folder):
    """For `prepare`: die just before the `turn`th step that moves, removes or stages a file."""
    steps = itertools.count()

    def watch(event, details):
        stages = event == "subprocess.Popen" and "update-index" in details[1]
        moves = (
            event in ("os.rename", "os.remove")
            and str(details[0]).startswith(str(folder))
            and ".git/coregov/audit" not in str(details[0])
            and os.path.exists(details[0])
        )
        if (stages or moves) and next(steps) == turn:
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: sys.addaudithook(watch)


def each_kill(template, command):
    """A copy of the team for each point at which the command can be killed."""
    for turn in itertools.count():
        team = template.copy(template.home.with_name("killed"))
        result = in_child(team, *command, prepare=killed_at(turn, team.path))
        if result.status != -signal.SIGKILL:
            break
        yield team
        shutil.rmtree(team.home)
    assert result.status == 0 and turn >= 3, result.out + result.err


def readers_change_nothing(team, readers):
    before = snapshot(team)
    for reader in readers:
        team(*reader, status=None)
        assert snapshot(team) == before, f"`{' '.join(reader)}` wrote"


def write_something_else(team):
    """Record aggregate metrics, which take one file. Gives the result, and that file's path."""
    result = team.add("dev", {"accuracy": 0.5}, "--system", "other")
    return result, team.git("ls-files", f"*/{result['id'][:16]}.json")


def changes(team):
    return team.git("status", "--porcelain", "--untracked-files=all").splitlines()


@pytest.mark.parametrize("name", slow_but(WRITERS[1:], "drop"))
def test_a_write_that_the_user_cleared_away_stays_away(stages, tmp_path, name):
    template, command = writer(name, stages, tmp_path / "template")
    template.git("branch", "other", "HEAD~" if name == "drop" else "HEAD")
    for team in each_kill(template, command):
        team.git("reset", "--quiet", "--hard")
        team.git("clean", "--quiet", "-fd")
        team.git("switch", "--quiet", "other")
        readers_change_nothing(team, USUAL_READERS if name == "drop" else (*READERS, *OTHER_READERS))
        _, path = write_something_else(team)
        assert changes(team) == [f"A  {path}"]


@pytest.mark.parametrize("name", slow_but((name for name in WRITERS[1:] if name != "exec"), "retract"))
def test_only_the_next_writer_undoes_what_never_reached_the_index(stages, tmp_path, name):
    template, command = writer(name, stages, tmp_path / "template")
    undone = 0
    for team in each_kill(template, command):
        left = changes(team)
        readers_change_nothing(team, [("verify",), ("show", "math")])
        result, path = write_something_else(team)
        staged = [line for line in left if line.startswith("A ")]
        assert sorted(changes(team)) == sorted([*staged, f"A  {path}"])
        if any(line.endswith(".json") for line in left) and not staged:
            assert result.finding("interrupted")["severity"] == "warning"
            undone += 1
        assert "interrupted" not in team.add("dev", {"accuracy": 0.6}, "--system", "third").codes("warning")
    assert undone


@pytest.mark.slow
def test_undoing_spares_a_record_that_the_user_has_since_committed(stages, tmp_path):
    template, command = writer("retract", stages, tmp_path / "template")
    kept = 0
    for team in each_kill(template, command):
        team.commit()
        _, path = write_something_else(team)
        assert changes(team) == [f"A  {path}"]
        retracted = bool(team.git("ls-files", "*/retractions/*.json"))
        team("require", "math", status=int(retracted))
        kept += retracted
    assert kept


def test_undoing_init_spares_the_attributes_of_another_branch(stages, tmp_path):
    template, command = writer("init", stages, tmp_path / "template")
    template.git("switch", "--quiet", "--create", "other")
    template.write(".gitattributes", "*.pdf binary\n")
    template.commit()
    template.git("switch", "--quiet", "main")
    team = template.copy(tmp_path / "killed")
    assert in_child(team, *command, prepare=killed_at(4, team.path)).status == -signal.SIGKILL
    assert "registry" in (team.path / ".gitattributes").read_text()
    team.git("reset", "--quiet", "--hard")
    team.git("clean", "--quiet", "-fd")
    team.git("switch", "--quiet", "other")
    done = team.run(*command)
    assert done.status == 0, done.out
    attributes = (team.path / ".gitattributes").read_text()
    assert attributes.startswith("*.pdf binary\n") and "png" not in attributes
    assert team("verify")["root"] == done["id"]


@pytest.mark.slow
def test_a_command_that_was_killed_can_be_run_again(stages, tmp_path):
    template = stages("started").copy(tmp_path / "template")
    file = template.beside(results(PUBLIC, 18))
    command = ["evidence", "add", "sums", file, "--split", "public", "--key", template.key("ci")]
    for team in each_kill(template, command):
        team(*command)
        team.by("bob", "ratify", team.propose("benchmarked"))
        team.git("commit", "--quiet", "--message", "Benchmark")
        team.clone()("require", "math", "--tier", "benchmarked")
