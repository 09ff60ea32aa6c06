"""Weights that git doesn't hold: their checksums, and each command that checks the real files."""

import hashlib
import shutil
import subprocess

import pytest
from support.team import PUBLIC, REGISTRY, Team, results

import coregov

WITH_WEIGHTS = REGISTRY.replace(
    'subject = ["solver/"]', 'subject = ["solver/"]\nartifacts = ["solver/weights"]'
)
FILES = {"config.json": "{}", "a/b.bin": "deep", "a-b.bin": "beside"}
BENCHMARKED = ("require", "math", "--tier", "benchmarked")
CHANGES = {
    "has a changed a/b.bin": lambda folder: (folder / "a/b.bin").write_text("Deep"),
    "has the extra adapter.bin": lambda folder: (folder / "adapter.bin").touch(),
    "lacks config.json": lambda folder: (folder / "config.json").unlink(),
    "is missing": shutil.rmtree,
    "is no file, or is a broken link": lambda folder: (folder / "gone").symlink_to("nowhere"),
}


def earn(team):
    team("checksum", "sums", "--commit")
    team.add("public", results(PUBLIC, 18))
    team.by("bob", "ratify", team.propose("benchmarked"))
    team.commit()
    return team


def with_weights(home, registry=WITH_WEIGHTS, ignored="weights\n"):
    team = Team(home)
    team.write(".gitignore", ignored)
    for name, content in FILES.items():
        team.write(f"solver/weights/{name}", content)
    return team.start(registry)


@pytest.fixture(scope="module")
def earned_once(tmp_path_factory):
    return earn(with_weights(tmp_path_factory.mktemp("weights")))


@pytest.fixture
def earned(earned_once, tmp_path):
    return earned_once.copy(tmp_path / "earned")


def test_the_checksums_are_those_that_sha256sum_reads(earned):
    subprocess.run(
        ["sha256sum", "--check", "--strict", "weights.sha256"], cwd=earned.path / "solver", check=True
    )
    assert earned.git("ls-files", "solver").split() == ["solver/solve.py", "solver/weights.sha256"]


def test_the_digest_is_of_the_raw_digests_in_order_of_the_paths_parts(earned):
    in_order = (
        hashlib.sha256(FILES[name].encode()).digest() for name in ("a/b.bin", "a-b.bin", "config.json")
    )
    digest = hashlib.sha256(b"".join(in_order)).hexdigest()
    assert earned("show", "math")["artifacts"] == {"solver/weights": digest}
    earned.write("solver/weights/.gitattributes", "")
    assert coregov.checksum("sums", directory=earned.path).digests == {"solver/weights": digest}


@pytest.mark.parametrize("cause", CHANGES)
def test_other_files_fail_require_and_recording_wherever_they_lie(earned, cause):
    here, served = earned.path / "solver/weights", earned.home / "served"
    shutil.copytree(here, served)
    earned(*BENCHMARKED, "--artifact", served)
    CHANGES[cause](served)
    assert (
        cause in earned(*BENCHMARKED, "--artifact", served, status=1).finding("artifact-mismatch")["message"]
    )
    earned.add("public", results(PUBLIC, 19), "--artifact", served, status=1)
    earned(*BENCHMARKED)
    CHANGES[cause](here)
    assert earned(*BENCHMARKED, status=1).codes() == {"artifact-mismatch"}
    assert earned(*BENCHMARKED, "--subject", "HEAD", status=1).codes() == {"artifact-mismatch"}
    assert earned.add("public", results(PUBLIC, 19), status=1).codes() == {"artifact-mismatch"}


def test_a_clone_with_no_weights_verifies_and_can_judge_the_code_alone(earned):
    clone = earned.clone()
    clone("verify")
    assert clone(*BENCHMARKED, status=1).codes() == {"artifact-mismatch"}
    assert "Holds for the code alone" in clone.run(*BENCHMARKED, "--no-artifacts").out
    clone(*BENCHMARKED, "--artifact", f"solver/weights={earned.path / 'solver/weights'}")
    clone(*BENCHMARKED, "--artifact", earned.path, "--no-artifacts", status=2)


def test_new_weights_make_the_claim_stale_and_the_old_revision_needs_the_old_ones(earned):
    old, before = (
        shutil.copytree(earned.path / "solver/weights", earned.home / "old"),
        earned.git("rev-parse", "HEAD"),
    )
    earned.write("solver/weights/a/b.bin", "retrained")
    earned("checksum", "sums", "--commit")
    assert earned(*BENCHMARKED, status=1).codes() == {"stale"}
    assert earned(*BENCHMARKED, "--subject", before, status=1).codes() == {"artifact-mismatch"}
    earned(*BENCHMARKED, "--subject", before, "--artifact", old)


def test_a_snapshot_of_links_and_a_downloads_bookkeeping_are_the_same_weights(earned):
    snapshot = earned.home / "snapshot"
    for name in FILES:
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).symlink_to(earned.path / "solver/weights" / name)
    (snapshot / ".cache/huggingface").mkdir(parents=True)
    (snapshot / ".cache/huggingface/a.metadata").touch()
    earned(*BENCHMARKED, "--artifact", snapshot)
    (snapshot / "loop").symlink_to(".")
    earned(*BENCHMARKED, "--artifact", snapshot, status=1)


def test_one_file_can_be_an_artifact_and_each_of_several_has_to_be_named(tmp_path):
    two = WITH_WEIGHTS.replace('["solver/weights"]', '["solver/weights/a/", "solver/weights/a-b.bin"]')
    team = earn(with_weights(tmp_path, two, "config.json\n*.bin\n"))
    copy = shutil.copy(team.path / "solver/weights/a-b.bin", team.home / "other name")
    team(*BENCHMARKED, "--artifact", f"solver/weights/a-b.bin={copy}")
    assert "NAME=PATH" in team(*BENCHMARKED, "--artifact", copy, status=2).finding("bad-input")["hint"]


def test_a_place_for_an_artifact_that_the_claim_lacks_is_no_pass(accepted):
    accepted("require", "math", "--artifact", accepted.home, status=2)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_under_git_lfs_the_content_counts_and_a_pointer_does_not(tmp_path):
    team = Team(tmp_path)
    team.git("init", "--quiet")
    team.git("lfs", "install", "--local")
    team.git("lfs", "track", "*.bin")
    earn(with_weights(tmp_path, ignored=""))(*BENCHMARKED)
    clone = team.clone("--config", "filter.lfs.smudge=", "--config", "filter.lfs.process=")
    assert clone(*BENCHMARKED, status=1).codes() == {"artifact-mismatch"}


@pytest.mark.parametrize("text", ["", "not a checksum\n", f"{'0' * 64}  ../elsewhere\n"])
def test_checksums_that_list_nothing_of_the_artifact_let_nothing_be_recorded(earned, text):
    earned.write("solver/weights.sha256", text)
    earned.commit()
    assert earned.add("public", results(PUBLIC, 19), status=1).codes() == {"artifact-mismatch"}


def test_before_there_are_checksums_the_hint_says_how_to_get_them(tmp_path):
    refused = with_weights(tmp_path).add("public", results(PUBLIC, 18), status=1)
    assert "coregov checksum" in refused.finding("bad-subject")["hint"]


def test_a_large_ignored_file_that_is_no_artifact_draws_a_warning(earned):
    earned.write("solver/weights/a/b.bin", bytes(2_000_000))
    assert "unlisted-artifact" not in earn(earned)(*BENCHMARKED).codes("warning")
    earned.write("solver/more/weights", bytes(2_000_000))
    assert earned(*BENCHMARKED).finding("unlisted-artifact")["path"] == "solver/more/weights"
    assert "unlisted-artifact" in earned.add("public", results(PUBLIC, 19)).codes("warning")


def test_weights_that_a_harness_changes_under_holdout_exec_are_noticed(earned):
    earned.seal()
    scoring = """sed 's/"answer"/"correct": true, "a"/' {cases} > {out}/r.jsonl"""
    script = f"echo more >> solver/weights/a/b.bin; {scoring}"
    refused = earned.by("alice", "holdout", "exec", "sums", "--", "sh", "-c", script, status=1)
    assert refused.codes() == {"artifact-mismatch"}
