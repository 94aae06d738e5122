"""Key-value state: cursors and other small values that commit with the work that they keep track of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ltm.db.database import Transaction

V = TypeVar("V")


@dataclass(frozen=True)
class KeyValue(Generic[V]):
    """The values of one use, which the module that owns them declares: `KeyValue("timer:", int)`.

    The `prefix` keeps its keys apart from all others, and is part of the stored format.
    """

    prefix: str
    decode: Callable[[str], V]
    encode: Callable[[V], str] = str

    def get(self, tx: Transaction, key: str) -> V | None:
        stored = self._stored(tx, key)
        return None if stored is None else self.decode(stored)

    def put(self, tx: Transaction, key: str, value: V) -> bool:
        """Set a value, and say whether that changed it. Of all who put the same value, one is told so."""
        if self._stored(tx, key) == (text := self.encode(value)):
            return False
        tx.change(
            "INSERT INTO marks (name, value) VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            *(self.prefix + key, text),
        )
        return True

    def items(self, tx: Transaction) -> dict[str, V]:
        """Every value, in the order of the keys."""
        end = self.prefix[:-1] + chr(ord(self.prefix[-1]) + 1)
        sql = "SELECT name, value FROM marks WHERE name >= ? AND name < ? ORDER BY name"
        rows = tx.rows(sql, self.prefix, end)
        return {name.removeprefix(self.prefix): self.decode(value) for name, value in rows}

    def _stored(self, tx: Transaction, key: str) -> str | None:
        value: str | None = tx.value("SELECT value FROM marks WHERE name = ?", self.prefix + key)
        return value
