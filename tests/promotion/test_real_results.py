import csv

import pytest
from support.team import REGISTRY, Team

pytestmark = pytest.mark.flow

PUBLISHED_DIGEST = "94d74781e103854230c1a71590e4df2287f5d2e87832f1c29b8ec4618853c04b"
REVISION = "adr-0110:reviewed:2026-05-22"
CORE_LANES = {
    "elementary_mathematics_ood": "accuracy_shape",
    "inference_closure": "inference_shape",
    "fabrication_control": "refusal_shape",
}


@pytest.fixture(scope="module")
def sealed_gsm8k(tmp_path_factory, gsm8k):
    registry = REGISTRY.replace('subject = ["solver/"]', 'subject = ["solver/"]\ninput = "question"')
    team = Team(tmp_path_factory.mktemp("gsm8k"), installed=True).start(registry)
    team.write_rows("evals/public.jsonl", gsm8k[:660])
    assert team.seal(gsm8k[660:])["cases"] == 659
    team.commit()
    return team


def add_published(team, data, gsm8k, system):
    with (data / "gsm8k" / "four_systems.csv").open(newline="") as stream:
        rows = [
            {"input": gsm8k[int(row["id"])]["question"], "correct": int(row[system])}
            for row in csv.DictReader(stream)
        ]
    return team.add("public", rows[:660])["metrics"], team.add("holdout", rows[660:])["metrics"]


def test_published_results_go_from_an_agent_to_a_keyless_clone(sealed_gsm8k, tmp_path, data, gsm8k):
    team = sealed_gsm8k.copy(tmp_path)
    public, holdout = add_published(team, data, gsm8k, "175b_verification")
    assert (public["correct"], public["total"], holdout["correct"], holdout["total"]) == (371, 660, 371, 659)
    [claim] = team.by("ci", "propose")["ids"]
    assert "pending" in team("require", "math", status=1).finding("not-accepted")["message"]
    assert team.by("alice", "ratify")["states"] == {claim: "accepted"}
    team.commit()

    clone = team.clone()
    assert clone("verify").codes("warning") == {"unpinned"}
    assert clone("verify", "--trust", team.root)["findings"] == []
    assert clone("status")["domains"] == {"math": {"tier": "audit-passed", "stale": False}}
    assert clone("require", "math")["id"] == claim


def test_a_weaker_system_is_refused_with_the_number_and_the_bar(sealed_gsm8k, tmp_path, data, gsm8k):
    team = sealed_gsm8k.copy(tmp_path)
    public, holdout = add_published(team, data, gsm8k, "6b_finetuning")
    assert public["correct"] + holdout["correct"] == 286
    message = team.by("ci", "propose", "promotion", "math", status=1).finding("threshold")["message"]
    assert f"accuracy is {public['correct'] / 660:.4f}," in message
    assert "0.5 <= accuracy <= 1" in message
    assert not list(team.path.glob("proposals/*/proposal.json"))


def test_published_metrics_give_the_published_digest_before_and_after_an_amendment(tmp_path, data):
    lanes = "".join(
        f'[lanes.{lane}]\nshape = "{shape}"\nsubject = ["solver/"]\nholdout = "external"\n'
        for lane, shape in CORE_LANES.items()
    )
    registry = f'[policy]\nrequired_shapes = ["inference_shape", "refusal_shape"]\n{lanes}'
    team = Team(tmp_path, installed=True)
    team.start(f"{registry}[domains.mathematics_logic]\nlanes = {list(CORE_LANES)}\n")
    for lane in CORE_LANES:
        for split in ("public", "holdout"):
            file = data / "core-math" / f"{lane}.{split}.json"
            assert team.by("alice", "evidence", "add", lane, file, "--split", split)["findings"] == []
    digest = ("evidence", "digest", "mathematics_logic", "--revision", REVISION)
    assert team(*digest)["digest"] == PUBLISHED_DIGEST
    [claim] = team.by("alice", "propose", "promotion", "mathematics_logic", "--revision", REVISION)["ids"]
    team.by("alice", "ratify", claim)

    team.amend('[shapes.accuracy_shape]\nrules = ["0.99 <= accuracy <= 1"]')
    assert team(*digest)["digest"] == PUBLISHED_DIGEST
    shown = team.run("show", "mathematics_logic").out
    assert "State: accepted, self-ratified" in shown
    assert PUBLISHED_DIGEST in shown
    assert "The holdout of inference_closure is external" in shown
