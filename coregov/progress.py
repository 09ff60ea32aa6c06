"""How long work tells whoever is watching how far it has come. By default nobody is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(label: str, total: int) -> AbstractContextManager[Advance]:
    """A piece of work of `total` units. Call what it yields with each number of units done."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda _: None)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
