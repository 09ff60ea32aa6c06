"""Governed repositories of any size, for the benchmarks."""

import subprocess
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import coregov
from coregov.commands.keyfiles import load_signing_key
from coregov.verifier.records import canonical, envelope
from coregov.verifier.records.body import Body
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Source
from coregov.verifier.records.proposals import Promotion, Ratification

REGISTRY = """
[agents.ci]
keys = ["ci.pem.pub"]
[lanes.sums]
shape = "accuracy_shape"
subject = ["solver/"]
[domains.math]
lanes = ["sums"]
"""
IDENTITY = {"user.name": "Benchmark", "user.email": "benchmark@example.invalid", "gc.auto": "0"}


def git(repo: Path, *arguments: str, input: bytes = b"") -> bytes:
    return subprocess.run(["git", *arguments], cwd=repo, input=input, check=True, capture_output=True).stdout


def start(home: Path, registry: str = REGISTRY) -> tuple[Path, str]:
    """A repository with a reviewer and an agent, whose keys lie beside it; and its root's id."""
    repo = home / "repo"
    (repo / "solver").mkdir(parents=True)
    (repo / "solver" / "solve.py").write_text("VERSION = 0\n")
    git(repo, "init", "--quiet", "--initial-branch=main")
    for setting in IDENTITY.items():
        git(repo, "config", *setting)
    for name in ("reviewer", "ci"):
        coregov.keygen(home / f"{name}.pem")
    (home / "registry.toml").write_text(registry)
    root = coregov.init(
        name="reviewer", file=home / "registry.toml", key=home / "reviewer.pem", directory=repo
    ).id
    git(repo, "config", "--unset", "coregov.key")
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", "Start")
    return repo, root


def claims(home: Path, root: str) -> Iterator[envelope.Record[Body]]:
    """Evidence, a proposal and its ratification, for one version of the solver after another."""
    reviewer, agent = (load_signing_key(home / f"{name}.pem") for name in ("reviewer", "ci"))
    for version in range(10**9):
        subject = canonical.digest(version)
        metrics = {"accuracy": (970 + version % 30) / 1000, "passed": 970 + version % 30, "total": 1000}
        body = Evidence("sums", "public", subject, metrics=metrics, source=Source("metrics", subject))
        yield (evidence := envelope.make(body, agent.public.id, root, agent.sign))
        results = {"sums": {"public": metrics}}
        digest = coregov.derive_evidence_digest("math", f"v{version}", ["sums"], results)
        cited = {"sums": {"public": evidence.id}}
        claim = Promotion("math", "benchmarked", f"v{version}", {"sums": subject}, cited, results, digest)
        yield (proposal := envelope.make(claim, agent.public.id, root, agent.sign))
        yield envelope.make(Ratification(proposal.id), reviewer.public.id, root, reviewer.sign)


def commit_all(repo: Path, commits: Iterable[dict[str, bytes]]) -> None:
    """Add a commit for each set of files. Then pack the repository, as a clone of it would be."""
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=repo, stdin=subprocess.PIPE) as importer:
        importer.stdin.write(b"reset refs/heads/main\nfrom %b\n" % git(repo, "rev-parse", "HEAD"))
        for number, files in enumerate(commits):
            who = b"committer Benchmark <benchmark@example.invalid> %d +0000" % (1_900_000_000 + number)
            importer.stdin.write(b"commit refs/heads/main\n%b\ndata 7\nRecord\n" % who)
            for path, data in files.items():
                importer.stdin.write(b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data))
    if importer.returncode:
        raise SystemExit("git fast-import failed")
    git(repo, "repack", "-adq")
    git(repo, "reset", "--quiet", "--hard")


def governed(home: Path, records: int) -> Path:
    """A repository with this many records in all."""
    repo, root = start(home)
    wanted = records - len(list(repo.rglob("registry/**/*.json")))
    commit_all(repo, ({each.path: each.to_bytes()} for each in islice(claims(home, root), wanted)))
    return repo
