"""An archive that this process lacks the memory to unpack is not a damaged one."""

import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib

import pytest
from support.shell import COREGOV, Result
from support.team import HOLDOUT, cases
from support.variations import slow, slow_but
from support.ways_out import nothing_written

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")

GIB = 1 << 30
NAME = "data/backup.bin"


def text_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


SECRET, HARMLESS = text_of(HOLDOUT), text_of(cases(20, "harmless"))


def xz(data):
    """Declares a dictionary of 1 GiB. A decoder reserves that much, and touches almost none of it."""
    packed = bytearray(lzma.compress(data, preset=0))
    assert packed[12:16] == b"\x02\x00\x21\x01", "the block header is not one LZMA2 filter"
    packed[16] = 36
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    return bytes(packed)


def zst(data):
    """Declares a window of 1 GiB, as `zstd --long=30` does for a pipe."""
    compressor = zstd.ZstdCompressor()
    packed = bytearray(compressor.compress(data) + compressor.flush())
    assert packed[4] & 0xE0 == 0, "the frame states its size, and so needs no window"
    packed[5] = (30 - 10) << 3
    return bytes(packed)


def in_zip(data, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("member", data)
    return file.getvalue()


def in_tar(data):
    file, member = io.BytesIO(), tarfile.TarInfo("member")
    member.size = len(data)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def lzma_zip(data):
    packed = bytearray(in_zip(data, zipfile.ZIP_LZMA))
    properties = packed.index(b"member") + len("member") + 4
    packed[properties + 1 : properties + 5] = struct.pack("<I", GIB)
    return bytes(packed)


GREEDY = {
    "xz": xz,
    "xz in a zip": lambda data: in_zip(xz(data)),
    "LZMA member of a zip": lzma_zip,
    "zstd": zst,
    "second zstd frame": lambda data: zstd.compress(b"Notes\n") + zst(data),
    "xz in a tar": lambda data: in_tar(xz(data)),
    "xz in a tar.gz": lambda data: gzip.compress(in_tar(xz(data))),
    "tar.xz": lambda data: xz(in_tar(data)),
    "zip in an xz": lambda data: xz(in_zip(data)),
    "zstd in a zip": lambda data: in_zip(zst(data)),
    "second xz stream": lambda data: lzma.compress(b"Notes\n", preset=0) + xz(data),
}


def limited(team, *arguments):
    command = ["sh", "-c", 'ulimit -v 900000 && exec "$@"', "sh", COREGOV, *arguments, "--json"]
    done = subprocess.run(command, cwd=team.path, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def is_incomplete(result):
    assert result.status == 1, result.out
    finding = result.finding("history-incomplete")
    return finding["severity"] == "error" and NAME in f"{finding['message']} {finding['path']}"


@pytest.mark.parametrize("kind", slow_but(GREEDY, "LZMA member of a zip", "zstd"))
def test_require_fails_on_what_it_lacks_the_memory_to_read(accepted, kind):
    accepted.write(NAME, GREEDY[kind](SECRET))
    accepted.commit()
    assert is_incomplete(limited(accepted, "require", "math"))
    assert accepted("require", "math", status=1).codes() == {"holdout-leaked"}


@pytest.mark.parametrize("kind", slow_but(GREEDY, "xz"))
def test_with_enough_memory_a_harmless_archive_is_read_and_passes(accepted, kind):
    accepted.write(NAME, GREEDY[kind](HARMLESS))
    accepted.commit()
    assert accepted("holdout", "audit")["not_read"] == []
    accepted("require", "math")


@pytest.mark.parametrize("pack", [xz, slow(zst)])
def test_a_run_that_lacked_memory_leaves_nothing_that_a_later_run_believes(accepted, pack):
    accepted.write(NAME, pack(SECRET))
    accepted.commit()
    assert is_incomplete(limited(accepted, "require", "math"))
    assert is_incomplete(limited(accepted, "holdout", "audit"))
    assert accepted("status")["faults"] == ["holdout-leaked"]
    assert accepted("holdout", "audit", status=1)["leaks"]
    assert accepted("require", "math", status=1).codes() == {"holdout-leaked"}


@pytest.mark.slow
def test_cases_are_not_sealed_on_an_audit_that_lacked_memory(started):
    started.write(NAME, xz(SECRET))
    started.commit()
    seal = ("holdout", "seal", "sums", started.beside(HOLDOUT), "--key", started.key("alice"))
    with nothing_written(started):
        assert is_incomplete(limited(started, *seal))


@pytest.mark.slow
def test_the_hook_and_the_audit_of_a_plain_file_fail_too(accepted):
    accepted.write(NAME, xz(SECRET))
    accepted.git("add", NAME)
    assert is_incomplete(limited(accepted, "verify", "--staged"))
    accepted.commit()
    assert is_incomplete(limited(accepted, "holdout", "audit", "--cases", accepted.beside(HOLDOUT)))


def test_ordinary_and_damaged_archives_pass_under_the_limit(accepted):
    whole = {
        "xz": lzma.compress(HARMLESS, preset=0),
        "zst": zstd.compress(HARMLESS),
        "zip": in_zip(HARMLESS),
    }
    for suffix, packed in whole.items():
        accepted.write(f"whole.{suffix}", packed)
        accepted.write(f"cut.{suffix}", packed[: len(packed) // 2])
    accepted.write("garbled.xz", whole["xz"][:12] + bytes(range(1, 200)))
    accepted.commit()
    assert limited(accepted, "require", "math").status == 0
    audit = accepted("holdout", "audit")
    assert {each["path"] for each in audit["not_read"]} == {"cut.xz", "cut.zst", "cut.zip", "garbled.xz"}
    assert audit.finding("not-read")["severity"] == "warning"
