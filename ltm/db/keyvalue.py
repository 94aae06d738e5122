"""Key-value state: cursors and other small values that commit with the work that they keep track of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ltm.db.database import Transaction
from ltm.namespaces import SHARED

V = TypeVar("V")


@dataclass(frozen=True)
class KeyValue(Generic[V]):
    """The values of one use, which the module that owns them declares: `KeyValue("timer:", int)`.

    The `prefix` keeps its keys apart from all others, and is part of the stored format. The values are the
    whole swarm's, unless they are `per_namespace`.
    """

    prefix: str
    decode: Callable[[str], V]
    encode: Callable[[V], str] = str
    per_namespace: bool = False

    def get(self, tx: Transaction, key: str) -> V | None:
        stored = self._stored(tx, key)
        return None if stored is None else self.decode(stored)

    def put(self, tx: Transaction, key: str, value: V) -> bool:
        """Set a value, and say whether that changed it. Of all who put the same value, one is told so."""
        if self._stored(tx, key) == (text := self.encode(value)):
            return False
        tx.change(
            "INSERT INTO marks (namespace, name, value, after_commit) VALUES (?, ?, ?, ?) ON CONFLICT "
            "(namespace, name) DO UPDATE SET value = excluded.value, after_commit = excluded.after_commit",
            *(self._home(tx), self.prefix + key, text, tx.commit_before),
        )
        return True

    def delete(self, tx: Transaction, key: str) -> None:
        tx.change("DELETE FROM marks WHERE namespace = ? AND name = ?", self._home(tx), self.prefix + key)

    def items(self, tx: Transaction) -> dict[str, V]:
        """Every value, in the order of the keys."""
        end = self.prefix[:-1] + chr(ord(self.prefix[-1]) + 1)
        sql = "SELECT name, value FROM marks WHERE namespace = ? AND name >= ? AND name < ? ORDER BY name"
        rows = tx.rows(sql, self._home(tx), self.prefix, end)
        return {name.removeprefix(self.prefix): self.decode(value) for name, value in rows}

    def _stored(self, tx: Transaction, key: str) -> str | None:
        sql = "SELECT value FROM marks WHERE namespace = ? AND name = ?"
        value: str | None = tx.value(sql, self._home(tx), self.prefix + key)
        return value

    def _home(self, tx: Transaction) -> str:
        return tx.reach.home if self.per_namespace else SHARED
