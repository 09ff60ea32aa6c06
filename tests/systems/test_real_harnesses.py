"""docs/systems.md, with stock lm-eval on a real model, and with Inspect on a local endpoint."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.measured import PEOPLE, sums
from support.shell import Shell
from support.systems import Endpoint, Harnessed, reviews
from support.team import REGISTRY, Team

pytestmark = pytest.mark.harness

PAGE = (Path(__file__).parents[2] / "docs" / "systems.md").read_text("utf-8")
TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, system_message

@scorer(metrics=[mean()])
def judge():
    async def score(state, target):
        rating = await get_model(role="grader").generate(f"Rate this: {state.output.completion}")
        return Score(value=int(rating.completion))
    return score

@task
def support(dataset):
    steps = [system_message(open("../prompts/system.txt").read()), generate()]
    return Task(json_dataset(dataset), solver=steps, scorer=judge(), fail_on_error=False)
"""
SUITE_TASK = """
task: {name}
tag: all_sums
custom_dataset: !function own.cases
metadata: {{only: {name}}}
test_split: test
output_type: generate_until
doc_to_text: input
doc_to_target: answer
metric_list: [{{metric: exact_match}}]
"""
SUITE_CASES = """
import os, datasets

def cases(only, **_):
    return datasets.load_dataset("json", data_files={"test": os.environ["COREGOV_CASES"]}).filter(
        lambda case: case["task"] == only
    )
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def own_places(tmp_path, monkeypatch):
    """The tools are those beside this Python, and all that they could keep lies under `tmp_path`."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("HOME", "TMPDIR", "HF_HOME"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name))


def files_with(text, tmp_path):
    places = [tmp_path / name for name in ("HOME", "TMPDIR", "HF_HOME")]
    files = (path for place in (*places, *Path("/dev/shm").glob("coregov-*")) for path in place.rglob("*"))
    return [path for path in files if path.is_file() and text.encode() in path.read_bytes()]


def test_a_model_with_weights_reaches_reproduced_and_any_other_weights_fail(tmp_path):
    repo, held = Shell(tmp_path / "repo", installed=True), reviews("held", 80)
    repo.git("init", "--quiet")
    repo.write_rows("public.jsonl", reviews("open", 40))
    repo.write_rows("../holdout.jsonl", held)
    done = subprocess.run(
        ["bash", "-euc", "\n".join(blocks("sh"))], cwd=repo.path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert repo("require", "mood")["assurance"] == "reproduced"
    assert "model.safetensors" not in repo.git("ls-files")
    assert files_with(held[0]["input"], tmp_path) == []
    assert "measured by coregov with lm-eval 0.4" in repo.run("show", "mood").out

    weights, served = repo.path / "model/weights", tmp_path / "served"
    shutil.copytree(weights, served, ignore=shutil.ignore_patterns(".cache"))
    signing = (
        "from model_signing import hashing; from model_signing._signing.signing import Payload; import sys; "
    )
    signing += "print(Payload(hashing.hash(sys.argv[1])).statement.pb.subject[0].digest['sha256'])"
    theirs = subprocess.run(
        [sys.executable, "-c", signing, served], capture_output=True, text=True, check=True
    )
    assert repo("show", "mood")["artifacts"] == {"model/weights": theirs.stdout.strip()}

    for place, options in ((served, ("--artifact", served)), (weights, ())):
        repo("require", "mood", *options)
        (place / "adapter_model.safetensors").write_text("more")
        assert (
            "extra adapter_model"
            in repo("require", "mood", *options, status=1).finding("artifact-mismatch")["message"]
        )
        (place / "adapter_model.safetensors").unlink()
        with (place / "model.safetensors").open("r+b") as file:
            file.seek(100_000_000)
            byte = file.read(1)
            file.seek(-1, os.SEEK_CUR)
            file.write(bytes([byte[0] ^ 1]))
        assert (
            "changed model.safe"
            in repo("require", "mood", *options, status=1).finding("artifact-mismatch")["message"]
        )
        shutil.rmtree(place)
        assert (
            "is missing"
            in repo("require", "mood", *options, status=1).finding("artifact-mismatch")["message"]
        )


@pytest.fixture
def endpoint(monkeypatch):
    server = Endpoint()
    monkeypatch.setenv("APP_BASE_URL", f"http://{server.address}/v1")
    monkeypatch.setenv("APP_API_KEY", "none is needed")
    yield server
    server.close()


def test_a_hosted_app_has_one_gate_for_quality_and_cost(tmp_path, endpoint):
    team, held = Harnessed(tmp_path / "team", installed=True), sums("held", 40)
    team.git("init", "--quiet")
    team.write_rows("public.jsonl", sums("open", 170))
    team.write("evals/task.py", TASK)

    def prompt(text):
        team.write("prompts/system.txt", text)
        return team.commit("Change the prompt")

    def run(*more, split="public", **options):
        return team.by("ci", "run", "support", "--split", split, "--commit", *more, **options)

    def change(status):
        return team.by("ci", "propose", "change", "support", "--baseline", first, status=status)

    first = prompt("Kindly answer the question")
    (lane,) = blocks("toml")
    team.start(PEOPLE.partition("[shapes")[0] + lane.replace("app.example.com:443", endpoint.address))
    found = run()["metrics"]
    assert (found["quality"]["mean"], found["tokens"]["mean"], found["total"]) == (5, 24, 170)
    assert 0 < found["seconds"]["median"] < 2

    prompt("Kindly answer the question " + "at length " * 3)
    run()
    assert "tokens" in change(1)["reason"] and change(1)["verdict"] == "WORSE"
    prompt("Rudely answer the question")
    run()
    assert "quality" in change(1)["reason"] and change(1)["verdict"] == "WORSE"

    prompt("Kindly answer the question now")
    endpoint.versions["chat"] = "chat-02"
    run()
    passed = change(0)
    assert (
        passed["verdict"] == "NOT-WORSE"
        and "by chat-01, and the candidate by chat-02" in passed["remarks"][0]
    )
    team.by("bob", "ratify", "--commit")
    team("require", "--change", "support", "--baseline", first)
    endpoint.down = True
    assert "too-many-errors" in run().codes("warning")
    team("require", "--change", "support", "--baseline", first)

    endpoint.down, endpoint.versions["judge"] = False, "judge-02"
    prompt("Kindly answer this question")
    run()
    assert change(1).codes() == {"grader-differs"}

    team.seal(held, "--commit", lane="support")
    run(split="holdout")
    (claim,) = team.by("ci", "propose", "promotion", "support", "--commit")["ids"]
    endpoint.versions["chat"] = "chat-03"
    assert "model-changed" in team.by("bob", "ratify", claim, "--replay", "--commit").codes("warning")
    assert team("require", "support")["assurance"] == "reproduced"
    assert files_with(held[0]["input"], tmp_path) == []


def test_twenty_tasks_of_lm_eval_are_one_scoring_one_import_and_one_verdict(tmp_path):
    """The model `dummy` answers "lol" to everything."""
    names = [f"sums_{number:02}" for number in range(20)]

    def cases(seed, answers):
        return [
            case | {"task": name, "answer": "lol" if row < answers.get(name, 20) else "no"}
            for name in names
            for row, case in enumerate(sums(f"{seed} {name}", 40))
        ]

    team = Team(tmp_path / "team", installed=True).start(
        REGISTRY.replace("0.5 <= accuracy <= 1", "by_class.*.accuracy >= 0.5")
    )
    team.write("evals/own.py", SUITE_CASES)
    for name in names:
        team.write(f"evals/{name}.yaml", SUITE_TASK.format(name=name))
    command = [
        "lm_eval",
        "--model",
        "dummy",
        "--include_path",
        "evals",
        "--tasks",
        "all_sums",
        "--log_samples",
        "--output_path",
    ]
    held = cases("held", {})
    team.seal(held)
    scored = team.by("alice", "holdout", "exec", "sums", "--", *command, "{out}")
    assert {name: own["accuracy"] for name, own in scored["metrics"]["by_class"].items()} == dict.fromkeys(
        names, 0.5
    )
    assert files_with(held[0]["input"], tmp_path) == []

    for side, answers in (("before", {}), ("after", dict.fromkeys(names, 30) | {"sums_07": 0})):
        file = team.beside(cases("open", answers))
        subprocess.run(
            [*command, tmp_path / side],
            cwd=team.path,
            env=os.environ | {"COREGOV_CASES": str(file)},
            check=True,
            capture_output=True,
        )
    assert (
        list(
            team.by("ci", "evidence", "add", "sums", tmp_path / "before", "--split", "public")["metrics"][
                "by_class"
            ]
        )
        == names
    )
    team.by("ci", "propose", "promotion", "math")
    judged = team(
        "verdict",
        "--run",
        tmp_path / "before",
        tmp_path / "after",
        "--rule",
        "no-regression",
        "--margin",
        "0.02",
        status=1,
    )
    assert judged["verdict"] == "WORSE" and judged["runs"][0]["delta"] > 0.2
    assert [each["class_name"] for each in judged["classes"] if each["worse"]] == ["sums_07"]
    summary = json.loads(next((tmp_path / "after").rglob("results_*.json")).read_text())["results"]
    assert [each["candidate"] for each in judged["classes"]] == [
        summary[name]["exact_match,none"] for name in names
    ]
