"""Sharing files out as tasks of about one size, and searching a task. Any process can do that, anywhere."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from coregov import limits
from coregov.corpus.sources import File, opened
from coregov.leaks import columnar
from coregov.leaks.index import Index
from coregov.leaks.locate import Locator, is_plain
from coregov.leaks.scan import PIECE, Contents

TASK_BYTES = 32 * limits.MIB
_TASK_FILES = 500


class Part(NamedTuple):
    """A whole file; or `size` bytes of a plain one from `start`; or row `groups`, from the row `start`."""

    file: File
    size: int
    start: int | None = None
    groups: tuple[int, ...] | None = None


class Searched(NamedTuple):
    """`lines` is the number of line ends in a part of a plain file."""

    contents: Contents
    lines: int = 0


Task = tuple[Part, ...]


def _of_row_groups(file: File, groups: Sequence[tuple[int, int]]) -> Iterator[Part]:
    chosen, first, rows, filled = list[int](), 0, 0, 0
    for number, (count, size) in enumerate(groups):
        chosen.append(number)
        rows, filled = rows + count, filled + size
        if filled >= TASK_BYTES or number == len(groups) - 1:
            yield Part(file, filled, first, tuple(chosen))
            chosen, first, filled = [], rows, 0


def _parts_of(file: File, whole_files: bool) -> list[Part]:
    """A compressed file can be read only from its start.

    A fault here shows again when the file is searched.
    """
    if file.size > 2 * TASK_BYTES:
        try:
            with opened(file.place) as stream:
                head = stream.read(PIECE)
                groups = columnar.row_groups(stream) if columnar.format_of(head) == "Parquet" else ()
        except Exception:
            return [Part(file, file.size)]
        if groups:
            return list(_of_row_groups(file, groups))
        if is_plain(head) and not whole_files:
            return [Part(file, min(TASK_BYTES, file.size - at), at) for at in range(0, file.size, TASK_BYTES)]
    return [Part(file, file.size)]


def parts_of(files: Iterable[File], index: Index) -> list[Part]:
    """Where cases name files, each plain file is read whole, for its digest."""
    return [part for file in files for part in _parts_of(file, bool(index.files))]


def tasks_of(parts: Iterable[Part]) -> Iterator[Task]:
    """The largest come first, so that none is left to run alone at the end."""
    task, filled = list[Part](), 0
    for part in sorted(parts, key=lambda part: -part.size):
        task.append(part)
        filled += part.size
        if filled >= TASK_BYTES or len(task) >= _TASK_FILES:
            yield tuple(task)
            task, filled = [], 0
    yield from [tuple(task)] if task else ()


def not_read(reason: str) -> Searched:
    return Searched(Contents(unread=[("", reason)]))


def _search_part(index: Index, part: Part) -> Searched:
    if part.file.fault:
        return not_read(part.file.fault)
    locator = Locator(index)
    try:
        with opened(part.file.place) as stream:
            # Another machine may have another file at that path.
            if stream.seek(0, 2) != part.file.size:
                return not_read("a file that changed during the search")
            stream.seek(0)
            if part.groups is not None:
                locator.row_groups("", part.size, stream, part.groups)
            elif part.start is not None:
                locator.stretch("", stream, part.start, part.size)
            else:
                locator.whole_file("", part.size, stream)
    except OSError as error:
        return not_read(error.strerror or "a file that couldn't be opened")
    except MemoryError:
        return not_read("a file that there isn't the memory to unpack")
    return Searched(locator.finish().get("", Contents()), locator.lines.get("", 0))


def search(index: Index, task: Task) -> list[Searched]:
    return [_search_part(index, part) for part in task]
