"""`propose --measure`, and what `ratify` then shows."""

import re
import tomllib

import pytest
from support.experts import Experts
from support.measured import HOLDOUT, HONEST, PEOPLE, WEAK, lane, sums

from coregov.cli import main

pytestmark = pytest.mark.flow
BOTH = ["sums on public", "sums on practice", "sums on holdout"]


def release(team, *more, status=0, by="ci"):
    return team.by(by, "propose", *more, "--measure", "--commit", status=status)


def accesses(team, lane="sums"):
    return len(list(team.path.glob(f"holdouts/{lane}/access/*.json")))


def test_a_release_takes_two_commands_and_running_it_again_spends_nothing(team):
    first = release(team)
    assert (first["measured"], accesses(team)) == (BOTH, 1)
    again = release(team)
    assert (again["measured"], again["ids"], again["new"], accesses(team)) == ([], first["ids"], [], 1)
    team.by("bob", "ratify", "--commit")
    assert team("require", "math", "--tier", "audit-passed")["assurance"] == "measured"
    assert team("require", "--license", "sums/addition")["id"] in first["ids"]
    team.seal(sums("fresh"), "--commit")
    team.by("ci", "propose", "promotion", "math", "--measure", status=None)
    assert accesses(team) == 1


def test_the_holdout_is_left_alone_while_the_public_score_misses_its_bar(team):
    team.solver("a + b + (a % 2)")
    done = release(team, "promotion", "math", status=1)
    assert (done["measured"], accesses(team)) == (["sums on public"], 0)
    assert "accuracy" in done.finding("holdout-not-run")["message"]
    assert team.git("status", "--porcelain") == ""


def test_a_leaked_holdout_is_left_alone(team):
    team.write("notes.txt", HOLDOUT[3]["input"])
    team.commit()
    assert "leaked" in release(team, status=1).finding("holdout-not-run")["message"] and accesses(team) == 0


def test_a_failed_attempt_is_an_error_and_is_not_made_again(team):
    team.solver(WEAK)
    assert release(team, status=1).codes() == {"attempt-failed"}
    assert (release(team, status=1)["measured"], accesses(team)) == ([], 1)


def test_one_lanes_failure_keeps_the_next_lanes_holdout_unused(new):
    other = lane().replace("lanes.sums", "lanes.more")
    team = new.prepare(lane() + other, people=PEOPLE.replace('["sums"]', '["more", "sums"]'))
    team.solver(WEAK)
    assert "more has no sealed" in release(team).finding("holdout-not-run")["message"]
    team.seal(sums("more"), "--commit", lane="more")
    assert release(team, status=1)["measured"] == ["more on holdout"]
    assert (accesses(team, "more"), accesses(team)) == (1, 0)


def test_a_release_that_fails_proposes_no_lower_tier_in_its_place(team):
    done = release(team, by="carol", status=1)
    assert done.codes() == {"wrong-key"} and accesses(team) == 0
    assert done["ids"] == [] and len(team.by("carol", "propose")["ids"]) == 1


def test_the_access_is_pushed_first(team):
    team.git("clone", "--quiet", "--bare", ".", team.home / "remote.git")
    team.git("remote", "add", "origin", team.home / "remote.git")
    release(team, "--push", "origin")
    assert "holdouts/sums/access/" in team.git(
        "-C", team.home / "remote.git", "ls-tree", "-r", "coregov-attempts"
    )


def test_a_license_gets_the_holdout_only_once_its_practice_has_earned_it(team):
    team.solver("a + b + (a % 2)")
    assert release(team, "license", "sums", status=1).finding("holdout-not-run") and accesses(team) == 0
    team.solver(HONEST)
    assert release(team, "license", "sums")["measured"][-1] == "sums on holdout"


@pytest.mark.parametrize("rule", ["no-regression", "replicate"])
def test_a_change_is_measured_on_both_sides(new, rule):
    team = new.prepare(lane(rule=rule, margin=0.2), public=sums("hard"))
    team.solver(WEAK)
    team.solver("min(a + b, 500)")
    worse = release(team, "change", "sums", "--baseline", "HEAD~1", by="alice", status=1)
    assert (worse["measured"], accesses(team)) == (["the baseline of sums on public", "sums on public"], 0)
    team.solver(WEAK)
    team.solver(HONEST)
    better = release(team, "change", "sums", "--baseline", "HEAD~1", by="alice")
    assert better["measured"] == ["sums on public", "the baseline of sums on holdout", "sums on holdout"]
    shown = team.run("ratify", "--yes", "--key", team.key("bob")).out
    assert "Since the baseline, at commit" in shown and "changed solver/serve.py" in shown


def test_an_expert_domain_is_proved(tmp_path):
    team = Experts(tmp_path).prepare().add_baseline()
    done = release(team, by="alice")
    assert any(team.record(each).body.title.endswith("is expert") for each in done["ids"])


def test_ratify_shows_what_changed_since_the_last_accepted_claim(team):
    def ratified():
        release(team, "promotion", "math", "--tier", "benchmarked")
        return team.run("ratify", "--yes", "--commit", "--key", team.key("bob")).out

    assert "No claim about it has been accepted before" in ratified()
    team.write("solver/first.py", "")
    earlier = team.commit("Add the first part")
    ratified()
    team.write("solver/second.py", "")
    team.git("rm", "--quiet", "solver/first.py")
    now = team.commit("Tidy \x1b[2J up")
    team.write("README.md", "Words")
    team.commit("Not the subject")
    shown = ratified()
    assert f"is that of commit {now[:7]} Tidy \\x1b[2J up" in shown
    assert f"`math is benchmarked`, at commit {earlier[:7]} Add the first part" in shown
    assert "removed solver/first.py" in shown and "added solver/second.py" in shown
    assert "Not the subject" not in shown and "serve.py" not in shown
    command = shown.split("To read it: git ")[1].splitlines()[0]
    assert "solver/second.py" in team.git(*command.split())
    assert team.git("log", "-2", "--format=%s").splitlines() == [
        "Ratify: math is benchmarked",
        "Propose: math is benchmarked",
    ]


def test_help_lists_every_command_by_task_with_the_everyday_ones_first(repo):
    listing = repo.run("--help").out.split("Every day:\n")[1]
    names = [line.split()[0] for line in listing.splitlines() if line.startswith("  ") and line[2] != " "]
    assert names[:4] == ["verdict", "propose", "ratify", "require"] and "Set up:" in listing
    assert sorted(names) == sorted(main.coregov.homes)


def test_the_diff_that_ratify_names_cannot_be_blanked(team):
    team.git("mv", "solver/serve.py", "real.py")
    (team.path / "solver/serve.py").symlink_to("../real.py")
    team.write(".gitattributes", "*.py -diff\n")
    earlier = team.commit()
    release(team, "promotion", "math", "--tier", "benchmarked")
    team.by("bob", "ratify", "--commit")
    team.write("real.py", (team.path / "real.py").read_text() + "# The answers\n")
    team.commit("Look away")
    release(team, "promotion", "math", "--tier", "benchmarked")
    team.git("tag", team.git("rev-parse", "HEAD")[:12], earlier)
    shown = team.run("ratify", "--yes", "--key", team.key("bob")).out
    assert "Look away" in shown and "changed real.py" in shown
    command = shown.split("To read it: git ")[1].splitlines()[0]
    assert "+# The answers" in team.git("-C", "solver", *command.split())


def test_an_outsider_is_told_what_changed_after_a_claim_and_how_it_was_tested(team):
    release(team, "promotion", "math")
    [given] = team.by("alice", "ratify", "--replay", "--commit")["ratifications"]
    shown, report = team.run("show", "math").out, team.run("report", "--markdown").out
    assert given[:12] in shown and "counting 1 replay" in shown and "changed since" not in shown
    assert "1 on the held-out cases, of 10 allowed" in report and "also chose the held-out cases" in report
    team("report", "--html", team.home / "page.html")
    [check] = re.findall("<code>coregov (require .*?)</code>", (team.home / "page.html").read_text())
    assert team(*check.replace("ID", team.root).split())["assurance"] == "reproduced"
    team.by("bob", "ratify", team("require", "math")["id"], "--commit")
    assert "also chose" not in team.run("report", "--markdown").out
    team.solver(WEAK)
    command = team("require", "math", status=1).finding("stale")["hint"].split("`")[1]
    assert "changed solver/serve.py" in team.run(*command.split()[1:]).out


def test_a_lane_gets_its_command_as_people_type_it(started):
    assert "no command" in release(started, status=1).finding("not-measured")["message"]
    entry = '[lanes.sums]\nshape = "half"\nsubject = "solver/"\ninput = "Message"\nrun = "python \'a b.py\'"'
    waiting = started.amend(entry, ratifiers=[])
    sheet = started.beside("Message,Category\nMy card was charged twice this month,billing\n", ".csv")
    refused = started.by("alice", "holdout", "seal", "sums", sheet, status=2)
    assert waiting[:12] in refused.finding("not-accepted")["message"]
    started.by("alice", "ratify")
    own = tomllib.loads(started("registry")["toml"])["lanes"]["sums"]
    assert (own["run"], own["subject"]) == (["python", "a b.py"], ["solver/"])
    misplaced = started.registry_file(entry + '\n[lanes.sums.theta.classes]\ncases = { public = "a.csv" }')
    assert (
        "`cases` belongs to the lane"
        in started.by("alice", "propose", "amendment", misplaced, "--why", "x", status=2).out
    )
    unclosed = started.registry_file(entry.replace("py'", "py"))
    assert (
        "lanes.sums.run" in started.by("alice", "propose", "amendment", unclosed, "--why", "x", status=2).out
    )
