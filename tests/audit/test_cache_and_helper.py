import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.auditing import CASES, FINGERPRINTS, SALT, audited, leaks

from coregov import progress
from coregov.holdout import sharing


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
    monkeypatch.setattr(sharing, "_cores", lambda: 2)


def test_what_the_helper_reads_counts_like_the_rest(leaky, shared, monkeypatch):
    helper, ours = sharing._helper, []
    leaky.write("msgspec.py", "raise SystemExit('the helper imported from the repository')")
    monkeypatch.chdir(leaky.path)

    @contextmanager
    def quick_helper(repo, index, blocks):
        with helper(repo, index, blocks) as arrived:
            deadline = time.monotonic() + 60
            while len(arrived) < len(blocks) and time.monotonic() < deadline:
                time.sleep(0.02)
            yield arrived

    scan_blocks = sharing.scan_blocks
    monkeypatch.setattr(sharing, "_helper", quick_helper)
    monkeypatch.setattr(
        sharing, "scan_blocks", lambda *job: (ours.append(block) or block for block in scan_blocks(*job))
    )
    assert leaks(audited(leaky)) == leaky.expected
    assert len(ours) == 1


@pytest.mark.parametrize("python", ["/no/such/python", shutil.which("false")])
def test_a_helper_that_fails_changes_no_answer(leaky, shared, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    assert leaks(audited(leaky)) == leaky.expected


def test_numpy_is_left_alone_without_holdouts_and_for_a_small_commit(leaky):
    leaky.write("new.txt", CASES[9])
    leaky.git("add", "new.txt")
    script = f"""
import sys
from coregov.holdout.audit import Repository, Scope, audit
repo = Repository.discover()
audit(repo, {SALT!r}, {{}}, Scope(refs=True))
staged = audit(repo, {SALT!r}, {{"lane": {FINGERPRINTS}}}, Scope(staged=True))
print(staged.sightings[0].cases, "numpy" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=leaky.path, text=True) == "(9,) False\n"
    )
