"""Git histories for the audit's benchmarks, made of the Python source text that is installed here."""

import random
import subprocess
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path


def git(repo: Path, *arguments: str, input: bytes = b"") -> bytes:
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
    command = ["git", "-C", str(repo), *identity, *arguments]
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, check=True).stdout


def new_repository(path: Path) -> Path:
    path.mkdir()
    git(path, "init", "--quiet", "--initial-branch=main")
    return path


def sources(which: str) -> dict[str, bytes]:
    """The Python files of "stdlib", or of the installed packages ("purelib")."""
    top = Path(sysconfig.get_path(which))
    files = {path.relative_to(top).as_posix(): path for path in sorted(top.rglob("*.py"))}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith("site-packages")}


def import_commits(repo: Path, commits: Iterable[dict[str, bytes]]) -> None:
    """Add a commit to main for each set of files."""
    with subprocess.Popen(
        ["git", "-C", str(repo), "fast-import", "--quiet"], stdin=subprocess.PIPE
    ) as importer:
        for number, files in enumerate(commits):
            message = f"Change {len(files)} files, step {number}\n".encode()
            who = b"committer Bench <bench@example.invalid> %d +0000\n" % (1_700_000_000 + number)
            importer.stdin.write(b"commit refs/heads/main\n%sdata %d\n%s" % (who, len(message), message))
            for name, content in files.items():
                importer.stdin.write(
                    b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(content), content)
                )
    if importer.returncode:
        raise SystemExit("git fast-import failed")


def development(commits: int, size: int) -> Iterator[dict[str, bytes]]:
    """Commits with `size` bytes of files in all. One file in three is new, and the rest are edits."""
    chance = random.Random(1)
    unused = [
        (name, text) for name, text in (sources("stdlib") | sources("purelib")).items() if len(text) < 200_000
    ]
    chance.shuffle(unused)
    donors = [text.splitlines(keepends=True) for _, text in unused[:300]]
    tree: list[tuple[str, bytes]] = []
    written = 0
    for number in range(1, commits + 1):
        files: dict[str, bytes] = {}
        while not files or written < size * number // commits:
            if not tree or (unused and chance.random() < 1 / 3):
                tree.append(unused.pop())
                at = len(tree) - 1
            else:
                at = chance.randrange(len(tree))
                lines, donor = tree[at][1].splitlines(keepends=True), chance.choice(donors)
                cut, start = chance.randint(0, len(lines)), chance.randint(0, len(donor))
                lines[cut : cut + 8] = donor[start : start + 8]
                tree[at] = (tree[at][0], b"".join(lines))
            files[tree[at][0]] = tree[at][1]
            written += len(tree[at][1])
        yield files
