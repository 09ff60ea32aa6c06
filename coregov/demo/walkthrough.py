"""The whole flow on the bundled example, in a new repository that is left to explore."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from coregov.commands.checks import require, verify
from coregov.commands.run import run
from coregov.commands.settings import PathName
from coregov.commands.staging import run_git
from coregov.demo.steps import BASELINE, DOMAIN, LANE, MEASURER, RATIFIER, Example
from coregov.findings import Finding, Refused, bad_input, errors, refusal
from coregov.measuring.sandbox.choice import sandbox_for
from coregov.verifier.claims.expert_tier import Assessment
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.proposals import License

_SETTINGS = {
    "user.name": MEASURER,
    "user.email": "example@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": ".git/hooks",
    "core.excludesFile": os.devnull,
    "core.autocrlf": "false",
}
_A_BUG = "This is a bug in coregov. Please report it, with what `coregov --version` prints."

# Told the name of each step when it is done, and what came of it.
Narrator = Callable[[str, str], None]


@dataclass(frozen=True)
class Demonstrated:
    repository: Path
    keys: Path
    root: str
    expert_claim: str
    assessment: Assessment


@contextmanager
def _own_environment() -> Iterator[None]:
    """Keep out settings that are meant for another repository, and have `python` mean this one."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("COREGOV_", "GIT_")) and not name.startswith(("GIT_CONFIG", "GIT_EXEC_PATH")):
            del os.environ[name]
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _new_repository(top: Path, source: Path | None = None) -> Path:
    top.mkdir(parents=True, exist_ok=True)
    run_git(top, *(("clone", "--quiet", "--", str(source), ".") if source else ("init", "--quiet")))
    for name, value in _SETTINGS.items():
        run_git(top, "config", name, value)
    return top


def _commit_all(top: Path, message: str) -> None:
    run_git(top, "add", "--all")
    run_git(top, "commit", "--quiet", f"--message={message}")


def _copy_solver(folder: Path) -> None:
    folder.mkdir()
    for file in (resources.files("coregov") / "example").iterdir():
        if file.name.endswith((".py", ".json")):
            (folder / file.name).write_bytes(file.read_bytes())


def _caught(example: Example, root: str, code: str, misdeed: Callable[[Path], object]) -> Finding:
    """What `verify` says of a misdeed. It is done in a clone, which is then thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        clone = _new_repository(Path(folder), example.top)
        misdeed(clone)
        _commit_all(clone, "Misbehave")
        findings = errors(verify(directory=clone, trust=root).findings)
    found = next((finding for finding in findings if finding.code == code), None)
    if found is None:
        raise refusal("demo-failed", f"`verify` didn't report {code}", _A_BUG)
    return found


def _cheat(example: Example, root: str) -> Finding:
    """Why a run is refused, in a clone in which the hardest cases were deleted."""
    with tempfile.TemporaryDirectory() as folder:
        clone = _new_repository(Path(folder), example.top)
        file = clone / example.cases / "public.jsonl"
        file.write_text("".join(line for line in file.read_text().splitlines(True) if "a third" not in line))
        _commit_all(clone, "Tidy the cases")
        try:
            run(LANE, split="public", **example.as_(MEASURER) | {"directory": clone, "trust": root})
        except Refused as refused:
            return refused.findings[0]
    raise refusal("demo-failed", "a run on edited cases wasn't refused", _A_BUG)


def _forge(top: Path) -> None:
    """Turn the refusals that some evidence counts into none."""
    for file in sorted(top.glob("proposals/evidence/*/*.json")):
        text = file.read_text()
        if (
            '"split":"public"' in text
            and (forged := re.sub(r'"refused":[1-9]\d*', '"refused":0', text)) != text
        ):
            file.write_text(forged)
            return


def _earn(example: Example, tell: Narrator) -> tuple[str, Assessment]:
    sealed = example.seal()
    tell("seal", f"{sealed.cases} new problems, encrypted to {' and '.join(sealed.holders)}")
    practice = example.practise().metrics
    tell("practice", f"{practice['correct']} right, {practice['wrong']} wrong, {practice['refused']} refused")
    example.score_baseline()
    tell("baseline", f"{BASELINE}, not a frontier model, is scored on the holdout, and its rows are sealed")
    assessment = example.prove().assessment
    counts = assessment.counts["holdout"]
    tell(
        "prove",
        f"all ten hold; on the holdout, {counts['correct']} right and {counts['refused']} refused",
    )
    licenses = [offer.body for offer in example.license().offers if isinstance(offer.body, License)]
    tell("license", ", ".join(f"{each.class_} at reliability {each.reliability}" for each in licenses))
    change = example.change().offers[0].body
    tell("change", f"{change.title}, on public and again on the holdout")
    tell("promote", example.promote("audit-passed").offers[0].body.title)
    claim = example.promote("expert").offers[0]
    level = require(DOMAIN, tier="expert", directory=example.top).assurance
    tell("promote", f"{claim.body.title}, at the level {level}: {RATIFIER} ran it all again before signing")
    return claim.id, assessment


def demo(directory: PathName | None = None, tell: Narrator = lambda step, outcome: None) -> Demonstrated:
    """Build the repository in `directory`, which has to be new or empty; else in a temporary folder."""
    if directory is not None and Path(directory).exists() and any(Path(directory).iterdir()):
        raise bad_input(f"{directory} is not empty", "Name a new folder, or none for a temporary one.")
    outside = Path(tempfile.mkdtemp(prefix="coregov-demo-")).resolve()
    example = Example(
        Path(directory).resolve() if directory is not None else outside / DOMAIN, outside / "keys"
    )
    with _own_environment():
        repo = _new_repository(example.top)
        _copy_solver(example.top / example.solver)
        example.write_cases()
        (example.top / ".gitignore").write_text("__pycache__/\n")
        _commit_all(repo, "Add a solver of word problems, and its cases")
        sandbox = sandbox_for(Lane("demo", ("solver/",)), [], example.top, [], required=False)
        none = (
            "this machine has none, so the claims will be only `reported`; "
            "docs/sandbox.md says how to get one"
        )
        tell(
            "sandbox",
            f"{sandbox.backend.NAME} keeps the solver from the keys, the answers and the network"
            if sandbox
            else none,
        )
        root = example.start(sandboxed=sandbox is not None).id
        tell("init", f"{MEASURER} measures and proposes, and {RATIFIER} ratifies")
        claim, assessment = _earn(example, tell)
        tell(
            "cheat",
            f"deleting the public cases that the solver refuses gets nowhere: {_cheat(example, root).code}",
        )
        forged = _caught(example, root, "bad-signature", _forge)
        tell("forgery", f"an edited record is refused: {forged.code}")
        pasted = json.dumps(example.holdout[-1]["input"])
        leaked = _caught(example, root, "holdout-leaked", lambda top: (top / "notes.txt").write_text(pasted))
        tell("leak", f"one sealed problem, pasted into a commit, is found with no key: {leaked.code}")
        verification = verify(directory=example.top)
    if not verification.holds:
        raise Refused(*errors(verification.findings))
    accepted = sum(each.state == "accepted" for each in verification.claims)
    tell("verify", f"{len(verification.facts.records)} records hold, and {accepted} claims are accepted")
    return Demonstrated(example.top, example.keys, root, claim, assessment)
