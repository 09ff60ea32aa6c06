"""A work tree that lacks records, or spells their folders another way, is no place to write new ones."""

import itertools
import shutil

import pytest
from support.team import HOLDOUT, PUBLIC, REGISTRY, Team, results
from support.variations import slow, slow_but
from support.ways_out import commands_in, follow, nothing_written
from support.writers import WRITERS, writer

FOLDERS = ("registry", "holdouts", "proposals")


def leave_out(team, *folders, how="cone"):
    # git leaves in place any file that seems to be edited, as those of a copied repository do.
    team.git("update-index", "--refresh")
    if how == "patterns":
        team.git("sparse-checkout", "set", "--no-cone", "/*", *(f"!/{folder}/" for folder in folders))
    elif how == "rm":
        for folder in folders:
            shutil.rmtree(team.path / folder, ignore_errors=True)
    else:
        kept = (folder for folder in ("solver", *FOLDERS) if folder not in folders)
        team.git("sparse-checkout", "set", "--cone", *["--sparse-index"] * (how == "sparse index"), *kept)
    assert not any((team.path / folder).exists() for folder in folders)


def mend(team, result, how):
    """Follow the hint of a refusal that is about records which aren't there."""
    assert result.status == 1, result.out
    if how == "rm":
        assert result.codes() <= {"history-incomplete", "record-removed"}
        follow(team, result.finding(min(result.codes()))["hint"])
    else:
        follow(team, result.finding("history-incomplete")["hint"], "git sparse-checkout add")


def init(team, **options):
    return team.by("alice", "init", "--as", "alice", "--from", team.registry_file(REGISTRY), **options)


@pytest.mark.parametrize("how", ["cone", "rm", slow("patterns"), slow("sparse index")])
@pytest.mark.parametrize(
    "folders", [FOLDERS, slow(("registry",)), slow(("holdouts", "proposals"))], ids="+".join
)
def test_init_keeps_the_root_and_the_pin_of_records_that_are_not_checked_out(accepted, folders, how):
    leave_out(accepted, *folders, how=how)
    with nothing_written(accepted):
        init(accepted, status=1)
    assert accepted.git("config", "coregov.trust") == accepted.root


@pytest.mark.parametrize("option", ["--sparse", "--no-checkout"])
def test_init_is_refused_in_a_clone_that_never_had_the_records_checked_out(accepted, option):
    team = accepted.clone(option)
    with nothing_written(team):
        init(team, status=1)


def test_the_documented_restart_works(accepted):
    accepted.git("rm", "-rf", "--ignore-unmatch", *FOLDERS)
    root = init(accepted)["id"]
    accepted.git("commit", "--message", "Start a new registry")
    assert accepted("verify")["root"] == root != accepted.root
    assert accepted("require", "math", status=1).codes() == {"not-accepted"}


@pytest.mark.parametrize(
    ("folder", "how"),
    [
        *((folder, "cone") for folder in FOLDERS),
        slow("proposals", "rm"),
        ("holdouts", "rm"),
        ("proposals/evidence", "patterns"),
        slow("registry", "rm"),
        slow("proposals/evidence", "rm"),
        slow("proposals", "sparse index"),
    ],
)
def test_a_split_leak_is_not_missed_for_want_of_records(accepted, folder, how):
    team, seen = accepted, results((HOLDOUT if folder == "holdouts" else PUBLIC)[:5], 5)
    leave_out(team, folder, how=how)
    with nothing_written(team):
        refused = team.add("dev", seen, status=None)
    mend(team, refused, how)
    team.add("dev", seen, status=1).finding("split-leak")
    team.add("dev", [{"input": "What is one and one?", "correct": True}])
    team("require", "math")


def writer_cases():
    for name in WRITERS[1:]:
        # These two start from a registry alone.
        for folder in FOLDERS[:1] if name in ("seal", "run") else FOLDERS:
            for how in ("cone", "rm"):
                quick = (folder, how) == ("holdouts", "cone") and name in ("retract", "announce")
                yield (pytest.param if quick else slow)(name, folder, how)


@pytest.mark.parametrize(("name", "folder", "how"), list(writer_cases()))
def test_each_writer_is_refused_until_the_records_are_back(stages, tmp_path, name, folder, how):
    team, command = writer(name, stages, tmp_path)
    leave_out(team, folder, how=how)
    with nothing_written(team):
        refused = team.run(*command)
    mend(team, refused, how)
    done = team.run(*command)
    assert done.status == 0, done.out


def test_a_sparse_checkout_with_all_the_records_works(scored):
    scored.write("docs/index.md", "# Docs\n")
    scored.commit()
    leave_out(scored, "docs")
    scored.add("public", results(PUBLIC, 19), "--system", "rival")
    scored.by("bob", "ratify", scored.propose())
    scored("require", "math")


@pytest.mark.parametrize("how", ["cone", "rm"])
def test_open_cases_that_are_not_checked_out_are_not_sealed(tmp_path, how):
    """These are too short for the audit, so only the lane's own file can tell."""
    short = [{"input": f"{number} + 1?", "answer": str(number + 1)} for number in range(5)]
    team = Team(tmp_path)
    team.write_rows("data/public.jsonl", short)
    team.start(REGISTRY.replace("[domains", 'cases = { public = "data/public.jsonl" }\n[domains'))
    leave_out(team, "data", how=how)
    with nothing_written(team):
        team.seal([*HOLDOUT, *short], status=1).finding("split-leak")
    team.seal(HOLDOUT)


@pytest.mark.parametrize(
    ("folder", "where"),
    slow_but(
        itertools.product(
            ["Registry", "Holdouts", "PROPOSALS"], ["on disk", "committed", "only in the index"]
        ),
        ("Registry", "committed"),
        ("Holdouts", "on disk"),
        ("PROPOSALS", "only in the index"),
    ),
)
def test_init_refuses_a_folder_that_some_disks_take_for_one_of_its_own(tmp_path, folder, where):
    team = Team(tmp_path)
    team.git("init", "--quiet")
    team.write("solver/solve.py", "VERSION = 1\n")
    team.write("solver/Registry/models.py", "MODELS = []\n")
    team.commit()
    team.write(f"{folder}/models.py", "MODELS = []\n")
    if where != "on disk":
        team.commit()
    if where == "only in the index":
        leave_out(team, folder)
    with nothing_written(team):
        refused = init(team, status=None)
    [finding] = refused["findings"]
    assert refused.status and finding["path"] == folder
    if commands_in(finding["hint"], ("git ", "mv ")):
        follow(team, finding["hint"], ("git ", "mv "))
    else:
        team.git("sparse-checkout", "disable")
        (team.path / folder).rename(team.path / "renamed")
        team.commit()
    assert init(team)["id"] == team("verify")["root"]
