import os

import pytest
from support.shell import Shell

pytestmark = pytest.mark.flow


def test_the_demo_goes_all_the_way_with_no_git_identity(tmp_path):
    elsewhere = {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "TMPDIR": str(tmp_path),
        "COREGOV_TRUST": "0" * 64,
        "GIT_DIR": str(tmp_path / "another"),
    }
    done = Shell(tmp_path, installed=True).run("demo", "the demo", env=elsewhere)
    assert (done.status, done.err) == (0, "")
    lines = done.out.splitlines()
    assert len(lines) < 40
    assert "bad-signature" in done.out and "holdout-leaked" in done.out and "not a frontier model" in done.out
    assert sum(" holds " in line for line in lines) == 10

    repo = Shell(tmp_path / "the demo")
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert repo("verify")["findings"] == []
    claims = sorted((each["kind"], each["state"]) for each in repo("status")["proposals"])
    assert claims == [
        (kind, "accepted") for kind in ("change", "license", "license", "promotion", "promotion")
    ]
    assert not [
        file for file in repo.path.rglob("*") if file.suffix == ".pem" or file.name == "holdout.jsonl"
    ]
    tries = [line.split("#")[0].split()[1:] for line in lines if line.startswith("  coregov ")]
    assert ["require", "arithmetic", "--tier", "expert"] in tries
    # The demo has just replayed the claim itself.
    assert [repo.run(*each).status for each in tries if each[0] != "replay"] == [0] * 4


def test_the_demo_leaves_a_used_folder_alone(shell):
    shell.write("mine.txt", "mine")
    assert "not empty" in shell("demo", ".", status=2).finding("bad-input")["message"]
    assert os.listdir(shell.path) == ["mine.txt"]
