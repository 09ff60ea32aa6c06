"""A team at work in a real repository, with the model kept in step.

Each new record is told to the model as what its signer did. What the commands worked out (keeps,
decisions, spares, replaced seals) is left behind, so that the model has to work it out again.
"""

import json
import re
import shlex
from dataclasses import replace
from fractions import Fraction

from coregov.verifier.records import envelope, layout
from coregov.verifier.records.canonical import case_digest
from coregov.verifier.records.keys import parse_public_key
from support import model
from support.team import HOLDOUT, cases

SCOPES = {"alice": ["eval", "registry", "holdout"], "bob": ["eval", "registry"]}
_MOST_HINTS = 40


def _key_ids(texts):
    return frozenset(parse_public_key(text).id for text in texts)


def member_table(name, key, scopes=None):
    if name == "ci":
        return f'[agents.ci]\nkeys = ["{key}.pem.pub"]\n'
    return f'[reviewers.{name}]\nkeys = ["{key}.pem.pub"]\nscopes = {scopes or SCOPES.get(name, ["eval"])}\n'


class Game:
    def __init__(self, team):
        self.team = team
        self.log = []
        self.real, self.told, self.entries = {}, {}, {}
        self.pools, self.texts, self.leak_files, self.code_of = {}, {}, {}, {}
        self.name, self.branches, self.commits = "main", {"main": model.Branch(frozenset())}, {}
        self.count = 0
        self.learn_cases(HOLDOUT)
        self.commit()

    @property
    def branch(self):
        return self.branches[self.name]

    @property
    def view(self):
        return model.View(self.branch)

    @property
    def code(self):
        return (self.team.path / "solver/solve.py").read_text()

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def of(self, kind):
        """The branch's records of one kind, newest first."""
        return [
            each
            for each in reversed(self.told.values())
            if type(each) is kind and each in self.branch.records
        ]

    def key_files(self):
        """The name of each key file, by key id."""
        files = sorted(self.team.home.glob("*.pem.pub"))
        return {parse_public_key(file.read_text()).id: file.name.removesuffix(".pem.pub") for file in files}

    def signers(self, act=None):
        """The keys that some newest state lets do this; or, with no act, all that were ever registered."""
        view = self.view
        return [
            name
            for key, name in self.key_files().items()
            if (any(tip.rules.lets(key, act) for tip in view.tips) if act else view.person(key))
        ]

    def learn_cases(self, rows):
        self.texts |= {case_digest(self.team.root, row["input"]): row["input"] for row in rows}
        return rows

    def fresh_cases(self):
        return self.learn_cases(cases(20, self.fresh("pool")))

    def run(self, signer, *arguments, good=None):
        """A command, which may be refused."""
        result = self.team.by(signer, *arguments, status=None)
        self.log.append(
            f"{signer}: {' '.join(map(str, arguments))} -> {result.status} {result.codes() or ''}"
        )
        self.notice(self.commits.get(good, frozenset()))
        return result

    def forge(self, signer, body, like=None):
        """A record that no command has checked. An amendment means what the one that it is `like` means."""
        record = self.team.forge(signer, body)
        self.log.append(f"{signer} forges the {record.kind} {record.id[:12]}")
        if like and record.id not in self.told:
            self.real[record.path] = record
            self.told[record.id] = replace(like, id=record.id, key=record.signer)
        self.notice()
        return self.told[record.id]

    def git(self, *arguments):
        self.log.append(f"git {' '.join(arguments)}")
        return self.team.git(*arguments, check=False)

    def commit(self):
        self.notice()
        head = self.team.commit()
        records, known = self.branch.records, {leaked for leaked, _ in self.branch.leaks}
        leaks = {
            (leaked, records)
            for path, leaked in self.leak_files.items()
            if (self.team.path / path).exists() and leaked not in known
        }
        self.branches[self.name] = model.Branch(
            records, self.branch.committed | records, self.branch.leaks | leaks
        )
        self.commits[head] = records

    def notice(self, good=frozenset()):
        top = self.team.path
        paths = [
            str(file.relative_to(top)) for name in layout.FOLDERS for file in (top / name).rglob("*.json")
        ]
        for path in paths:
            if path not in self.real:
                self.real[path] = envelope.parse(path, (top / path).read_bytes()).claims
        here = [self.real[path] for path in paths]
        order = ["entry", "root", "seal", "evidence", "promotion", "amendment"]
        for record in sorted(here, key=lambda each: [*order, each.kind].index(each.kind)):
            if record.id not in self.told:
                self._hold(here)
                self.told[record.id] = self._translate(record, good)
        self._hold(here)

    def _hold(self, here):
        records = frozenset(self.told[each.id] for each in here if each.id in self.told)
        self.branches[self.name] = replace(self.branch, records=records)

    def _translate(self, record, good):
        body, told, who = record.body, self.told, (record.id, record.signer)
        match record.kind:
            case "entry":
                self.entries[body.digest, body.label] = body.value
            case "root":
                return model.State(*who, self._rules(body.entries, frozenset()))
            case "amendment":
                lost = _key_ids(body.compromised).union(
                    *(told[each].rules.compromised for each in body.parents)
                )
                return model.amendment(self.branch, *who, self._rules(body.entries, lost), good)
            case "seal":
                self.pools[record.id] = body.index.digests
                return model.seal(self.branch, *who, frozenset(body.index.digests), _key_ids(body.recipients))
            case "evidence":
                self.code_of[body.subject] = self.code
                rows = {
                    self.pools[body.seal][int(i.key)] if body.seal else i.key: i.outcome for i in body.items
                }
                right = frozenset(case for case, outcome in rows.items() if outcome == "correct")
                return model.Evidence(*who, body.split, body.subject, frozenset(rows), right)
            case "promotion":
                cites, knew = (frozenset(map(told.get, ids)) for ids in (body.cited(), body.after))
                return model.Proposal(*who, body.tier, body.subjects["sums"], cites, knew)
            case "ratification":
                return model.Ratification(*who, told[body.proposal])
            case "retraction":
                return model.Retraction(*who, told[body.proposal])
            case "withdrawal":
                return model.Retraction(*who, told[body.evidence])
            case "drop":
                lost = frozenset(self.pools[seal][row] for seal, rows in body.rows.items() for row in rows)
                leaks = frozenset().union(*(branch.leaks for branch in self.branches.values()))
                return model.drop(self.branch, *who, lost, leaks)
        return model.Record(*who)

    def _rules(self, digests, compromised):
        values = {label: self.entries[digest, label] for label, digest in digests.items()}
        members = {}
        for label, value in values.items():
            section, _, name = label.partition(".")
            if section in ("reviewers", "agents"):
                [key], agent = _key_ids(value["keys"]), section == "agents"
                members[name] = model.Member(
                    key, frozenset(value.get("scopes", ["eval"] * (not agent))), agent
                )
        policy, alone = values["policy"], sum(not member.agent for member in members.values()) == 1
        bar = Fraction(values["shapes.half"]["rules"][0].split()[0])
        quorums = policy.get("quorum", 1), policy["amendment_quorum"]
        return model.Rules(members, bar, *quorums, policy.get("self_ratify", alone), compromised)

    def ratify_amendment(self, identifier):
        for signer in self.signers("registry"):
            if not self.view.in_force(self.told[identifier]):
                self.run(signer, "ratify", identifier)

    def follow_hints(self):
        """Do what the errors of `verify` say, until it passes. Gives the codes that were mended."""
        mended, tried = [], set()
        for _ in range(_MOST_HINTS):
            result = self.team("verify", status=None)
            errors = [each for each in result["findings"] if each["severity"] == "error"]
            if not errors:
                return mended
            code = next((each["code"] for each in errors if self._follow(each, tried)), None)
            assert code, f"no hint leads anywhere: {json.dumps(errors, indent=1)}"
            mended.append(code)
            self.commit()
        raise AssertionError(f"the hints go round in circles: {mended}")

    def _follow(self, finding, tried):
        if not (commands := re.findall(r"`((?:git|coregov) [^`]+)`", finding["hint"])):
            if deletes := "delete" in finding["hint"].lower():
                self.git("rm", "--", finding["path"])
            return deletes
        for command in commands:
            program, *words = shlex.split(command)
            # Moving the pin always ends a fork, so it would hide a merge that can't be made.
            if command in tried or words[0] == "config" or words[:2] == ["holdout", "audit"]:
                continue
            if program == "git":
                self.team.git(*words)
                self.log.append(command)
                return True
            if any(self._type(signer, words) for signer in self.signers()):
                # A fork or a leak can come twice. Anything else is done once, and then the next advice.
                tried.update([] if {"--merge", "drop"} & set(words) else [command])
                return True
        return False

    def _type(self, signer, words):
        if "FILE" in words and words[:2] != ["holdout", "seal"]:
            return False
        filled = [self.team.beside(self.fresh_cases()) if word == "FILE" else word for word in words]
        result = self.run(signer, *filled)
        if "--merge" in words and result.status and result.codes() & {"registry-fork", "bad-registry"}:
            result = self.run(signer, *words, self._settlement())
        if "--merge" in words and not result.status:
            self.ratify_amendment(result["ids"][0])
        return not result.status

    def _settlement(self):
        """A file that settles whatever the two sides of a fork disagree about."""
        names = sorted({name for state in self.of(model.State) for name in state.rules.members})
        text = '[policy]\nquorum = 1\namendment_quorum = 1\n[shapes.half]\nrules = ["0.5 <= accuracy <= 1"]\n'
        return self.team.registry_file(text + "".join(member_table(name, self.fresh(name)) for name in names))
