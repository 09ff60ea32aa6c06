"""Teams play at random, and after each move the commands are held against tests/support/model.py."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support import model
from support.game import Game, member_table
from support.team import PUBLIC, results

import coregov
from coregov.commands.drafts import draft_promotion
from coregov.findings import Refused
from coregov.verifier.records.proposals import Ratification, Retraction

# Another seed gives the long mode other games.
LONG_SEED = int(os.environ.get("COREGOV_GAMES_SEED", "100"))

picks = st.integers(0, 5)
scores = st.sampled_from([18, 10, 11, 14, 9])
tiers = st.sampled_from(["audit-passed", "audit-passed", "benchmarked"])
people = st.sampled_from(["bob", "carol", "ci", "alice", "dave"])
edits = st.one_of(
    st.tuples(st.just("bar"), st.sampled_from([0.95, 0.5, 0.7, 0.4])),
    st.tuples(st.sampled_from(["quorum", "amendment_quorum"]), st.sampled_from([2, 1])),
    st.tuples(st.just("self_ratify"), st.sampled_from(["true", "false"])),
    st.tuples(st.sampled_from(["rotate", "remove", "narrow"]), people),
)


def pick(choices, number):
    return choices[number % len(choices)] if choices else None


class Teams(RuleBasedStateMachine):
    def __init__(self, template, opening, counts):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(dir=template.home.parent))
        self.game, self.opening, self.counts = Game(template.copy(self.home)), opening, counts
        self.closed, self.sound, self.stuck = {}, False, 0

    @initialize()
    def open(self):
        for move, *arguments in self.opening:
            getattr(self, move)(*arguments)
            self.agrees_with_the_model()

    def act(self, act, who, *arguments, **options):
        """Have someone who may do it run a command."""
        signer = pick(self.game.signers(act), who)
        result = signer and self.game.run(signer, *arguments, **options)
        return result if result and not result.status else None

    @rule(who=picks, split=st.sampled_from(["public", "holdout"]), score=scores)
    def record(self, who, split, score):
        game, rows = self.game, PUBLIC
        if split == "holdout":
            serving = [each for each in game.of(model.Seal) if each in game.view.in_service()]
            rows = [{"input": game.texts[case]} for seal in serving[:1] for case in game.pools[seal.id]]
        self.act(
            "record", who, "evidence", "add", "sums", game.team.beside(results(rows, score)), "--split", split
        )

    @rule(version=st.integers(1, 3))
    def change_the_code(self, version):
        self.game.log.append(f"the code becomes version {version}")
        self.game.team.write("solver/solve.py", f"VERSION = {version}\n")

    @rule(who=picks, tier=tiers)
    def propose(self, who, tier):
        self.act("propose", who, "propose", "promotion", "math", "--tier", tier)

    @rule(who=picks, which=picks)
    def ratify(self, who, which):
        game = self.game
        waiting = [each for each in game.of(model.Proposal) if not game.view.has_quorum(each)]
        waiting += [each for each in game.of(model.State) if not game.view.in_force(each)]
        if waiting:
            self.act("eval", who, "ratify", pick(waiting, which).id)

    @rule(version=st.integers(1, 3), who=picks, score=scores, tier=tiers)
    def claim(self, version, who, score, tier):
        self.change_the_code(version)
        self.game.commit()
        self.record(who, "public", 18)
        self.record(who, "holdout", score)
        self.propose(who, tier)
        for reviewer in range(who + 1, who + 3):
            self.ratify(reviewer, 0)

    @rule(who=picks, which=picks, kind=st.sampled_from([model.Proposal, model.Proposal, model.Evidence]))
    def retract(self, who, which, kind):
        if target := pick(self.game.of(kind), which):
            self.act("propose", who, "retract", target.id, "--why", self.game.fresh("Mistake "))

    @rule(who=st.integers(0, 9), which=picks, what=st.sampled_from(["claim", "amendment", "retraction"]))
    def sign_by_hand(self, who, which, what):
        game = self.game
        signer = pick([*game.signers(), "stranger"], who)
        target = pick(game.of(model.State)[:-1] if what == "amendment" else game.of(model.Proposal), which)
        if target:
            game.forge(
                signer, Retraction(target.id, "No") if what == "retraction" else Ratification(target.id)
            )

    @rule(who=picks, ratifier=picks, tier=tiers)
    def propose_by_hand(self, who, ratifier, tier):
        """Whether or not the gate holds, and citing no retraction."""
        game = self.game
        try:
            body = draft_promotion(
                coregov.verify(directory=game.team.path).evidence, "math", tier, game.fresh("r")
            )
        except Refused:
            return
        proposal = game.forge(pick(game.signers(), who), body)
        game.forge(pick(game.signers(), ratifier), Ratification(proposal.id))

    @rule(who=picks, which=picks)
    def amend_by_hand(self, who, which):
        """A second amendment to some earlier state, which its signer ratifies."""
        game = self.game
        if like := pick(game.of(model.State)[:-1], which):
            [body] = (each.body for each in game.real.values() if each.id == like.id)
            signer = pick(game.signers(), who)
            copy = game.forge(signer, msgspec.structs.replace(body, why=game.fresh("Again ")), like)
            game.forge(signer, Ratification(copy.id))

    def _amend(self, who, text, *more, ratified=True, good=None):
        file = self.game.team.registry_file(text)
        self.game.log.append(repr(text))
        done = self.act("registry", who, "propose", "amendment", file, "--why", "Needed", *more, good=good)
        if done and ratified:
            self.game.ratify_amendment(done["ids"][0])

    @rule(who=picks, edit=edits, ratified=st.sampled_from([True, True, True, False]))
    def amend(self, who, edit, ratified):
        what, value = edit
        game = self.game
        if what == "bar":
            text = f'[shapes.half]\nrules = ["{value} <= accuracy <= 1"]\n'
        elif what == "remove":
            text = f'remove = ["{"agents" if value == "ci" else "reviewers"}.{value}"]\n'
        elif what == "rotate":
            text = member_table(value, game.fresh(value))
        elif what == "narrow":
            member = game.view.state.rules.members.get(value)
            text = member_table(value, game.key_files()[member.key] if member else value, ["registry"])
        else:
            text = f"[policy]\n{what} = {value}\n"
        self._amend(who, text, ratified=ratified)

    @rule(who=picks, whose=picks, back=st.sampled_from([None, 0, 1, 3]))
    def compromise(self, who, whose, back):
        game = self.game
        lost = pick(game.signers(), whose)
        name = lost.rstrip("0123456789")
        text = f'compromised = ["{lost}.pem.pub"]\n' + member_table(name, game.fresh(name))
        line = [
            each
            for each in game.team.git("rev-list", "HEAD", "--first-parent").split()
            if each in game.commits
        ]
        good = None if back is None else pick(line, back)
        self._amend(who, text, *["--good", good] * bool(good), good=good)

    @rule(who=picks)
    def seal(self, who):
        self.act("seal", who, "holdout", "seal", "sums", self.game.team.beside(self.game.fresh_cases()))

    @rule(which=picks, row=st.sampled_from([0, 1, 2, 19]))
    def leak(self, which, row):
        game = self.game
        if seal := pick(game.of(model.Seal), which // 4):
            case = game.pools[seal.id][row]
            game.log.append(f"row {row} of {seal.id[:12]} leaks")
            game.team.write(f"notes/{case}.txt", game.texts[case])
            game.leak_files[f"notes/{case}.txt"] = frozenset([case])

    @rule(who=picks)
    def drop(self, who):
        self.act("seal", who, "holdout", "drop", "sums", "--why", "It leaked")

    @property
    def other(self):
        return next((name for name in self.game.branches if name != self.game.name), None)

    @rule()
    def switch(self):
        """To the other branch. If there is none, one is left behind here."""
        game = self.game
        if self.other:
            game.git("switch", "--quiet", self.other)
            game.name = self.other
        else:
            name = game.fresh("side")
            game.git("branch", name)
            game.branches[name] = game.branch

    @rule(squash=st.booleans())
    def merge(self, squash):
        game, other = self.game, self.other
        if not other:
            return self.switch()
        how = ["--squash"] if squash else ["--no-ff", "--no-commit"]
        # Records look alike, and git would take a removed one and a new one for a rename.
        game.git("merge", *how, "-Xours", "-Xno-renames", other)
        ours, theirs = game.branch, game.branches.pop(other)
        if not squash:
            game.branches[game.name] = model.Branch(
                ours.records, ours.committed | theirs.committed, ours.leaks | theirs.leaks
            )
        game.commit()
        game.git("branch", "--quiet", "-D", other)
        self.counts["squashes" if squash else "merges"] += 1
        return None

    @rule(one=edits, other=edits, squash=st.booleans())
    def amend_on_both_branches(self, one, other, squash):
        if not self.other:
            self.switch()
        for edit in (one, other):
            self.switch()
            self.amend(0, edit, True)
            self.game.commit()
        self.merge(squash)

    @rule(back=picks)
    def revert(self, back):
        game = self.game
        made = game.team.git(
            "rev-list", "--no-merges", f"{next(iter(game.commits))}..HEAD", "--", "."
        ).split()
        if made:
            game.git("revert", "--no-commit", "-Xours", "-Xno-renames", pick(made, back))

    @rule()
    def follow_the_hints(self):
        self.sound = False
        self.counts.update(f"mended {code}" for code in self.game.follow_hints())

    @invariant()
    def agrees_with_the_model(self):
        self.sound = False
        game = self.game
        game.commit()
        view, status = game.view, game.team("status", status=None)
        real = {each["id"]: each["state"] for each in status["proposals"] if each["kind"] == "promotion"}
        expected = {each.id: state for each in view.all(model.Proposal) if (state := view.state_of(each))}
        accepted = [game.told[each] for each, state in real.items() if state == "accepted"]
        if view.forked or view.removed:
            assert not accepted
        else:
            assert real == expected
            self._check_domain(status, accepted)
            self.counts.update(set(real.values()))
        self._check_retractions(accepted)
        faults = {"forked": view.forked, "removed": view.removed, "leaked": view.leaked()}
        self.counts.update(["moves", *(name for name, found in faults.items() if found)])
        if (
            view.forked
            or view.removed
            or view.leaked() & {c for seal in view.in_service() for c in seal.cases}
        ):
            game.team("require", "math", "--tier", "benchmarked", status=1)
        self.sound = True
        # Nearly every move is refused in these states, so a game that stayed there would test little.
        self.stuck = self.stuck + 1 if view.forked or view.removed or view.leaked() else 0
        if self.stuck == 4:
            self.follow_the_hints()
            self.agrees_with_the_model()

    def _check_domain(self, status, accepted):
        ranked = [(self.game.code_of[each.subject] != self.game.code, each.tier) for each in accepted]
        stale, tier = min(ranked, default=(False, "none"))
        assert status["domains"]["math"] == {"tier": tier, "stale": stale}

    def _check_retractions(self, accepted):
        """Once a retraction has counted, only a proposal that was made after it can be accepted."""
        born = list(self.game.told.values())
        self.closed |= {
            each: None for each in self.game.view.retractions() if type(each.target) is model.Proposal
        }
        for retraction in self.game.branch.committed.intersection(self.closed):
            for each in accepted:
                if (each.tier, each.subject) == (retraction.target.tier, retraction.target.subject):
                    assert born.index(each) > born.index(retraction)

    def teardown(self):
        try:
            if self.sound:
                self.follow_the_hints()
                self.agrees_with_the_model()
                self.counts["games"] += 1
                shutil.rmtree(self.home)
        finally:
            if not self.sound:
                print(self.home, *self.game.log, sep="\n")


OPENINGS = {
    "accepted": [],
    "lapsed": [("amend", 0, ("bar", 0.95), True)],
    "forked": [("amend_on_both_branches", ("rotate", "bob"), ("quorum", 2), False)],
    "leaked": [
        ("switch",),
        ("claim", 2, 0, 10, "audit-passed"),
        ("switch",),
        ("leak", 0, 0),
        ("merge", True),
    ],
    "retracted": [("switch",), ("retract", 0, 0, model.Proposal)],
    "removed": [("amend", 0, ("remove", "bob"), True), ("revert", 0)],
}


def play(stages, opening, number, games, moves):
    counts = Counter()
    machine = seed(number)(lambda: Teams(stages("accepted"), OPENINGS[opening], counts))
    # Shrinking would replay whole games for minutes. The log of moves that is printed serves instead.
    limits = settings(
        max_examples=games,
        stateful_step_count=moves,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
    return counts


@pytest.mark.parametrize("opening", OPENINGS)
def test_short_games_agree_with_the_model(stages, opening):
    counts = play(stages, opening, list(OPENINGS).index(opening), games=2, moves=12)
    assert counts[opening] and counts["moves"] > 12


@pytest.mark.slow
@pytest.mark.parametrize("opening", OPENINGS)
def test_long_games_agree_with_the_model(stages, opening):
    counts = play(stages, opening, LONG_SEED + list(OPENINGS).index(opening), games=8, moves=40)
    print(dict(counts))
    assert all(counts[each] for each in (opening, "lapsed", "forked", "leaked"))
