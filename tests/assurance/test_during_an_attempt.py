"""An attempt reads all records once, and still sees whatever changes while it runs."""

import pytest
from support.experts import Experts
from support.measured import HONEST, PEOPLE, PYTHON, WEAK, lane

from coregov.commands import access, workspace
from coregov.commands.attempts_branch import AttemptsBranch
from coregov.commands.snapshot import Written
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, load

pytestmark = pytest.mark.flow

HARNESS = """
import json, sys
cases, results, edit = sys.argv[1:]
open("main.py", "a").write(edit)
rows = ({"input": json.loads(line)["input"], "correct": True} for line in open(cases))
open(results, "w").write("".join(json.dumps(row) + "\\n" for row in rows))
"""


def just_before(monkeypatch, owner, name, event):
    """Have something happen once, as the command reaches this step."""
    step = getattr(owner, name)

    def after_the_event(*arguments):
        monkeypatch.setattr(owner, name, step)
        event()
        return step(*arguments)

    monkeypatch.setattr(owner, name, after_the_event)


def with_remote(team):
    team.git("init", "--quiet", "--bare", "../remote.git")
    team.git("remote", "add", "origin", "../remote.git")
    return "--push", "origin"


@pytest.mark.parametrize("push", [False, True])
def test_it_reads_once_and_ends_with_what_a_second_reading_gives(team, monkeypatch, push):
    team.git("switch", "--quiet", "--create", "other")
    announced = team.by("ci", "holdout", "announce", "sums", "--system", "rival", "--commit")["id"]
    team.git("switch", "--quiet", "main")
    whole, carried, added_to = [], [], Written.added_to

    def loading(*arguments, select, **options):
        whole.append(select is None)
        return load(*arguments, select=select, **options)

    def told(facts):
        everywhere = facts.elsewhere.authority.records.by_id.keys()
        return facts.trust.authority.records.by_id.keys(), everywhere, facts.digests, facts.elsewhere.commits

    monkeypatch.setattr(workspace, "load", loading)
    monkeypatch.setattr(Written, "added_to", lambda *given: carried.append(added_to(*given)) or carried[-1])
    team.measure("holdout", *(with_remote(team) if push else ()))
    assert sum(whole) == 1
    assert told(carried[-1]) == told(load(Repository.discover(team.path), Checkout(history=False), None))
    assert list(carried[-1].elsewhere.commits) == [announced]


@pytest.mark.parametrize(("edit", "codes"), [("# edited\n", {"bad-subject"}), ("", set())])
def test_a_subject_that_is_edited_while_a_harness_scores_it(tmp_path, edit, codes):
    team = Experts(tmp_path).prepare()
    team.commit()
    command = (PYTHON, "-c", HARNESS, "{cases}", "{out}/results.jsonl", edit)
    assert team.by("ci", "holdout", "exec", "sums", "--", *command, status=len(codes)).codes() == codes


@pytest.mark.parametrize(("bar", "codes"), [(0.9, {"attempt-failed"}), (0.25, set())])
def test_a_bar_that_is_raised_while_the_access_is_pushed(new, monkeypatch, bar, codes):
    team = new.prepare(people=PEOPLE.replace("0.8", "0.2"))
    team.solver(WEAK)
    other = team.clone()
    other.amend(f'[shapes.bar]\nrules = ["{bar} <= accuracy <= 1"]\n')
    other.commit()
    just_before(monkeypatch, AttemptsBranch, "push", lambda: team.git("pull", "--quiet", other.path, "main"))
    assert team.measure("holdout", *with_remote(team), status=len(codes)).codes() == codes


@pytest.mark.parametrize(("budget", "codes"), [(1, {"over-budget"}), (2, set())])
def test_an_attempt_in_a_detached_work_tree_while_the_subject_is_built(new, monkeypatch, budget, codes):
    team = new.prepare(lane(budget=budget))
    team.git("worktree", "add", "--quiet", "--detach", "../beside")
    beside = team._like(team.path.parent, "beside")
    beside.solver(HONEST, "# another")
    just_before(monkeypatch, access, "unseal", lambda: beside.measure("holdout"))
    assert team.measure("holdout", status=len(codes)).codes() == codes
