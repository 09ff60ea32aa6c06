import json
import re
import tomllib
from typing import get_args

import pytest
from jsonschema import Draft202012Validator
from support.forge import TOP
from support.team import HOLDOUT, PUBLIC, REGISTRY, results

from coregov.verifier.records.envelope import AnyBody


def validator(kind):
    return Draft202012Validator(json.loads((TOP / f"docs/schemas/{kind}.json").read_text()))


@pytest.mark.parametrize("kind", ["record", "registry", "rows"])
def test_the_published_schema_is_current(shell, kind):
    published = validator(kind).schema
    Draft202012Validator.check_schema(published)
    assert json.loads(shell.run("schema", kind).out) == published, "Run `make schemas`."


def test_a_real_record_of_every_kind_validates(accepted, expert):
    team = accepted
    team.add("public", results(PUBLIC, 0), "--system", "old")
    team.add("holdout", results(HOLDOUT, 0), "--system", "old")
    team.by("ci", "propose", "change", "sums", "--baseline", "old")
    practice = team.add("practice", [{"id": f"p{n}", "class": "add", "correct": True} for n in range(40)])
    team.by("ci", "propose", "license", "sums")
    team.by("bob", "retract", practice["id"], "--why", "A mistake")
    team.by("bob", "retract", team.claim, "--why", "A mistake")
    team.amend("[policy]\nself_ratify = true")
    team.by("alice", "holdout", "drop", "sums", "--all", "--why", "Published")
    files = [
        file
        for each in (team, expert)
        for top in ("registry", "holdouts", "proposals")
        for file in (each.path / top).rglob("*.json")
    ]
    rows = [file for file in files if file.parent.name == "rows"]
    assert rows and all(validator("rows").is_valid(json.loads(file.read_bytes())) for file in rows)
    files = [file for file in files if file not in rows]
    records, check = [json.loads(file.read_bytes()) for file in files], validator("record")
    assert [file for file, record in zip(files, records, strict=True) if not check.is_valid(record)] == []
    assert {each["payload"]["kind"] for each in records} == {
        body.__struct_config__.tag for body in get_args(AnyBody)
    }


@pytest.mark.parametrize(
    "change",
    [{"format": 3}, {"kind": "other"}, {"signer": "abc"}, {"extra": 1}, {"root": None}, {"section": "lanes"}],
)
def test_a_broken_record_does_not(stages, change):
    record = json.loads(next(stages("started").path.glob("registry/shapes/*.json")).read_bytes())
    assert validator("record").is_valid(record)
    record["payload"] = {key: value for key, value in (record["payload"] | change).items() if value}
    assert not validator("record").is_valid(record)


def test_real_registry_files_validate(expert):
    documented = re.findall(
        r"^```toml\n(.*?)^```", (TOP / "docs/registry.md").read_text("utf-8"), re.S | re.M
    )
    for text in (REGISTRY, expert("registry")["toml"], *documented):
        validator("registry").validate(tomllib.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "[policy]\nquorum = 0",
        "[policy]\nquorom = 1",
        "[lanes.a]\nshape = 'half'",
        "[lanes.a]\nshape = 'half'\nsubject = ['solver']\ncases = { holdout = 'a.jsonl' }",
        "[agents.a]\nkeys = ['ci.pem.pub']\nscopes = ['eval']",
        "[domains.'a/b']\nlanes = ['sums']",
    ],
)
def test_a_file_that_coregov_refuses_does_not(started, text):
    started.by("alice", "propose", "amendment", started.registry_file(text), "--why", "To try", status=2)
    assert not validator("registry").is_valid(tomllib.loads(text))
