"""Running an erasure from start to end: the rows, the search indexes, and then the files."""

from collections.abc import Callable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.db.within import Within
from ltm.memory import erasure
from ltm.memory.erasure import ErasurePlan
from ltm.records import Erasure
from ltm.search import Engine


class Eraser(NamedTuple):
    """A plan is made within the caller's reach, so it neither touches nor names another namespace."""

    store: Within
    engine: Engine

    def run(self, plan_for: Callable[[Transaction], ErasurePlan], preview: bool) -> Erasure:
        if preview:
            return self.store.read(lambda tx: erasure.report(tx, plan_for(tx)))

        def erase(tx: Transaction) -> Erasure:
            report = erasure.report(tx, plan := plan_for(tx))
            with tx.unconfined():
                self.engine.erase(tx, erasure.carry_out(tx, plan), sorted(plan.turns))
            return report

        report = self.store.write(erase)
        self.engine.scrub()
        self.store.db.scrub()
        return report
