"""A fork from start to end. The rows are wound back in a temporary database, so the new store comes whole."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path

from ltm.db import drafts, health, schema, transfer
from ltm.db.database import Database, Transaction
from ltm.db.opening import connect, is_url
from ltm.db.temporary import Temporary
from ltm.errors import Conflict, StoreError
from ltm.forks.winding_back import wind_back
from ltm.times import AsOf


def fork(
    db: Database,
    location: str | os.PathLike[str],
    as_of: AsOf,
    new_file: Callable[[Path], AbstractContextManager[Path]] = drafts.new_file,
) -> int:
    """Returns how many messages were waiting or being handled then. In the fork, those are dead letters."""
    db.read(lambda tx: tx.instant(as_of))
    if is_url(location) or str(location) in ("", ":memory:"):
        return _fill(location, db, as_of)
    with new_file(Path(location).expanduser()) as draft:
        return _fill(draft, db, as_of)


def _fill(location: str | os.PathLike[str], source: Database, as_of: AsOf) -> int:
    """The tables are created in the same transaction as the rows, so a server never has half a store."""
    with closing(connect(location)) as target, closing(Temporary(source.name, source.clock)) as staged:
        target.read(_refuse_a_store)
        schema.migrate(staged)
        source.read(lambda rows: staged.write_alone(lambda tx: transfer.copy(rows, tx)))
        held_back = staged.write_alone(lambda tx: wind_back(tx, as_of))
        if faults := staged.read(health.contradictions):
            raise StoreError(
                f"The store {source.name} cannot be forked. {faults[0]} Run `brains store verify`."
            )

        def write(tx: Transaction) -> None:
            _refuse_a_store(tx)
            schema.advance(tx)
            staged.read(lambda rows: transfer.copy(rows, tx))

        target.write_alone(write)
    return held_back


def _refuse_a_store(tx: Transaction) -> None:
    if schema.format_of(tx):
        raise Conflict(f"{tx.db.name} has a store already. Fork into a new database or schema.")
