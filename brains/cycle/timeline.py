"""`cycle.timeline`: reading what was said before."""

from functools import partial
from typing import Any

from brains.cycle.memory import read_step
from brains.durable.journal import Journal
from ltm import Block, Hits, NotFound
from ltm.db.database import Transaction
from ltm.timeline import blocks


class CycleTimeline:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def search(
        self, query: str, k: int = 10, *, thread: str | None = None, **filters: Any
    ) -> Hits[Block]:
        """Takes what `LTM.timeline.search` takes, but for `as_of`."""
        search = partial(
            self._journal.host.store.timeline.search, query, k, thread=thread, as_of=None, **filters
        )
        return await read_step(self._journal, "timeline.search", (query, k, thread, filters), search)

    async def get(self, id: int) -> Block:
        """A turn, or a block of this cycle, such as a tool's whole result."""

        def read(tx: Transaction) -> Block:
            where = f"b.id = ? AND (b.thread IS NOT NULL OR b.cycle = ?) AND {blocks.VISIBLE}"
            found = blocks.select(tx, where, max(0, min(id, blocks.END)), self._journal.outcome.cycle)
            if not found:
                raise NotFound(f"There is no block {id} that this cycle may read.")
            return found[0]

        return await self._journal.commit("timeline.get", id, read, id)
