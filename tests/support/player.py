"""Choosing moves. Left to chance, a team would earn few claims, and would stay in the first failing state.

So it follows plans, which other moves interrupt, and it mends what the model says is wrong.
"""

from collections import deque

from support.game import SYSTEM
from support.moves import VERSIONS, Moves

WEIGHTS = {
    "code": 3,
    "record": 4,
    "record_a_system": 2,
    "practice": 3,
    "propose": 4,
    "ratify": 3,
    "retract": 2,
    "withdraw": 2,
    "amend": 8,
    "compromise": 2,
    "enact": 1,
    "pin": 3,
    "sign_by_hand": 3,
    "propose_by_hand": 4,
    "ratify_by_hand": 1,
    "amend_by_hand": 1,
    "seal": 2,
    "rekey": 2,
    "read": 2,
    "leak": 3,
    "drop": 1,
    "retire": 1,
    "switch": 5,
    "merge": 3,
    "squash": 2,
    "revert": 2,
}
MENDING = ["restore", "delete_strangers", "join"]
_ENACT = [("enact",)] * 2
_RATIFY = [("ratify",)] * 2
_FOLLOWED_BY = {
    **dict.fromkeys(["amend", "compromise"], _ENACT),
    "join": _ENACT * 2,
    "propose": _RATIFY,
    "propose_by_hand": [("ratify_by_hand",)] * 2,
}
# Steps that bear on any claim, and on one of each kind.
_THREATS = [("record",), ("withdraw",), ("compromise",), ("amend", "quorum", 2), ("amend", "rotate")]
_TO_A_HOLDOUT = [
    *[("read",), ("rekey",), ("seal",), ("leak",), ("leak",), ("retire",), ("compromise", "holder")],
    *[("amend", "budget", 1), ("amend", "budget", 2), ("record_a_system", "holdout")],
]
_THREATS_TO = {
    "promotion": [*_TO_A_HOLDOUT, ("amend", "bar")],
    "change": [*_TO_A_HOLDOUT, ("amend", "rule"), ("record_a_system",)],
    "license": [("practice",), ("practice",), ("practice",), ("amend", "theta"), ("amend", "theta")],
}


class Player:
    """A step is the name of a move, and its arguments. `check` is called after each move."""

    def __init__(self, game, random, check=None):
        self.game, self.random, self.check = game, random, check or game.check
        self.moves, self.plan, self.urgent = Moves(game, random), deque(), deque()

    def step(self, name, *arguments):
        """Gives whether there was a move to make."""
        if getattr(self.moves, name)(*arguments) is False:
            return False
        self.game.counts.update(["moves", f"move: {name}"])
        self.check()
        return True

    def follow(self, script):
        for step in script:
            assert self.step(*step), f"nothing to do for {step}"

    def play(self, count):
        while count:
            step = self._choose()
            if self.step(*step):
                count -= 1
                self.urgent.extend(self._sequel(step[0]))

    def _sequel(self, move):
        chance = self.random.random()
        if move == "propose" and chance < 0.2 and "pending" in self.game.view.states.values():
            # A quorum that comes after an event isn't spared by it. `ratify` would refuse to give one.
            event = self.moves.pick([("leak", 0), ("leak", 1), ("leak", 2), *_TO_A_HOLDOUT[:3]])
            return [event, *_FOLLOWED_BY["propose_by_hand"]]
        return _FOLLOWED_BY.get(move, ()) if chance < 0.9 else ()

    def _choose(self):
        chance, errors = self.random.random, self.game.view.errors
        if self.urgent and chance() < 0.9:
            return self.urgent.popleft()
        if errors and chance() < 0.6:
            return self._mend(self.moves.pick(sorted(errors)))
        if not self.plan and chance() < 0.2:
            self.plan.extend(self._new_plan())
        if self.plan and chance() < 0.8:
            return self.plan.popleft()
        return tuple(self.random.choices(list(WEIGHTS), WEIGHTS.values()))

    def _mend(self, error):
        view, moves = self.game.view, self.moves
        match error:
            case "pin missing":
                return "pin", "in force"
            case "forked":
                return moves.pick([("join",), ("join", True), ("pin", "newest")])
            case "lapsed":
                return "retract", moves.recent(view.failing)
        return ({"removed": "restore", "stranger": "delete_strangers", "leaked": "drop"}[error],)

    def _new_plan(self):
        pick = self.moves.pick
        goal = pick([*["promotion"] * 3, *["license", "v1", SYSTEM] * 2, "fork"])
        if goal == "fork":
            return [("switch",), ("amend",), ("switch",), ("amend",), (pick(["merge", "squash"]),)]
        groundwork, claim = self._earning(goal)
        threats = [pick(_THREATS + _THREATS_TO[claim[-1][1]]) for _ in range(pick([1, 2]))]
        if self.random.random() < 0.6:
            return [*groundwork, *claim, *threats]
        # What happens on one branch can't spare or keep a claim that gets its quorum on the other.
        apart = [("switch",)] * (1 if self.game.other else 2)
        return [*groundwork, *apart, *threats, ("switch",), *claim, (pick(["merge", "squash"]),)]

    def _earning(self, goal):
        """The steps that prepare a claim, and those that make it."""
        pick, view = self.moves.pick, self.game.view
        seal = [("seal", 0)] * (not view.in_service() or self.random.random() < 0.15)
        version = pick(VERSIONS[1:] if goal == "v1" else [view.branch.code, view.branch.code, *VERSIONS[1:]])
        code = [("code", version)] * (version != view.branch.code or goal == "v1")
        scores = [("record", split, pick([12, 12, 12, 11, 11, 10])) for split in ("public", "holdout")]
        low = [(split, pick([4, 4, 5])) for split in ("public", "holdout")]
        if goal == "promotion":
            # Half right is just on the first bar, so that one dropped case decides.
            scores[1] = pick([scores[1], ("record", "holdout", 6)])
            return [*seal, *code], [*scores, ("propose", goal, pick(["audit-passed"] * 3 + ["benchmarked"]))]
        if goal == "license":
            batches = [("practice", batch, 12, "even") for batch in pick([[1], [1, 2], [1, 2]])]
            return code, [*batches, scores[0], ("propose", goal, "even")]
        if goal == SYSTEM:
            baseline = [("record_a_system", *each) for each in low]
        else:
            baseline = [("code", "v1"), *(("record", *each) for each in low)]
        return [*seal, *baseline, *code], [*scores, ("propose", "change", goal)]
