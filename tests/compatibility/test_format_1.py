"""This repository's own records are the fixture of format 1. Every later version has to accept them."""

import json
import shutil
from pathlib import Path

TOP = Path(__file__).parents[2]
PIN = "c29a4a2d0286c88cdbc30a089b6e2ec0e0b85f660d533279bd76203f32616799"


def test_the_records_of_format_1_open_whole(repo):
    for folder in ("registry", "holdouts", "proposals", "coregov/example"):
        shutil.copytree(TOP / folder, repo.path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    repo.commit()
    payloads = [json.loads(file.read_bytes())["payload"] for file in repo.path.glob("[rhp]*/**/*.json")]
    assert len({payload["kind"] for payload in payloads}) == 14

    verified = repo("verify", "--trust", PIN)
    assert verified["records"] == len(payloads)
    assert verified.codes("warning") <= {"stale"}
    status = repo("status", "--trust", PIN)
    assert status["domains"]["arithmetic"]["tier"] == "expert"
    assert sorted((each["kind"], each["state"]) for each in status["proposals"]) == [
        ("amendment", "accepted"),
        ("change", "accepted"),
        *[("license", "accepted")] * 2,
        *[("promotion", "accepted")] * 2,
        ("promotion", "retracted"),
    ]
