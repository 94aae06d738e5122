"""`store.timeline`: everything that was said and done, as blocks."""

import builtins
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
    """`store.timeline`: everything that was said and done, as blocks in order.

    A turn is a block that belongs to a thread. The other blocks are the steps of cycles. Names of threads and
    speakers are matched exactly. Any method raises `InvalidInput` for a bad argument.
    """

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
        """Add a turn in which `speaker` says `text` to `thread`, and return it. A new name starts a thread.

        `at` is when it was said, if that was not now. `kind` is "user" for a person, and "assistant" for a
        brain. No brain is woken: to have one answer, use `Swarm.send`.
        """
        thread, said = checked_label(thread, "thread"), None if at is None else to_micros(at)
        return self._db.write(lambda tx: blocks.append(tx, thread, speaker, text, kind, at=said))

    def get(self, id: int) -> Block:
        """The block with this `id`. Raises `NotFound` if there is none."""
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
        """The `k` turns that best match `query`, best first.

        `thread` keeps one thread, with the past that it shares if it is a branch, and `speaker` one speaker.
        `said_from` and `said_until` keep the turns that were said from the one time, and before the other.
        `as_of`, `mode`, `relevant`, `wait` and `namespace` are as for `LTM.search`.
        """
        said = start, end = optional_micros(said_from), optional_micros(said_until)
        if start is not None and end is not None and start > end:
            raise InvalidInput("The range of dates ends before it starts. Give the earlier one first.")
        reach = self._db.reach.narrowed(namespace)
        return self._engine.search_turns(reach, query, k, thread, speaker, as_of, mode, wait, relevant, said)

    def branch(self, block: int, thread: str | None = None) -> str:
        """Start a thread that shares the past up to the turn `block`, and return its name.

        `thread` names it. Without that, it gets a name such as "chat@17". Raises `NotFound` for an unknown
        block, `Conflict` if the thread exists, and `PermissionError` in a namespace's view if the turn is not
        that namespace's own.
        """
        return self._db.write(lambda tx: blocks.branch(tx, block, thread))

    def erase(
        self,
        *,
        block: int | None = None,
        thread: str | None = None,
        preview: bool = False,
        wide: bool = False,
    ) -> Erasure:
        """Destroy the text of the turn `block`, or of all turns of `thread`, and brains' copies of it.

        Memories that came from these turns stay, and are listed in the result. `preview`, `wide` and the
        errors are as for `LTM.erase`.
        """
        plan = partial(erasure.of_turns, block=block, thread=thread, wide=wide)
        return Eraser(self._db, self._engine).run(plan, preview)

    def threads(self, *, namespace: str | None = None) -> builtins.list[str]:
        """The names of the threads. `namespace` keeps those in it and below it."""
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
    ) -> builtins.list[Block]:
        """The blocks that pass the filters, oldest first. Turns about a forgotten memory are left out.

        - `thread` keeps one thread's turns, with the past that it shares if it is a branch.
        - `kind`, `speaker` and `cycle` match the block's fields. `git` is a Git commit's hash, or the start
          of one.
        - `namespace` keeps that namespace and those below it, and `as_of` what had been stored by then.
        - `after` and `before` are ids of blocks. `limit` keeps the last so many or, with `after`, the first.
        """
        tests: dict[str, Any] = {
            "b.kind = ?": None if kind is None else blocks.checked_kind(kind),
            "b.speaker = ?": None if speaker is None else checked_label(speaker, "speaker"),
            "b.cycle = ?": None if cycle is None else checked_count(cycle, "cycle"),
        }
        if git is not None:
            start = checked_label(git, "Git commit").lower()
            tests[f"substr(b.git, 1, {len(start)}) = ?"] = start

        def read(tx: Transaction) -> builtins.list[Block]:
            asked = tests | {"b.committed_at <= ?": None if as_of is None else tx.instant(as_of)}
            asked = {sql: value for sql, value in asked.items() if value is not None}
            where, values = " AND ".join([blocks.IN_SIGHT, *asked]), tuple(asked.values())
            return blocks.listing(
                tx, thread, where=where, parameters=values, after=after, before=before, limit=limit
            )

        return self._db.narrowed(namespace).read(read)
