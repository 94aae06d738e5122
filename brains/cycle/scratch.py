"""`cycle.scratch`: a brain's durable, private values."""

import json
from typing import Any

from brains.durable.journal import Journal
from ltm.execution import state
from ltm.limits import checked_json, checked_label


class Scratchpad:
    """`cycle.scratch`: a brain's private values, apart for each namespace, which last between cycles.

    A key is up to 500 characters, and a value is anything that JSON can hold in 1,000,000. Anything else
    raises `InvalidInput`. Values have no history, and are in no prompt.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._brain = journal.outcome.brain

    async def get(self, key: str, default: Any = None) -> Any:
        """The value under `key`, or `default` if there is none."""
        key = checked_label(key, "key")
        text = await self._journal.commit(
            "scratch.get",
            key,
            lambda tx: state.get_scratch(tx, self._brain, key, self._journal.outcome.cycle),
            key,
        )
        return default if text is None else json.loads(text)

    async def set(self, key: str, value: Any) -> None:
        """Store `value` under `key`, in place of any that was there."""
        await self._put("scratch.set", key, checked_json(value, "value"))

    async def delete(self, key: str) -> None:
        """Remove the value under `key`, if there is one."""
        await self._put("scratch.delete", key, None)

    async def keys(self) -> list[str]:
        """The keys that have a value."""
        return await self._journal.commit("scratch.keys", (), lambda tx: state.scratch_keys(tx, self._brain))

    async def _put(self, op: str, key: str, text: str | None) -> None:
        key, cycle = checked_label(key, "key"), self._journal.outcome.cycle
        await self._journal.commit(
            op, (key, text), lambda tx: state.put_scratch(tx, self._brain, key, text, cycle), key
        )
