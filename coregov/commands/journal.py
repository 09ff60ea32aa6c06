"""Writing a command's files and staging them: all, or none.

The files first go into one journal in the git folder. A failure after that undoes them. A kill leaves the
journal, and the next command finishes the work before it reads anything.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from coregov.commands import staging
from coregov.findings import bad_input
from coregov.verifier.git import Repository
from coregov.verifier.records import layout

_LOCK_SECONDS = 120


def replace_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Give a file new content in one step."""
    temporary = path.with_name(f".{path.name}.tmp")
    temporary.unlink(missing_ok=True)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _journal(repo: Repository) -> Path:
    return repo.git_dir / "coregov" / "journal"


@contextlib.contextmanager
def _locked(repo: Repository) -> Iterator[None]:
    import filelock

    _journal(repo).parent.mkdir(exist_ok=True)
    try:
        with filelock.FileLock(_journal(repo).with_name("lock"), timeout=_LOCK_SECONDS):
            yield
    except filelock.Timeout:
        raise bad_input("another coregov command is still writing here", "Wait for it, or stop it.") from None


def _checked(repo: Repository, name: str) -> Path:
    path = repo.top / name
    if not (layout.is_governed(name) or name == ".gitattributes") or Path(os.path.realpath(path)) != path:
        raise bad_input(
            f"{name} leads out of its folder", "Replace the symbolic link with a real file or folder."
        )
    return path


def _apply(repo: Repository, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        path = _checked(repo, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    staging.stage(repo, files)


def _finish(repo: Repository) -> None:
    journal = _journal(repo)
    if journal.exists():
        try:
            files = msgspec.msgpack.decode(journal.read_bytes(), type=dict[str, bytes])
        except msgspec.DecodeError:
            raise bad_input("the journal of an unfinished write is damaged", f"Delete {journal}.") from None
        _apply(repo, files)
        journal.unlink()


def recover(repo: Repository) -> None:
    """Finish a write that was killed, or wait for one that is under way."""
    if _journal(repo).exists():
        with _locked(repo):
            _finish(repo)


def write(repo: Repository, files: Mapping[str, bytes], commit_message: str | None = None) -> None:
    """Write and stage files, named from the top of the work tree. With a message, commit them too."""
    repo.must_have_work_tree()
    with _locked(repo):
        _finish(repo)
        paths = [_checked(repo, name) for name in files]
        before = {path: path.read_bytes() if path.exists() else None for path in paths}
        if before.get(repo.top / layout.ROOT) not in (None, files.get(layout.ROOT)):
            raise bad_input(f"{layout.ROOT} is there already", "Change the registry by amendment.")
        replace_file(_journal(repo), msgspec.msgpack.encode(files))
        try:
            _apply(repo, files)
        except Exception:
            _undo(repo, before)
            raise
        _journal(repo).unlink()
        if commit_message:
            staging.commit(repo, files, commit_message)


def _undo(repo: Repository, before: Mapping[Path, bytes | None]) -> None:
    """If this fails too, the journal stays, and the write is finished later instead."""
    for path, data in before.items():
        if data is None and path.exists():
            path.unlink()
        elif data is not None and path.read_bytes() != data:
            replace_file(path, data)
        for folder in path.relative_to(repo.top).parents[:-1]:
            with contextlib.suppress(OSError):
                (repo.top / folder).rmdir()
    _journal(repo).unlink()
