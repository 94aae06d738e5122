"""What a swarm is doing. The work grows with the brains and their queues, and not with their past."""

import json
from typing import Any

from ltm.backend import Transaction, blocks, cycles, inbox, workers
from ltm.backend.cycles import CycleRecord, Totals
from runtime import roster
from runtime.documents import document

DEAD_SHOWN = 20


def status(tx: Transaction) -> dict[str, Any]:
    """`roles`, `brains`, `workers`, the counts `waiting` and `dead`, and the newest `dead_letters`.

    A role's `queue` is for whichever of its replicas is free. A brain's `state` is `running`, `interrupted`
    (its `cycle` has no worker, and will resume), `waiting` (it has messages) or `idle`.
    """
    queues, processes, declared = inbox.counts(tx), workers.processes(tx), roster.entries(tx)
    living = {process.id for process in processes}
    unfinished = {cycle.brain: cycle for cycle in cycles.select(tx, "state = 'open'")}
    totals = cycles.totals(tx)
    rams: dict[str, str] = dict(tx.rows("SELECT brain, entries FROM ram"))
    roles, brains = [], []
    for role in roster.directory_of(tx).roles:
        entry, shared = declared[role.address], queues.get(role.address, 0) if role.replicas else 0
        roles.append(
            {"address": role.address, "class": entry["class"], "replicas": role.replicas, "queue": shared}
        )
        for address in role.members:
            cycle, queue = unfinished.get(address), queues.get(address, 0)
            brains.append(
                {
                    "address": address,
                    "role": role.address,
                    "state": _state(cycle, living, queue + shared),
                    "cycle": cycle and cycle.id,
                    "queue": queue,
                    **totals.get(address, Totals())._asdict(),
                    "ram": _ram(rams.get(address), entry["ram"]),
                }
            )
    return {
        "roles": roles,
        "brains": brains,
        "workers": [process._asdict() for process in processes],
        "waiting": sum(queues.values()),
        "dead": tx.value("SELECT count(*) FROM cycles WHERE state = 'dead'"),
        "dead_letters": dead_letters(tx, DEAD_SHOWN),
    }


def dead_letters(tx: Transaction, limit: int | None = None) -> list[dict[str, Any]]:
    """The newest, oldest first."""
    return [cycle_document(tx, cycle) for cycle in cycles.dead_letters(tx, limit)]


def cycle_document(tx: Transaction, cycle: CycleRecord) -> dict[str, Any]:
    """A cycle's row, with its `message` as a block."""
    fields: dict[str, Any] = document(cycle)
    del fields["snapshot"]
    return fields | {"message": document(blocks.get(tx, cycle.message))}


def _state(cycle: CycleRecord | None, living: set[str], waiting: int) -> str:
    if cycle:
        return "running" if cycle.worker in living else "interrupted"
    return "waiting" if waiting else "idle"


def _ram(stored: str | None, budget: object) -> dict[str, Any]:
    """As the brain left it at the end of its last cycle."""
    ram = json.loads(stored or "{}")
    entries = [{"id": entry["id"], "held": bool(entry["held"])} for entry in ram.get("entries", ())]
    return {"tokens": ram.get("tokens", 0), "budget": budget, "entries": entries}
