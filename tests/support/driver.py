"""What the drivers of a game have in common: the keys and other files that lie beside the repository."""

from coregov.commands.drafts import draft_change, draft_licenses, draft_promotion
from coregov.findings import BadInput, Refused
from coregov.verifier.records import envelope, layout
from coregov.verifier.records.keys import parse_public_key


class Driver:
    """`key_names` has the name of each key's file, by key id."""

    def __init__(self, team):
        self.team, self.key_names, self._keys = team, {}, {}
        for name in ("alice", "bob", "carol", "ci"):
            self.key_file(name)

    def key_file(self, name):
        if name not in self.key_names.values():
            key = parse_public_key(self.team.public_key(name))
            self.key_names[key.id], self._keys[key.id] = name, key
        return self.team.home / f"{name}.pem"

    def paths_on_disk(self):
        top = self.team.path
        files = (file for name in layout.FOLDERS for file in (top / name).rglob("*.json"))
        return list(filter(layout.is_record, (str(file.relative_to(top)) for file in files)))

    def parse(self, path, data=None):
        record = envelope.parse(path, data or (self.team.path / path).read_bytes()).check(self._keys)
        assert record, f"the signature of {path} doesn't hold"
        return record

    def beside(self, rows):
        return self.team.beside(rows)

    def cases_file(self, texts):
        return self.beside([{"input": text, "answer": "1"} for text in texts])

    def registry_file(self, text):
        for word in text.split('"'):
            if word.endswith(".pem.pub"):
                self.key_file(word.removesuffix(".pem.pub"))
        return self.team.beside(text, ".toml")

    def draft(self, kind, target, label):
        """The body that `propose` would start from, if there is one."""
        try:
            view = self.verification().evidence
            if kind == "promotion":
                return draft_promotion(view, "math", target, label)
            if kind == "change":
                return draft_change(view, "sums", self.baseline(view, target))
            return next((each for each in draft_licenses(view, "sums") if each.class_ == target), None)
        except (Refused, BadInput):
            return None

    def explain(self):
        verification = self.verification()
        faults = {
            each.id[:12]: [each.state, *(f.message for f in each.faults)] for each in verification.claims
        }
        errors = [each.code for each in verification.findings if each.severity == "error"]
        return f"coregov has {errors} and {faults}"
