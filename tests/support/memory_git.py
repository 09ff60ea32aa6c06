"""As much of git as a game needs: two branches of commits, each a set of records."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Tree:
    """Records by path, the version of the code, and the cases that lie about in the clear."""

    records: dict
    code: str
    notes: frozenset = frozenset()

    def changed(self, old, new):
        """With the changes from one tree to another. Where both changed the code, ours stays."""
        gone = old.records.keys() - new.records.keys()
        records = {path: each for path, each in self.records.items() if path not in gone}
        records |= {path: each for path, each in new.records.items() if path not in old.records}
        notes = (self.notes - (old.notes - new.notes)) | (new.notes - old.notes)
        return Tree(records, new.code if self.code == old.code else self.code, notes)


@dataclass(frozen=True)
class Commit:
    """`ever` has the records of its ancestry, and `leaks` the first commit of each case there."""

    id: str
    tree: Tree
    parent: "Commit | None" = None
    ever: dict = field(default_factory=dict)
    leaks: dict = field(default_factory=dict)


class MemoryGit:
    def __init__(self, records):
        self.tree = Tree({each.path: each for each in records}, "v1")
        self.head = Commit("0", self.tree, ever=self.tree.records)
        self.commits, self.other, self._base, self._merging = {"0": self.head}, None, None, None

    @property
    def code(self):
        return self.tree.code

    def records(self):
        return self.tree.records.values()

    def leaked_cases(self):
        return self.tree.notes

    def write_code(self, version):
        self.tree = replace(self.tree, code=version)

    def leak(self, case):
        self.tree = replace(self.tree, notes=self.tree.notes | {case})

    def put(self, records):
        self.tree = replace(self.tree, records=self.tree.records | {each.path: each for each in records})

    def delete(self, records):
        left = {path: each for path, each in self.tree.records.items() if each not in records}
        self.tree = replace(self.tree, records=left)

    def commit(self):
        head, tree, merged = self.head, self.tree, self._merging or self.head
        if tree != head.tree or self._merging:
            name = str(len(self.commits))
            leaks = dict.fromkeys(tree.notes, name) | merged.leaks | head.leaks
            self.head = Commit(name, tree, head, head.ever | merged.ever | tree.records, leaks)
            self.commits[name], self._merging = self.head, None
        return self.head.id

    def first_parents(self):
        line = [self.head]
        while line[-1].parent:
            line.append(line[-1].parent)
        return [each.id for each in line]

    def switch(self):
        self._base = self._base if self.other else self.head
        self.head, self.other = self.other or self.head, self.head
        self.tree = self.head.tree

    def merge(self, squash):
        self.tree = self.tree.changed(self._base.tree, self.other.tree)
        self._merging, self.other = None if squash else self.other, None

    def revert(self, commit):
        self.tree = self.tree.changed(self.commits[commit].tree, self.commits[commit].parent.tree)
