"""What an audit learns from git before it needs to know what it is looking for."""

from dataclasses import dataclass, replace

from coregov import limits
from coregov.vcs import history, objects
from coregov.vcs.history import Scope, Snapshot
from coregov.vcs.objects import Stored
from coregov.vcs.repository import GitFailed, Repository

# With nothing to place, trees are walked only to notice lost objects and undeclared submodules. That
# is done while they add up to no more than this, or than a few times what had to be read anyway.
CHEAP_TREE_BYTES = 64 * limits.MIB
_TREE_BYTES_PER_BYTE_READ = 4


@dataclass(frozen=True)
class Stock:
    """`whole` is true once a walk has shown that the scope has no lost object and no submodule."""

    seen: Snapshot
    stored: Stored
    whole: bool = False

    def cheap_to_walk(self, bytes_read: int) -> bool:
        return self.stored.tree_bytes <= max(CHEAP_TREE_BYTES, _TREE_BYTES_PER_BYTE_READ * bytes_read)


def take_stock(repo: Repository, scope: Scope) -> Stock:
    # git stores an object before anything names it. So the listing, made second, has all of the snapshot.
    seen = history.snapshot(repo, scope)
    return Stock(seen, objects.stored(repo))


def walked_stock(repo: Repository, scope: Scope) -> Stock:
    """For a core that would be idle: the stock, with the walk that an audit with no finds would make."""
    stock = take_stock(repo, scope)
    return replace(stock, whole=stock.cheap_to_walk(0) and is_whole(repo, stock))


def is_whole(repo: Repository, stock: Stock) -> bool:
    try:
        return history.all_among(repo, stock.seen, set(stock.stored.ids.split()))
    except GitFailed:
        return False
