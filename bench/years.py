"""How the commands fare as history grows: `python bench/years.py [PART]...`.

The parts are runs, format-1, claims, attempts and seals.

The nights are written straight into git, as the commands would write them, since running the commands
thousands of times would take an hour. The present claim is made with the commands themselves.
"""

import copy
import json
import random
import shutil
import string
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from governed import commit_all, git, start
from timing import COREGOV, Timing, measure, print_table

import coregov
from coregov.commands.keyfiles import load_signing_key
from coregov.commands.row_files import detached
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.records import canonical, envelope
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access
from coregov.verifier.records.items import Item, Source
from coregov.verifier.records.proposals import Party, Promotion, Ratification

RUNS, NIGHTS, ITEMS, SEALED = 7, 730, 14_000, 1_319
REGISTRY = """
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
MEASURED = """
[lanes.echo]
shape = "half"
subject = ["echo/"]
run = "python echo/serve.py"
cases = { public = "echo.jsonl" }
assurance = "measured"
"""
ECHO = """
import json, sys
for case in map(json.loads, sys.stdin):
    print(json.dumps({"id": case["id"], "answer": case["input"].split()[0]}))
"""
HEADERS = ("", "wall", "CPU", "memory", "against the first row")


def texts(seed: str, count: int) -> list[str]:
    draw = random.Random(seed)
    words = ["".join(draw.choices(string.ascii_lowercase, k=5)) for _ in range(5000)]
    return [" ".join(draw.choices(words, k=40)) for _ in range(count)]


def write_rows(file: Path, rows: Iterator[dict]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


class Project:
    """A lane with a sealed holdout, whose solver changes every night and gets four in five right."""

    def __init__(self, home: Path, items: int = ITEMS) -> None:
        self.home, (self.repo, self.root) = home, start(home, REGISTRY)
        self.public, self.held = texts("public", items), texts("held", SEALED)
        self.keys = {name: load_signing_key(home / f"{name}.pem") for name in ("ci", "reviewer")}
        self.seal = self.reseal(self.held)

    def copy(self, home: Path) -> "Project":
        other = copy.copy(self)
        other.home, other.repo = shutil.copytree(self.home, home), home / "repo"
        return other

    def as_(self, name: str) -> dict:
        return {"directory": self.repo, "key": self.home / f"{name}.pem", "commit": True}

    def reseal(self, cases: Sequence[str]) -> str:
        file = write_rows(self.home / "held.jsonl", ({"input": text} for text in cases))
        return coregov.seal_holdout("sums", file, **self.as_("reviewer")).id

    def results(self, split: str, seed: object) -> Path:
        """A file as a harness would log it: with a class for each task, and in no fixed order."""
        draw = random.Random(f"{split} {seed}")
        rows = [
            {"input": text, "class": f"task{row % 57}", "correct": draw.random() < 0.8}
            for row, text in enumerate(self.public if split == "public" else self.held)
        ]
        return write_rows(self.home / f"{split}.jsonl", iter(draw.sample(rows, len(rows))))

    def nights(self, count: int, version: int = 2, claims: bool = False) -> Iterator[dict[str, bytes]]:
        """One commit a night: the solver and its public run. `claims` adds a holdout run and a claim."""
        keys = {"public": [canonical.case_digest(self.root, text) for text in self.public]}
        keys |= {"holdout": list(map(str, range(SEALED)))} if claims else {}
        last_claim, last_access = (), None
        for night in range(count):
            files, subject = {"solver/solve.py": b"VERSION = -%d\n" % night}, canonical.digest(night)

            def sign(name, body, files=files):
                body, rows = detached(body) if version > 1 else (body, {})
                record = envelope.make(
                    body, self.keys[name].public.id, self.root, self.keys[name].sign, version
                )
                files |= rows | {record.path: record.to_bytes()}
                return record.id

            draw, cited, metrics = random.Random(night), {}, {}
            for split, own in keys.items():
                items = tuple(
                    Item(key, "correct" if draw.random() < 0.8 else "wrong", class_=f"task{row % 57}")
                    for row, key in enumerate(own)
                )
                place = {"keyed": "input"} if split == "public" else {"keyed": "row", "seal": self.seal}
                cited[split] = sign(
                    "ci",
                    Evidence("sums", split, subject, items=items, source=Source("rows", subject), **place),
                )
                metrics[split] = derive_metrics(items)
            if claims:
                scoring = Access(
                    "sums", self.seal, "score", night, Party(subject), "import", None, last_claim, last_access
                )
                last_access = sign("ci", scoring)
                digest = coregov.derive_evidence_digest("math", "v", ["sums"], {"sums": metrics})
                claim = Promotion(
                    "math", "audit-passed", "v", {"sums": subject}, {"sums": cited}, {"sums": metrics}, digest
                )
                last_claim = (sign("ci", claim),)
                sign("reviewer", Ratification(last_claim[0]))
            yield files

    def claim(self) -> None:
        """The present claim, which is the same whatever came before."""
        (self.repo / "solver" / "solve.py").write_text("VERSION = 1\n")
        git(self.repo, "commit", "--quiet", "--all", "--message", "Tonight")
        for split in ("public", "holdout"):
            coregov.add_evidence("sums", self.results(split, "tonight"), split=split, **self.as_("ci"))
        coregov.propose_promotion("math", **self.as_("ci"))
        coregov.ratify(**self.as_("reviewer"))


def aged(home: Path, nights: int, items: int = ITEMS, **how) -> Project:
    project = Project(home, items)
    commit_all(project.repo, project.nights(nights - 1, **how))
    project.claim()
    return project


def compare(
    title: str, projects: dict[str, Project], *arguments: str, runs: int = RUNS, program: str = COREGOV
) -> None:
    """The repositories take turns, so that whatever else the machine is doing slows all alike."""
    seen: dict[str, list[Timing]] = {name: [] for name in projects}
    for turn in range(runs + 1):
        for name, project in projects.items():
            head = git(project.repo, "rev-parse", "HEAD").decode().strip()
            seen[name].append(measure([program, *arguments], cwd=project.repo, runs=1, memory=not turn))
            git(project.repo, "reset", "--quiet", "--hard", head)
    timings = {
        name: Timing(
            median(each.wall for each in own[1:]), median(each.cpu for each in own[1:]), own[0].memory
        )
        for name, own in seen.items()
    }
    first = next(iter(timings.values())).wall
    print_table(
        (title, *HEADERS[1:]),
        [(name, *each.cells(), f"{each.wall / first:.2f}") for name, each in timings.items()],
    )


def compare_recording(projects: dict[str, Project]) -> None:
    for split in ("public", "holdout"):
        for project in projects.values():
            project.results(split, "again")
        command = ("evidence", "add", "sums", f"../{split}.jsonl", "--split", split, "--key", "../ci.pem")
        compare(f"`evidence add --split {split}`", projects, *command)
    commit = "echo > proposals/new && git add proposals && git commit --quiet --message New"
    compare("the floor: git adds and commits a file", projects, "-c", commit, program="sh")


def with_measured_lane(project: Project) -> Project:
    """A second lane, of 500 cases a split. Its subject takes next to no time, so coregov's own shows."""
    (project.repo / "echo").mkdir()
    (project.repo / "echo" / "serve.py").write_text(ECHO)
    held, amendment = project.home / "echo.jsonl", project.home / "echo.toml"
    for seed, file in (("open", project.repo / "echo.jsonl"), ("sealed", held)):
        write_rows(file, ({"input": text, "answer": text.split()[0]} for text in texts(seed, 500)))
    git(project.repo, "add", "--all")
    git(project.repo, "commit", "--quiet", "--message", "Add a subject")
    amendment.write_text(MEASURED)
    coregov.propose_amendment(amendment, why="Measure it", **project.as_("reviewer"))
    coregov.ratify(**project.as_("reviewer"))
    coregov.seal_holdout("echo", held, **project.as_("reviewer"))
    return project


def size_of_files(repo: Path) -> int:
    return sum(
        file.stat().st_size
        for folder in ("proposals", "holdouts")
        for file in (repo / folder).rglob("*")
        if file.is_file()
    )


def runs(home: Path) -> None:
    projects = {"the first night": aged(home / "first", 1), f"night {NIGHTS}": aged(home / "last", NIGHTS)}
    compare("`require`", projects, "require", "math")
    compare("`require --json`", projects, "require", "math", "--json")
    compare_recording(projects)
    last = projects[f"night {NIGHTS}"]
    before = size_of_files(last.repo)
    coregov.add_evidence("sums", last.results("public", "tomorrow"), split="public", **last.as_("ci"))
    print(f"One more night adds {(size_of_files(last.repo) - before) / 1000:.0f} KB of files.\n")


def format_1(home: Path) -> None:
    compare(
        "`require`",
        {f"night {NIGHTS}, in format 1": aged(home, NIGHTS, version=1)},
        "require",
        "math",
        runs=1,
    )


def claims(home: Path) -> None:
    sizes = (NIGHTS, 2 * NIGHTS, 1)
    projects = {f"{count:,} claims": aged(home / str(count), count, SEALED, claims=True) for count in sizes}
    compare("`verify`", projects, "verify")
    compare("`require`", projects, "require", "math")
    compare_recording(dict(reversed(projects.items())))


def attempts(home: Path) -> None:
    projects = {
        "the first night": aged(home / "first", 1, SEALED),
        f"{NIGHTS} runs": aged(home / "runs", NIGHTS, SEALED),
        **{f"{n:,} claims": aged(home / str(n), n, SEALED, claims=True) for n in (NIGHTS, 2 * NIGHTS)},
    }
    projects = {name: with_measured_lane(project) for name, project in projects.items()}
    for split in ("public", "holdout"):
        command = ("run", "echo", "--split", split, "--key", "../reviewer.pem")
        compare(f"`run --split {split}`, measured", projects, *command)


def sealed_often(home: Path) -> dict[str, Project]:
    project, projects = Project(home / "growing", 100), {}
    for count in range(2, 17):
        project.reseal(texts(f"held {count}", SEALED))
        if count in (4, 8, 16):
            projects[f"{count} seals"] = project.copy(home / str(count))
    rekeyed = projects["4 seals and 8 rekeys"] = projects["4 seals"].copy(home / "rekeyed")
    for _ in range(8):
        coregov.rekey_holdout("sums", **rekeyed.as_("reviewer"))
    return projects


def seals(home: Path) -> None:
    compare("a key holder's `verify`", sealed_often(home), "verify", "--key", "../reviewer.pem", runs=3)


def main() -> None:
    parts = {"runs": runs, "format-1": format_1, "claims": claims, "attempts": attempts, "seals": seals}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
