"""A team at work through a driver, with the model kept in step and held against coregov.

Each new record is told to the model as what its signer did. What the commands worked out (keeps,
decisions, spares, replaced seals, recipients, scores) is left behind, so that the model has to work it out.
"""

import contextlib
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from coregov.verifier.records.keys import parse_public_key
from support import model
from support import model_records as told
from support.model_records import Branch, Requirement

SYSTEM = "rival"
REQUIREMENTS = {
    "benchmarked": Requirement("promotion", "benchmarked"),
    "audit-passed": Requirement("promotion", "audit-passed"),
    "license": Requirement("license", "even", "propose"),
    "license to serve": Requirement("license", "even", "serve"),
    "change": Requirement("change", None),
    "change against a revision": Requirement("change", "v1"),
    "change against a system": Requirement("change", SYSTEM),
}
_FIRST = ["entry", "root", "seal", "evidence", "promotion", "amendment"]


def _key_ids(texts):
    return frozenset(parse_public_key(text).id for text in texts)


class Game:
    """A version of the code is named `v1`, `v2` and so on. `counts` says what happened, and how often."""

    def __init__(self, driver, counts=None):
        self.driver, self.counts = driver, Counter() if counts is None else counts
        self.log, self.serial = [], 0
        self.real, self.told, self.entries, self.pools, self.commits = {}, {}, {}, {}, {}
        self.branch, self.other, self.pin = Branch(frozenset(), driver.code), None, None
        self._view, self._closed = None, set()
        self.commit()

    @property
    def view(self):
        if self._view is None or (self._view.branch, self._view.pin) != (self.branch, self.pin):
            self._view = model.View(self.branch, self.pin)
        return self._view

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def newest_first(self, records):
        return [each for each in reversed(self.told.values()) if each in records]

    def of(self, kind):
        return self.newest_first(set(self.view.all[kind]))

    def signers(self, act=None):
        """The keys that some newest state lets do this; or, with no act, all that were ever registered."""
        view = self.view
        return [
            name
            for key, name in self.driver.key_names.items()
            if (any(each.rules.lets(key, act) for each in view.tips) if act else key in view.people)
        ]

    def run(self, signer, verb, *arguments, about=None, **options):
        """One of coregov's verbs. Gives the codes of its refusal, if any. `about` is what it was handed."""
        refusal = self.driver.run(signer, verb, *arguments, **options)
        self.log.append(f"{signer}: {verb} {' '.join(map(str, arguments))} {options or ''} {refusal or ''}")
        self.counts["refused" if refusal else verb] += 1
        self.notice(**about or {})
        return refusal

    def forge(self, signer, body, **about):
        """A record that no command has checked."""
        record = self.driver.forge(signer, body)
        self.log.append(f"{signer} forges the {record.kind} {record.id[:12]}")
        self.notice(**about)
        return self.told[record.id]

    def move_pin(self, state):
        self.log.append(f"the pin moves to {state.id[:12]}")
        self.driver.move_pin(state.id)
        self.pin = state

    def switch(self):
        """To the other branch. If there is none, one is left behind here."""
        self.driver.switch()
        self.branch, self.other = self.other or self.branch, self.branch

    def merge(self, squash):
        ours, theirs, self.other = self.branch, self.other, None
        if not squash:
            self.branch = replace(
                ours, committed=ours.committed | theirs.committed, leaks=ours.leaks | theirs.leaks
            )
        self.driver.merge(squash)

    def commit(self):
        head = self.driver.commit()
        self.notice()
        branch = self.branch
        new = self.driver.leaked_cases() - {case for case, _ in branch.leaks}
        leaks = branch.leaks | {(case, branch.records) for case in new}
        self.branch = replace(branch, committed=branch.committed | branch.records, leaks=leaks)
        self.commits[head] = branch.records

    def notice(self, **about):
        """Tell the model of the work tree. New records were made from the branch as it was before."""
        here = self.driver.records()
        new = [each for each in here if each.id not in self.told]
        for record in sorted(new, key=lambda each: [*_FIRST, each.kind].index(each.kind)):
            self.real[record.id] = record
            self.told[record.id] = self._translate(record, about)
            self.log.append(f"    {record.kind} {record.id[:12]}")
        records = frozenset(self.told[each.id] for each in here)
        self.branch = replace(self.branch, records=records, code=self.driver.code)

    def _translate(self, record, about):
        body, who = record.body, (record.id, record.signer)
        match record.kind:
            case "entry":
                self.entries[body.digest, body.label] = body.value
            case "root":
                self.pin = told.State(*who, self._rules(body.entries, frozenset()))
                return self.pin
            case "amendment" if "like" in about:
                return replace(about["like"], id=record.id, key=record.signer)
            case "amendment":
                listed = _key_ids(body.compromised)
                lost = listed.union(*(tip.rules.compromised for tip in self.view.tips))
                good = self.commits.get(about.get("good"), frozenset())
                return model.amendment(self.view, *who, self._rules(body.entries, lost), listed, good)
            case "seal":
                self.pools[record.id] = about["cases"]
                return model.seal(self.view, *who, frozenset(about["cases"]))
            case "evidence":
                return told.Evidence(*who, **about, seal=self.told.get(body.seal))
            case "access" if "party" in about:
                return told.Scoring(*who, frozenset(about["classes"]), self.view.with_quorum, about["party"])
            case "access":
                return told.Reading(*who, frozenset(about["cases"]), self.view.with_quorum)
            case "promotion" | "license" | "change":
                cites, knew = (frozenset(map(self.told.get, ids)) for ids in (body.cited(), body.after))
                claim = record.kind, about["target"], self.branch.code
                terms = self.view.rules.lane.rule, getattr(body, "action", None)
                return told.Proposal(*who, *claim, cites, knew, *terms)
            case "ratification":
                return told.Ratification(*who, self.told[body.proposal])
            case "retraction":
                return told.Retraction(*who, self.told[body.proposal])
            case "withdrawal":
                return told.Retraction(*who, self.told[body.evidence])
            case "drop":
                lost = {self.pools[seal][row] for seal, rows in body.rows.items() for row in rows}
                retired = frozenset(case for seal in body.retires for case in self.pools[seal])
                leaks = self.branch.leaks | (self.other or self.branch).leaks
                return model.drop(self.view.whole, *who, retired | lost, bool(retired), leaks)
        return told.Record(*who)

    def _rules(self, digests, compromised):
        values = {label: self.entries[digest, label] for label, digest in digests.items()}
        members = {}
        for label, value in values.items():
            section, _, name = label.partition(".")
            if section in ("reviewers", "agents"):
                [key], agent = _key_ids(value["keys"]), section == "agents"
                members[name] = told.Member(
                    key, frozenset(value.get("scopes", ["eval"] * (not agent))), agent
                )
        policy, alone = values["policy"], sum(not member.agent for member in members.values()) == 1
        lane = {
            name: value for name, value in values["lanes.sums"].items() if name not in ("shape", "subject")
        }
        bar = Fraction(values["shapes.half"]["rules"][0].split()[0])
        quorums = policy.get("quorum", 1), policy["amendment_quorum"]
        return told.Rules(
            members, told.Lane(**lane), bar, *quorums, policy.get("self_ratify", alone), compromised
        )

    def check(self, names=REQUIREMENTS):
        """Commit, and hold coregov against the model: `verify`, each claim's state, and each `require`."""
        self.commit()
        view, (verified, states) = self.view, self.driver.status()
        assert verified == (not view.errors), self._both_sides()
        if view.damage:
            assert "accepted" not in states.values()
        else:
            expected = {each.id: state for each, state in view.states.items()}
            assert states == expected, self._both_sides()
            self.counts.update(
                {*states.values(), *(f"lapsed: {why}" for each in view.faults.values() for why in each)}
            )
            self._check_retractions()
        self.counts.update(f"verify fails: {why}" for why in view.errors)
        for name in names:
            claims, met_by = (
                view.require(REQUIREMENTS[name], self.other),
                self.driver.require(REQUIREMENTS[name]),
            )
            assert met_by in ({each.id for each in claims} or {None}), (
                f"`require` of {name} gives {met_by}, and the model {[each.id for each in claims]}"
            )
            self.counts[f"{name}: {'passes' if claims else 'fails' if view.errors else 'unmet'}"] += 1

    @contextlib.contextmanager
    def logged(self):
        """Print the moves if the game goes wrong."""
        try:
            yield
        except BaseException:
            print(*self.log, sep="\n")
            raise
        self.counts["games"] += 1

    def _both_sides(self):
        view = self.view
        claims = {each.id[:12]: view.faults.get(each) or state for each, state in view.states.items()}
        return f"the model has {view.errors} and {claims}; {self.driver.explain()}"

    def _check_retractions(self):
        """Once a retraction has counted, only a proposal that was made after it can be accepted."""
        view = self.view
        self._closed.update(each for each in view.retractions if type(each.target) is told.Proposal)
        for retraction in self._closed & self.branch.committed:
            for claim, state in view.states.items():
                if state == "accepted" and claim.claim == retraction.target.claim:
                    assert self.newest_first({claim, retraction})[0] is claim
