"""Opening a store that an earlier release wrote."""

import logging
import math
import socket
from contextlib import closing

from ltm.db import schema, transfer
from ltm.db.database import Database, Transaction
from ltm.db.sqlite import SQLite
from ltm.db.temporary import ReadOnlyView, Temporary
from ltm.errors import StoreError
from ltm.processes import is_running
from ltm.times import SECOND

_log = logging.getLogger(__name__)


def upgraded(db: Database) -> Database:
    """The store in the current format: `db` itself, migrated, or if that is read-only, a migrated copy."""
    found = db.read(schema.format_of)
    if found == schema.FORMAT:
        return db
    if found and db.read_only:
        _log.warning(
            "The store %s has format %d and is read-only, so an upgraded temporary copy of it is read. "
            "That does not show later writes.",
            *(db.name, found),
        )
        with closing(db):
            return ReadOnlyView(_migrated_copy(db, found))
    db.write(_upgrade)
    return db


def _upgrade(tx: Transaction) -> None:
    if 0 < schema.format_of(tx) < schema.FORMAT:
        _refuse_if_in_use(tx)
    schema.advance(tx)


def _refuse_if_in_use(tx: Transaction) -> None:
    """A worker that only seems to have ended does no harm, as it cannot renew its lease afterwards."""
    now, here = tx.wall_time(), socket.gethostname()
    leases = tx.rows("SELECT host, pid, expires_at FROM workers WHERE expires_at > ? ORDER BY 3 DESC", now)
    for host, pid, expires_at in leases:
        if host != here or is_running(pid):
            raise StoreError(
                f"The store {tx.db.name} must be upgraded, but an earlier release is running on it, as "
                f"process {pid} on {host}. It has not been changed. Stop all that use it, and try again. "
                f"If that process was killed, its lease ends in {math.ceil((expires_at - now) / SECOND)} s."
            )


def _migrated_copy(db: Database, format: int) -> Temporary:
    """A migration may do anything to the rows, so only running it shows them as the new format has them."""
    copy = Temporary(db.name, db.clock)
    try:
        if isinstance(db, SQLite):  # Page by page, which brings the vectors along.
            db.copy_pages(copy.connection)
        else:
            schema.migrate(copy, format)
            db.read(lambda source: copy.write_alone(lambda tx: transfer.copy(source, tx)))
        schema.migrate(copy)
    except BaseException:
        copy.close()
        raise
    return copy
