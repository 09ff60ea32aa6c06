"""A governed repository, and a team that works in it. Keys and plaintext stay beside it."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import coregov
from coregov.commands.keyfiles import load_signing_key
from coregov.commands.row_files import detached
from coregov.verifier.records import envelope
from support.shell import Shell

REGISTRY = """
[policy]
amendment_quorum = 1

[reviewers.bob]
keys = ["bob.pem.pub"]
scopes = ["eval", "registry"]

[reviewers.carol]
keys = ["carol.pem.pub"]

[agents.ci]
keys = ["ci.pem.pub"]

[shapes.half]
rules = ["0.5 <= accuracy <= 1"]

[lanes.sums]
shape = "half"
subject = ["solver/"]

[domains.math]
lanes = ["sums"]
"""
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def cases(count, seed):
    """Cases that share no phrase, each long enough for five tiles."""
    draw = random.Random(seed)
    return [
        {
            "input": " ".join("".join(draw.choices(_SYLLABLES, k=3)) for _ in range(28)) + "?",
            "answer": str(row),
        }
        for row in range(count)
    ]


def results(some_cases, correct):
    """Rows in which the first `correct` cases are right."""
    return [{"input": case["input"], "correct": row < correct} for row, case in enumerate(some_cases)]


PUBLIC, HOLDOUT = cases(20, "public"), cases(20, "holdout")


class Team(Shell):
    """alice starts the registry, with every scope. `home` holds the repository, the keys and other files."""

    def __init__(self, home, installed=False, name="repo"):
        self.home = Path(home)
        super().__init__(self.home / name, installed)

    def key(self, name):
        file = self.home / f"{name}.pem"
        if not file.exists():
            coregov.keygen(file)
        return file

    def public_key(self, name):
        return Path(f"{self.key(name)}.pub").read_text().strip()

    def beside(self, content, suffix=".jsonl"):
        """A file outside the repository: text, or rows as JSONL."""
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        file = self.home / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}{suffix}"
        file.write_text(text, "utf-8")
        return file

    def registry_file(self, text):
        """Keys that the text names as `NAME.pem.pub` are made if need be."""
        for word in text.split('"'):
            if word.endswith(".pem.pub"):
                self.key(word.removesuffix(".pem.pub"))
        return self.beside(text, ".toml")

    def start(self, registry=REGISTRY):
        if not (self.path / ".git").exists():
            self.git("init", "--quiet")
        self.write("solver/solve.py", "VERSION = 1\n")
        self.commit("Add the solver")
        self.root = self.by("alice", "init", "--as", "alice", "--from", self.registry_file(registry))["id"]
        self.git("config", "--unset", "coregov.key")
        self.commit("Start the registry")
        return self

    def by(self, name, *arguments, **options):
        """Run a command with someone's key, answering yes."""
        cut = arguments.index("--") if "--" in arguments else len(arguments)
        extra = ["--key", self.key(name), *["--yes"] * (arguments[0] not in ("init", "verify"))]
        return self(*arguments[:cut], *extra, *arguments[cut:], **options)

    def seal(self, rows=HOLDOUT, *more, lane="sums", by="alice", **options):
        return self.by(by, "holdout", "seal", lane, self.beside(rows), *more, **options)

    def add(self, split, rows, *more, lane="sums", by="ci", **options):
        file = self.beside(json.dumps(rows), ".json") if isinstance(rows, dict) else self.beside(rows)
        return self.by(by, "evidence", "add", lane, file, "--split", split, *more, **options)

    def score(self, public=18, holdout=18):
        self.add("public", results(PUBLIC, public))
        self.add("holdout", results(HOLDOUT, holdout))

    def propose(self, tier="audit-passed", by="ci", domain="math"):
        return self.by(by, "propose", "promotion", domain, "--tier", tier)["ids"][0]

    def amend(self, text, *more, by="alice", ratifiers=None):
        """Propose an amendment, and have it ratified: by its proposer, unless others are named."""
        file = self.registry_file(text)
        amendment = self.by(by, "propose", "amendment", file, "--why", "A test needs it", *more)["ids"][0]
        for name in [by] if ratifiers is None else ratifiers:
            self.by(name, "ratify", amendment)
        return amendment

    def state(self, proposal):
        """None for a proposal that doesn't count."""
        return {each["id"]: each["state"] for each in self("status")["proposals"]}.get(proposal)

    def forge(self, name, body, root=None):
        """Sign and write a record as someone could with a key and no regard for the commands' checks."""
        key = load_signing_key(self.key(name))
        body, files = detached(body)
        record = envelope.make(body, key.public.id, root or self.root, key.sign)
        for path, data in (files | {record.path: record.to_bytes()}).items():
            self.write(path, data)
        return record

    def record(self, identifier):
        return coregov.show(identifier, directory=self.path).record

    def _like(self, home, name):
        other = Team(home, self.installed, name)
        vars(other).update({key: value for key, value in vars(self).items() if key not in ("home", "path")})
        return other

    def clone(self, *options, name="clone"):
        """A fresh clone, with no key and no pin configured."""
        self.git("clone", "--quiet", *options, self.path.as_uri(), self.home / name)
        return self._like(self.home, name)

    def copy(self, home, installed=None):
        """The whole team again, so that tests can share one prepared history."""
        shutil.copytree(self.home, home, symlinks=True, dirs_exist_ok=True)
        other = self._like(home, self.path.name)
        other.installed = self.installed if installed is None else installed
        return other
