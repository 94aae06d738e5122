"""`store.timeline`: everything that was said and done, as blocks."""

from datetime import datetime
from functools import partial
from typing import Any

from ltm.db.database import Transaction
from ltm.db.within import Within
from ltm.errors import InvalidInput
from ltm.limits import checked_count, checked_label
from ltm.memory import erasure
from ltm.memory.eraser import Eraser
from ltm.records import Block, BlockKind, Erasure, Hits, Mode
from ltm.search import WAIT, Engine
from ltm.timeline import blocks
from ltm.times import AsOf, Moment, optional_micros, to_micros


class Timeline:
    def __init__(self, db: Within, engine: Engine) -> None:
        self._db = db
        self._engine = engine

    def append(
        self,
        thread: str,
        speaker: str,
        text: str,
        *,
        at: datetime | str | None = None,
        kind: BlockKind = "user",
    ) -> Block:
        """Add a turn to a thread. `at` is when it was said, if that was not now."""
        thread, said = checked_label(thread, "thread"), None if at is None else to_micros(at)
        return self._db.write(lambda tx: blocks.append(tx, thread, speaker, text, kind, at=said))

    def get(self, id: int) -> Block:
        return self._db.read(lambda tx: blocks.get(tx, id))

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        thread: str | None = None,
        speaker: str | None = None,
        as_of: AsOf = None,
        mode: Mode = "hybrid",
        relevant: bool = False,
        wait: float = WAIT,
        namespace: str | None = None,
        said_from: Moment = None,
        said_until: Moment = None,
    ) -> Hits[Block]:
        """The turns that best match. A branch's search covers the past that it shares.

        `said_from` and `said_until` keep those whose `at` is from the one, and before the other.
        """
        said = start, end = optional_micros(said_from), optional_micros(said_until)
        if start is not None and end is not None and start > end:
            raise InvalidInput("The range of dates ends before it starts. Give the earlier one first.")
        reach = self._db.reach.narrowed(namespace)
        return self._engine.search_turns(reach, query, k, thread, speaker, as_of, mode, wait, relevant, said)

    def branch(self, block: int, thread: str | None = None) -> str:
        """Start a thread that shares the past up to `block`, and return its name."""
        return self._db.write(lambda tx: blocks.branch(tx, block, thread))

    def erase(
        self,
        *,
        block: int | None = None,
        thread: str | None = None,
        preview: bool = False,
        wide: bool = False,
    ) -> Erasure:
        """Destroy the text of one turn, or of a thread's turns, and the copies that brains made of it.

        It works as `LTM.erase` does. Memories that came from these turns stay, and are the list returned.
        """
        plan = partial(erasure.of_turns, block=block, thread=thread, wide=wide)
        return Eraser(self._db, self._engine).run(plan, preview)

    def threads(self, *, namespace: str | None = None) -> list[str]:
        return self._db.narrowed(namespace).read(blocks.threads)

    def list(
        self,
        thread: str | None = None,
        *,
        kind: BlockKind | None = None,
        speaker: str | None = None,
        cycle: int | None = None,
        git: str | None = None,
        after: int | None = None,
        before: int | None = None,
        limit: int | None = None,
        as_of: AsOf = None,
        namespace: str | None = None,
    ) -> list[Block]:
        """Blocks, oldest first: the last `limit` of them, or the first `limit` that come `after` an id.

        `git` is a commit's hash, or the start of one. Turns about a forgotten memory are left out.
        """
        tests: dict[str, Any] = {
            "b.kind = ?": None if kind is None else blocks.checked_kind(kind),
            "b.speaker = ?": None if speaker is None else checked_label(speaker, "speaker"),
            "b.cycle = ?": None if cycle is None else checked_count(cycle, "cycle"),
        }
        if git is not None:
            start = checked_label(git, "Git commit").lower()
            tests[f"substr(b.git, 1, {len(start)}) = ?"] = start

        def read(tx: Transaction) -> list[Block]:
            asked = tests | {"b.committed_at <= ?": None if as_of is None else tx.instant(as_of)}
            asked = {sql: value for sql, value in asked.items() if value is not None}
            where, values = " AND ".join([blocks.IN_SIGHT, *asked]), tuple(asked.values())
            return blocks.listing(
                tx, thread, where=where, parameters=values, after=after, before=before, limit=limit
            )

        return self._db.narrowed(namespace).read(read)
