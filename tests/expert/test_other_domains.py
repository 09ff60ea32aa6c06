"""Cases that the example wasn't made for: propositional logic through commands, and GSM8K."""

import csv
import json
from pathlib import Path

import pytest
from support import logic_tools
from support.experts import DOMAIN, LANE, Experts, broken
from support.solvers import RUN, example_cases, solver_files

pytestmark = pytest.mark.flow

LOGICIAN = """
NO = {"refused": {"type": "skill", "reason": "a sentence is neither a fact nor a step"}}
TABLES = {"and": "0001", "or": "0111", "xor": "0110", "implies": "1101"}
def start(pack):
    lemma_for = {connective: lemma for lemma, connective in pack["lemmas"].items()}
    def reply(text):
        known, value, trace = {}, None, []
        for words in map(str.split, text.rstrip(".").split(". ")):
            if len(words) == 4 and words[2] in ("is", "stays") and words[3] in ("on", "off"):
                known[words[1]] = int(words[3] == "on")
            elif words[0] == "Take":
                value = known[words[1]]
            elif words[0] == "Then":
                value = int(TABLES[words[1]][2 * value + known[words[2]]])
                trace.append({"lemma": lemma_for[words[1]], "with": words[2]})
            else:
                return NO
        return {"answer": ["off", "on"][value], "trace": trace}
    return reply
"""
COMMANDS = "".join(
    f'[domains.math.expert.{role}]\npaths = ["tools"]\n'
    f"run = {json.dumps([RUN[0], '-S', 'tools/logic.py', role])}\n"
    for role in ("verifier", "variants", "adversary")
)


def logic_cases(split):
    return [logic_tools.problem(f"{split} {row}", 1 + row % 6) for row in range(60)]


def test_a_second_domain_earns_expert_through_its_own_commands(tmp_path):
    pack = {"lemmas": {f"rule-{name}": name for name in logic_tools.CONNECTIVES}}
    files = solver_files() | {
        "solver/subject.py": LOGICIAN,
        "solver/pack.json": json.dumps(pack),
        "tools/logic.py": Path(logic_tools.__file__).read_text(),
    }
    families = f"families = {json.dumps(list(logic_tools.DISTRACTIONS))}\n"
    team = Experts(tmp_path).prepare(
        LANE.replace('"number"', '"exact"') + DOMAIN + COMMANDS + families, files, logic_cases
    )
    team.add_baseline(
        [{"input": case["input"], "correct": case["answer"] == "on"} for case in logic_cases("holdout")]
    )

    team.write("tools/logic.py", "# Edited after the registry bound it.\n" + files["tools/logic.py"])
    team.commit()
    assert "digest-mismatch" in team.prove().codes()
    team.git("revert", "--no-edit", "HEAD")

    result = team.prove(status=0)
    assert [each["number"] for each in result["obligations"] if not each["recomputed"]] == [2, 3, 5, 8, 9, 10]
    shown = team.run("show", team.propose("expert")).out
    for sample in (
        "rejected this altered trace",
        "rejected this swapped trace",
        "a variant by",
        "the adversary's",
    ):
        assert sample in shown

    # The command is what judges the traces: these leave out their first step.
    team.write("solver/subject.py", LOGICIAN.replace('"trace": trace', '"trace": trace[1:] or trace'))
    team.commit()
    team.by("ci", "run", "sums", "--split", "public")
    refused = team.by("ci", "propose", "promotion", "math", "--tier", "expert", status=1)
    assert "50 of 60 right answers on public have no trace" in refused.finding("obligation-3")["message"]


def test_on_gsm8k_the_example_solver_is_refused_expert(tmp_path, gsm8k, data):
    holdout = [{"input": row["question"], "answer": row["answer"]} for row in gsm8k]
    registry = LANE + DOMAIN.replace("epsilon = 0.1", "epsilon = 0.02").replace(
        '"naive", citation = "A keyword solver", cap = 0.02, stand_in = true',
        '"175b_verification", citation = "openai/grade-school-math", cap = 0.4',
    )
    team = Experts(tmp_path).prepare(
        registry, cases=lambda split: holdout if split == "holdout" else example_cases(split)
    )
    with open(data / "gsm8k" / "four_systems.csv") as file:
        rows = [{"id": row["id"], "correct": row["175b_verification"] == "1"} for row in csv.DictReader(file)]
    result = team.add_baseline(rows, "175b_verification").prove()
    assert broken(result) == [3, 5, 6, 7, 10]
    assert result["counts"]["holdout"] == {"refused": 1319}
    cells = result["matrix"]["cells"]
    assert (cells["correct"]["refused"], cells["wrong"]["refused"]) == (742, 577)
    (curve,) = (each for each in result["curves"] if each["split"] == "holdout")
    assert "coregov holdout seal sums" in result.finding("obligation-7")["hint"]
    steps = [row["answer"].count("<<") for row in gsm8k]
    assert curve["apart"] == steps.count(0) == 18
    assert [point["cases"] for point in curve["points"]] == [steps.count(n) for n in range(1, max(steps) + 1)]
    assert "Counted apart, with no known depth: 18" in team.run("prove", "math", "--key", team.key("ci")).out
