"""Each command that writes records, with a team for which it would succeed."""

import sys

from support.team import HOLDOUT, PUBLIC, REGISTRY, Team, cases, results

_HARNESS = """sed 's/}$/, "correct": true}/' "$0" > "$1" """
_SUBJECT = (
    "import json, sys\nfor row in sys.stdin:\n"
    "    print(json.dumps({'id': json.loads(row)['id'], 'answer': '1'}), flush=True)\n"
)
WRITERS = (
    *("init", "seal", "rekey", "drop", "open", "announce", "exec", "add public", "add holdout", "run"),
    *("propose", "amend", "ratify", "retract"),
)
READERS = (
    ("verify",),
    ("status",),
    ("registry",),
    ("show", "math"),
    ("require", "math"),
    ("holdout", "audit"),
)


def writer(name, stages, home):
    """A team in `home`, and the command line."""
    stage = {"seal": "started", "run": "started", "propose": "scored", "ratify": "proposed"}
    team = Team(home) if name == "init" else stages(stage.get(name, "accepted")).copy(home)
    signer, why = "alice", ["--why", "A test needs it"]
    match name:
        case "init":
            team.git("init", "--quiet")
            team.write(".gitattributes", "*.png binary\n")
            team.commit()
            file = team.registry_file(REGISTRY)
            return team, ["init", "--json", "--key", team.key("alice"), "--as", "alice", "--from", file]
        case "seal":
            words = ["holdout", "seal", "sums", team.beside(HOLDOUT)]
        case "rekey":
            team.amend('[agents.ci]\nkeys = ["ci.pem.pub"]\nscopes = ["holdout"]\n')
            team.commit()
            words = ["holdout", "rekey", "sums"]
        case "drop":
            team.write("notes.txt", HOLDOUT[0]["input"])
            team.commit()
            words = ["holdout", "drop", "sums", *why]
        case "open":
            words = ["holdout", "open", "sums", *why]
        case "announce":
            words = ["holdout", "announce", "sums", "--system", "rival"]
        case "exec":
            words = ["holdout", "exec", "sums", "--", "sh", "-c", _HARNESS, "{cases}", "{out}/r.jsonl"]
        case "add public" | "add holdout":
            file = team.beside(results(PUBLIC if name == "add public" else HOLDOUT, 19))
            words = ["evidence", "add", "sums", file, "--split", name.split()[1], "--system", "rival"]
        case "run":
            team.write("solver/solve.py", _SUBJECT)
            team.write_rows("public.jsonl", cases(3, "run"))
            lane = (
                '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\ncases = { public = "public.jsonl" }\n'
            )
            team.amend(f"{lane}run = {[sys.executable, '-S', 'solver/solve.py']}\n")
            team.commit()
            words = ["run", "sums", "--split", "public"]
        case "propose":
            signer, words = "ci", ["propose"]
        case "amend":
            file = team.registry_file('[reviewers.dave]\nkeys = ["dave.pem.pub"]\n[policy]\nquorum = 2\n')
            words = ["propose", "amendment", file, *why]
        case "ratify":
            words = ["ratify", team.claim]
        case "retract":
            words = ["retract", team.claim, *why]
    cut = words.index("--") if "--" in words else len(words)
    return team, [*words[:cut], "--json", "--yes", "--key", team.key(signer), *words[cut:]]
