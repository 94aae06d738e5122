"""`cycle.timeline`: reading what was said before."""

from functools import partial

from brains.cycle.keywords import keywords_as_written, noting_keywords
from brains.durable.journal import Journal
from brains.durable.reading import read_step
from brains.searching import or_by_keywords, wait_for
from ltm import LTM, Block, Hits
from ltm.records import Mode
from ltm.timeline import blocks
from ltm.times import Moment


class CycleTimeline:
    """`cycle.timeline`: what was said before, in this cycle's namespace and those above it."""

    def __init__(self, journal: Journal, store: LTM) -> None:
        self._store = store
        self._journal = journal

    @noting_keywords
    async def search(
        self,
        query: str,
        k: int = 10,
        *,
        thread: str | None = None,
        speaker: str | None = None,
        mode: Mode = "hybrid",
        relevant: bool = False,
        wait: float | None = None,
        namespace: str | None = None,
        said_from: Moment = None,
        said_until: Moment = None,
    ) -> Hits[Block]:
        """The `k` turns that best match `query`, best first. The filters are as for `Timeline.search`.

        It waits `wait` seconds for texts to be embedded: by default 0.75, or 30 in the mode "vector". A
        hybrid search goes on by keywords if the embedder fails.
        """
        filters = keywords_as_written(without=("query", "k", "thread"))
        search = partial(
            or_by_keywords,
            self._store.timeline.search,
            query,
            k,
            thread=thread,
            as_of=None,
            **filters | {"wait": wait_for(mode, wait)},
        )
        return await read_step(self._journal, "timeline.search", (query, k, thread, filters), search)

    async def get(self, id: int) -> Block:
        """The block with this `id`: a turn, or a step of this cycle, such as a tool's whole result.

        Raises `NotFound` for any other.
        """
        read = partial(blocks.readable_by, id=id, cycle=self._journal.outcome.cycle)
        return await self._journal.commit("timeline.get", id, read, id)
