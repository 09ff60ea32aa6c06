"""A game in a real repository, through git and the command line."""

import hashlib

import coregov
from coregov.commands.baselines import baseline_named
from coregov.verifier.git import Repository
from coregov.verifier.records import layout
from support.driver import Driver

_COMMANDS = {
    "add_evidence": "evidence add",
    "seal_holdout": "holdout seal",
    "rekey_holdout": "holdout rekey",
    "open_holdout": "holdout open",
    "drop_cases": "holdout drop",
}
_FLAGS = {"class_name": "class", "everything": "all"}
# Records look alike, and git would take a removed one and a new one for a rename.
_OURS = ["-Xours", "-Xno-renames"]


class GitDriver(Driver):
    """The tag `v1` names the first version of the code."""

    def __init__(self, team):
        super().__init__(team)
        self.parsed, self.notes = {}, {}
        self.name, self.other = team.git("branch", "--show-current"), None
        team.git("tag", "v1")

    @property
    def code(self):
        return "v" + (self.team.path / "solver/solve.py").read_text().split()[-1]

    def records(self):
        paths = self.paths_on_disk()
        for path in set(paths) - self.parsed.keys():
            self.parsed[path] = self.parse(path)
        return [self.parsed[path] for path in paths]

    def leaked_cases(self):
        return {case for path, case in self.notes.items() if (self.team.path / path).exists()}

    def write_code(self, version):
        self.team.write("solver/solve.py", f"VERSION = {version[1:]}\n")

    def leak(self, case):
        path = f"notes/{hashlib.sha256(case.encode()).hexdigest()[:12]}.txt"
        self.notes[path] = case
        self.team.write(path, case)

    def put(self, records):
        for record in records:
            self.team.write(record.path, record.to_bytes())

    def delete(self, records):
        for record in records:
            (self.team.path / record.path).unlink()

    def move_pin(self, identifier):
        self.team.git("config", "coregov.trust", identifier)

    def commit(self):
        # Ciphertexts and files of rows are no part of the model, so a revert leaves them.
        for path in self.team.git("diff", "HEAD", "--name-only", "--no-renames", "--diff-filter=D").split():
            if layout.is_ciphertext(path) or layout.is_rows(path):
                self.team.git("checkout", "HEAD", "--", path)
        self.team.git("add", "--all")
        self.team.git("commit", "--quiet", "--message", "Work", check=False)
        return self.team.git("rev-parse", "HEAD")

    def first_parents(self):
        return self.team.git("rev-list", "--first-parent", "HEAD", "^v1^").split()

    def switch(self):
        if self.other:
            self.team.git("switch", "--quiet", self.other)
            self.name, self.other = self.other, self.name
        else:
            self.other = "other" if self.name == "side" else "side"
            self.team.git("branch", self.other)

    def merge(self, squash):
        self.team.git(
            "merge",
            *(["--squash"] if squash else ["--no-ff", "--no-commit"]),
            *_OURS,
            self.other,
            check=False,
        )
        self.commit()
        self.team.git("branch", "--quiet", "-D", self.other)
        self.other = None

    def revert(self, commit):
        self.team.git("revert", "--no-commit", "--mainline", "1", *_OURS, commit, check=False)

    def run(self, signer, verb, *arguments, **options):
        words = [*_COMMANDS.get(verb, verb.replace("_", " ")).split(), *arguments]
        for name, value in options.items():
            if value:
                words += [f"--{_FLAGS.get(name, name)}", *[value] * (value is not True)]
        return self.type(signer, words)

    def type(self, signer, words):
        self.key_file(signer)
        result = self.team.by(signer, *words, status=None)
        return (result.codes() or {"refused"}) if result.status else set()

    def forge(self, signer, body):
        self.key_file(signer)
        return self.team.forge(signer, body)

    def verification(self):
        return coregov.verify(directory=self.team.path)

    def baseline(self, view, name):
        return baseline_named(Repository.discover(self.team.path), view, "sums", name)

    def status(self):
        status = self.team("status")
        claims = (each for each in status["proposals"] if each["kind"] != "amendment")
        return status["verified"], {each["id"]: each["state"] for each in claims}

    def require(self, wanted):
        words = {
            "promotion": ["math", "--tier", wanted.target],
            "license": ["--license", f"sums/{wanted.target}", "--action", wanted.action],
            "change": ["--change", "sums", *["--baseline", wanted.target] * bool(wanted.target)],
        }[wanted.kind]
        result = self.team("require", *words, status=None)
        return None if result.status else result["id"]
