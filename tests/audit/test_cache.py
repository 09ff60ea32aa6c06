import gzip
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from support import auditing
from support.auditing import CASES, FINGERPRINTS, SALT, leaks

from coregov import progress
from coregov.commands.audit_cache import cached_scan

audited = partial(auditing.audited, scan=cached_scan)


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


def test_what_was_not_read_in_full_is_read_again(leaky):
    damaged = gzip.compress(CASES[9].encode())[:-12]
    leaky.write("log.gz", damaged)
    leaky.commit()
    with bytes_read() as (totals, _):
        assert audited(leaky).not_read == audited(leaky).not_read != ()
    assert totals[1] == len(damaged)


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


def test_numpy_is_left_alone_without_holdouts_and_for_a_small_commit(leaky):
    leaky.write("new.txt", CASES[9])
    leaky.git("add", "new.txt")
    script = f"""
import sys
from coregov.verifier.audit import Repository, Scope, audit, read_history
repo = Repository.discover()
audit(repo, {SALT!r}, {{}}, read_history(repo, Scope(refs=True)))
staged = audit(repo, {SALT!r}, {{"lane": {FINGERPRINTS}}}, read_history(repo, Scope(staged=True)))
print(staged.sightings[0].cases, "numpy" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=leaky.path, text=True) == "(9,) False\n"
    )
