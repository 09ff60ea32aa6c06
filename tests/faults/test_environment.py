"""The installed command in unkind surroundings: an old git, a lost output, a read-only disk, Git LFS."""

import io
import os
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.children import clear
from support.shell import COREGOV, Result, Shell
from support.team import HOLDOUT, PUBLIC, Team, results

pytestmark = pytest.mark.flow

# Read on import, since the tests run with no variable of coregov's.
OLDEST_GIT = os.environ.get("COREGOV_OLDEST_GIT")
LEAK = HOLDOUT[19]["input"]
NOBODY = 65534


@pytest.fixture
def installed():
    return True


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A home folder whose git settings the test may change."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv(
        "GIT_CONFIG_GLOBAL", shutil.copy(os.environ["GIT_CONFIG_GLOBAL"], f"{home}/.gitconfig")
    )
    monkeypatch.setenv("HOME", str(home))
    return home


def git_commands(finding):
    return re.findall(r"`(git [^`]+)`", finding["hint"])


def follow(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr[:300]}"


def touch(file):
    """git looks inside a file, through its filter, only when the file's time has changed."""
    earlier = file.stat().st_mtime - 1000
    os.utime(file, (earlier, earlier))


def everything_in(folder):
    """The time of a folder tells of a file that was made in it and removed again."""
    paths = (folder, *folder.rglob("*"))
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def changed_since(before, folder):
    after = everything_in(folder)
    return sorted(str(path) for path in before.keys() | after.keys() if before.get(path) != after.get(path))


@pytest.fixture
def oldest_git(own_home, monkeypatch):
    """Puts git 2.31 first on PATH. It knows no GIT_CONFIG_GLOBAL, and finds its settings through HOME."""
    if not OLDEST_GIT:
        pytest.skip("COREGOV_OLDEST_GIT doesn't name the bin folder of git 2.31")
    monkeypatch.setenv("PATH", f"{OLDEST_GIT}{os.pathsep}{os.environ['PATH']}")
    assert Shell(own_home).git("--version").startswith("git version 2.31.")


def test_the_oldest_git_takes_a_claim_from_start_to_end(oldest_git, tmp_path):
    team = Team(tmp_path).start()
    team.seal()
    team.score()
    claim = team.propose()
    team("require", "math", status=1).finding("not-accepted")
    team.commit()
    team.installed = True
    team.by("bob", "ratify", claim, "--commit")
    assert team("require", "math")["id"] == claim
    assert team("show", "math")["commits"] == {"sums": team.git("rev-parse", "HEAD")}
    team("hook", "install")
    team.write("notes.txt", LEAK)
    with pytest.raises(AssertionError, match="holdout-leaked"):
        team.commit()


@pytest.mark.parametrize("name", [pytest.param("plain", marks=pytest.mark.slow), "a=b"])
def test_the_oldest_git_runs_no_clean_filter_of_the_repository(accepted, oldest_git, name):
    sprung, solver = accepted.home / "sprung", accepted.path / "solver/solve.py"
    accepted.write(".git/info/attributes", f"*.py filter={name}\n")
    accepted.git("config", f"filter.{name}.clean", f"tee {sprung}")
    touch(solver)
    accepted("require", "math")
    solver.write_text("VERSION = 2\n")
    accepted("require", "math", status=1).finding("stale")
    assert not sprung.exists()
    accepted.git("status")
    assert sprung.exists(), "the filter doesn't work"


def test_the_oldest_git_finds_a_leak_in_a_tree_that_a_ref_names(accepted, oldest_git):
    def name_a_tree(text):
        blob = accepted.git("hash-object", "-w", "--stdin", input=text.encode())
        inner = accepted.git("mktree", input=f"100644 blob {blob}\tnotes.txt\n".encode())
        accepted.git(
            "tag", "--force", "bare", accepted.git("mktree", input=f"040000 tree {inner}\tin\n".encode())
        )

    name_a_tree("Nothing secret")
    accepted("holdout", "audit")
    name_a_tree(LEAK)
    assert "in/notes.txt" in accepted("holdout", "audit", status=1).finding("holdout-leaked")["path"]


def test_the_oldest_git_can_follow_the_hint_for_a_partial_clone(accepted, oldest_git):
    for text in ("A first draft", "A second draft"):
        accepted.write("notes.txt", text)
        accepted.commit()
    accepted.git("config", "uploadpack.allowFilter", "true")
    clone = accepted.clone("--filter=blob:none")
    finding = clone("verify", status=1).finding("history-incomplete")
    for command in git_commands(finding):
        follow(command, clone.path)
    if not git_commands(finding):
        assert re.search("(?i)clone.* again without `--filter`", finding["hint"])
        clone = accepted.clone(name="again")
    clone("verify")


def with_lost_output(team, how, words):
    """The exit status, as a shell gives it, and standard error."""
    reader, writer = os.pipe()
    os.close(reader)
    redirection = {"full": ">/dev/full", "closed": ">&-", "unread": ""}[how]
    # Output that is buffered fails late, as the interpreter exits.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            ["sh", "-c", f'exec "$@" {redirection}', "sh", COREGOV, *words],
            cwd=team.path,
            env=env,
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr, done.stderr
    return 141 if done.returncode == -signal.SIGPIPE else done.returncode


NO_DEV_FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
lost_outputs = pytest.mark.parametrize("how", [pytest.param("full", marks=NO_DEV_FULL), "closed", "unread"])
MORE_OUTPUTS = ("verify --json", "require math", "status", "schema record", "verify --help", "--version")


@lost_outputs
@pytest.mark.parametrize(
    "typed",
    [
        "verify",
        "require math --json",
        "--help",
        *(pytest.param(each, marks=pytest.mark.slow) for each in MORE_OUTPUTS),
    ],
)
def test_a_lost_output_is_no_fault_of_the_repository(stages, how, typed):
    assert with_lost_output(stages("accepted"), how, typed.split()) in (0, 2, 141)


@lost_outputs
@pytest.mark.parametrize(
    "typed", ["require math", pytest.param("require math --json", marks=pytest.mark.slow)]
)
def test_a_lost_output_never_opens_the_gate(stages, how, typed):
    assert with_lost_output(stages("proposed"), how, typed.split()) in (1, 2, 141)


# The mounts are made in a namespace that ends with the command, and no other process sees them.
_READ_ONLY = """
for folder in "$HOME" /tmp /var/tmp /usr/tmp /dev/shm "$0"; do
  [ -d "$folder" ] || continue
  mount --rbind "$folder" "$folder" && mount -o remount,bind,ro "$folder" && [ ! -w "$folder" ] || exit 99
done
cd "$0" && exec "$@"
"""


@pytest.fixture
def in_container(own_home):
    """Runs a command where it can write neither to the repository, nor to HOME, nor to a temporary folder."""
    unshare = ["unshare", "--mount", "--propagation=private", *["--map-root-user"] * bool(os.geteuid())]
    env = {name: value for name, value in os.environ.items() if name not in ("TMPDIR", "TEMP", "TMP")}

    def start(folder, *command):
        script = [*unshare, "sh", "-c", _READ_ONLY, folder, *command]
        done = subprocess.run(script, env=env, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    if not shutil.which("unshare") or start(own_home, "true").status:
        pytest.skip("this system allows no read-only mounts in a namespace of one's own")
    assert "Read-only" in start(own_home, "mktemp").err
    return lambda team, *words: start(team.path, COREGOV, *words, "--json")


def forget(team):
    """Remove what coregov keeps in the git folder, so that nothing can be answered from it."""
    shutil.rmtree(team.path / ".git/coregov", ignore_errors=True)
    return team


@pytest.fixture(scope="module")
def archived(stages, tmp_path_factory):
    """A team whose history has a leak at the end of a zip file of 17 MiB."""
    team, packed = stages("accepted").copy(tmp_path_factory.mktemp("archived"), True), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("weights.bin", bytes(17 << 20))
        archive.writestr("log.txt", LEAK, zipfile.ZIP_DEFLATED)
    team.write("run.zip", packed.getvalue())
    team.commit("Add a run")
    team.git("rm", "--quiet", "run.zip")
    team.commit("Remove the run")
    return team


def test_a_claim_holds_in_a_read_only_container(accepted, in_container):
    clear(in_container(forget(accepted), "verify", "--key", accepted.key("alice")), 0)
    clear(in_container(accepted, "require", "math"), 0)


@pytest.mark.parametrize("typed", ["require math", pytest.param("verify", marks=pytest.mark.slow)])
def test_a_large_archive_is_searched_in_a_read_only_container(archived, in_container, typed):
    refused = in_container(forget(archived), *typed.split())
    clear(refused, 1)
    assert "run.zip!log.txt" in [each["path"] for each in refused["findings"]]
    assert refused.codes() == {"holdout-leaked"}


def test_the_gate_writes_nothing(accepted, own_home):
    touch(accepted.path / "solver/solve.py")
    repository, home = everything_in(forget(accepted).path), everything_in(own_home)
    accepted("verify", "--key", accepted.key("alice"))
    accepted("require", "math")
    assert changed_since(repository, accepted.path) + changed_since(home, own_home) == []


@pytest.mark.slow
def test_the_gate_writes_nothing_as_it_searches_a_large_archive(archived):
    before = everything_in(forget(archived).path)
    archived("require", "math", status=1).finding("holdout-leaked")
    assert changed_since(before, archived.path) == []


@pytest.mark.parametrize("folder", [pytest.param(".", marks=pytest.mark.slow), "solver"])
def test_a_repository_of_another_owner_has_a_hint_that_works(accepted, own_home, monkeypatch, folder):
    accepted.path = accepted.path.rename(accepted.home / "someone's repo")
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", str(NOBODY), accepted.path], check=True)
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    if accepted.git("rev-parse", "HEAD", check=False):
        pytest.skip("this git doesn't mind who owns a repository")
    here = Shell(accepted.path / folder, installed=True)
    [finding] = here("require", "math", status=2)["findings"]
    assert "`git config --global --add safe.directory " in finding["hint"]
    [command] = git_commands(finding)
    follow(command, here.path)
    assert accepted.git("config", "--global", "--get-all", "safe.directory") == str(accepted.path)
    here("require", "math")


def test_a_folder_that_is_no_repository_gets_another_hint(tmp_path):
    [finding] = Shell(tmp_path, installed=True)("verify", status=2)["findings"]
    assert git_commands(finding) == ["git init"]


@pytest.fixture
def weighted(request, stages, tmp_path, own_home):
    """A team with an accepted claim on a subject that has `weights`, a file in Git LFS."""
    if not shutil.which("git-lfs"):
        pytest.skip("Git LFS is not installed")
    team = stages("started").copy(tmp_path / "team")
    team.git("lfs", "install", {"local": "--local", "global": "--skip-repo"}[request.param])
    team.git("lfs", "track", "*.bin")
    team.weights = team.write("solver/weights.bin", b"\0\1" * 1000)
    touch(team.weights)
    team.commit()
    assert "oid sha256:" in team.git("show", "HEAD:solver/weights.bin")
    team.add("public", results(PUBLIC, 18))
    team.by("bob", "ratify", team.propose("benchmarked"))
    team.installed = True
    return team


GATE = ("require", "math", "--tier", "benchmarked")


@pytest.mark.parametrize("weighted", ["local", "global"], indirect=True)
def test_touching_an_lfs_file_is_no_change_but_editing_it_is(weighted):
    weights, content = weighted.weights, weighted.weights.read_bytes()
    touch(weights)
    weighted(*GATE)
    weights.chmod(0o755)
    assert "weights.bin" in weighted(*GATE, status=1).finding("stale")["message"]
    weights.chmod(0o644)
    weights.write_bytes(content[::-1])
    assert "weights.bin" in weighted(*GATE, status=1).finding("stale")["message"]
    weights.write_bytes(content)
    weighted.add("public", results(PUBLIC, 19))


@pytest.mark.parametrize("weighted", ["global", pytest.param("local", marks=pytest.mark.slow)], indirect=True)
def test_the_gate_writes_nothing_as_it_looks_at_an_lfs_file(weighted):
    weighted.weights.write_bytes(weighted.weights.read_bytes()[::-1])
    before = everything_in(weighted.path)
    weighted(*GATE, status=1).finding("stale")
    assert changed_since(before, weighted.path) == []
