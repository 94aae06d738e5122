"""`cycle.timeline`: reading what was said before."""

from functools import partial
from typing import Any

from brains.durable.journal import Journal
from brains.durable.reading import read_step
from brains.searching import CYCLE_WAIT, or_by_keywords
from ltm import LTM, Block, Hits
from ltm.timeline import blocks


class CycleTimeline:
    def __init__(self, journal: Journal, store: LTM) -> None:
        self._store = store
        self._journal = journal

    async def search(
        self, query: str, k: int = 10, *, thread: str | None = None, **filters: Any
    ) -> Hits[Block]:
        """Takes what `LTM.timeline.search` takes, but for `as_of`."""
        search = partial(
            or_by_keywords,
            self._store.timeline.search,
            query,
            k,
            thread=thread,
            as_of=None,
            **{"wait": CYCLE_WAIT} | filters,
        )
        return await read_step(self._journal, "timeline.search", (query, k, thread, filters), search)

    async def get(self, id: int) -> Block:
        """A turn, or a block of this cycle, such as a tool's whole result."""
        read = partial(blocks.readable_by, id=id, cycle=self._journal.outcome.cycle)
        return await self._journal.commit("timeline.get", id, read, id)
