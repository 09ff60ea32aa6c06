"""Games in real repositories, through the command line. At the end, the hints have to mend what is wrong."""

import functools
import os
from collections import Counter
from random import Random

import pytest
from support.game import REQUIREMENTS, Game
from support.git_driver import GitDriver
from support.hints import follow_hints
from support.player import Player

pytestmark = pytest.mark.flow

SEED = int(os.environ.get("COREGOV_GAMES_SEED", "0"))

ENACT = ("enact",)
SCORES = [("record", "public", 12), ("record", "holdout", 12)]
AUDITED = [("seal", 0), *SCORES, ("propose", "promotion", "audit-passed"), ("ratify",)]
BENCHMARKED = [SCORES[0], ("propose", "promotion", "benchmarked"), ("ratify",)]
# Each has the requirements that it asks about, moves that lead up to it, its own moves, and the error that
# they end in. Asking about everything after every move is left to the long games.
STORIES = {
    "a claim outlives a rekey and a reading, but not a higher bar": (
        ["audit-passed"],
        [*AUDITED[:1], SCORES[0], ("record", "holdout", 11), AUDITED[3]],
        [("ratify",), ("rekey",), ("read",), ("amend", "bar", 0.95), ENACT],
        "threshold",
    ),
    "practice earns a license, and then takes it away": (
        ["license", "license to serve"],
        [("practice", 1, 12, "even"), ("propose", "license", "even"), ("ratify",), SCORES[0]],
        [
            ("practice", 2, 12, "even"),
            ("propose", "license", "even"),
            ("ratify",),
            ("practice", 2, 1, "even", "wrong"),
        ],
        "threshold",
    ),
    "a change holds against its own baseline, until the budget is cut": (
        ["change", "change against a revision"],
        [("seal", 0), ("record", "public", 4), ("record", "holdout", 4), ("code", "v2"), *SCORES],
        [("propose", "change", "v1"), ("ratify",), ("amend", "budget", 1), ENACT],
        "holdout-accessed",
    ),
    "a leak on another branch is squashed in": (
        ["audit-passed"],
        [*AUDITED, ("switch",), ("switch",), ("leak", 0)],
        [("switch",), ("squash",)],
        "holdout-leaked",
    ),
    "a fork is hidden by the pin, and shows again": (
        ["benchmarked"],
        [
            *BENCHMARKED,
            ("switch",),
            ("amend", "rotate", "bob"),
            ENACT,
            ("switch",),
            ("amend", "bar", 0.7),
            ENACT,
        ],
        [("merge",), ("pin", "newest"), ("pin", "root")],
        "registry-fork",
    ),
    "a retraction is reverted": (
        ["benchmarked"],
        BENCHMARKED[:-1],
        [("ratify",), ("retract",), ("revert", 0)],
        "record-removed",
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_a_story_agrees_with_the_model(founded, tmp_path, story):
    asked, before, moves, error = STORIES[story]
    game, random = Game(GitDriver(founded.copy(tmp_path))), Random(0)
    player = Player(game, random, functools.partial(game.check, asked))
    with game.logged():
        Player(game, random, game.commit).follow(before)
        player.follow(moves)
        follow_hints(player)
    assert game.counts[f"a hint mends {error}"] and not game.counts["refused"]
    assert all(game.counts[f"{name}: passes"] and game.counts[f"{name}: fails"] for name in asked)


def play(team, seed, moves, counts):
    game = Game(GitDriver(team), counts)
    player = Player(game, Random(seed))
    with game.logged():
        player.play(moves)
        follow_hints(player)


def test_a_short_game_agrees_with_the_model(founded, tmp_path):
    play(founded.copy(tmp_path), SEED, 6, counts := Counter())
    assert counts["moves"] == 6


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_long_games_agree_with_the_model(founded, tmp_path, part):
    counts = Counter()
    for number in range(3):
        play(founded.copy(tmp_path / str(number)), f"{SEED} {part} {number}", 50, counts)
    print(dict(sorted(counts.items())))
    assert counts["moves"] == 150 and any(counts[f"{name}: passes"] for name in REQUIREMENTS)
