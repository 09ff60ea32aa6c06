"""Many games with no git. After each move, `verify` and `require` have to say what the model says."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from support.game import REQUIREMENTS, Game
from support.memory_driver import MemoryDriver
from support.player import MENDING, WEIGHTS, Player

# Another seed gives the long mode other games.
SEED = int(os.environ.get("COREGOV_GAMES_SEED", "0"))
MOVES_IN_A_GAME = 50

MOVES = [f"move: {name}" for name in (*WEIGHTS, *MENDING)]
VERBS = [
    *("add_evidence", "propose_promotion", "propose_license", "propose_change", "propose_amendment"),
    *("ratify", "retract", "seal_holdout", "rekey_holdout", "open_holdout", "drop_cases"),
]
# `require` passes; or no claim meets it; or `verify` fails.
ANSWERS = [f"{name}: {answer}" for name in REQUIREMENTS for answer in ("passes", "unmet", "fails")]
ERRORS = [
    f"verify fails: {why}" for why in ("forked", "lapsed", "leaked", "pin missing", "removed", "stranger")
]
LAPSES = [
    f"lapsed: {why}"
    for why in (
        *("evidence gone", "under the bar", "unreliable", "verdict"),
        *("out of service", "leaked", "read", "key exposed", "over budget"),
    )
]


def play(team, name, games):
    counts = Counter()
    for number in range(games):
        game = Game(MemoryDriver(team), counts)
        with game.logged():
            Player(game, Random(f"{name} {number}")).play(MOVES_IN_A_GAME)
    return counts


def rarer_than(least, counts, names):
    return {name: counts[name] for name in names if counts[name] < least}


def test_short_games_agree_with_the_model(in_memory):
    counts = play(in_memory, "short", games=20)
    assert not rarer_than(1, counts, [*VERBS, *ANSWERS])


@pytest.mark.slow
@pytest.mark.parametrize("part", range(10))
def test_a_tenth_of_100_000_moves_agrees_with_the_model(in_memory, part):
    counts = play(in_memory, f"{SEED} {part}", games=200)
    print(dict(sorted(counts.items())))
    assert counts["moves"] == 10_000
    assert not rarer_than(50, counts, [*VERBS, *ANSWERS])
    assert not rarer_than(10, counts, [*MOVES, *ERRORS, "scoring past the budget"])
    assert not rarer_than(1, counts, LAPSES)


def test_the_model_imports_nothing_of_coregov():
    program = (
        "import sys, support.model; print([name for name in sys.modules if 'coregov' in name.split('.')])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[1], capture_output=True)
    assert done.stdout.strip() == b"[]", done.stderr
