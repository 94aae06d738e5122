"""Delivering a config's `input:`, each entry once for a store, and those that say `wait` in their turn."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from brains.durable.writer import Writer
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity, inbox, journal
from ltm.namespaces import confined_to
from runtime.plan import Input
from runtime.scheduling.compaction import Compaction

_DELIVERED = KeyValue("input:", str)
"""By a digest of each entry that was delivered, its block. Format 1 has only the word "delivered"."""


def deliver(tx: Transaction, entries: Sequence[Input], waited: bool = False) -> None:
    """Up to the first entry that has to wait. If it has `waited`, up to the next."""
    for key, entry in _undelivered(tx, entries):
        if entry.wait and not waited:
            return
        waited = False
        post = partial(
            inbox.post, recipient=entry.to, text=entry.text, sender=entry.speaker, thread=entry.thread
        )
        _DELIVERED.put(tx, key, str(tx.within(confined_to(entry.namespace), post).id))


def count_held(tx: Transaction, entries: Sequence[Input]) -> int:
    return len(_undelivered(tx, entries))


class HeldInput:
    def __init__(self, writer: Writer, entries: Sequence[Input]) -> None:
        self._writer = writer
        self._entries = entries if any(entry.wait for entry in entries) else ()
        self._learning = False

    async def release(self, compaction: Compaction) -> bool:
        """Go on towards the next delivery, and say whether there was anything to do."""
        if not self._entries or compaction.busy or not await self._writer.read(self._is_due):
            return False
        if self._learning:
            await self._writer.write(lambda tx: deliver(tx, self._entries, self._is_due(tx)))
        else:
            compaction.note_commit(shared=True)
        self._learning = not self._learning
        return True

    def _is_due(self, tx: Transaction) -> bool:
        """Whether an entry is held, and all before it have been handled."""
        for key in _keyed(self._entries):
            if (block := _DELIVERED.get(tx, key)) is None:
                return True
            if block.isdecimal() and not activity.has_chain_ended(tx, int(block)):
                return False
        self._entries = ()
        return False


def _undelivered(tx: Transaction, entries: Sequence[Input]) -> list[tuple[str, Input]]:
    return [(key, entry) for key, entry in _keyed(entries).items() if _DELIVERED.get(tx, key) is None]


def _keyed(entries: Sequence[Input]) -> dict[str, Input]:
    seen: Counter[object] = Counter()
    keyed = {}
    for entry in entries:
        whose = (entry.namespace, entry.speaker)
        added = () if whose == (None, inbox.PERSON) else whose  # Format 1 had neither.
        seen[same := (entry.to, entry.text, entry.thread, *added)] += 1
        keyed[journal.digest(journal.dump([*same, seen[same]]))] = entry
    return keyed
