"""Ordinary life in git leaves an accepted claim accepted."""

import json

import pytest
from support.team import HOLDOUT

pytestmark = pytest.mark.flow


@pytest.mark.parametrize("way", ["squash", "rebase", "merge"])
def test_merges(started, way):
    team = started
    team.installed = False
    team.git("checkout", "--quiet", "-b", "work")
    team.write("solver/solve.py", "VERSION = 2\n")
    team.commit()
    team.seal(HOLDOUT, "--commit")
    team.score()
    team.commit()
    claim = team.propose()
    team.by("bob", "ratify", claim)
    team.commit()
    team.git("checkout", "--quiet", "main")
    team.write("README.md", "Meanwhile\n")
    team.commit()
    if way == "rebase":
        team.git("rebase", "main", "work")
        team.git("checkout", "--quiet", "main")
    team.git("merge", "--no-edit", *["--squash"] * (way == "squash"), "work")
    team.commit()
    team.git("branch", "-D", "work")
    team.installed = True
    assert team.clone()("require", "math", "--trust", team.root)["id"] == claim


def test_two_ratifications_made_on_separate_branches(proposed):
    team = proposed
    team.amend("[policy]\nquorum = 2")
    team.commit()
    for name in ("bob", "carol"):
        team.git("checkout", "--quiet", "-b", name, "main")
        assert team.by(name, "ratify", "--commit")["states"] == {team.claim: "pending"}
    team.git("merge", "--no-edit", "bob")
    assert team("require", "math")["id"] == team.claim


def test_a_rotation_of_every_key(accepted):
    accepted.amend(
        '[reviewers.alice]\nkeys = ["alice2.pem.pub"]\nscopes = ["eval", "registry", "holdout"]\n'
        '[reviewers.bob]\nkeys = ["bob2.pem.pub"]\n[agents.ci]\nkeys = ["ci2.pem.pub"]'
    )
    accepted.commit()
    assert accepted.clone()("require", "math", "--trust", accepted.root)["findings"] == []


@pytest.mark.parametrize("attributes", [True, False])
def test_autocrlf(accepted, attributes):
    if not attributes:
        accepted.git("rm", "--quiet", ".gitattributes")
        accepted.commit()
    clone = accepted.clone("--config", "core.autocrlf=true")
    assert b"\r\n" in (clone.path / "solver/solve.py").read_bytes()
    [ciphertext] = clone.path.glob("holdouts/sums/*.age")
    assert (b"\r\n" in ciphertext.read_bytes()) != attributes
    clone("require", "math")
    assert clone.by("alice", "verify", "--trust", clone.root)["findings"] == []


def test_a_formatter_run_over_the_records(accepted):
    for file in accepted.path.rglob("*.json"):
        record = json.loads(file.read_bytes())
        record = {
            name: dict(reversed(each.items())) if name == "payload" else each
            for name, each in reversed(record.items())
        }
        file.write_text(json.dumps(record, indent=4), newline="\r\n")
    accepted.write("proposals/README.md", "Signed claims live here.\n")
    accepted.git("add", "--all")
    accepted("verify", "--staged")
    accepted.commit()
    assert accepted.clone()("require", "math", "--trust", accepted.root)["findings"] == []


def test_changed_code_is_stale_until_it_is_put_back(accepted):
    team = accepted
    release = team.git("rev-parse", "HEAD")
    team.write("solver/solve.py", "VERSION = 2\n")
    assert "uncommitted" in team("require", "math", status=1).finding("stale")["message"]
    team.commit()
    assert team("verify").codes("warning") == {"stale"}
    assert team("status")["domains"]["math"] == {"tier": "audit-passed", "stale": True}
    team("require", "math", "--subject", release)
    team.git("revert", "--no-edit", "HEAD")
    team("require", "math")
    team.by("carol", "retract", team.claim, "--why", "Doubts")
    team("require", "math", "--subject", release, status=1).finding("not-accepted")
