"""Choosing the back end for a location."""

import logging
import os
from pathlib import Path
from typing import Literal

from ltm.db.database import Database, Transaction
from ltm.db.sqlite import SQLite
from ltm.db.upgrading import upgraded
from ltm.errors import InvalidInput, StoreError
from ltm.times import CLOCK_TOLERANCE, Clock, from_micros

Durability = Literal["full", "relaxed"]

_log = logging.getLogger(__name__)


def is_url(location: str | os.PathLike[str]) -> bool:
    return isinstance(location, str) and "://" in location


def open_database(
    location: str | os.PathLike[str],
    clock: Clock | None,
    workspace: Path,
    durability: Durability,
    cache_mb: int,
) -> Database:
    if durability not in ("full", "relaxed"):
        raise InvalidInput(f"{durability!r} is not a durability. Use 'full' or 'relaxed'.")
    if not isinstance(cache_mb, int) or not 0 < cache_mb <= 1_000_000:
        raise InvalidInput(f"cache_mb must be a whole number from 1 to 1,000,000, not {cache_mb!r:.60}.")
    db = connect(location, clock, workspace, durability == "relaxed", cache_mb)
    try:
        db = upgraded(db)
        db.migrated = True
        db.read(_check_clock)
    except BaseException:
        db.close()
        raise
    return db


def connect(
    location: str | os.PathLike[str],
    clock: Clock | None = None,
    workspace: Path = Path(),
    relaxed: bool = False,
    cache_mb: int = 64,
) -> Database:
    """The database as it is, which may have no tables yet."""
    if isinstance(location, str) and location.startswith(("postgresql://", "postgres://")):
        return _postgres(location, clock, workspace, relaxed)
    if is_url(location) or str(location) in ("", ":memory:"):
        raise InvalidInput("A store is the path of a file, such as team.db, or a postgresql:// URL.")
    return SQLite(Path(location).expanduser(), clock, workspace, relaxed, cache_mb)


def _check_clock(tx: Transaction) -> None:
    if tx.head.number and tx.head.at - tx.clock_time > CLOCK_TOLERANCE:
        _log.warning(
            "The store %s was last written at %s, but the clock says %s. If the clock is wrong, set it. "
            "If it was wrong then, new writes are dated late until it has caught up.",
            tx.db.name,
            *(f"{from_micros(at):%Y-%m-%d %H:%M} UTC" for at in (tx.head.at, tx.clock_time)),
        )


def _postgres(url: str, clock: Clock | None, workspace: Path, relaxed: bool) -> Database:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise StoreError(
            "A PostgreSQL store needs psycopg. Run: pip install 'brains-runtime[postgres]'"
        ) from None
    from ltm.db.postgres import Postgres

    return Postgres(url, clock, workspace, relaxed)
