"""The demo reaches `expert`. It answers as it did, and the one that the released version left still holds."""

import itertools
import shutil
import sys
from pathlib import Path

import pytest
from support.comparing import masked
from support.versions import VersionTeam

from coregov.demo.steps import BASELINE, LANE
from coregov.expert.arithmetic.problems import problems

pytestmark = pytest.mark.slow

MEASURER, RATIFIER = "example-reviewer-1", "example-reviewer-2"
EXPERT = ("require", "arithmetic", "--tier", "expert")


def demonstrated(version, home):
    team = VersionTeam(home, version)
    keys = team("demo", team.path)["keys"]
    shutil.copytree(keys, home, dirs_exist_ok=True)
    return team


@pytest.fixture(scope="module")
def old_demo(old, tmp_path_factory):
    return demonstrated(old, tmp_path_factory.mktemp("demo"))


def members(value, place=""):
    """The place and the type of each member. The demo draws its holdout at random, so values differ."""
    if isinstance(value, dict):
        inner = [members(each, f"{place}.{name}") for name, each in value.items()]
    else:
        inner = [members(each, f"{place}.#") for each in value] if isinstance(value, list) else []
    return {f"{place}: {type(value).__name__}"}.union(*inner)


def test_the_demo_and_what_it_leaves_give_the_same_members(old_demo, new, tmp_path):
    def answers(team):
        records = [(Path(path).stem, content) for path, content in team.governed_files().items()]
        trials = [name for name, content in records if b'"kind":"trial"' in content]
        return {
            "demo": team.log[0].result.json,
            "require": team(*EXPERT).json,
            "show": team("show", "arithmetic").json,
            "trials": [team("show", name).json for name in trials],
            "prove": team.by(MEASURER, "prove", "arithmetic").json,
            "coregov.prove": team.version.call("support.surface:proof", team.path, team.key(MEASURER)),
        }

    before, after = answers(old_demo.copy(tmp_path / "old")), answers(demonstrated(new, tmp_path / "new"))
    assert before["trials"]
    gone = members(masked(before)) - members(masked(after))
    # An expert lane's holdout now keeps its scores by class to itself, as docs/upgrading.md says.
    assert sorted(each for each in gone if ".holdout.by_class" not in each) == []


def test_an_old_expert_claim_stands_and_is_earned_again_by_the_steps_of_the_manual(old_demo, new, tmp_path):
    team = old_demo.copy(tmp_path).using(new)
    old = team(*EXPERT)
    assert old["assurance"] == "reported"
    assert team.by(MEASURER, "prove", "arithmetic", status=1).codes() == {"test-changed"}
    team.by(RATIFIER, "retract", old["id"], "--why", "To earn it again")
    team(*EXPERT, status=1)

    team.by(MEASURER, "propose", "amendment", "--pin", LANE, "--why", "For a new expert claim")
    team.by(RATIFIER, "ratify"), team.by(MEASURER, "ratify")
    fresh = team.beside(list(itertools.islice(problems("after the upgrade"), 192)))
    team.by(MEASURER, "holdout", "seal", LANE, fresh, "--drop-leaked")
    naive = (sys.executable, "-I", "-S", "solver/naive.py", "{cases}", "{out}")
    team.by(MEASURER, "holdout", "exec", LANE, "--system", BASELINE, "--", *naive)
    team.by(MEASURER, "prove", "arithmetic")
    again = team.propose("expert", by=MEASURER, domain="arithmetic")
    team.by(RATIFIER, "ratify", again, "--replay")
    assert team(*EXPERT)["id"] == again
