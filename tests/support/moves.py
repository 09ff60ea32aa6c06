"""What a team can do in a game. Whatever a move isn't told, it draws at random.

A move is one command, one forged record or one change to the checkout. It returns False if there was
nothing to do it with.
"""

import functools

import msgspec

from coregov.verifier.records.proposals import Ratification, Retraction
from support.game import SYSTEM
from support.model_records import Evidence, Proposal, Seal, State
from support.team import REGISTRY, cases

SIZE = 12
PEOPLE = ["bob", "carol", "ci", "alice", "dave"]
VERSIONS = ["v1", "v2", "v3"]
SCOPES = {"alice": ["eval", "registry", "holdout"], "bob": ["eval", "registry"]}
# 12 right answers earn 0.644, 24 earn 0.783, and 23 of 24 earn 0.720.
THETA = {"propose": 0.6, "serve": 0.75}
EDITS = {
    "bar": [0.95, 0.5, 0.7, 0.4],
    "quorum": [2, 1],
    "amendment_quorum": [2, 1, 1],
    "self_ratify": ["true", "false"],
    "budget": [1, 2, 3, None],
    "rule": ["replicate", "decide", "no-regression"],
    "theta": [THETA, {"propose": 0.7, "serve": 0.8}, {"propose": 0.5, "serve": 0.6}],
    "rotate": PEOPLE,
    "remove": PEOPLE,
    "narrow": PEOPLE,
    "entrust": PEOPLE[:3],
}


def _theta(theta):
    return f"theta = {{ propose = {theta['propose']}, serve = {theta['serve']} }}\n"


FIRST_REGISTRY = REGISTRY.replace('subject = ["solver/"]\n', f'subject = ["solver/"]\n{_theta(THETA)}')


def lane_table(theta=THETA, budget=None, rule="replicate", margin=None):
    text = f'[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\nrule = "{rule}"\n{_theta(theta)}'
    return text + f"budget = {budget}\n" * bool(budget) + "margin = 0.3\n" * (rule == "no-regression")


def member_table(name, key, scopes=None):
    if name == "ci":
        return (
            f'[agents.ci]\nkeys = ["{key}.pem.pub"]\nscopes = {["holdout"] * ("holdout" in (scopes or ()))}\n'
        )
    return f'[reviewers.{name}]\nkeys = ["{key}.pem.pub"]\nscopes = {scopes or SCOPES.get(name, ["eval"])}\n'


@functools.cache
def texts(seed):
    return tuple(case["input"] for case in cases(SIZE, seed))


def settlement(game):
    """A registry file that settles whatever the sides of a fork disagree about."""
    names = sorted({name for state in game.of(State) for name in state.rules.members})
    text = '[policy]\nquorum = 1\namendment_quorum = 1\n[shapes.half]\nrules = ["0.5 <= accuracy <= 1"]\n'
    return text + lane_table() + "".join(member_table(name, game.fresh(name)) for name in names)


class Moves:
    def __init__(self, game, random):
        self.game, self.driver, self.random = game, game.driver, random

    def pick(self, choices):
        return self.random.choice(choices) if choices else None

    def recent(self, records):
        """One of these, and most often the newest."""
        ordered = self.game.newest_first(set(records))
        return self.pick(ordered[:1] if self.random.random() < 0.5 else ordered)

    def _run(self, act, verb, *arguments, by=None, **options):
        signer = by or self.pick(self.game.signers(act))
        return bool(signer) and self.game.run(signer, verb, *arguments, **options)

    def _serving(self):
        """The cases in service. None while a record is gone: the docs don't say whom an access spares."""
        seals = self.game.newest_first(self.game.view.in_service())
        return self.game.pools[seals[0].id] if seals and not self.game.view.removed else ()

    def code(self, version=None):
        self.driver.write_code(version or self.pick(VERSIONS))
        self.game.log.append(f"the code becomes {self.driver.code}")

    def _results(self, split, classes, score, miss, system=None):
        """The first `score` cases are right. The others are all wrong, or all refused."""
        right, missed = frozenset(list(classes)[:score]), miss or self.pick(["wrong", "wrong", "refused"])
        rows = [
            {"input": case, "class": name, "outcome": "correct" if case in right else missed}
            for case, name in classes.items()
        ]
        wrong = frozenset(classes.keys() - right if missed == "wrong" else ())
        party = system or self.game.branch.code
        about = {"split": split, "party": party, "classes": classes, "right": right, "wrong": wrong}
        self.game.log.append(f"{party} has {score} right, and the rest {missed}")
        file = self.driver.beside(rows)
        return self._run("record", "add_evidence", "sums", file, split=split, system=system, about=about)

    def record(self, split=None, score=None, system=None, miss=None):
        split, view = split or self.pick(["public", "holdout"]), self.game.view
        pool = self._serving() if split == "holdout" else texts("public")
        if not pool:
            return False
        classes = {case: "odd" if row % 2 else "even" for row, case in enumerate(pool)}
        budget, scored = view.rules.lane.budget, view.scored(frozenset(pool))
        refusal = self._results(split, classes, score or self.pick([12, 11, 10, 7, 6, 5]), miss, system)
        if refusal and "holdout-accessed" in refusal:
            self.game.counts["scoring past the budget"] += 1
        if not view.damage and budget and len(scored | {system or view.branch.code}) > budget:
            assert self.game.view.scored(frozenset(pool)) == scored, "a scoring went past the budget"
        return refusal

    def record_a_system(self, split=None, score=None):
        return self.record(split, score or self.pick([4, 5, 6, 9, 12]), SYSTEM)

    def practice(self, batch=None, score=None, name=None, miss=None):
        name = name or self.pick(["even", "even", "even", "odd"])
        classes = dict.fromkeys(texts(f"{name} {batch or self.pick([1, 2, 3])}"), name)
        return self._results("practice", classes, score or self.pick([12, 12, 11, 9]), miss)

    def _claim(self, kind, target):
        kind = kind or self.pick(["promotion", "license", "change"])
        targets = {
            "promotion": ["audit-passed", "benchmarked"],
            "license": ["even", "even", "odd"],
            "change": ["v1", SYSTEM],
        }
        return kind, target or self.pick(targets[kind])

    def propose(self, kind=None, target=None):
        kind, target = self._claim(kind, target)
        name, options = {
            "promotion": ("math", {"tier": target}),
            "license": ("sums", {"class_name": target}),
            "change": ("sums", {"baseline": target}),
        }[kind]
        return self._run("propose", f"propose_{kind}", name, **options, about={"target": target})

    def _unsigned(self, target, act):
        """Those who may ratify it, and haven't."""
        view, names = self.game.view, self.driver.key_names
        done = {names[each.key] for each in view.ratifications[target]}
        if type(target) is Proposal and not view.rules.self_ratify:
            done.add(names[target.key])
        return [name for name in self.game.signers(act) if name not in done]

    def _awaited(self):
        """A pending claim, and someone who may ratify it."""
        claim = self.recent(each for each, state in self.game.view.states.items() if state == "pending")
        return claim, claim and self.pick(self._unsigned(claim, "eval"))

    def ratify(self):
        claim, signer = self._awaited()
        return bool(signer) and self.game.run(signer, "ratify", claim.id)

    def enact(self):
        view = self.game.view
        ready = {each for each in view.all[State] if set(each.parents) == set(view.tips) and each.parents}
        state = next(iter(self.game.newest_first(ready)), None)
        signer = state and self.pick(self._unsigned(state, "registry"))
        return bool(signer) and self.game.run(signer, "ratify", state.id)

    def retract(self, target=None):
        target = target or self.recent(self.game.view.all[Proposal])
        act = self.pick(["eval", "eval", "propose"])
        return bool(target) and self._run(act, "retract", target.id, why=self.game.fresh("Mistake "))

    def withdraw(self):
        target = self.recent(self.game.view.all[Evidence])
        return bool(target) and self._run("eval", "retract", target.id, why=self.game.fresh("Mistake "))

    def sign_by_hand(self):
        """With any key that was ever registered, or with a stranger's."""
        what, kind = self.pick([(Ratification, Proposal), (Ratification, State), (Retraction, Proposal)])
        target = self.recent(each for each in self.game.view.all[kind] if getattr(each, "parents", True))
        if not target:
            return False
        body = Retraction(target.id, "No") if what is Retraction else Ratification(target.id)
        return self.game.forge(self.pick([*self.game.signers(), "stranger"]), body)

    def propose_by_hand(self, kind=None, target=None):
        """Whether or not the gate holds, and citing no retraction."""
        kind, target = self._claim(kind, target)
        body = self.driver.draft(kind, target, self.game.fresh("r"))
        return bool(body) and self.game.forge(self.pick(self.game.signers()), body, target=target)

    def ratify_by_hand(self):
        claim, signer = self._awaited()
        return bool(signer) and self.game.forge(signer, Ratification(claim.id))

    def amend_by_hand(self):
        """A second amendment to some earlier state."""
        like = self.pick([each for each in self.game.of(State) if each.parents])
        if not like:
            return False
        body = msgspec.structs.replace(self.game.real[like.id].body, why=self.game.fresh("Again "))
        return self.game.forge(self.pick(self.game.signers()), body, like=like)

    def _amend(self, text, good=None, **options):
        self.game.log.append(repr(text))
        file = [self.driver.registry_file(text)] if text else []
        why, about = self.game.fresh("Need "), {"good": good}
        return self._run("registry", "propose_amendment", *file, why=why, good=good, about=about, **options)

    def amend(self, what=None, value=None):
        what, rules = what or self.pick(list(EDITS)), self.game.view.rules
        value = value or self.pick(EDITS[what])
        if what == "bar":
            return self._amend(f'[shapes.half]\nrules = ["{value} <= accuracy <= 1"]\n')
        if what in ("budget", "rule", "theta"):
            return self._amend(lane_table(**vars(rules.lane) | {what: value}))
        if what == "remove":
            return self._amend(f'remove = ["{"agents" if value == "ci" else "reviewers"}.{value}"]\n')
        if what == "rotate":
            return self._amend(member_table(value, self.game.fresh(value)))
        if what in ("narrow", "entrust"):
            key = self.driver.key_names[rules.members[value].key] if value in rules.members else value
            scopes = ["registry"] if what == "narrow" else ["eval", "registry", "holdout"]
            return self._amend(member_table(value, key, scopes))
        return self._amend(f"[policy]\n{what} = {value}\n")

    def compromise(self, whom=None):
        lost = self.pick(self.game.signers("holdout" if whom == "holder" else None))
        if not lost:
            return False
        name = lost.rstrip("0123456789")
        text = f'compromised = ["{lost}.pem.pub"]\n' + member_table(name, self.game.fresh(name))
        line = self.driver.first_parents()
        return self._amend(text, self.pick([None, line[0], self.pick(line[:8])]))

    def join(self, settle=False):
        if len(self.game.view.tips) < 2:
            return False
        return self._amend(settlement(self.game) if settle else "", merge=True)

    def seal(self, old=None):
        """`old` of its cases are those of the seal in service."""
        kept = self._serving()[: self.pick([0, 0, 0, SIZE // 2, SIZE]) if old is None else old]
        pool = kept + texts(self.game.fresh("pool"))[len(kept) :]
        self.game.log.append(f"{len(kept)} cases are sealed again")
        file = self.driver.cases_file(pool)
        return self._run("seal", "seal_holdout", "sums", file, about={"cases": pool})

    def _open(self, verb, **options):
        view, pool = self.game.view, self._serving()
        opens = {self.driver.key_names[key] for seal in view.in_service() for key in seal.recipients}
        able = [name for name in self.game.signers("holdout") if name in opens]
        if not pool or not opens:
            return False
        identity = None if able else self.driver.key_file(self.pick(sorted(opens)))
        about = {"cases": pool}
        return self._run(
            "holdout", verb, "sums", by=self.pick(able), identity=identity, about=about, **options
        )

    def rekey(self):
        return self._open("rekey_holdout")

    def read(self):
        return self._open("open_holdout", why=self.game.fresh("Look "))

    def leak(self, row=None):
        game = self.game
        if not (seal := self.recent(game.view.all[Seal])):
            return False
        row = self.pick([0, 1, 2, 6, SIZE - 1]) if row is None else row
        case = game.pools[seal.id][row]
        if any(case == leaked for leaked, _ in game.branch.leaks | (game.other or game.branch).leaks):
            return False
        game.log.append(f"row {row} of {seal.id[:12]} leaks")
        return self.driver.leak(case)

    def drop(self):
        return self._run("seal", "drop_cases", "sums", why=self.game.fresh("Leak "))

    def retire(self):
        return self._run("seal", "drop_cases", "sums", why=self.game.fresh("Publish "), everything=True)

    def pin(self, where=None):
        """`anywhere` takes in an old state, a pending one, and one of the other branch."""
        game, view = self.game, self.game.view
        every = [each for each in game.told.values() if type(each) is State]
        choices = {"root": every[:1], "newest": view.tips, "in force": view.in_force, "anywhere": every}
        state = self.pick(game.newest_first(choices[where or self.pick(["newest", "anywhere"])]))
        return bool(state) and game.move_pin(state)

    def switch(self):
        self.game.log.append("switch")
        self.game.switch()

    def merge(self, squash=False):
        if not self.game.other:
            return False
        self.game.log.append("squash" if squash else "merge")
        return self.game.merge(squash)

    def squash(self):
        return self.merge(squash=True)

    def revert(self, back=None):
        line = self.driver.first_parents()[:-1]
        if not line:
            return False
        back = self.random.randrange(min(6, len(line))) if back is None else back
        self.game.log.append(f"revert the commit {back} back")
        return self.driver.revert(line[back])

    def restore(self):
        removed = self.game.newest_first(self.game.view.removed)
        self.game.log.append(f"restore {[each.id[:12] for each in removed]}")
        return self.driver.put([self.game.real[each.id] for each in removed])

    def delete_strangers(self):
        strangers = self.game.newest_first(self.game.view.strangers)
        self.game.log.append(f"delete {[each.id[:12] for each in strangers]}")
        return self.driver.delete([self.game.real[each.id] for each in strangers])
