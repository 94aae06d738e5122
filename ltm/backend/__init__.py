"""The seam between the store and our other packages. Users are promised nothing about it.

A `Database` runs whole transactions. The modules named here are plain functions of a `Transaction`, in SQL
that both back ends speak, so that a caller can commit several of them as one. Our other packages may use
what `__all__` names, here and in `ltm`, and import-linter keeps them from the rest.
"""

from typing import TYPE_CHECKING

from ltm.backend import (
    blocks,
    changes,
    cycles,
    exchanges,
    health,
    inbox,
    journal,
    marks,
    memories,
    pruning,
    state,
    tiers,
    transfer,
    undo,
    versions,
    workers,
)
from ltm.backend.database import Database, Transaction, Write
from ltm.backend.opening import is_url
from ltm.ids import EOT, MAX_NAME, as_id, clean_name, fold, is_name, key_of
from ltm.limits import (
    MAX_LABEL,
    MAX_TEXT,
    MAX_TEXT_BYTES,
    checked_json,
    checked_label,
    checked_meta,
    checked_text,
)
from ltm.records import BlockKind, Mode, Progress, Tier
from ltm.times import SECOND, AsOf, Clock, from_micros, to_micros

if TYPE_CHECKING:
    from ltm.store import LTM

__all__ = [
    "EOT",
    "MAX_LABEL",
    "MAX_NAME",
    "MAX_TEXT",
    "MAX_TEXT_BYTES",
    "SECOND",
    "AsOf",
    "BlockKind",
    "Clock",
    "Database",
    "Mode",
    "Progress",
    "Tier",
    "Transaction",
    "Write",
    "as_id",
    "blocks",
    "changes",
    "checked_json",
    "checked_label",
    "checked_meta",
    "checked_text",
    "clean_name",
    "cycles",
    "database_of",
    "exchanges",
    "fold",
    "from_micros",
    "health",
    "inbox",
    "is_name",
    "is_url",
    "journal",
    "key_of",
    "marks",
    "memories",
    "pruning",
    "state",
    "tiers",
    "to_micros",
    "transfer",
    "undo",
    "versions",
    "workers",
]


def database_of(store: "LTM") -> Database:
    """The one way past a store's public methods."""
    return store._db
