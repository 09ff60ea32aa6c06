"""A record that takes away can't be deleted, however it was written and however it came in."""

import hashlib
import itertools
import shutil
import struct

import pytest
from support.team import PUBLIC, results
from support.variations import slow, slow_but
from support.ways_out import follow

WHY = ("--why", "A test needs it")
SPELLINGS = {
    "plain": lambda data: data,
    "escaped payload": lambda data: data.replace(b'"payload"', b'"p\\u0061yload"'),
    "escaped signer": lambda data: data.replace(b'"signer"', b'"\\u0073igner"'),
    "escaped signature": lambda data: data.replace(b'"signature"', b'"\\u0073ignature"'),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "white space": lambda data: b" \n" * (1 << 20) + data,
    "BOM and white space": lambda data: b"\xef\xbb\xbf" + b"\t" * (2 << 20) + data,
}
KINDS = ("retraction", "withdrawal", "failing evidence", "drop")


def take_away(team, kind="retraction"):
    """Stage a record under which `require` fails, and give its path."""
    match kind:
        case "retraction":
            made = team.by("bob", "retract", team.claim, *WHY)
        case "withdrawal":
            cited = team("show", team.claim)["payload"]["evidence"]["sums"]["public"]
            made = team.by("bob", "retract", cited, *WHY)
        case "failing evidence":
            made = team.add("public", results(PUBLIC, 2))
        case "drop":
            made = team.by("alice", "holdout", "drop", "sums", "--all", *WHY)
    return team.git("ls-files", f"*/{made['id'][:16]}.json")


def ratify_after_a_drop(team):
    """A drop spares an accepted claim, so it has to meet the ratification in a merge."""
    team.git("branch", "side")
    team.by("bob", "ratify", team.claim, "--commit")
    team.git("switch", "--quiet", "side")


def delete(team, path):
    team.git("rm", "--quiet", path)
    team.commit("Tidy")


def is_missed_until_restored(team, path):
    [finding] = (each for each in team("require", "math", status=1)["findings"] if each["path"] == path)
    assert finding["code"] == "record-removed"
    follow(team, finding["hint"])
    assert "record-removed" not in team("require", "math", status=1).codes()


@pytest.mark.parametrize(
    ("kind", "spelling"),
    slow_but(
        itertools.product(KINDS, SPELLINGS),
        ("retraction", "escaped payload"),
        ("failing evidence", "white space"),
    ),
)
def test_a_deleted_record_is_missed_however_it_was_spelled(proposed, kind, spelling):
    team = proposed
    ratify_after_a_drop(team)
    path = take_away(team, kind)
    team.write(path, SPELLINGS[spelling]((team.path / path).read_bytes()))
    team.commit()
    team.git("merge", "--quiet", "--no-edit", "main")
    assert "bad-record" not in team("require", "math", status=1).codes()
    delete(team, path)
    is_missed_until_restored(team, path)


@pytest.mark.parametrize("spelling", [slow("plain"), "escaped payload"])
def test_a_record_that_only_a_merge_commit_added_is_missed(accepted, spelling):
    team = accepted
    team.git("branch", "side")
    team.commit("Main")
    team.git("switch", "--quiet", "side")
    team.commit("Side")
    team.git("merge", "--quiet", "--no-commit", "main")
    path = take_away(team)
    team.write(path, SPELLINGS[spelling]((team.path / path).read_bytes()))
    team.commit("Merge")
    # A second merge takes it out, so that no ordinary commit has it in its diff.
    team.git("switch", "--quiet", "main")
    team.git("merge", "--quiet", "--no-ff", "--no-edit", "--strategy=ours", "side")
    assert not team.git("log", "--format=%H", "--", path)
    is_missed_until_restored(team, path)


@pytest.mark.parametrize(
    "new_name",
    [slow("notes/retraction.json"), slow("{path}.bak"), "proposals/evidence/sums/rows/{digest}.json"],
)
def test_a_record_that_is_moved_out_of_sight_is_missed(accepted, new_name):
    path = take_away(accepted)
    accepted.commit()
    record = (accepted.path / path).read_bytes()
    accepted.write(new_name.format(path=path, digest=hashlib.sha256(record.strip()).hexdigest()[:16]), record)
    delete(accepted, path)
    is_missed_until_restored(accepted, path)


@pytest.mark.parametrize("when", ["before", slow("together"), slow("after")])
def test_a_record_is_missed_though_git_has_its_folder_under_other_names_too(accepted, when):
    """A walk over objects names each one once, by whichever path it meets first."""
    team = accepted
    path = take_away(team)
    saved = shutil.copytree(team.path / "proposals", team.home / "saved")
    team.git("reset", "--quiet", "--hard")
    copies = ["archive", "zone"]
    steps = {
        "before": [copies, ["proposals"]],
        "together": [[*copies, "proposals"]],
        "after": [["proposals"], copies],
    }
    for folders in steps[when]:
        for folder in folders:
            shutil.copytree(saved, team.path / folder, dirs_exist_ok=True)
        team.commit()
    delete(team, path)
    is_missed_until_restored(team, path)


def loose(team, name):
    oid = team.git("rev-parse", name)
    return team.path / ".git" / "objects" / oid[:2] / oid[2:]


@pytest.mark.parametrize("part", ["blob", slow("tree"), "commit"])
def test_a_deleted_record_whose_object_is_gone_too_leaves_history_incomplete(accepted, part):
    path = take_away(accepted)
    commit = accepted.commit()
    delete(accepted, path)
    accepted.commit()
    accepted("status")
    accepted.git("commit-graph", "write", "--reachable")
    names = {"blob": f"{commit}:{path}", "tree": f"{commit}:{path.rpartition('/')[0]}", "commit": commit}
    loose(accepted, names[part]).unlink()
    accepted("require", "math", status=1).finding("history-incomplete")


def skip_in_commit_graph(team, commit):
    """Write git's commit-graph, and have it give this commit's parent to its child."""
    team.git("commit-graph", "write", "--reachable")
    file = team.path / ".git" / "objects" / "info" / "commit-graph"
    graph = bytearray(file.read_bytes())
    table = dict(struct.iter_unpack(">4sQ", graph[8 : 8 + 12 * graph[6]]))
    commits, size = sorted(team.git("rev-list", "--all").split()), len(commit) // 2
    parent_at = [table[b"CDAT"] + (size + 16) * row + size for row in range(len(commits))]
    own = parent_at[commits.index(commit)]
    for at in parent_at:
        if graph[at : at + 4] == struct.pack(">I", commits.index(commit)):
            graph[at : at + 4] = graph[own : own + 4]
    file.unlink()
    file.write_bytes(graph)
    assert commit not in team.git("rev-list", "HEAD")


def test_the_commit_graph_is_not_believed(accepted):
    path = take_away(accepted)
    commit = accepted.commit()
    delete(accepted, path)
    accepted.commit()
    skip_in_commit_graph(accepted, commit)
    is_missed_until_restored(accepted, path)


def test_what_was_never_a_record_here_may_be_deleted(accepted):
    team = accepted
    path = take_away(team)
    record = (team.path / path).read_bytes()
    team.git("reset", "--quiet", "--hard")
    others = {path: record.replace(b"A test", b"No test"), "registry/notes.json": "{}", "docs/a.json": record}
    for name, content in others.items():
        team.write(name, content)
    team.commit()
    team.git("rm", "--quiet", *others)
    team.commit()
    team.git("commit-graph", "write", "--reachable")
    assert team("require", "math")["id"] == team.claim
