"""The seam between the store and our other packages. Users are promised nothing about it.

`database` runs whole transactions. Every other module is plain functions of a `Transaction`, in SQL
that both back ends speak, so that a caller can commit several of them as one.
"""

from typing import TYPE_CHECKING

from ltm.backend.database import Database, Transaction
from ltm.ids import EOT, as_id, clean_name, fold, is_name, key_of
from ltm.limits import MAX_TEXT, checked_json, checked_label, checked_text
from ltm.records import BlockKind
from ltm.times import SECOND, AsOf, Clock, from_micros, to_micros

if TYPE_CHECKING:
    from ltm.store import LTM

__all__ = [
    "EOT",
    "MAX_TEXT",
    "SECOND",
    "AsOf",
    "BlockKind",
    "Clock",
    "Database",
    "Transaction",
    "as_id",
    "checked_json",
    "checked_label",
    "checked_text",
    "clean_name",
    "database_of",
    "fold",
    "from_micros",
    "is_name",
    "key_of",
    "to_micros",
]


def database_of(store: "LTM") -> Database:
    return store._db
