"""Large files, archives, private keys, records, and what is reported as not read."""

import base64
import bz2
import gzip
import json
import lzma
import textwrap

import pyrage
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat
from support.auditing import CASES, SALT, audited, leaks
from support.planting import lines, made_up, zipped

from coregov import limits
from coregov.leaks.fingerprints import fingerprint_cases
from coregov.leaks.leaked_keys import public_halves
from coregov.leaks.report import audit_findings
from coregov.leaks.scan import PIECE


def unread(found):
    return [(each.path, each.reason) for each in found.not_read]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_case_across_two_pieces_of_a_large_file_is_found(repo, encoding):
    case = "Сколько минут длится поездка от вокзала до маяка"
    filler = "." * (PIECE // len("..".encode(encoding)[-2 if encoding == "utf-16" else -1 :]) - 20)
    repo.write("large.txt", (filler + case + filler).encode(encoding))
    commit = repo.commit()
    assert leaks(audited(repo, fingerprints=fingerprint_cases(SALT, [case]))) == [(commit, "large.txt", (0,))]


def test_a_leak_in_an_archive_names_the_member(repo):
    repo.write("run.eval", zipped({"header.json": "{}", "inner.zip": zipped({"samples/1.json": CASES[4]})}))
    commit = repo.commit()
    assert leaks(audited(repo)) == [(commit, "run.eval!inner.zip!samples/1.json", (4,))]


def test_previews_spread_over_the_members_of_an_archive_are_one_bulk_leak(repo):
    repo.write("run.eval", zipped({f"{row}.json": CASES[row][:64] for row in range(6)}))
    commit = repo.commit()
    assert leaks(audited(repo)) == [(commit, "run.eval!0.json (and 5 more in the archive)", tuple(range(6)))]


def test_what_can_be_read_of_a_damaged_archive_is_searched(repo):
    repo.write("cut.gz", gzip.compress(lines([CASES[4], *made_up(50, seed=1)]))[:-500])
    repo.write("false.zip", b"PK\x03\x04 " + CASES[6].encode())
    commit = repo.commit()
    found = audited(repo)
    assert leaks(found) == [(commit, "cut.gz", (4,)), (commit, "false.zip", (6,))]
    assert unread(found) == [(name, "a damaged or encrypted archive") for name in ("cut.gz", "false.zip")]


def test_what_lies_past_a_limit_is_listed_as_not_read(repo, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * PIECE)
    monkeypatch.setattr(limits, "BLOB_BYTES", 50_000)
    nested = CASES[1].encode()
    for _ in range(limits.ARCHIVE_DEPTH + 1):
        nested = gzip.compress(nested)
    repo.write("bomb.gz", gzip.compress(bytes(8 * PIECE)))
    repo.write("large.txt", "x" * 50_001)
    repo.write("nested.gz", nested)
    repo.write("plain.txt", CASES[2])
    commit = repo.commit()
    found = audited(repo)
    assert unread(found) == [
        ("bomb.gz", "an archive that expands past the limit"),
        ("large.txt", "a file over the size limit"),
        ("nested.gz", "archives nested past the limit"),
    ]
    assert leaks(found) == [(commit, "plain.txt", (2,))]


def test_many_unread_files_make_one_warning_for_each_reason(repo):
    for number in range(30):
        repo.write(
            f"{number}.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{number:064}\nsize 9\n"
        )
    repo.write("test.pdf", b"%PDF-1.7 " + CASES[3].encode())
    commit = repo.commit()
    found = audited(repo)
    lfs, pdf = audit_findings(found)
    assert len(found.not_read) == 31 and leaks(found) == [(commit, "test.pdf", (3,))]
    assert (lfs.code, lfs.severity) == ("not-read", "warning")
    assert "Git LFS" in lfs.message and "27 more" in lfs.message and "PDF" in pdf.message


KEYS = {
    "ed25519": ed25519.Ed25519PrivateKey.generate(),
    "ecdsa": ec.generate_private_key(ec.SECP256R1()),
    "rsa": rsa.generate_private_key(65537, 2048),
}
QUOTINGS = {
    "plain": str,
    "CRLF": lambda pem: pem.replace("\n", "\r\n"),
    "JSON": lambda pem: json.dumps({"key": pem}).replace("/", "\\/"),
    "YAML": lambda pem: "key: |\n" + textwrap.indent(pem, "    "),
    "env": lambda pem: "KEY='" + pem.replace("\n", " ") + "'",
    "comment": lambda pem: textwrap.indent(pem, "# "),
    "literals": lambda pem: " +\n".join(json.dumps(line) for line in pem.splitlines(True)),
    "base64": lambda pem: "key: " + base64.b64encode(pem.encode()).decode(),
}


def public_of(key):
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def pem_of(key, form=PrivateFormat.OpenSSH):
    return key.private_bytes(Encoding.PEM, form, serialization.NoEncryption()).decode()


@pytest.mark.parametrize("quoting", QUOTINGS)
def test_a_private_key_is_known_by_its_public_half(quoting):
    for name, key in KEYS.items():
        traditional = [] if name == "ed25519" else [PrivateFormat.TraditionalOpenSSL]
        for form in (PrivateFormat.OpenSSH, PrivateFormat.PKCS8, *traditional):
            assert list(public_halves(QUOTINGS[quoting](pem_of(key, form)).encode())) == [public_of(key)]


def test_a_placeholder_is_no_key_and_hides_none():
    begin, end = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
    text = (
        f"{begin}\n{'your key goes here ' * 5}\n{end}\nAGE-SECRET-KEY-1{'Q' * 58}\nIt starts {begin}, so:\n"
    )
    assert list(public_halves(text.encode())) == []
    assert list(public_halves((text + pem_of(KEYS["ed25519"])).encode())) == [public_of(KEYS["ed25519"])]


def test_a_key_is_found_in_every_version_of_a_file_that_has_it(repo):
    key, filler = KEYS["ed25519"], lines(made_up(200)[80:]).decode()
    start, end = filler[:5000], filler[5000:]
    pem = pem_of(key)
    versions = [filler, start + pem + end, start + pem + end + "More", "Title" + start + pem + end + "More"]
    for number, text in enumerate(versions):
        repo.write(f"{number}.txt", text)
    repo.commit()
    repo.git("repack", "-adq")
    assert [(found.public, found.path) for found in audited(repo).keys] == [
        (public_of(key), f"{number}.txt") for number in (1, 2, 3)
    ]


def test_keys_are_found_in_history_with_no_holdout(repo):
    key, identity = KEYS["ed25519"], pyrage.x25519.Identity.generate()
    locked = PrivateFormat.OpenSSH.encryption_builder().kdf_rounds(1).build(b"secret")
    repo.write("age.txt", f"# created today\n{identity}\n".encode("utf-16"))
    repo.write("backup.zip", zipped({"id": key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, locked)}))
    commit = repo.commit()
    assert [(found.public, found.commit, found.path) for found in audited(repo, fingerprints=()).keys] == [
        (str(identity.to_public()), commit, "age.txt"),
        (public_of(key), commit, "backup.zip!id"),
    ]


@pytest.mark.parametrize("module", [lzma, bz2, gzip])
@pytest.mark.parametrize("between", [b"", bytes(4), bytes(200_000), b"junk"], ids=len)
def test_every_stream_of_a_compressed_file_is_read_or_reported(repo, module, between):
    repo.write("log", module.compress(b"Hello\n") + between + module.compress(CASES[3].encode() * 9))
    commit, found = repo.commit(), audited(repo)
    if between == b"junk":
        assert [each.path for each in found.not_read] == ["log"]
    else:
        assert (leaks(found), found.not_read) == ([(commit, "log", (3,))], ())
