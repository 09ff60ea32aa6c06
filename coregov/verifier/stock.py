"""What an audit learns from git before it needs to know what it is looking for."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from coregov import limits, parallel
from coregov.verifier import history, objects
from coregov.verifier.git import GitFailed, Repository
from coregov.verifier.history import Scope, Snapshot
from coregov.verifier.objects import Stored

# With nothing to place, trees are walked only to notice lost objects and undeclared submodules. That
# is done while they add up to no more than this, or than a few times what had to be read anyway.
CHEAP_TREE_BYTES = 64 * limits.MIB
_TREE_BYTES_PER_BYTE_READ = 4


@dataclass(frozen=True)
class Stock:
    """`early_answer` gives the outcome of `is_whole`, where that has been started ahead."""

    seen: Snapshot
    stored: Stored
    early_answer: Callable[[], bool] | None = None

    def cheap_to_walk(self, bytes_read: int) -> bool:
        return self.stored.tree_bytes <= max(CHEAP_TREE_BYTES, _TREE_BYTES_PER_BYTE_READ * bytes_read)


def take_stock(repo: Repository, scope: Scope) -> Stock:
    # git stores an object before anything names it. So the listing, made second, has all of the snapshot.
    seen = history.snapshot(repo, scope)
    return Stock(seen, objects.stored(repo))


@contextmanager
def walked_ahead(repo: Repository, scope: Scope) -> Iterator[Stock | None]:
    """The stock, with a short walk under way on the other core. None leaves git's failure to the audit."""
    with ExitStack() as stack:
        early = None
        with suppress(GitFailed):
            early = stock = take_stock(repo, scope)
            if stock.cheap_to_walk(0):
                answer = stack.enter_context(parallel.ahead(lambda: is_whole(repo, stock)))
                early = replace(stock, early_answer=answer)
        yield early


def is_whole(repo: Repository, stock: Stock) -> bool:
    """Whether the scope has no lost object and no submodule."""
    if stock.early_answer:
        return stock.early_answer()
    try:
        return history.all_among(repo, stock.seen, set(stock.stored.ids.split()))
    except GitFailed:
        return False
