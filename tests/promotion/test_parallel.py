"""The forked children only save time: the answers are the same, even if they die."""

import subprocess
import sys

import pytest

from coregov.verifier.records.proposals import Retraction

SCRIPT = """
import os, sys
from coregov import parallel

parallel.allow()
parent, dies = os.getpid(), sys.argv[1] == "dies"

def even(number):
    if dies and os.getpid() != parent and number < 900:
        os._exit(1)
    return number % 2 == 0

assert parallel.each_holds(even, range(1000)) == [True, False] * 500
assert parallel.each_holds(even, range(1000), meanwhile=lambda: 1 / 0) == [True, False] * 500
assert parallel.each_holds(even, []) == []
assert parallel.mapped(even, range(9001, 0, -1)) == [False, True] * 4500 + [False]
with parallel.ahead(lambda: [even(0)] * 100_000) as result:
    assert result() == [True] * 100_000
with parallel.ahead(lambda: bytes(10**7)):
    pass
try:
    with parallel.ahead(lambda: 1 / 0) as result:
        result()
except ZeroDivisionError:
    print("raised in the parent")
"""


@pytest.mark.parametrize("child", ["lives", "dies"])
def test_the_answers_do_not_depend_on_the_child(child):
    done = subprocess.run([sys.executable, "-c", SCRIPT, child], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("raised in the parent\n", "")


def test_one_bad_signature_among_hundreds_is_found(accepted):
    records = [accepted.forge("bob", Retraction(accepted.claim, f"Reason {number}")) for number in range(250)]
    for record in (min(records, key=lambda each: each.path), max(records, key=lambda each: each.path)):
        accepted.write(record.path, record.to_bytes().replace(b"Reason", b"Season"))
    assert [each["code"] for each in accepted("verify", status=1)["findings"]] == ["bad-signature"] * 2
