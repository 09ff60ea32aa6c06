"""Writing a command's files and staging them, under a lock: all, or none.

A journal in the git folder names the files while they are being written. A failure undoes them at once.
After a kill, the next command that writes undoes them. Nothing is ever finished later, since by then the
user may be on another branch; and commands that only read never look at the journal.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from coregov.commands import staging
from coregov.findings import Finding, bad_input, refusal, warning
from coregov.verifier import trees
from coregov.verifier.git import Repository
from coregov.verifier.records import layout
from coregov.words import counted

_LOCK_SECONDS = 120


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.tmp")


def replace_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Give a file new content in one step."""
    temporary = _temporary(path)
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
def locked(repo: Repository) -> Iterator[None]:
    import filelock

    repo.must_have_work_tree()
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


def refuse_other_case(folder: str, siblings: Iterable[str]) -> None:
    """Where a disk ignores letter case, the two would be one folder, and git would have the wrong paths."""
    for other in siblings:
        if other != folder and other.casefold() == folder.casefold():
            message = (
                f"{other} differs only in letter case from {folder}/, which coregov needs for its records"
            )
            raise bad_input(message, "Give it another name, and commit that.", other)


def _make_folders(repo: Repository, name: str) -> None:
    for folder in reversed(Path(name).parents[:-1]):
        siblings = os.listdir(repo.top / folder.parent)
        if folder.name not in siblings:
            refuse_other_case(folder.as_posix(), ((folder.parent / each).as_posix() for each in siblings))
            (repo.top / folder).mkdir(exist_ok=True)


def is_unfinished(repo: Repository) -> bool:
    return _journal(repo).exists()


def undo_unfinished(repo: Repository) -> list[Finding]:
    """Remove what a killed write left behind, and say so. The caller holds the lock."""
    journal = _journal(repo)
    if not journal.exists():
        return []
    try:
        # Format 1's journal has each file's content too, under the same names.
        names = list(msgspec.msgpack.decode(journal.read_bytes(), type=dict[str, bytes]))
    except msgspec.DecodeError:
        raise bad_input("the journal of an unfinished write is damaged", f"Delete {journal}.") from None
    # What git has, the write had finished with, or the user has since chosen to keep.
    head = repo.head()
    kept = {
        file.path
        for file in (
            *trees.files_in_index(repo),
            *(trees.files_at(repo, head, layout.FOLDERS) if head else ()),
        )
    }
    paths = [_checked(repo, name) for name in names]
    ours = [path for name, path in zip(names, paths, strict=True) if layout.is_ours(name)]
    left = [
        path
        for path in (*ours, *map(_temporary, paths))
        if path.relative_to(repo.top).as_posix() not in kept and path.exists()
    ]
    for path in left:
        path.unlink()
    for folder in (folder for name in names for folder in Path(name).parents[:-1]):
        with contextlib.suppress(OSError):
            (repo.top / folder).rmdir()
    journal.unlink()
    if kept.issuperset(names) and not left:
        return []
    message = (
        f"an earlier command was stopped while it wrote {counted(len(names), 'file')}, and has been undone"
    )
    hint = "Repeat that command, if you still want it. `coregov status` shows where things stand."
    return [warning("interrupted", message, hint, names[-1])]


def _must_stay_as_written(repo: Repository, files: Mapping[str, bytes]) -> None:
    """Anyone can commit a `.gitattributes` that has git garble a record, so that no other clone counts it."""
    ours = [name for name in files if layout.is_ours(name)]
    listing = "".join(f"{name}\n" for name in ours).encode()
    stored = staging.run_git(repo.top, "hash-object", "--stdin-paths", input=listing).split()
    for name, oid in zip(ours, stored, strict=True):
        if oid != repo.blob_id(files[name]):
            hint = (
                f"`git check-attr --all {name}` shows what converts it. Remove that line from its "
                "`.gitattributes`, and ask whoever added it why."
            )
            raise refusal("bad-record", "git would change this file as it commits it", hint, name)


def write(repo: Repository, files: Mapping[str, bytes]) -> None:
    """Write and stage files, named from the top of the work tree, in their order.

    The caller holds the lock.
    """
    paths = {name: _checked(repo, name) for name in files}
    before = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
    replace_file(_journal(repo), msgspec.msgpack.encode({name: b"" for name in files if name not in before}))
    try:
        for name, data in files.items():
            if before.get(name) != data:
                _make_folders(repo, name)
                replace_file(paths[name], data)
        _must_stay_as_written(repo, files)
        staging.stage(repo, files)
    except Exception:
        # If this fails too, the journal stays, and the next command undoes the rest.
        undo_unfinished(repo)
        for name, data in before.items():
            if paths[name].read_bytes() != data:
                replace_file(paths[name], data)
        raise
    _journal(repo).unlink()
