"""Valid time in the store: what was stated about a memory, and the periods that follow from that.

A memory has neither until a write first gives it a date or corrects it.
"""

from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.errors import InvalidInput
from ltm.memory.memories import Head
from ltm.memory.periods import Period, Statement, periods_of
from ltm.times import Moment, from_micros, optional_micros

SEEDER = "config"
"""The author of the memories that a swarm starts with."""

_COLUMNS = "version, said_at, dated, from_at, until_at, corrects"


class Validity(NamedTuple):
    """What a write says about time. Without `correction`, another text is a change."""

    start: int | None = None
    end: int | None = None
    correction: bool = False
    said: int | None = None

    @classmethod
    def of(
        cls, valid_from: Moment, valid_until: Moment, correction: bool = False, said_at: Moment = None
    ) -> "Validity":
        if valid_from is valid_until is said_at is None and not correction:
            return UNDATED
        start, end = optional_micros(valid_from), optional_micros(valid_until)
        _check_order(start, end)
        return cls(start, end, bool(correction), optional_micros(said_at))


UNDATED = Validity()


class Statements:
    """One memory's statements, while a transaction writes to it. `save` must follow any change."""

    def __init__(self, tx: Transaction, head: Head) -> None:
        self._tx, self._memory = tx, head.row
        self._texts: dict[int, str] = dict(
            tx.rows("SELECT version, text FROM versions WHERE memory = ?", head.row)
        )
        if head.dated_at is None:
            tx.change("UPDATE memories SET dated_at = ? WHERE id = ?", tx.stamp().at, head.row)
            for statement in self._undated():
                self._insert(statement, statement.version)
        self._standing = self._select("withdrawn IS NULL")

    def periods(self, *more: Statement) -> list[Period]:
        return periods_of([*self._standing, *more])

    def draft(self, version: int, text: str, validity: Validity, cycle: int | None) -> Statement:
        """The statement that a write makes. One without any date comes last, like a write without periods."""
        start, end, corrects, said = validity
        now = self._tx.stamp().at
        if said is None:
            asked = "SELECT b.at FROM cycles c JOIN blocks b ON b.id = c.message WHERE c.id = ?"
            own = now if cycle is None else self._tx.value(asked, cycle) or now
            said = max([own, *(statement.said for statement in self._standing)])
        if validity == UNDATED and (last := max((s.place for s in self._standing), default=said)) > said:
            start = last
        number = max((statement.number for statement in self._standing), default=0) + 1
        return Statement(
            number, version, text, min(said, now), validity.said is not None, start, end, corrects
        )

    def adds_nothing(self, draft: Statement) -> bool:
        """Whether it leaves the periods as they are, and tells of no start that is not known already."""
        if draft.start is not None and draft.start not in (s.start for s in self._standing):
            return False
        return _outline(self.periods(draft)) == _outline(self.periods())

    def add(self, statement: Statement, latest: int) -> None:
        """`latest` is the memory's latest version, once this has been stated."""
        if statement.corrects and self._standing and (statement.start is None) != (statement.end is None):
            for period in self.periods(statement):
                for stated in period.statements:
                    if stated.number == statement.number:
                        _check_order(stated.start, stated.end)
        self._insert(statement, latest)
        self._standing.append(statement)

    def go_back(self, version: int, latest: int) -> None:
        """From the version `latest` on, let those stand that stood at an earlier one."""
        self._standing = self._select("added <= ? AND COALESCE(withdrawn, ?) > ?", version, latest, version)
        self._tx.change(
            "UPDATE statements SET withdrawn = ? WHERE memory = ? AND withdrawn IS NULL", latest, self._memory
        )
        for statement in self._standing:
            self._insert(statement, latest)

    def save(self) -> None:
        """Store the period of each version. The latest must have the text of the last period."""
        tx, periods = self._tx, self.periods()
        versions = tx.rows("SELECT version, text, committed_at FROM versions WHERE memory = ?", self._memory)
        holders = [*(period.version for period in periods[:-1]), len(versions)]
        wanted = {(v, p.start, p.end, 1) for v, p in zip(holders, periods, strict=True) if not p.is_empty}
        by_text = {period.text: (period.start, period.end) for period in periods if not period.is_empty}
        holding = {row[0] for row in wanted}
        for version, text, written in versions:
            if version not in holding:  # It was written again, or else was never true.
                wanted.add((version, *by_text.get(text, (written, written)), 0))
        rows = tx.rows(
            "SELECT id, version, from_at, until_at, holds FROM periods "
            "WHERE memory = ? AND replaced_at IS NULL",
            self._memory,
        )
        stored, at = {tuple(row[1:]): row[0] for row in rows}, tx.stamp().at
        for row in stored.keys() - wanted:
            tx.change("UPDATE periods SET replaced_at = ? WHERE id = ?", at, stored[row])
        for row in sorted(wanted - stored.keys(), key=repr):
            tx.change(
                "INSERT INTO periods (memory, version, from_at, until_at, holds, committed_at) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                *(self._memory, *row, at),
            )

    def _undated(self) -> list[Statement]:
        """What was written and repeated so far, each as of the turn that led to it, and in that order."""
        rows = self._tx.rows(
            "SELECT v.committed_at, v.version, CASE WHEN v.author = ? THEN (SELECT at FROM commits "
            "WHERE number = 1) ELSE COALESCE((SELECT MIN(b.at) FROM events e JOIN blocks b ON b.id = e.block "
            "WHERE e.memory = v.memory AND e.committed_at = v.committed_at), (SELECT b.at FROM cycles c "
            "JOIN blocks b ON b.id = c.message WHERE c.id = v.cycle), v.committed_at) END "
            "FROM versions v WHERE v.memory = ? "
            "UNION ALL SELECT e.committed_at, e.version, COALESCE(b.at, e.committed_at) FROM events e "
            "LEFT JOIN blocks b ON b.id = e.block WHERE e.memory = ? AND e.cause = 'said again' "
            "ORDER BY 1, 2",
            *(SEEDER, self._memory, self._memory),
        )
        found: list[Statement] = []
        for written, version, said in rows:
            said = max([min(said, written), *(statement.said for statement in found[-1:])])
            found.append(Statement(len(found), version, self._texts[version], said))
        return found

    def _select(self, where: str, *parameters: int) -> list[Statement]:
        sql = f"SELECT id, {_COLUMNS} FROM statements WHERE memory = ? AND {where} ORDER BY id"
        return [
            Statement(id, version, self._texts.get(version, ""), said, bool(dated), start, end, bool(fixes))
            for id, version, said, dated, start, end, fixes in self._tx.rows(sql, self._memory, *parameters)
        ]

    def _insert(self, statement: Statement, latest: int) -> None:
        _, version, _, said, dated, start, end, corrects = statement
        self._tx.change(
            f"INSERT INTO statements (memory, added, committed_at, {_COLUMNS}) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(
                self._memory,
                latest,
                self._tx.stamp().at,
                version,
                said,
                int(dated),
                start,
                end,
                int(corrects),
            ),
        )


def standing_versions(tx: Transaction, head: Head) -> set[int]:
    """The versions whose statements have not been undone."""
    return set(tx.column("SELECT version FROM statements WHERE memory = ? AND withdrawn IS NULL", head.row))


def erase(tx: Transaction, memories: list[int]) -> None:
    """Dates can tell as much as a text."""
    among, rows = tx.among(memories)
    for table in ("statements", "periods"):
        tx.change(f"DELETE FROM {table} WHERE memory {among}", rows)
    tx.change(f"UPDATE memories SET dated_at = NULL WHERE id {among}", rows)


def _outline(periods: list[Period]) -> list[tuple[str, int | None, int | None]]:
    return [(period.text, period.start, period.end) for period in periods]


def _check_order(start: int | None, end: int | None) -> None:
    if start is not None and end is not None and start >= end:
        raise InvalidInput(
            f"valid_until, {from_micros(end).isoformat()}, must be later than valid_from, "
            f"{from_micros(start).isoformat()}. To say that something was never true, write a correction."
        )
