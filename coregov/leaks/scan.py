"""What each of some files holds: tiles, private keys, or something that can't be read."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Literal, NamedTuple

from coregov import limits
from coregov.leaks import archives, columnar
from coregov.leaks.alternate_texts import as_utf8, wide_encodings
from coregov.leaks.index import Index
from coregov.leaks.leaked_keys import may_hold_key, public_halves
from coregov.leaks.search import Search

Read = Callable[[int], bytes]

# Raise this with any change to what a scan finds, or to how that is stored.
VERSION = 4
PIECE = limits.MIB
# Pieces overlap by enough for a private key, and for the longest tile with every letter escaped.
_OVERLAP, _BYTES_PER_LETTER = 32 << 10, 16
_POINTERS = {
    b"version https://git-lfs.github.com/spec/": "Git LFS content",
    b"version https://hawser.github.com/spec/": "Git LFS content",
    b"/annex/objects/": "git-annex content",
}
_POINTER_STARTS = tuple(_POINTERS)
_BAD_ARCHIVE, BAD_TABLE = "a damaged or encrypted archive", "a damaged or encrypted Parquet or Arrow file"
_SHA256 = re.compile(rb"[0-9a-f]{64}")


class Place(NamedTuple):
    member: str
    unit: Literal["line", "row"]
    number: int


@dataclass
class Contents:
    """What is worth knowing of one object. `member` is the path inside an archive, or empty.

    `tiles` are those of the whole object, and `members` the parts that have them, the fullest first. In a
    corpus, `places` has each tile's member, and its line or row, counting from 0.
    """

    tiles: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    keys: list[tuple[str, str]] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)


class OutOfMemory(MemoryError):
    """The one argument is the id of the file that was being read."""


def scan(index: Index, files: Iterable[tuple[str, int, Read]]) -> dict[str, Contents]:
    """`files` have an id, a size and a way to read them.

    Most hold nothing of note, and aren't in the result.
    """
    scanner = Scanner(index)
    for oid, size, read in files:
        try:
            scanner.object(oid, size, read)
        except MemoryError:
            raise OutOfMemory(oid) from None
    return scanner.finish()


def _tapped(read: Read, tap: Callable[[bytes], None], size: int) -> bytes:
    data = read(size)
    tap(data)
    return data


def withheld(index: Index, names: Iterable[str]) -> set[str]:
    """Those of the names that quote a case, and so may be neither shown nor stored."""
    search = Search[str](index)
    for name in set(names):
        search.add(name, name.encode("utf-8", "replace"))
    return set(search.finish())


class Scanner:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._search = Search[tuple[str, str]](index)
        self._overlap = _OVERLAP + _BYTES_PER_LETTER * index.longest
        self._piece = max(PIECE, 2 * self._overlap)
        self._contents: dict[str, Contents] = defaultdict(Contents)
        self._allowance = 0
        self._key_words_seen = False

    def object(self, oid: str, size: int, read: Read) -> None:
        if size > limits.BLOB_BYTES:
            self._contents[oid].unread.append(("", "a file over the size limit"))
            return
        self._within_bounds(oid, size, partial(self._file, oid, "", read, 0))

    def _within_bounds(self, oid: str, size: int, work: Callable[[], None]) -> None:
        self._allowance = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * size)
        try:
            work()
        except archives.TooMuch:
            self._contents[oid].unread.append(("", "an archive that expands past the limit"))

    def _found(self) -> dict[tuple[str, str], set[str]]:
        return self._search.finish()

    def finish(self) -> dict[str, Contents]:
        by_fullness = sorted(self._found().items(), key=lambda item: (-len(item[1]), item[0]))
        for (oid, member), tiles in by_fullness:
            self._contents[oid].tiles += tiles
            self._contents[oid].members.append(member)
        hidden = withheld(self._index, (name for found in self._contents.values() for name in _names(found)))

        def shown(member: str) -> str:
            return "!(a name that quotes a case)" if member in hidden else member

        for found in self._contents.values():
            found.tiles = sorted(set(found.tiles))
            # An archive that isn't compressed repeats what its members hold. The member is the better name.
            outer = {member.rpartition("!")[0] for member in found.members if member}
            found.members = [shown(member) for member in found.members if member not in outer]
            firsts = {public: member for member, public in reversed(found.keys)}
            found.keys = [(shown(member), public) for public, member in reversed(firsts.items())]
            found.unread = [(shown(member), reason) for member, reason in dict.fromkeys(found.unread)]
            found.places = {
                tile: own._replace(member=shown(own.member)) for tile, own in found.places.items()
            }
        return dict(self._contents)

    def _file(self, oid: str, member: str, read: Read, depth: int) -> None:
        if not self._index.files:
            self._content(oid, member, read, depth)
            return
        digest = hashlib.sha256()
        self._content(oid, member, partial(_tapped, read, digest.update), depth)
        self._search.add_file((oid, member), digest.hexdigest())

    def _content(self, oid: str, member: str, read: Read, depth: int) -> None:
        head = read(self._piece)
        if archives.is_archive(head):
            self._archive(oid, member, head, read, depth)
            return
        if columnar.format_of(head):
            # The plain bytes are searched too, for the names of its columns and whatever can't be unpacked.
            pieces = self._searched(oid, member, head, read)
            self._guarded(oid, member, lambda: self.table(oid, member, archives.whole(pieces)), BAD_TABLE)
            return
        if head.startswith(_POINTER_STARTS):
            reason = next(reason for start, reason in _POINTERS.items() if head.startswith(start))
            self._contents[oid].unread.append((member, reason))
            # Both kinds of pointer name their content by its SHA-256.
            for digest in _SHA256.findall(head[:1024]):
                self._search.add_file((oid, member), digest.decode())
        elif closed := archives.closed_format(head):
            self._contents[oid].unread.append((member, f"the compressed parts of a {closed} file"))
        elif archives.looks_compressed(head):
            self._contents[oid].unread.append((member, "content that looks compressed or encrypted"))
        for _ in self._searched(oid, member, head, read, wide_encodings(head)):
            pass

    def table(self, oid: str, member: str, file: IO[bytes], groups: Sequence[int] | None = None) -> None:
        row = 0
        for batch in columnar.batches(file, self._spend, groups):
            self._rows(oid, member, columnar.row_texts(batch), row)
            row += batch.num_rows
            for cell in columnar.binary_cells(batch) if self._index.files else ():
                self._search.add_file((oid, member), hashlib.sha256(cell).hexdigest())

    def _rows(self, oid: str, member: str, texts: Sequence[bytes], first: int) -> None:
        self._text(oid, member, b"\n".join(texts))

    def _searched(
        self, oid: str, member: str, head: bytes, read: Read, encodings: Iterable[str] = ()
    ) -> Iterator[bytes]:
        """The pieces of a file, each of which is searched as it passes."""
        new, text = head, head
        while new:
            self._text(oid, member, text)
            for encoding in encodings:
                self._text(oid, member, as_utf8(text, encoding))
            yield new
            new = read(self._piece)
            text = text[-self._overlap :] + new

    def _text(self, oid: str, member: str, utf8: bytes) -> None:
        new = self._search.add((oid, member), utf8) if self._index.longest else utf8
        # Until some text has had the words of a key, only what is new in a text can have them.
        if self._key_words_seen or may_hold_key(new):
            self._key_words_seen = True
            for public in public_halves(utf8):
                self._contents[oid].keys.append((member, public))

    def _archive(self, oid: str, member: str, head: bytes, read: Read, depth: int) -> None:
        if depth >= limits.ARCHIVE_DEPTH:
            self._contents[oid].unread.append((member, "archives nested past the limit"))
            return
        # Names, comments and whatever can't be unpacked may hold plain text, so the packed bytes are searched
        # too.
        pieces = self._searched(oid, member, head, read)
        self._guarded(oid, member, partial(self._members, oid, member, archives.members(head, pieces), depth))
        for _ in pieces:
            pass

    def _members(
        self, oid: str, outer: str, members: Iterable[tuple[str, archives.Opener]], depth: int
    ) -> None:
        for name, opener in members:
            self._spend(limits.UNPACKED_MEMBER_BYTES)
            member = f"{outer}!{name.encode('utf-8', 'replace').decode()}" if name else outer
            self._guarded(oid, member, partial(self._member, oid, member, opener, depth + 1))

    def _member(self, oid: str, member: str, opener: archives.Opener, depth: int) -> None:
        with opener() as file:
            salvaged = archives.Salvaged(file)
            self._file(
                oid, member, partial(_tapped, salvaged.read, lambda data: self._spend(len(data))), depth
            )
        if salvaged.error:
            raise salvaged.error

    def _guarded(self, oid: str, member: str, unpack: Callable[[], None], damage: str = _BAD_ARCHIVE) -> None:
        try:
            unpack()
        except Exception as error:
            archives.raise_unless_damage(error)
            self._contents[oid].unread.append((member, damage))

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise archives.TooMuch


def _names(found: Contents) -> list[str]:
    return [*found.members, *(member for member, _ in found.keys + found.unread)]
