"""Text reduced to its letters and digits: the form in which cases and history are compared.

This is part of format 1. Any change to what `letters` returns makes the existing seals blind.

An escape is read alike however many backslashes lead it, and in a case as in history. LaTeX's
`\\times` thus loses its `t` on both sides, and no side needs to know how often it was encoded.
"""

import codecs
import re
import string
from functools import lru_cache
from html.entities import html5
from unicodedata import ucd_3_2_0 as unicode

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SIGNS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_SPACE_AND_QUOTES = bytes(range(33)) + b"\"'\\"

# `in` finds a number several times faster than a string of one byte.
_BACKSLASH, _AMPERSAND = b"\\&"
_CODE = rb"(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U00[01][0-9a-fA-F]{5}|u\{[0-9a-fA-F]{1,6}\}|[23][0-7]{2})"
_CODES = re.compile(rb"\\%s(?:\\{1,16}%s){0,4096}" % (_CODE, _CODE))
_CONTROL = re.compile(rb"\\[nrtbfNRTBF]")
_ENTITY = re.compile(rb"&(?:amp;){0,8}(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_SURROGATES = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")

# Unicode 3.2 is the one table that every Python has. A later character counts as a letter unless it
# lies in one of these blocks of marks, signs and emoji.
_LATER_SIGNS = (
    (0x0300, 0x036F),
    (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF),
    (0x2000, 0x2BFF),
    (0x2E00, 0x2E7F),
    (0xFE00, 0xFE6F),
    (0xFFF0, 0xFFFF),
    (0x1F000, 0x1FFFF),
)
_FIRST_IDEOGRAPHIC = 0x2E80
_LAST_LETTER = 0x3FFFF


def _utf8(code: int) -> bytes:
    return chr(code).encode("utf-8", "surrogatepass") if 0 < code <= 0x10FFFF else b" "


def _paired(match: re.Match[bytes]) -> bytes:
    return (
        match[0].decode("utf-8", "surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16").encode()
    )


def _decoded(code: bytes) -> bytes:
    if code[0] in b"uU":
        return _utf8(int(code[1:].strip(b"{}"), 16))
    return bytes([int(code[1:], 16) if code[0] in b"x" else int(code, 8)])


def _unescaped(match: re.Match[bytes]) -> bytes:
    run = match[0]
    return _short_run(run) if len(run) <= _SHORT_RUN else _run(run)


def _run(run: bytes) -> bytes:
    if 6 * run.count(b"\\u") == len(run) and b"{" not in run:
        # This is how JSON writes whole words of most scripts, so it is worth a quick way.
        text = codecs.unicode_escape_decode(run)[0].encode("utf-8", "surrogatepass")
    else:
        text = b"".join(map(_decoded, filter(None, run.split(b"\\"))))
    # An escaped zero byte must not make a text look binary.
    text = text.replace(b"\0", b" ")
    return _SURROGATES.sub(_paired, text) if 0xED in text else text


# Most runs are of one or two escapes, and the same few come again and again.
_SHORT_RUN = 16
_short_run = lru_cache(4096)(_run)


def _entity(match: re.Match[bytes]) -> bytes:
    name = match[1].decode()
    if name[0] == "#":
        return _utf8(int(name[2:], 16) if name[1] in "xX" else int(name[1:]))
    return html5.get(f"{name};", name).encode()


def _units(character: str) -> str:
    """One byte for a letter, two for an ideograph or a kana (which say more), none for the rest."""
    code = ord(character)
    if code < 128:
        return character if character.isalnum() else ""
    category = unicode.category(character)
    if category == "Cn":
        if any(first <= code <= last for first, last in _LATER_SIGNS):
            return ""
    elif category[0] not in "LN":
        return ""
    low = chr(128 | code & 127)
    return chr(128 | code >> 7 & 127) + low if code >= _FIRST_IDEOGRAPHIC else low


class _Folded(dict[int, str]):
    """What each character becomes. No character depends on its neighbours, so text can be cut anywhere."""

    def __missing__(self, code: int) -> str:
        if code > _LAST_LETTER:
            return ""
        # A byte that is no UTF-8 is taken for Latin-1, as is the `\xe9` of a Python string.
        character = chr(code - 0xDC00 if 0xDCA0 <= code <= 0xDCFF else code)
        plain = unicode.normalize("NFKD", unicode.normalize("NFKD", character).upper().casefold())
        folded = self[code] = "".join(map(_units, plain))
        return folded


_FOLDED = _Folded()


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].translate(_FOLDED).encode("latin-1"), error.end


# As an error handler, the slow folding sees only the few runs of a mostly ASCII text that need it.
codecs.register_error("coregov-fold", _fold_run)


def unescape(data: bytes) -> bytes:
    """UTF-8 with its string escapes and HTML entities decoded."""
    if _BACKSLASH in data:
        data = _CONTROL.sub(b"\n", _CODES.sub(_unescaped, data))
    if _AMPERSAND in data:
        data = _ENTITY.sub(_entity, data)
    return data


def fold(data: bytes) -> bytes:
    """The letters and digits of UTF-8 that holds no escapes, without case or accents."""
    kept = data.translate(_LOWER, _SIGNS)
    if kept.isascii():
        return kept
    # Stray bytes are letters only in text. In a binary file, folding them all would take long.
    text = kept.decode("utf-8", "ignore" if 0 in data else "surrogateescape")
    if len(kept) - len(text) > len(text) // 30:
        return text.translate(_FOLDED).encode("latin-1")
    return text.encode("ascii", "coregov-fold")


def letters(data: bytes) -> bytes:
    return fold(unescape(data))


def letters_of(text: str) -> bytes:
    return letters(text.encode("utf-8", "surrogatepass"))


def fold_with_signs(data: bytes) -> bytes:
    """For cases that letters can't tell apart. It drops only white space, and what quoting adds."""
    return data.translate(_LOWER, _SPACE_AND_QUOTES)


def signs_of(text: str) -> bytes:
    return fold_with_signs(unescape(text.encode("utf-8", "surrogatepass")))
