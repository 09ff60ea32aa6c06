"""When `require` passes, for one lane, as sets and loops. It is written from the docs.

Neither this file nor the `model_*` files beside it import anything of coregov. What an amendment keeps,
and what an event spares, is worked out here too, and never read from the real record.
"""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product

from support.model_gates import Run, reliability, verdict_holds
from support.model_records import Drop, Evidence, Proposal, Reading, Scoring, Seal, State
from support.model_trust import Trust

TIERS = ["benchmarked", "audit-passed"]


def _cases(records):
    return frozenset().union(*(each.cases for each in records))


class View(Trust):
    """What a branch means under a pin."""

    def __init__(self, branch, pin):
        super().__init__(branch.records, pin)
        self.branch = branch

    def require(self, wanted, other=None):
        """The claims that meet a requirement.

        It passes if there is one. `other` is the clone's other branch.
        """
        if self.errors:
            return set()
        met = {
            claim
            for claim, state in self.states.items()
            if state == "accepted" and claim.subject == self.branch.code and self._meets(claim, wanted)
        }
        if not (met and other):
            return met
        both = View(replace(self.branch, records=self.records | other.records | other.committed), self.pin)
        return {claim for claim in met if not both.retracted(claim)}

    def _meets(self, claim, wanted):
        if claim.kind != wanted.kind:
            return False
        if claim.kind == "promotion":
            return TIERS.index(claim.target) >= TIERS.index(wanted.target)
        if claim.kind == "change":
            return wanted.target in (None, claim.target)
        return claim.target == wanted.target and Gate(self, claim).serves(wanted.action)

    @cached_property
    def errors(self):
        """Why `verify` fails."""
        if self.damage:
            return self.damage
        found = {"stranger": self.strangers, "leaked": self.leaked, "lapsed": self.failing}
        return {name for name, causes in found.items() if causes}

    @cached_property
    def damage(self):
        """Why no claim is accepted."""
        found = {"pin missing": self.pin_missing, "forked": len(self.tips) > 1, "removed": self.removed}
        return {name for name, cause in found.items() if cause}

    @cached_property
    def whole(self):
        """With every record that was ever committed."""
        return View(replace(self.branch, records=self.records | self.branch.committed), self.pin)

    @cached_property
    def removed(self):
        gone = self.branch.committed - self.records
        known = gone and {key for tip in self.whole.tips for state in tip.line for key in state.rules.names}
        return {each for each in gone if each.key in known}

    @cached_property
    def strangers(self):
        return {each for each in self.records if each.key not in self.people}

    @cached_property
    def leaked(self):
        """The sealed cases that are in history, and that nobody has signed for."""
        sealed = _cases(filter(self.authorized_now, self.all[Seal]))
        dropped = _cases(filter(self.ever_authorized, self.all[Drop]))
        return (sealed - dropped).intersection(case for case, _ in self.branch.leaks)

    @cached_property
    def failing(self):
        return {
            each
            for each, state in self.states.items()
            if state == "lapsed" and each.subject == self.branch.code
        }

    @cached_property
    def states(self):
        return {each: self._state_of(each) for each in self.all[Proposal] if self.authorized_now(each)}

    def _state_of(self, proposal):
        if self.retracted(proposal):
            return "retracted"
        if proposal not in self.with_quorum:
            return "pending"
        return "lapsed" if self.damage or self.faults[proposal] else "accepted"

    @cached_property
    def faults(self):
        """For each claim with a quorum, the reasons why its gate doesn't hold."""
        return {each: Gate(self, each).faults() for each in self.with_quorum if not self.retracted(each)}

    @cached_property
    def withdrawn(self):
        return {each.target for each in self.retractions}

    def spares(self, event, claim):
        """To spare is to grant, so only a list that still counts does."""
        return claim in event.spares and self.authorized_now(event)

    def events(self, kind, claim=None):
        """The events that a claim is judged by."""
        return [
            each for each in self.all[kind] if self.ever_authorized(each) and not self.spares(each, claim)
        ]

    def in_service(self):
        seals = list(filter(self.authorized_now, self.all[Seal]))
        retired = {each.cases for each in self.events(Drop) if each.retires}
        replaced = frozenset().union(*(each.replaces for each in seals))
        return [each for each in seals if each not in replaced and each.cases not in retired]

    def endings(self, seal):
        """The events that took a seal's cases out of service: the first seals of others, and retirements."""
        later = {each for each in filter(self.authorized_now, self.all[Seal]) if seal in each.replaces}
        others = {each for each in later if each.cases != seal.cases}
        retirements = [each for each in self.events(Drop) if each.retires and each.cases == seal.cases]
        return [each for each in others if not each.replaces & others] + retirements

    def scored(self, cases, claim=None):
        """The subjects and systems that were scored on these cases, or on a holdout that shares one."""
        return {each.party for each in self.events(Scoring, claim) if each.cases & cases}


class Gate:
    """One claim's gate."""

    def __init__(self, view, claim):
        self.view, self.claim, self.lane = view, claim, view.rules.lane

    def faults(self):
        view, claim = self.view, self.claim
        if not all(map(self._favors, claim.cites)):
            return {"evidence gone"}
        found = set(getattr(self, f"_{claim.kind}")())
        for seal in {each.seal for each in claim.cites if each.seal}:
            found.update(self._holdout(view, seal))
        return found

    def _favors(self, piece):
        return self.view.authorized_now(piece) and piece not in self.view.withdrawn

    def _against(self, split, party):
        """All evidence counts, but for what was withdrawn before the proposal, which says so."""
        view = self.view
        excused = {each.target for each in self.claim.knew if view.authorized_now(each)}
        return [
            each
            for each in view.all[Evidence]
            if (each.split, each.party) == (split, party)
            and view.ever_authorized(each)
            and each not in excused
        ]

    def _earned(self, piece):
        """Results on an unrelated holdout go on counting as they were, whatever was dropped from it."""
        if not piece.cases & _cases(self.claim.cites):
            return piece.right
        return piece.right - _cases(self.view.events(Drop, self.claim))

    def _holdout(self, view, seal):
        claim, cases, serving = self.claim, seal.cases, view.in_service()
        if not view.authorized_now(seal):
            yield "void seal"
        if any(each.cases == cases for each in serving):
            if len(serving) > 1:
                yield "two seals"
        elif not (endings := view.endings(seal)) or not all(view.spares(each, claim) for each in endings):
            yield "out of service"
        if cases & view.leaked:
            yield "leaked"
        if cases & _cases(view.events(Reading, claim)):
            yield "read"
        holders = {key for each in view.events(Seal) if each.cases & cases for key in each.recipients}
        if any(holders & each.exposes and claim not in each.spares for each in view.state.line):
            yield "key exposed"
        if self.lane.budget is not None and len(view.scored(cases, claim)) > self.lane.budget:
            yield "over budget"

    def _promotion(self):
        claim = self.claim
        for split in ["public", "holdout"][: 1 + TIERS.index(claim.target)]:
            if not any(each.split == split for each in claim.cites):
                yield "no evidence"
            for each in self._against(split, claim.subject):
                if Fraction(len(self._earned(each)), len(each.cases)) < self.view.rules.bar:
                    yield "under the bar"

    def _change(self):
        claim, choices = self.claim, []
        if claim.target == claim.subject:
            yield "its own baseline"
        if (claim.rule == "no-regression") != (self.lane.rule == "no-regression"):
            yield "another verdict"
        for split in ("public", "holdout"):
            olds, news = (self._against(split, party) for party in (claim.target, claim.subject))
            if {new.cases for new in news} - {old.cases for old in olds}:
                yield "no baseline"
            runs = {self._run(old, new) for old, new in product(olds, news) if old.cases == new.cases}
            choices += [runs] * bool(runs)
        # Results that come later can count against a proposal, but can't supply a run that it lacks.
        if self.lane.rule != "no-regression" and not any(each.split == "holdout" for each in claim.cites):
            yield "no evidence"
        if not choices or not all(verdict_holds(self.lane, runs) for runs in product(*choices)):
            yield "verdict"

    def _run(self, old, new):
        earned = self._earned(new)
        return Run(len(new.cases), len(earned - old.right), len(old.right - earned))

    def _reliability(self, pieces=None):
        """Of all practice, or of some. A case that is run again is one item, with its worst outcome."""
        name, pieces = self.claim.target, pieces or self._against("practice", self.claim.subject)
        wrong = {case for each in pieces for case in each.among(each.wrong, name)}
        right = {case for each in pieces if self._favors(each) for case in each.among(each.right, name)}
        missed = {case for each in pieces for case in each.cases - each.right}
        return reliability(len(right - missed), len(wrong))

    def _license(self):
        if min(self._reliability(), self._reliability(self.claim.cites)) < self.lane.theta["propose"]:
            yield "unreliable"

    def serves(self, action):
        name, subject = self.claim.target, self.claim.subject
        public, holdout = (self._against(split, subject) for split in ("public", "holdout"))
        return (
            action in ("propose", self.claim.action)
            and any(self._favors(each) and each.among(each.cases, name) for each in public)
            and not any(each.among(each.wrong, name) for each in public + holdout)
            and min(self._reliability(), self._reliability(self.claim.cites)) >= self.lane.theta[action]
        )


def amendment(view, identifier, key, rules, exposes, good):
    """The state that follows the newest ones. `good` has the records at `--good`."""
    before = [Trust(view.records, view.pin, tip) for tip in view.tips]
    state = State(identifier, key, rules, tuple(view.tips), exposes)
    kept = {
        record
        for record in view.records
        if hasattr(record, "act")
        and all(each.authorized_now(record) for each in before)
        and not rules.lets(record.key, record.act)
        and (record.key not in state.exposes or record in good)
    }
    # Earlier keeps stand, unless the key is listed as compromised after them, or on the other side of a fork.
    for parent in state.parents:
        doubted = exposes.union(*(each.exposes for each in state.line - parent.line))
        kept |= {each for each in parent.kept if each.key not in doubted}
    decided = {claim: votes for parent in state.parents for claim, votes in parent.decided.items()}
    state = replace(state, kept=frozenset(kept), decided=decided)
    after, decided = Trust(view.records, view.pin, state), dict(decided)
    for claim in frozenset.intersection(*(each.with_quorum for each in before)) - after.with_quorum:
        votes = after.votes(claim) & frozenset().union(*(each.votes(claim) for each in before))
        if all(each.enough(claim, votes & each.votes(claim)) for each in before):
            decided[claim] = votes
    return replace(state, decided=decided, spares=before[0].with_quorum_among(good))


def drop(view, identifier, key, cases, retires, leaks):
    """It spares a claim whose proposal and quorum were there in each commit that leaked these cases."""
    new = cases - _cases(view.events(Drop))
    earlier = (view.with_quorum_among(beside) for case, beside in leaks if case in new)
    return Drop(identifier, key, cases, view.with_quorum.intersection(*earlier), retires)


def seal(view, identifier, key, cases):
    holders = frozenset(key for key in view.rules.names if view.rules.lets(key, "holdout"))
    return Seal(identifier, key, cases, view.with_quorum, holders, frozenset(view.events(Seal)))
