"""`cycle.scratch`: a brain's durable, private values."""

import json
from typing import Any

from brains.durable.journal import Journal
from ltm.execution import state
from ltm.limits import checked_json, checked_label


class Scratchpad:
    """Keys are text, and values are anything that JSON can hold."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._brain = journal.outcome.brain

    async def get(self, key: str, default: Any = None) -> Any:
        key = checked_label(key, "key")
        text = await self._journal.commit(
            "scratch.get",
            key,
            lambda tx: state.get_scratch(tx, self._brain, key, self._journal.outcome.cycle),
            key,
        )
        return default if text is None else json.loads(text)

    async def set(self, key: str, value: Any) -> None:
        await self._put("scratch.set", key, checked_json(value, "value"))

    async def delete(self, key: str) -> None:
        await self._put("scratch.delete", key, None)

    async def keys(self) -> list[str]:
        return await self._journal.commit("scratch.keys", (), lambda tx: state.scratch_keys(tx, self._brain))

    async def _put(self, op: str, key: str, text: str | None) -> None:
        key, cycle = checked_label(key, "key"), self._journal.outcome.cycle
        await self._journal.commit(
            op, (key, text), lambda tx: state.put_scratch(tx, self._brain, key, text, cycle), key
        )
