"""A database as one namespace has it."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ltm.db.database import Database, Transaction
from ltm.namespaces import EVERYTHING, Reach

T = TypeVar("T")


class Within(NamedTuple):
    """Runs each transaction with one reach. It has none of the database's other powers."""

    db: Database
    reach: Reach = EVERYTHING

    def read(self, work: Callable[[Transaction], T]) -> T:
        return self.db.read(lambda tx: tx.within(self.reach, work))

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self.db.write(lambda tx: tx.within(self.reach, work))

    def write_alone(self, work: Callable[[Transaction], T]) -> T:
        return self.db.write_alone(lambda tx: tx.within(self.reach, work))

    @property
    def own(self) -> "Within":
        return Within(self.db, self.reach.own)

    def narrowed(self, namespace: str | None) -> "Within":
        return self if namespace is None else Within(self.db, self.reach.narrowed(namespace))
