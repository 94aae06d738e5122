"""What a config puts into the store before any cycle runs. Each thing happens once, whoever starts."""

from functools import partial

from brains.cycle.ledgers import OPEN
from brains.directory import Directory, Listing
from ltm import MemId
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity
from ltm.memory import memories, versions
from ltm.memory.memories import Filter
from ltm.memory.statements import SEEDER
from ltm.memory.versions import Author
from ltm.namespaces import confined_to
from runtime.plan import Plan
from runtime.scheduling.input import deliver
from runtime.scheduling.wakeups import wake_up

_REMINDED = KeyValue("ledger:", str, per_namespace=True)
"""For each open ledger, the last run that told its owner of it."""


def seed(tx: Transaction, plan: Plan) -> None:
    """Create the memories that never existed, and deliver the input that never was."""
    for id, text in plan.memories.items():
        if not memories.exists(tx, id):
            versions.create(tx, id, text, Author(SEEDER))
    deliver(tx, plan.input)


def wake_for_ledgers(tx: Transaction, directory: Directory[Listing], run: str) -> None:
    """Tell each brain of its open ledgers, unless it is in the middle of a cycle, which will resume."""
    for ledger in memories.listing(tx, Filter(meta=OPEN), None, None, None):
        if directory.role_of(f"{ledger.id.agent}:{ledger.id.brain}"):
            tx.within(confined_to(ledger.namespace), partial(_remind, id=ledger.id.latest, run=run))


def _remind(tx: Transaction, id: MemId, run: str) -> None:
    owner = f"{id.agent}:{id.brain}"
    if _REMINDED.put(tx, str(id), run) and not activity.has_open_cycle(tx, owner):
        wake_up(tx, owner, "ledger", f"Your ledger {id.delimited} is still open. Go on with its next step.")
