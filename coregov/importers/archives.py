"""The JSON members of a zip file, read in memory and within bounds."""

import io
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.text import values_in

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, OverflowError, NotImplementedError)
# Only a read with a size bounds what is expanded, where a member lies about its own.
_READ = 1 << 14
_OWN_ROWS = "Write its results as coregov's own rows instead."


def json_members(stream: IO[bytes], wanted: Callable[[str], object]) -> Iterator[tuple[str, Any]]:
    """The name and value of each wanted member. Of two with one name, the later replaces the earlier."""
    size = stream.seek(0, io.SEEK_END)
    damaged = bad_input("the zip file is damaged or cut short", "Let its writer finish, or copy it again.")
    try:
        archive = zipfile.ZipFile(stream)
    except (*_DAMAGE, ValueError):
        raise damaged from None
    with archive:
        members = {info.filename: info for info in archive.infolist() if wanted(info.filename)}
        sizes = [info.file_size for info in members.values()]
        if max(sizes, default=0) > limits.LOG_MEMBER_BYTES:
            raise bad_input(f"a member expands to more than {limits.LOG_MEMBER_BYTES:,} bytes", _OWN_ROWS)
        if sum(sizes) > max(limits.LOG_EXPANSION_FREE_BYTES, limits.LOG_EXPANSION * size):
            raise bad_input(f"the file expands more than {limits.LOG_EXPANSION:,} times", _OWN_ROWS)
        if any(info.compress_type not in _METHODS or info.flag_bits & 1 for info in members.values()):
            raise bad_input("a member is encrypted, or compressed with neither deflate nor zstd", _OWN_ROWS)
        for name, info in members.items():
            try:
                with archive.open(info) as member:
                    text = b"".join(iter(lambda: member.read(_READ), b"")).decode()
                crowded = len(text) > limits.LOG_MEMBER_VALUES and values_in(text) > limits.LOG_MEMBER_VALUES
                value = None if crowded else json.loads(text)
            except (*_DAMAGE, ValueError):
                raise damaged from None
            if crowded:
                raise bad_input(
                    f"a member has over {limits.LOG_MEMBER_VALUES:,} commas and brackets", _OWN_ROWS
                )
            yield name, value
