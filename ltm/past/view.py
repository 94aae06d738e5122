"""Reading the timeline as it stood at an instant, with the queries that were written for the present."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

from ltm.db import schema
from ltm.db.database import Row, Transaction

_TABLES = {
    "blocks": "SELECT * FROM blocks WHERE committed_at <= {at}",
    "hidden": "SELECT * FROM hidden WHERE at <= {hidden_at} OR memory = 0",
    "cycles": (
        "SELECT {cycle_columns}, CASE WHEN finished_at <= {at} THEN finished_at END AS finished_at "
        "FROM cycles WHERE started_at <= {at}"
    ),
}
_NAMED = re.compile(rf"\b(?:{'|'.join(_TABLES)})\b")


class AsItStood(Transaction):
    """A transaction that only reads, and finds no block or cycle that came after `at`.

    Turns that were put out of sight after `hidden_at` are in sight, unless they were erased.
    """

    def __init__(self, present: Transaction, at: int, hidden_at: int) -> None:
        super().__init__(present.db)
        self.reach = present.reach
        self._present = present
        self._at = at
        columns = [c.name for c in schema.tables()["cycles"].columns if c.name != "finished_at"]
        self._values = {"at": at, "hidden_at": hidden_at, "cycle_columns": ", ".join(columns)}

    @property
    def now(self) -> int:
        return self._at

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        if named := dict.fromkeys(_NAMED.findall(sql)):
            tables = ", ".join(f"past_{name} AS NOT MATERIALIZED ({_TABLES[name]})" for name in named)
            sql = _NAMED.sub(r"past_\g<0>", sql)
            query = f"SELECT * FROM ({sql}) stood" if sql.startswith("WITH") else sql
            sql = f"WITH {tables.format(**self._values)} {query}"
        return self._present.within(self.reach, lambda tx: tx.rows(sql, *parameters))

    def stream(self, sql: str, *parameters: Any) -> Iterator[Row]:
        return iter(self.rows(sql, *parameters))

    def among(self, values: Iterable[int] | Iterable[str]) -> tuple[str, Any]:
        return self._present.among(values)

    def change(self, sql: str, *parameters: Any) -> NoReturn:
        raise RuntimeError("The past cannot be changed.")

    def change_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> NoReturn:
        self.change(sql)

    def insert(self, sql: str, *parameters: Any) -> NoReturn:
        self.change(sql)
