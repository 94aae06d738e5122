"""Watching a store for what other processes commit."""

from collections.abc import Iterator

from ltm import LTM
from ltm.store import transactions_of

_PATIENCE = 1.0


def head(ltm: LTM) -> int:
    """The number of the latest commit."""
    return transactions_of(ltm).read(lambda tx: tx.head.number)


def commits(ltm: LTM, seen: int) -> Iterator[tuple[int, int]]:
    """For ever, each time that there are new commits: the last one seen before, and the latest."""
    token = None
    while True:
        token = transactions_of(ltm).db.wait(token, _PATIENCE)
        if (latest := head(ltm)) > seen:
            yield seen, latest
            seen = latest
