"""A repository with records of every kind, and ways to change JSON values at random."""

import copy
import json
import os
import signal
from contextlib import contextmanager

from hypothesis import HealthCheck, settings

from coregov.verifier.records import layout
from coregov.verifier.records.trials import Rerun, Trial
from support.practice import convergent_row
from support.team import HOLDOUT, PUBLIC, results

# COREGOV_FUZZ=50 runs fifty times as many examples, and new ones each time.
_TIMES = int(os.environ.get("COREGOV_FUZZ", "1"))

TEXTS = [
    "",
    " ",
    "0",
    "-1",
    "007",
    "²",
    "*",
    ".",
    "..",
    "/",
    "a" * 64,
    "a/" * 4000,
    "\0",
    "\ud800",
    "é",
    "1/0",
    "1e999",
    "[",
    "AAAA",
    "=",
]
NUMBERS = [
    0,
    1,
    -1,
    2,
    19,
    20,
    1000,
    10**7,
    2**31,
    2**63,
    10**400,
    0.0,
    -0.0,
    0.5,
    1.0,
    1e-320,
    1e308,
    1 - 1e-16,
]
OTHERS = [None, True, False, [], {}, [[]], [None], {"": {}}, {"n": 0}]


def examples(count):
    return settings(
        max_examples=count * _TIMES,
        derandomize=_TIMES == 1,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@contextmanager
def no_hang(seconds=10):
    """Counts CPU time, so a busy machine makes no difference."""

    def stop(*_):
        raise AssertionError("this doesn't end")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def places(value):
    """Each member at any depth, as its container and its key."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def make_odd(value, draw, known):
    """Change one member in place, and say how. `known` maps a field's name to values seen under it."""
    parent, path = value, []
    while True:
        key = draw.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        old, path = parent[key], [*path, key]
        if not (old and isinstance(old, dict | list)) or draw.random() < 0.15:
            break
        parent = old
    alike = TEXTS if isinstance(old, str) else NUMBERS if isinstance(old, int | float) else OTHERS
    how = draw.choice(["alike"] * 4 + ["seen"] * 3 + ["any", "remove", "add", "add"])
    if how == "remove" and len(parent) > 1:
        del parent[key]
        return f"{path} removed"
    if how == "add" and isinstance(parent, list):
        parent.append(copy.deepcopy(old))
        return f"{path} repeated"
    if how == "add":
        key = draw.choice([*known, *TEXTS[:5]])
    pool = alike if how == "alike" else known.get(key) if how != "any" else None
    parent[key] = copy.deepcopy(draw.choice(pool or TEXTS + NUMBERS + OTHERS))
    return f"{[*path[:-1], key]} = {parent[key]!a:.100}"


def values_by_name(documents):
    known = {}
    for parent, key in places(list(documents)):
        if isinstance(key, str) and len(key) < 30:
            known.setdefault(key, {})[json.dumps(parent[key])] = parent[key]
    return {key: list(values.values()) for key, values in known.items()}


def record_files(team):
    files = (
        file
        for folder in layout.FOLDERS
        for file in (team.path / folder).rglob("*.json")
        if file.parent.name != "rows"
    )
    return {file.relative_to(team.path).as_posix(): file.read_bytes() for file in sorted(files)}


def with_every_kind(team):
    """Take a team that has an accepted claim, and have it write each other kind of record."""
    for split, rows in (("public", PUBLIC), ("holdout", HOLDOUT)):
        team.add(split, results(rows, 2), "--system", "old")
    team.add("practice", [{"input": f"Sum {row}", "class": "add", "outcome": "correct"} for row in range(40)])
    team.add("practice", [convergent_row(boxes) | {"outcome": "correct"} for boxes in (2, 3)])
    team.add(
        "public",
        {"accuracy": 0.9, "by_class": {"add": {"n": 2, "correct": 2, "refused": 0, "fabricated": 0}}},
        "--system",
        "other",
    )
    team.by("ci", "propose", "change", "sums", "--baseline", "old")
    team.by("ci", "propose", "license", "sums")
    team.by("bob", "ratify")
    team.by("bob", "retract", team.propose("benchmarked"), "--why", "Too low")
    team.by("bob", "retract", team.add("dev", [{"id": "d", "score": 0.5}])["id"], "--why", "A mistake")
    team.amend('remove = ["reviewers.bob"]\n[policy]\nquorum = 2\n')
    team.write("notes.txt", HOLDOUT[19]["input"])
    team.commit()
    team.by("alice", "holdout", "drop", "sums", "--why", "Pasted")
    team.by("alice", "holdout", "open", "sums", "--why", "To look")
    team.forge("ci", Trial("sums", "0" * 64, "determinism", "public", "0" * 64, runs=(Rerun(1, "0" * 64),)))
    team.commit()
    team("verify")
    return team
