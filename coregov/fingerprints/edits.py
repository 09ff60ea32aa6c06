"""Where one version of a file differs from another."""

from collections.abc import Callable

from coregov.fingerprints.letters import letters

_STEP = 64
# A cut through an escape or an entity may leave this many letters that aren't in the text.
_STRAY_LETTERS = 64


def changed_part(old: bytes, new: bytes, longest: int) -> bytes | None:
    """A part of `new` outside which it has no run of `longest` letters that `old` lacks.

    None if that would be most of it.
    """
    view, shortest = memoryview(old), min(len(old), len(new))
    start = _most(shortest, lambda same, more: new.startswith(view[same:more], same))
    ending = _most(
        shortest - start,
        lambda same, more: new.endswith(view[len(old) - more : len(old) - same], 0, len(new) - same),
    )
    needed = longest + _STRAY_LETTERS
    margin, end = 3 * needed, len(new) - ending
    if start + ending < 4 * margin or b"\0" in old or b"\0" in new:
        return None
    before, after = max(start - margin, 0), end + margin
    if before and len(letters(new[before:start])) < needed:
        before = 0
    if after < len(new) and len(letters(new[end:after])) < needed:
        after = len(new)
    return new[before:after]


def _most(size: int, equal: Callable[[int, int], bool]) -> int:
    """About how many bytes are alike, and never more, by halving."""
    same, most = 0, min(size, _STEP)
    if not equal(same, most):
        return 0
    most = size
    while most - same > _STEP:
        middle = (same + most) // 2
        same, most = (middle, most) if equal(same, middle) else (same, middle)
    return same
