"""A team's history that uses every command, for any version of coregov to play."""

import json
import shutil
import sys

from support.team import cases, results

PEOPLE = ("alice", "bob", "carol", "ci")
REGISTRY = f"""
[policy]
amendment_quorum = 1

[reviewers.bob]
keys = ["bob.pem.pub"]
scopes = ["eval", "registry", "holdout"]

[reviewers.carol]
keys = ["carol.pem.pub"]

[agents.ci]
keys = ["ci.pem.pub"]

[shapes.half]
rules = ["0.5 <= accuracy <= 1"]

[lanes.sums]
shape = "half"
subject = ["solver/"]

[lanes.kinds]
shape = "half"
subject = ["sorter/"]

[lanes.echo]
shape = "half"
subject = ["echo.py"]
run = {json.dumps([sys.executable, "-S", "echo.py"])}
cases = {{ public = "echo.jsonl" }}
fingerprints = "sealed"

[domains.math]
lanes = ["sums"]

[domains.words]
lanes = ["echo"]
"""
NEW_HOLDER = '[agents.ci]\nkeys = ["ci.pem.pub"]\nscopes = ["holdout"]\n'
PUBLIC, HOLDOUT = cases(40, "public"), cases(40, "holdout")
HARNESS = ["sh", "-c", """sed 's/}$/, "correct": true}/' "$0" > "$1" """, "{cases}", "{out}/results.jsonl"]
REQUIREMENTS = (
    ("math",),
    ("math", "--subject", "before"),
    ("words",),
    ("--license", "kinds/add"),
    ("--license", "kinds/divide"),
    ("--change", "sums", "--baseline", "before"),
)
MORE_REQUIREMENTS = (
    ("math", "--tier", "benchmarked"),
    ("math", "--tier", "expert"),
    ("words", "--tier", "benchmarked"),
    ("--license", "kinds/add", "--action", "serve"),
    ("--license", "kinds/subtract"),
    ("--change", "sums"),
    ("--change", "sums", "--baseline", "rival"),
)
ONE_OF_EACH_KIND = (
    *("root", "entry", "amendment", "seal", "reading", "drop", "evidence", "withdrawal"),
    *("promotion", "license", "change", "ratification", "retraction"),
)
_ECHO = """import json, sys
for case in map(json.loads, sys.stdin):
    print(json.dumps({"id": case["id"], "answer": case["input"][:6]}), flush=True)
"""


def echoes(seed):
    """Cases for the lane `echo`, whose subject gets all but the first right."""
    rows = cases(6, seed)
    return rows[:1] + [{**case, "answer": case["input"][:6]} for case in rows[1:]]


def classed(split, **counts):
    """So many right answers in each class."""
    return [
        {"id": f"{split}-{name}-{row}", "class": name, "outcome": "correct"}
        for name, count in counts.items()
        for row in range(count)
    ]


def prepare(team, keys):
    """The code and its cases, and the keys in the folder `keys`."""
    shutil.copytree(keys, team.home, dirs_exist_ok=True)
    team.git("init", "--quiet")
    team.write("solver/solve.py", "VERSION = 1\n")
    team.write("sorter/sort.py", "VERSION = 1\n")
    team.write("echo.py", _ECHO)
    team.write_rows("echo.jsonl", echoes("echo public"))
    team.commit("Add the code")
    return team


def build(team):
    """Leaves a repository that verifies, with claims in each state. `team.ids` names some of its records."""
    team.start(REGISTRY)
    [entry] = team.path.glob("registry/lanes/echo.*.json")
    team.ids = {"root": team.root, "entry": entry.name.split(".")[1]}
    _promote_and_change(team)
    _license(team)
    _amend_and_rekey(team)
    _leak_and_read(team)
    _measure(team)
    team.commit("Keep the records")
    return team


def _accept(team, name, *proposal):
    [team.ids[name]] = team.by("ci", "propose", *proposal)["ids"]
    return team.by("bob", "ratify", team.ids[name])["ratifications"][0]


def _promote_and_change(team):
    team.ids["seal"] = team.seal(HOLDOUT)["id"]
    team.add("public", results(PUBLIC, 21))
    team.add("holdout", results(HOLDOUT, 21))
    _accept(team, "stale", "promotion", "math", "--tier", "benchmarked")
    team.git("tag", "before", team.commit("Score the first solver"))
    team.write("solver/solve.py", "VERSION = 2\n")
    team.commit("Improve the solver")
    team.ids["evidence"] = team.add("public", results(PUBLIC, 34))["id"]
    team.ids["scoring"] = team.by("alice", "holdout", "announce", "sums")["id"]
    team.ids["holdout evidence"] = team.by("alice", "holdout", "exec", "sums", "--", *HARNESS)["id"]
    team.ids["aggregate"] = team.add("public", {"accuracy": 0.25}, "--system", "rival")["id"]
    team.ids["ratification"] = _accept(team, "promotion", "promotion", "math", "--revision", "v2")
    _accept(team, "change", "change", "sums", "--baseline", "before")
    team.ids["withdrawal"] = team.by("bob", "retract", team.ids["aggregate"], "--why", "Misread")["id"]


def _license(team):
    practice = classed("practice", add=40, divide=40, subtract=5)
    team.ids["practice"] = team.add("practice", practice, lane="kinds")["id"]
    team.add("public", classed("public", add=3, divide=3, subtract=3), lane="kinds")
    _accept(team, "license", "license", "kinds", "--class", "add")
    _accept(team, "retracted", "license", "kinds", "--class", "divide")
    team.ids["retraction"] = team.by("bob", "retract", team.ids["retracted"], "--why", "Too soon")["id"]


def _amend_and_rekey(team):
    team.ids["amendment"] = team.amend(NEW_HOLDER)
    team.ids["rekey"] = team.by("alice", "holdout", "rekey", "sums", "--commit")["id"]


def _leak_and_read(team):
    team.write("notes.txt", HOLDOUT[39]["input"])
    team.git("add", "notes.txt")
    team("verify", "--staged", status=1)
    team.commit("Paste a case")
    for words in (["verify"], ["holdout", "audit"], ["require", "math"]):
        team(*words, status=1)
    team("status")
    team.ids["drop"] = team.by("alice", "holdout", "drop", "sums", "--why", "Pasted")["id"]
    team.seal(cases(3, "kinds"), lane="kinds")
    team.ids["reading"] = team.by("bob", "holdout", "open", "kinds", "--why", "To look")["id"]


def _measure(team):
    team.ids["sealed fingerprints"] = team.seal(echoes("echo holdout"), lane="echo")["id"]
    team.ids["measured"] = team.by("ci", "run", "echo", "--split", "public")["id"]
    team.ids["measured holdout"] = team.by("ci", "run", "echo", "--split", "holdout")["id"]
    team.ids["pending"] = team.propose(domain="words")


def look(team):
    """The commands that write no record, in a repository that `build` made. Some are refused."""
    for words in (
        ("verify",),
        ("status",),
        ("registry",),
        ("holdout", "audit"),
        ("evidence", "digest", "math"),
        ("ledger", "kinds"),
        ("report", "--markdown"),
        ("export", team.ids["promotion"]),
        ("replay", team.ids["measured"]),
        *(("show", team.ids[name]) for name in ONE_OF_EACH_KIND),
        *(("require", *words) for words in REQUIREMENTS),
    ):
        team(*words, status=None)
    return team


def look_further(team):
    for words in (
        ("verify", "--key", team.key("alice"), "--trust", team.root),
        ("verify", "--rev", "before"),
        ("verify", "--staged"),
        ("holdout", "audit", "sums"),
        ("holdout", "audit", "--cases", team.beside(HOLDOUT)),
        ("report", "--html", team.home / "report.html"),
        *(("show", domain) for domain in ("math", "words")),
        *(("show", each) for name, each in team.ids.items() if name not in ONE_OF_EACH_KIND),
        *(("require", *words) for words in MORE_REQUIREMENTS),
    ):
        team(*words, status=None)
    return team


def use_files(team):
    """The commands that need no repository."""
    low, high = (team.beside(results(PUBLIC, correct)) for correct in (21, 34))
    team("keygen", team.home / "new.pem")
    team("evidence", "inspect", high)
    team("ledger", "--file", team.beside(classed("practice", add=40)))
    team("verdict", "--run", low, high, "--rule", "no-regression", "--margin", "0.1")
    team("verdict", "--run", high, low, status=1)
    for words in (("schema", "record"), ("schema", "registry"), ("completion", "bash")):
        team(*words)


def be_refused(team):
    team("verify", "--trust", "f" * 64, status=1)
    team("verify", "--no-such-option", status=2)
    team("require", status=2)
    team("demo", team.path, status=2)
    team.by("alice", "init", status=1)
    team.by("ci", "ratify", team.ids["pending"], status=1)
    team.by("ci", "prove", "math", status=2)
    team.add("holdout", results(PUBLIC, 30), status=1)


def be_refused_further(team):
    team("verify", "--rev", "nothing", status=2)
    team("show", "nothing", status=2)
    team("ratify", team.ids["pending"], "--key", team.key("bob"), status=2)
    team("ratify", team.ids["pending"], "--key", team.key("bob"), input="n\n", status=1)
    team.by("ci", "propose", "license", "kinds", "--class", "subtract", status=1)
    team.by("ci", "propose", "change", "sums", "--baseline", "HEAD", status=1)
    team.by("carol", "holdout", "open", "sums", "--why", "Curious", status=1)
    team.by("ci", "evidence", "add", "sums", "nothing.jsonl", "--split", "public", status=2)
    team.seal(PUBLIC, status=1)


def finish(team):
    team.by("ci", "propose")
    team("hook", "install")


def go_wrong(team):
    """One claim is accepted, another lapses, and then a record is forged."""
    team.by("bob", "ratify", team.ids["pending"], "--replay")
    team.add("public", results(PUBLIC, 3))
    for words in (["status"], ["verify"], ["require", "math"], ["show", team.ids["promotion"]]):
        team(*words, status=None)
    [file] = team.path.glob(f"proposals/{team.ids['retracted']}/retractions/*.json")
    file.write_text(file.read_text().replace("Too soon", "Too late"))
    team("verify", status=1)
