"""Which turns the compactor is to read next."""

from collections.abc import Sequence
from itertools import takewhile

from brains.role import Role
from ltm import Block
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity, jobs
from ltm.timeline import traffic

KIND = "compactor"
"""The kind of its jobs."""

STRIDE = 1_000
"""Blocks after which a cursor with nothing to read moves up, so that they are not scanned again."""

_CURSORS = KeyValue("compacted:", int)
"""For each feed, the block up to which all is read. A batch may have read later turns of its namespace."""


def reach_of(role: Role) -> str:
    return role.settings.compactor or role.kind.compactor


def compacts(role: Role) -> bool:
    return role.settings.write != "none" and (reach_of(role) != "off" or bool(role.settings.learn_from))


class Feed:
    """Turns behind one cursor: those of one role's messages, or those of one thread."""

    def __init__(self, role: Role, thread: str | None, read: jobs.Done) -> None:
        self.role = role
        self._cursor = role.address if thread is None else f"{role.agent}:thread:{thread}"
        self._turns = traffic.Feed((role.address, *role.members), thread, reach_of(role) == "all")
        self._read = read

    def ready(self, tx: Transaction, most: int) -> list[Block]:
        """The next turns of one namespace. A message is ready once its cycle has ended.

        While there is room for more, and more are being handled, they are waited for. A job that was cut off
        goes on with the turns that it had, as its requests would otherwise be made again.
        """
        if (first := self._first_unread(tx)) is None:
            return []
        turns = traffic.beside(tx, self._turns, first, self._read, most)
        if job := jobs.unfinished(tx, self.role.address, KIND, first.id):
            begun = jobs.turns_of(tx, job)
            return list(takewhile(lambda turn: turn.id in begun, turns))
        return [] if any(activity.is_under_way(tx, turn) for turn in reversed(turns)) else turns

    def are_unread(self, tx: Transaction, turns: Sequence[Block]) -> bool:
        """Whether nobody has read, forgotten or erased any of them since they were ready."""
        is_ahead = turns[0].id > self._position(tx)
        return is_ahead and traffic.beside(tx, self._turns, turns[0], self._read, len(turns)) == turns

    def advance(self, tx: Transaction, up_to: int) -> None:
        """Move the cursor, but past no turn that is still to be read."""
        unread = self._first_unread(tx)
        _CURSORS.put(tx, self._cursor, min(up_to, unread.id - 1) if unread else up_to)

    def is_lagging(self, tx: Transaction) -> bool:
        return self._position(tx) < traffic.last_block(tx) - STRIDE and not self._first_unread(tx)

    def _position(self, tx: Transaction) -> int:
        return _CURSORS.get(tx, self._cursor) or 0

    def _first_unread(self, tx: Transaction) -> Block | None:
        return traffic.next_of(tx, self._turns, self._position(tx), self._read)


def feeds_of(roles: Sequence[Role]) -> list[Feed]:
    """Those of one agent."""
    read = jobs.Done(KIND, tuple(role.address for role in roles))
    feeds = [Feed(role, None, read) for role in roles if reach_of(role) != "off"]
    return feeds + [Feed(role, thread, read) for role in roles for thread in role.settings.learn_from]
