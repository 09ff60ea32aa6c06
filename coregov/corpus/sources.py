"""The files that `--in` names, on this machine or in an object store."""

import functools
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from coregov import limits
from coregov.findings import bad_input

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://(.*)", re.DOTALL)
_STORES = ("s3", "gs", "gcs", "abfs", "abfss")


class File(NamedTuple):
    """`name` is as the user would write it, and `place` finds it from any folder.

    `stamp` changes when the file does. A `fault` says why it can't be read.
    """

    name: str
    place: str
    size: int = 0
    stamp: str = ""
    fault: str | None = None


@functools.lru_cache(maxsize=64)
def _store(scheme: str, bucket: str) -> tuple[Any, str]:
    """The file system, and the bucket's path in it. Credentials are those of the store's own tools."""
    from pyarrow import fs

    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if scheme == "s3" and endpoint:
        return fs.S3FileSystem(endpoint_override=endpoint), bucket
    store, path = fs.FileSystem.from_uri(f"{scheme}://{bucket}")
    return store, path


def _in_a_store(url: re.Match[str]) -> tuple[Any, str, str]:
    """The file system, the path in it, and the start of the URL that stands for the path's bucket."""
    bucket, _, key = url[2].partition("/")
    store, top = _store(url[1].lower(), bucket)
    return store, f"{top}/{key}".rstrip("/"), f"{url[1]}://{bucket}"


def opened(place: str) -> IO[bytes]:
    if not (url := _URL.fullmatch(place)):
        return open(place, "rb")
    store, path, _ = _in_a_store(url)
    # Each read is a request, so they are made large.
    return io.BufferedReader(_Remote(store.open_input_file(path)), 8 * limits.MIB)


class _Remote(io.RawIOBase):
    """pyarrow's errors have no number, so a lost connection would pass for a damaged archive."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._file.readinto(buffer))
        except OSError as error:
            raise OSError(error.errno or 5, "the store didn't give it") from None


def _objects(url: re.Match[str]) -> Iterator[File]:
    from pyarrow import ArrowException, fs

    if url[1].lower() not in _STORES:
        hint = f"Download it first, or give a URL that starts with one of {', '.join(_STORES)}."
        raise bad_input(f"`{url[1]}://` is no object store", hint)
    try:
        store, path, start = _in_a_store(url)
        top = store.get_file_info(path)
        found = [top] if top.is_file else store.get_file_info(fs.FileSelector(path, recursive=True))
    except (OSError, ArrowException) as error:
        hint = "Check the URL, and the credentials in the store's usual environment variables."
        raise bad_input(f"{url[0]} can't be listed: {str(error)[:300]}", hint) from None
    for each in (each for each in found if each.is_file):
        name = f"{start}/{each.path.partition('/')[2]}"
        yield File(name, name, each.size, str(each.mtime_ns))


def _on_disk(name: str, seen: set[tuple[int, int]]) -> Iterator[File]:
    """Links are followed, since a download is often a folder of them."""
    place = os.path.abspath(name)
    try:
        about = os.stat(name)
        if (about.st_dev, about.st_ino) in seen:
            return
        seen.add((about.st_dev, about.st_ino))
        inside = sorted(os.listdir(name)) if stat.S_ISDIR(about.st_mode) else None
    except OSError as error:
        yield File(name, place, fault=error.strerror)
        return
    if inside is None:
        fault = None if stat.S_ISREG(about.st_mode) else "it is not an ordinary file"
        yield File(name, place, about.st_size, f"{about.st_mtime_ns} {about.st_ctime_ns}", fault)
    for each in (each for each in inside or () if each != ".git"):
        yield from _on_disk(os.path.join(name, each), seen)


def files_in(paths: Iterable[str]) -> list[File]:
    """Raises BadInput for a path that has none, since a search of nothing finds nothing."""
    files: dict[str, File] = {}
    for path in (each.removeprefix("file://") for each in paths):
        url = _URL.fullmatch(path)
        found = list(_objects(url) if url else _on_disk(path, set()) if os.path.lexists(path) else ())
        if not found:
            raise bad_input(
                f"there is no file at {path}", "Give a file, a folder, or a URL such as s3://BUCKET/PREFIX."
            )
        files = {each.place: each for each in found} | files
    return sorted(files.values())
