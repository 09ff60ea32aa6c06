"""The forms in which a case gets into a repository, and cases to plant. bench/recall.py uses these too."""

import bz2
import csv
import gzip
import hashlib
import html
import io
import json
import lzma
import random
import re
import sys
import tarfile
import textwrap
import urllib.parse
import zlib

from support.forms import ARROW_FORMS

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile


def lines(cases):
    return "\n\n".join(cases).encode()


def wrapped(cases, line="{}", quote=str):
    return lines("\n".join(line.format(quote(part)) for part in textwrap.wrap(case, 60)) for case in cases)


def jsonl(cases):
    return "".join(json.dumps({"question": case}) + "\n" for case in cases).encode()


def as_csv(cases, encoding="utf-8"):
    out = io.StringIO()
    csv.writer(out).writerows(enumerate(cases))
    return out.getvalue().encode(encoding, "replace")


def notebook(cases):
    cells = [
        {"cell_type": "code", "source": wrapped([case], quote=ascii).decode().splitlines(True)}
        for case in cases
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()


def as_html(cases, mark=lambda text: text):
    return "".join(f"<p>{mark(html.escape(case))}</p>\n" for case in cases).encode(
        "ascii", "xmlcharrefreplace"
    )


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


TEXT_FORMS = {
    "as they are": lines,
    "upper case": lambda cases: lines(case.upper() for case in cases),
    "wrapped": wrapped,
    "in comments": lambda cases: wrapped(cases, "    # {}"),
    "split across string literals": lambda cases: wrapped(cases, "    {} +", ascii),
    "split across f-strings": lambda cases: wrapped(cases, "    f{}", repr),
    "Python bytes literals": lambda cases: lines(repr(case.encode()) for case in cases),
    "JSON": jsonl,
    "JSON, encoded twice": lambda cases: jsonl(json.dumps("\n".join(textwrap.wrap(case))) for case in cases),
    "HTML": as_html,
    "HTML, with line breaks as tags": lambda cases: as_html(cases, lambda text: text.replace(" ", "<br>")),
    "in a URL": lambda cases: lines(
        f"https://example.invalid/?q={urllib.parse.quote(case)}" for case in cases
    ),
    "UTF-16": lambda cases: lines(cases).decode().encode("utf-16"),
    "UTF-16, big-endian with no mark": lambda cases: lines(cases).decode().encode("utf-16-be"),
    "CSV": as_csv,
    "in a notebook": notebook,
    "among binary data": lambda cases: b"".join(b"\0\xff\x01%s\0\x80" % case.encode() for case in cases),
}
PACKED_FORMS = {
    "gzip": lambda cases: gzip.compress(jsonl(cases), 1),
    "zip (deflate)": lambda cases: zipped({"cases.jsonl": jsonl(cases)}),
    "zip (zstd), a member each": lambda cases: zipped(
        {f"samples/{row}.json": jsonl([case]) for row, case in enumerate(cases)}, zipfile.ZIP_ZSTANDARD
    ),
    "zstd": lambda cases: zstd.compress(jsonl(cases)),
    "xz": lambda cases: lzma.compress(jsonl(cases), preset=0),
    "zlib": lambda cases: zlib.compress(jsonl(cases)),
    **{
        name: lambda cases, write=write: write(
            [{"id": row, "question": case} for row, case in enumerate(cases)]
        )
        for name, write in ARROW_FORMS.items()
    },
    "Parquet, as chat messages": lambda cases: ARROW_FORMS["Parquet"](
        [{"row": {"messages": [{"role": "user", "content": case}]}} for case in cases]
    ),
    "Parquet in zip": lambda cases: zipped({"a.parquet": PACKED_FORMS["Parquet, zstd"](cases)}),
    "bzip2 in tar in gzip": lambda cases: gzip.compress(tarred({"a.bz2": bz2.compress(jsonl(cases))}), 1),
}


def only_in_a_merge(repo, content):
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit("Side")
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-commit", "side")
    path = repo.write("merged.txt", content)
    merge = repo.commit("Merge")
    path.unlink()
    repo.commit("Tidy")
    return merge, "merged.txt"


def in_a_commit_message(repo, content):
    repo.git("commit", "--quiet", "--allow-empty", "--file=-", input=content)
    return repo.git("rev-parse", "HEAD"), "(commit message)"


def in_a_tag_message(repo, content):
    repo.git("tag", "--annotate", "--file=-", "v1", input=content)
    return repo.git("rev-parse", "HEAD"), "(message of tag v1)"


def on_an_unmerged_branch(repo, content):
    repo.git("switch", "--quiet", "--create", "idea")
    repo.write("idea.txt", content)
    commit = repo.commit("Idea")
    repo.git("switch", "--quiet", "main")
    return commit, "idea.txt"


def lfs_pointer(repo, content, stored=None):
    """A pointer's text. The content, or what is `stored` in its place, is put where Git LFS keeps it."""
    digest = hashlib.sha256(content).hexdigest()
    repo.write(f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}", stored or content)
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def in_git_lfs(repo, content):
    repo.write("large.txt", lfs_pointer(repo, content))
    return repo.commit("Add a large file"), "large.txt"


def in_an_older_stash(repo, content):
    for text in (content, "Something else"):
        repo.write("scratch.txt", text)
        repo.git("stash", "--quiet", "--include-untracked")
    return repo.git("rev-parse", "stash@{1}^3"), "scratch.txt"


# Each needs a commit on main, and gives the commit and path at which the content should be reported.
PLACES = {
    "only in a merge": only_in_a_merge,
    "in a commit message": in_a_commit_message,
    "in a tag message": in_a_tag_message,
    "on an unmerged branch": on_an_unmerged_branch,
    "in Git LFS": in_git_lfs,
    "in an older stash": in_an_older_stash,
}

_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def in_cyrillic(text):
    return text.lower().translate(_CYRILLIC).capitalize()


def in_ideographs(text):
    """Each word as one or two ideographs with no space, which is about as long as a translation."""

    def ideographs(word):
        code = zlib.crc32(word[0].lower().strip().encode())
        return chr(0x4E00 + code % 3000) + (chr(0x4E00 + (code >> 12) % 3000) if len(word[0]) > 5 else "")

    return re.sub(r"[A-Za-z]+ ?", ideographs, text)


def made_up(count, words=30, seed=0):
    """Cases in words of their own."""
    chance = random.Random(seed)

    def word():
        return "".join(
            chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(chance.randint(2, 3))
        )

    return [" ".join(word() for _ in range(words)).capitalize() + "?" for _ in range(count)]


NAMES = re.findall(
    r"\w+", "Ada Bruno Chandra Dmitri Elena Farid Grace Hiro Imani Jonas Keiko Luis Mara Noor Olga Pablo"
)
THINGS = re.findall(r"\w+", "apples marbles stickers pencils tickets shells coins stamps buttons cookies")
TEMPLATES = {
    "short": "{who} has {a} {things} and buys {b} more. How many {things} does {who} have now?",
    "long": "At the start of the school year, {who} keeps {a} {things} in a wooden box under the stairs. "
    "Every week after that, a generous neighbour brings {b} more of them, and nothing is ever taken out. "
    "If this goes on for {c} weeks without a break, how many {things} will be in the box at the end?",
    "dense": "{who} has {a} {things}, {other} has {b} {items}, and {third} has {c} {things}. {other} gives "
    "{d} {items} to {who}. {third} loses {b} {things}. How many {items} has {who}?",
    "wordy": "{who} went to the market with {other} and bought {a} {things}. On the way home {third} handed "
    "over {b} {items}, then {other} ate {c} of the {things}. How many {things} and {items} does {who} "
    "carry home to {third}?",
    "one slot": "A train leaves the northern station at noon and runs without stopping for {n} minutes at "
    "a steady sixty kilometres an hour. How far has it gone by the time that it stops?",
}


def from_template(template, count, seed, without=()):
    """Distinct cases from a template, none of which has the letters and digits of one in `without`."""
    chance, cases = random.Random(seed), {}
    taken = {re.sub(r"\W", "", case) for case in without}
    while len(cases) < count:
        slots = dict(zip(("who", "other", "third"), chance.sample(NAMES, 3), strict=True))
        slots |= dict(zip(("things", "items"), chance.sample(THINGS, 2), strict=True))
        slots |= {name: chance.randint(2, 99) for name in "abcd"} | {"n": chance.randint(2, 9999)}
        case = template.format(**slots)
        if re.sub(r"\W", "", case) not in taken:
            cases[case] = None
    return list(cases)
