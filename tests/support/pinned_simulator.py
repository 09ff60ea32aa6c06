"""The simulator, with the lane `sums` pinned and measured.

It signs what the commands would, unless told otherwise.
"""

import datetime
from dataclasses import replace
from types import MappingProxyType

from coregov.commands import statements
from coregov.verifier.claims import Requirement
from coregov.verifier.claims.change import sealed_runs_of
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.gates.bounds import level_of
from coregov.verifier.other_refs import with_other_records
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, Attempt, Terms
from coregov.verifier.records.items import Source
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.sealed_rows import SealedRows
from coregov.verifier.records.trials import Confinement, Measurement
from coregov.verifier.require import decide
from support.simulator import COMMIT, SUBJECT, Simulator, but, cases, codes, ids, member, rows

PINS = {"cases": {"public": "a" * 64, "practice": "b" * 64}}
LANE = {"run": ["solve"], "assurance": "measured", "pins": PINS, "theta": {"propose": 0.6, "serve": 0.85}}
# With a budget of 2, the bar of 0.8 takes 38 of 40 at the first attempt, and 39 after two published totals.
RIGHT = "c" * 40
TODAY = datetime.date(2026, 1, 31)


def right(count, rest="w"):
    return "c" * count + rest * (40 - count)


class Pinned(Simulator):
    """`bot` is an agent with no key to the holdout. Records in `beyond` are on another ref."""

    def __init__(self, changes=None, version=2, **lane):
        own = {name: value for name, value in (LANE | lane).items() if value is not None}
        super().__init__({"lanes.sums": own, "agents.bot": member("bot"), **(changes or {})}, version=version)
        self.beyond, self.items = [], {}

    @property
    def facts(self):
        facts = super().facts
        return (
            replace(facts, elsewhere=with_other_records(facts, dict.fromkeys(self.beyond, COMMIT)))
            if self.beyond
            else facts
        )

    @property
    def lane(self):
        return self.authority.registry.lanes["sums"]

    def move_away(self, *records):
        self.records = [each for each in self.records if each not in records]
        self.beyond += records

    # What the keyring of each seal would say.
    copies = MappingProxyType({})

    def sealed(self, name="held", count=40, budget=2, copies=(), adversarial=0, **fields):
        terms = Terms(
            canonical.digest(len(self.records)), "a recipient", budget, len(set(copies)), adversarial
        )
        self.copies = {**self.copies, terms: dict.fromkeys(copies, 0)}
        return self.seal(
            cases(name, count),
            **{"terms": terms, "keyring": "an age file", "to": ("alice", "bob", "ci"), **fields},
        )

    def rekey(self, seal, by="ci", **changes):
        body = but(
            seal.body, **{"replaces": ids(seal), "ciphertext": canonical.digest(len(self.records)), **changes}
        )
        self.ciphertexts[layout.ciphertext_path(body)] = body.ciphertext
        return self.sign(by, body)

    def measurement(self, digest, **changes):
        return but(
            Measurement(digest, scoring=self.lane.scoring, confined=Confinement("sandlock")), **changes
        )

    def ran(self, split, results=RIGHT, *, how=None, class_="even", **fields):
        """`how` has changes to its measurement."""
        items = rows(results, cases(split, len(results)), class_=class_)
        measurement = self.measurement(self.lane.pins.cases[split], **how or {})
        return self.evidence(split, items, measured=True, measurement=measurement, **fields)

    def scoring(self, seal, party=SUBJECT, *, by="ci", through="run", attempt=True, spares=()):
        """`attempt` is its place, or False for none."""
        party = Party(party) if len(party) == len(SUBJECT) else Party(system=party)
        place = self.view.attempts.next(seal) if attempt is True else attempt and Attempt(*attempt)
        return self.sign(
            by,
            Access(
                "sums",
                seal.id,
                "score",
                len(self.records),
                party,
                through,
                spares=ids(*spares),
                attempt=place or None,
            ),
        )

    def counting(self, seal):
        return statements.Counting.of(self.view, seal, self.copies.get(seal.body.terms, {}))

    def statement(self, seal, items, level):
        view = self.view
        return statements.statement(
            items, self.counting(seal), self.lane, view.registry.shapes[self.lane.shape], level
        )

    def attempt(
        self,
        seal,
        results=RIGHT,
        *,
        party=SUBJECT,
        by="ci",
        access=None,
        baseline=False,
        how=None,
        class_="even",
        **fields,
    ):
        """The evidence of a run on the holdout. `results` are letters, or items."""
        is_system = len(party) != len(SUBJECT)
        access = access or self.scoring(
            seal, party, by=by, through="import" if is_system else "baseline" if baseline else "run"
        )
        items = (
            rows(results, map(str, range(len(results))), class_=class_)
            if isinstance(results, str)
            else results
        )
        level = level_of(
            self.lane.alpha,
            seal.body.terms.budget,
            access.body.attempt.after_totals if access.body.attempt else 0,
        )
        file = canonical.digest(len(self.records))
        self.row_digests[layout.rows_path("sums", file)] = file
        own = {
            "system" if is_system else "subject": party,
            "source" if is_system else "measurement": Source("rows", file)
            if is_system
            else self.measurement(seal.body.case_set, **how or {}),
            "sealed": SealedRows(file, file, access.id, baseline or is_system),
            "published": None if baseline or is_system else self.statement(seal, items, level),
        }
        record = self.sign(by, Evidence("sums", "holdout", keyed="row", seal=seal.id, **own | fields))
        self.items[record.body.sealed] = items
        return record

    def restate(self, evidence, by="ci", level=0.025, **changes):
        seal = self.authority.records.by_id[evidence.body.seal]
        published = self.statement(seal, self.items[evidence.body.sealed], level)
        return self.sign(
            by, but(evidence.body, **{"published": published, "restates": evidence.id, **changes})
        )

    def tabled(self, body, table, seal):
        """A change with a table that covers all of the two sides' runs so far."""
        return but(body, table=but(table, covers=sealed_runs_of(self.view, body, seal)))

    def ready(self, results=RIGHT, **options):
        """A seal, a run on `public`, and the attempt."""
        seal = self.sealed(**{name: options.pop(name) for name in ("budget", "copies") if name in options})
        self.ran("public")
        return seal, self.attempt(seal, results, **options)

    def lacks(self, body=None):
        """The codes that keep a claim from being proposed. By default, that `math` is audit-passed."""
        return sorted(set(codes(gate_faults(self.view, body or self.draft("audit-passed")))))

    def claim(self, **options):
        return self.accept(self.draft("audit-passed"), **options)

    def level(self, claim):
        return self.judged(claim).assurance

    def require(self, kind="promotion", target="math", untracked=lambda *_: None, **asked):
        return decide(self.verification, Requirement(kind, target, **asked), self.subjects, TODAY, untracked)

    def unmet(self, *what, **asked):
        return sorted(
            {each.code for each in self.require(*what, **asked).findings if each.severity == "error"}
        )
