"""What each of some objects holds: tiles, private keys, a record, or something that can't be read."""

import errno
import io
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import filterfalse, islice

from coregov import limits
from coregov.leaks import archives
from coregov.leaks.alternate_texts import as_utf8, wide_encodings
from coregov.leaks.index import Index
from coregov.leaks.leaked_keys import may_hold_key, public_halves
from coregov.leaks.search import Search
from coregov.progress import Advance
from coregov.verifier.git import Repository
from coregov.verifier.objects import Block, read_objects

Read = Callable[[int], bytes]

PIECE = limits.MIB
# Pieces overlap by enough for a private key, and for the longest tile with every letter escaped.
_OVERLAP, _BYTES_PER_LETTER = 32 << 10, 16
_SPOOLED_IN_MEMORY = 16 * limits.MIB
_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
_RECORD_WORDS: tuple[bytes, ...] = (b'"payload"', b'"signature"', b'"signer"')
_POINTERS = {
    b"version https://git-lfs.github.com/spec/": "Git LFS content",
    b"version https://hawser.github.com/spec/": "Git LFS content",
    b"/annex/objects/": "git-annex content",
}
_POINTER_STARTS = tuple(_POINTERS)
_NOTABLE_STARTS = (*_POINTER_STARTS, *archives.STARTS)
_GITMODULES, _GITMODULES_PREAMBLE = b'[submodule "', 2048


@dataclass
class Contents:
    """What is worth knowing of one object. `member` is the path inside an archive, or empty.

    `tiles` are those of the whole object, and `members` the parts that have them, the fullest first.
    `names_submodules` marks a `.gitmodules` file, which is reason enough to walk the trees.
    """

    tiles: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    keys: list[tuple[str, str]] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    names_submodules: bool = False


@dataclass
class Scanned:
    """The outcome for a set of objects. Most hold nothing of note, and are not named."""

    records: set[str] = field(default_factory=set)
    contents: dict[str, Contents] = field(default_factory=dict)

    def update(self, other: "Scanned") -> None:
        self.records |= other.records
        self.contents |= other.contents

    def keep_only(self, oids: set[str]) -> None:
        self.records &= oids
        self.contents = {oid: found for oid, found in self.contents.items() if oid in oids}


class _TooMuch(Exception):
    """An archive has expanded past its bound."""


def scan_blocks(
    repo: Repository, index: Index, blocks: Sequence[Block], advance: Advance
) -> Generator[Scanned, None, None]:
    """The outcome for each block in turn, read through one git process."""
    with closing(read_objects(repo, blocks, PIECE)) as objects:
        for block in blocks:
            scanner, small = _Scanner(index), 0
            for oid, content in islice(objects, block.length):
                if isinstance(content, bytes):
                    scanner.small_object(oid, content)
                    small += len(content)
                else:
                    scanner.object(oid, content.size, partial(_counted, content.read, advance))
            advance(small)
            yield scanner.finish()


def _counted(read: Read, advance: Advance, size: int) -> bytes:
    data = read(size)
    advance(len(data))
    return data


def withheld(index: Index, names: Iterable[str]) -> set[str]:
    """Those of the names that quote a case, and so may be neither shown nor stored."""
    search = Search[str](index)
    for name in set(names):
        search.add(name, name.encode("utf-8", "replace"))
    return set(search.finish())


class _Scanner:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._search = Search[tuple[str, str]](index)
        self._overlap = _OVERLAP + _BYTES_PER_LETTER * index.longest
        self._piece = max(PIECE, 2 * self._overlap)
        self._scanned = Scanned()
        self._contents: dict[str, Contents] = defaultdict(Contents)
        self._allowance = 0
        self._key_words_seen = False

    def small_object(self, oid: str, data: bytes) -> None:
        """The same as `object`, with a short cut for plain text, which nearly every object is."""
        if (
            0 in data
            or data.startswith(_NOTABLE_STARTS)
            or len(data) > limits.BLOB_BYTES
            or data.find(_GITMODULES, 0, _GITMODULES_PREAMBLE) >= 0
            or wide_encodings(data)
        ):
            self.object(oid, len(data), io.BytesIO(data).read)
            return
        self._text(oid, "", data)
        if _OBJECT_START.match(data) and -1 not in map(data.find, _RECORD_WORDS):
            self._scanned.records.add(oid)

    def object(self, oid: str, size: int, read: Read) -> None:
        if size > limits.BLOB_BYTES:
            self._contents[oid].unread.append(("", "a file over the size limit"))
            return
        self._allowance = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * size)
        try:
            self._file(oid, "", read, 0)
        except _TooMuch:
            self._contents[oid].unread.append(("", "an archive that expands past the limit"))

    def finish(self) -> Scanned:
        by_fullness = sorted(self._search.finish().items(), key=lambda item: (-len(item[1]), item[0]))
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
        self._scanned.contents = dict(self._contents)
        return self._scanned

    def _file(self, oid: str, member: str, read: Read, depth: int) -> None:
        head = read(self._piece)
        if archives.is_archive(head):
            self._archive(oid, member, head, read, depth)
            return
        if head.startswith(_POINTER_STARTS):
            reason = next(reason for start, reason in _POINTERS.items() if head.startswith(start))
            self._contents[oid].unread.append((member, reason))
        elif closed := archives.closed_format(head):
            self._contents[oid].unread.append((member, f"the compressed parts of a {closed} file"))
        elif head.find(_GITMODULES, 0, _GITMODULES_PREAMBLE) >= 0:
            self._contents[oid].names_submodules = True
        encodings = wide_encodings(head)
        lacking = _RECORD_WORDS if not depth and _OBJECT_START.match(head) else None
        for piece in self._pieces(head, read) if len(head) == self._piece else (head,):
            self._text(oid, member, piece)
            for encoding in encodings:
                self._text(oid, member, as_utf8(piece, encoding))
            if lacking:
                lacking = tuple(filterfalse(piece.__contains__, lacking))
        if lacking == ():
            self._scanned.records.add(oid)

    def _pieces(self, head: bytes, read: Read) -> Iterator[bytes]:
        yield head
        while more := read(self._piece):
            head = head[-self._overlap :] + more
            yield head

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
        with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as copy:
            copy.write(head)
            while more := read(self._piece):
                copy.write(more)
            copy.seek(0)
            members = archives.members(head, copy)
            self._guarded(oid, member, partial(self._members, oid, member, members, depth))
            # Names, comments and whatever couldn't be unpacked may hold plain text.
            copy.seek(0)
            for piece in self._pieces(copy.read(self._piece), copy.read):
                self._text(oid, member, piece)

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
            self._file(oid, member, partial(_counted, salvaged.read, self._spend), depth)
        if salvaged.error:
            raise salvaged.error

    def _guarded(self, oid: str, member: str, unpack: Callable[[], None]) -> None:
        try:
            unpack()
        except (_TooMuch, ImportError):
            raise
        except Exception as error:
            # The decompressors' errors share no base class. All but a full disk mean the same here.
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            self._contents[oid].unread.append((member, "a damaged or encrypted archive"))

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise _TooMuch


def _names(found: Contents) -> list[str]:
    return [*found.members, *(member for member, _ in found.keys + found.unread)]
