import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.auditing import CASES, FINGERPRINTS, SALT, audited, leaks
from support.shell import Shell

from coregov import parallel, progress
from coregov.commands.audit_file import audit_file
from coregov.verifier import sharing


@pytest.fixture
def leaky(repo):
    for row in range(3):
        repo.write(f"{row}.txt", CASES[row])
    repo.expected = [(repo.commit(), "0.txt", (0,))]
    repo.expected += [(repo.expected[0][0], f"{row}.txt", (row,)) for row in (1, 2)]
    return repo


@contextmanager
def bytes_read(on_advance=lambda: None):
    """The totals that the progress display is given, and then each step."""
    totals, steps = [], []

    @contextmanager
    def display(label, total):
        totals.append(total)
        yield lambda units: (steps.append(units), on_advance())

    with progress.shown_by(display):
        yield totals, steps


def test_a_second_audit_reads_only_new_objects(leaky):
    with bytes_read() as (totals, steps):
        assert leaks(audited(leaky)) == leaks(audited(leaky)) == leaky.expected
        leaky.write("new.txt", CASES[9])
        leaky.git("add", "new.txt")
        assert leaks(audited(leaky)) == [*leaky.expected, (None, "new.txt", (9,))]
    assert totals[0] > 0 and totals[1:] == [0, len(CASES[9])] and sum(steps) == sum(totals)


def test_the_cache_of_other_cases_is_not_used(leaky):
    assert leaks(audited(leaky, fingerprints=FINGERPRINTS[10:])) == []
    assert leaks(audited(leaky)) == leaky.expected
    assert [rows for *_, rows in leaks(audited(leaky, fingerprints=FINGERPRINTS[::-1]))] == [
        (79,),
        (78,),
        (77,),
    ]


@pytest.mark.parametrize("damage", ["emptied", "cut", "garbled", "swapped", "unwritable"])
def test_a_damaged_cache_changes_no_answer(leaky, damage):
    folder = leaky.path / ".git" / "coregov" / "audit"
    audited(leaky, fingerprints=FINGERPRINTS[10:])
    (other,) = folder.iterdir()
    audited(leaky)
    (path,) = set(folder.iterdir()) - {other}
    data, tile = path.read_bytes(), FINGERPRINTS[0][:16].encode()
    assert tile in data
    if damage == "unwritable":
        shutil.rmtree(folder)
        folder.write_text("")
    else:
        changed = {
            "emptied": b"",
            "cut": data[:-9],
            "garbled": data.replace(tile, tile[::-1]),
            "swapped": other.read_bytes(),
        }
        path.write_bytes(changed[damage])
    found = audited(leaky)
    assert leaks(found) == leaky.expected and found.sightings[0].shares == (1.0,)


def test_audits_at_once_agree(leaky):
    with ThreadPoolExecutor(4) as pool:
        assert list(map(leaks, pool.map(audited, [leaky] * 4))) == [leaky.expected] * 4


@pytest.fixture
def shared(monkeypatch):
    monkeypatch.setattr(sharing, "BLOCK_BYTES", 1)
    monkeypatch.setattr(sharing, "WORTH_SHARING", 0)
    monkeypatch.setattr(parallel, "_allowed", True)
    # A test runner may have threads of its own, which the child never needs.
    monkeypatch.setattr(parallel.threading, "active_count", lambda: 1)


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert path.exists()


@pytest.mark.parametrize("child", ["finishes", "dies"])
def test_the_child_reads_its_share_or_else_the_parent_does(leaky, shared, monkeypatch, tmp_path, child):
    parent, scan_blocks, ours = os.getpid(), sharing.scan_blocks, []

    def with_a_slow_parent(repo, index, blocks, advance):
        for number, outcome in enumerate(scan_blocks(repo, index, blocks, advance)):
            if os.getpid() == parent:
                wait_for(tmp_path / "met")
                ours.append(outcome)
            elif number == len(blocks) - 2:
                (tmp_path / "met").touch()
                if child == "dies":
                    os._exit(1)
            yield outcome

    monkeypatch.setattr(sharing, "scan_blocks", with_a_slow_parent)
    with bytes_read() as (totals, steps):
        assert leaks(audited(leaky)) == leaky.expected
    assert (len(ours) > 1) == (child == "dies")
    assert sum(steps) >= sum(totals)


def test_a_walk_in_a_child_notices_a_lost_blob(repo, shared):
    oid = repo.git("hash-object", repo.write("a.txt", "Harmless"))
    repo.commit()
    cases = Shell(repo.path.parent).write_rows("cases.jsonl", [{"input": CASES[5]}])
    assert not audit_file(cases, directory=repo.path).findings
    (repo.path / ".git" / "objects" / oid[:2] / oid[2:]).unlink()
    assert [each.code for each in audit_file(cases, directory=repo.path).findings] == ["history-incomplete"]


def test_an_audit_that_is_not_wanted_leaves_no_process(leaky, shared, monkeypatch, tmp_path):
    scan_blocks = sharing.scan_blocks

    def stuck(repo, index, blocks, advance):
        for _ in scan_blocks(repo, index, blocks, advance):
            (tmp_path / f"{os.getpid()}.pid").touch()
            if len(list(tmp_path.glob("*.pid"))) == 2:
                (tmp_path / "both").touch()
            time.sleep(60)
        yield

    monkeypatch.setattr(sharing, "scan_blocks", stuck)
    with parallel.ahead(lambda: audited(leaky)):
        wait_for(tmp_path / "both")
    for path in tmp_path.glob("*.pid"):
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.stem), 0)


def test_numpy_is_left_alone_without_holdouts_and_for_a_small_commit(leaky):
    leaky.write("new.txt", CASES[9])
    leaky.git("add", "new.txt")
    script = f"""
import sys
from coregov.verifier.audit import Repository, Scope, audit
repo = Repository.discover()
audit(repo, {SALT!r}, {{}}, Scope(refs=True))
staged = audit(repo, {SALT!r}, {{"lane": {FINGERPRINTS}}}, Scope(staged=True))
print(staged.sightings[0].cases, "numpy" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=leaky.path, text=True) == "(9,) False\n"
    )
