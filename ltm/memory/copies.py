"""Following a text along the trail of who saw what, to find its copies. `forget` and `erase` both use this.

A cycle that had the text in front of it is a *witness*. What a witness said or wrote is a copy if it repeats
the text, and whoever saw that copy is a witness in turn. A cycle that produced a copy without having seen one
got it from somewhere, so the walk also goes back to its message, its window and its scratchpad.
"""

from bisect import bisect_right
from collections.abc import Iterable, Set
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.execution import jobs, texts, trail
from ltm.execution.inbox import PERSON
from ltm.memory.secret import NOTHING, Overlap, Secret
from ltm.timeline import blocks


class _Turn(NamedTuple):
    cycle: int | None
    thread: "_Thread"
    overlap: Overlap
    is_blank: bool


class _Thread(NamedTuple):
    """`hints` are the turns that a brain may have got the secret from, and `harmless` its everyday words."""

    hints: list[int]
    harmless: set[str]
    readers: trail.Readers


class Copies:
    """The `turns` that carry a secret, its `witnesses`, and the other `memories` that repeat it.

    With `wide`, all that a witness said counts as a copy, so that paraphrases go too.
    """

    def __init__(self, tx: Transaction, secret: Secret, wide: bool = False) -> None:
        self.secret = secret
        self.turns: set[int] = set()
        self.witnesses: set[int] = set()
        self.memories: set[int] = set()
        self._tx = tx
        self._wide = wide
        self._known: dict[int, _Turn] = {}
        self._messages: dict[int, int] = {}
        self._judged: set[int] = set()
        self._listed: set[str] = set()
        self._informed: set[int] = set()
        self._new_turns: set[int] = set()
        self._new_witnesses: set[int] = set()
        self._producers: set[int] = set()
        self._traced_back: set[int] = set()

    def from_memory(self, memory: int) -> "Copies":
        tx = self._tx
        self._judged.add(memory)
        self._new_turns |= trail.sources_of(tx, memory)
        self._inform(trail.readers_of(tx, memory))
        self._producers |= trail.writers_of(tx, memory) | trail.forgetters_of(tx, memory)
        self._new_witnesses |= self._producers
        return self._walk()

    def from_turns(self, turns: Iterable[int]) -> "Copies":
        self._new_turns |= set(turns)
        return self._walk()

    def in_journals(self, cycles: Set[int]) -> set[int]:
        """Those of these witnesses whose steps hold the text itself, and not just a reference to it."""
        held = texts.in_journals(self._tx, cycles)
        return {cycle for cycle, text in held if self.is_repeated_by(cycle, text)}

    def in_scratchpads(self) -> list[tuple[str, str, str]]:
        """The namespace, brain and key of each value that repeats the text."""
        return [
            place
            for cycle, place, text in texts.in_scratchpads(self._tx, self.witnesses)
            if self._wide or self.is_repeated_by(cycle, text)
        ]

    def is_repeated_by(self, witness: int, text: str) -> bool:
        return self._repeats(witness, self.secret.overlap(text))

    def _walk(self) -> "Copies":
        """Going back waits until nothing leads on, as only then is it known who had seen no copy."""
        while self._new_turns or self._new_witnesses or self._producers:
            if self._new_turns:
                self._follow_turns()
            elif self._new_witnesses:
                self._follow_witnesses()
            else:
                self._go_back()
        self._judge_memories(trail.memories_shown_to(self._tx, self._traced_back), onward=False)
        self._judge_memories(
            {memory for _, memory in trail.memories_from(self._tx, self.turns)}, onward=False
        )
        self._judge_memories(jobs.memories_written_beside(self._tx, self.turns), onward=False)
        return self

    def _follow_turns(self) -> None:
        self._load(self._new_turns)
        turns, self._new_turns = (self._new_turns & self._known.keys()) - self.turns, set()
        self.turns |= turns
        for id in sorted(turns):
            turn = self._known[id]
            self._inform(set(turn.thread.readers.take(id)))
            if turn.cycle is not None:
                self._producers.add(turn.cycle)
                self._new_witnesses |= {turn.cycle} - self.witnesses
        # A taker is judged again if it is a witness already, as its message no longer excuses any word.
        self._new_witnesses |= trail.takers_of(self._tx, turns)

    def _follow_witnesses(self) -> None:
        tx, cycles, self._new_witnesses = self._tx, self._new_witnesses, set()
        self._messages |= (messages := trail.messages_of(tx, cycles))
        self.witnesses |= (cycles := set(messages))
        said = trail.said_by(tx, cycles) - self.turns
        self._load({*said, *messages.values()})
        for id in said & self._known.keys():
            turn = self._known[id]
            if self._wide or self._repeats(turn.cycle, turn.overlap):
                self._new_turns.add(id)
            elif turn.is_blank:  # It was erased for another reason, and may have carried this too.
                self._inform(turn.thread.readers.take(id).keys() | trail.takers_of(tx, [id]))
        self._judge_memories(trail.written_by(tx, cycles), onward=True)
        self._follow_scratchpads(cycles)

    def _follow_scratchpads(self, writers: set[int]) -> None:
        """A reader's journal shows whether the value had the text. If that is gone, it may have had."""
        tx = self._tx
        readers = trail.scratch_readers_of(tx, writers)
        for brain, key in texts.scratch_keys_set_by(tx, writers):
            if brain not in self._listed and self.secret.is_hinted_in(self.secret.overlap(key)):
                self._listed.add(brain)
                readers |= trail.scratch_listers(tx, brain)
        if readers := readers - self.witnesses:
            among, ids = tx.among(readers)
            found = set(tx.column(f"SELECT id FROM cycles WHERE snapshot IS NULL AND id {among}", ids))
            self._inform(found | self.in_journals(readers - found))

    def _go_back(self) -> None:
        tx, secret = self._tx, self.secret
        cycles, self._producers = (self._producers & self.witnesses) - self._traced_back, set()
        self._traced_back |= cycles
        unexplained = set()
        for cycle in cycles - self._informed:
            if secret.is_hinted_in(self._asked(cycle)):
                self._new_turns.add(self._messages[cycle])
            else:
                unexplained.add(cycle)
        readings = trail.readings_of(tx, unexplained)
        self._load({reading.first for reading in readings})
        for _, first, last in readings:
            hints = self._known[first].thread.hints if first in self._known else []
            if (count := bisect_right(hints, last)) and hints[count - 1] >= first:
                self._new_turns.add(hints[count - 1])
        if writers := trail.scratch_writers_for(tx, unexplained) - self.witnesses:
            held = [
                *texts.in_journals(tx, writers),
                *((c, text) for c, _, text in texts.in_scratchpads(tx, writers)),
            ]
            held += [
                (c, blocks.get(tx, message).text) for c, message in trail.messages_of(tx, writers).items()
            ]
            self._producers = {cycle for cycle, text in held if secret.is_hinted_in(secret.overlap(text))}
            self._new_witnesses |= self._producers

    def _judge_memories(self, memories: set[int], onward: bool) -> None:
        """With `onward`, whoever saw one that states the secret, or was erased, is a witness too."""
        if not (memories := memories - self._judged):
            return
        self._judged |= memories
        among, ids = self._tx.among(memories)
        stating, blank = set(), set()
        sql = f"SELECT memory, cycle, text, meta FROM versions WHERE memory {among}"
        for memory, cycle, text, meta in self._tx.rows(sql, ids):
            overlap = self.secret.overlap(f"{text}\n{texts.plain(meta)}")
            if not text:
                blank.add(memory)
            elif self.secret.is_stated_in(overlap):
                stating.add(memory)
            elif self._repeats(cycle, overlap._replace(words=overlap.words - self.secret.subjects)):
                self.memories.add(memory)
        self.memories |= stating
        for memory in stating | blank if onward else ():
            self._inform(trail.readers_of(self._tx, memory))

    def _inform(self, cycles: set[int]) -> None:
        """These cycles were shown the text."""
        self._informed |= cycles
        self._new_witnesses |= cycles - self.witnesses

    def _repeats(self, cycle: int | None, text: Overlap) -> bool:
        if text is NOTHING:
            return False
        message = self._messages.get(cycle or 0)
        if message not in self._known:
            return self.secret.is_repeated_in(text)
        asked = self._known[message]
        excused = NOTHING if message in self.turns else asked.overlap
        return self.secret.is_repeated_in(text, excused, asked.thread.harmless)

    def _asked(self, cycle: int) -> Overlap:
        message = self._known.get(self._messages[cycle])
        return message.overlap if message else NOTHING

    def _load(self, turns: Set[int]) -> None:
        """Read the whole threads of these turns. Any turn there that states the secret is a copy."""
        if not (unknown := [id for id in turns if id not in self._known]):
            return
        tx, (among, ids) = self._tx, self._tx.among(unknown)
        sql = f"SELECT DISTINCT namespace, thread FROM blocks WHERE thread IS NOT NULL AND id {among}"
        for namespace, name in tx.rows(sql, ids):
            if tx.reach.may_change(namespace):
                self._load_thread(namespace, name)

    def _load_thread(self, namespace: str, name: str) -> None:
        where = f"{blocks.in_namespace(namespace)} AND thread = ? ORDER BY id"
        rows = self._tx.rows(f"SELECT id, cycle, kind, text FROM blocks b WHERE {where}", namespace, name)
        thread = _Thread([], set(), trail.Readers(self._tx, namespace, name))
        for id, cycle, kind, text in rows:
            overlap = self.secret.overlap(text)
            self._known[id] = _Turn(cycle, thread, overlap, not text)
            if overlap is NOTHING:
                continue
            if self.secret.is_hinted_in(overlap):
                thread.hints.append(id)
            if self.secret.is_stated_in(overlap):
                self._new_turns.add(id)
            elif kind == "user":
                thread.harmless.update(self.secret.harmless_in(overlap))


def of_memory(tx: Transaction, memory: int, wide: bool = False) -> Copies:
    return Copies(tx, secret_of(tx, memory), wide).from_memory(memory)


def of_turns(tx: Transaction, turns: Iterable[int], wide: bool = False) -> Copies:
    """Of many turns, only the codes, names and whole sentences are followed, or little would be spared."""
    among, ids = tx.among(turns)
    rows = tx.rows(f"SELECT id, speaker, text FROM blocks WHERE id {among}", ids)
    secret = Secret({speaker for _, speaker, _ in rows})
    for text in dict.fromkeys(text for _, _, text in rows):
        secret.add(text, one_fact=len(rows) == 1, least=3)
    return Copies(tx, secret, wide).from_turns(id for id, _, _ in rows)


def secret_of(tx: Transaction, memory: int) -> Secret:
    """The text and the meta of every version."""
    among, ids = tx.among(trail.sources_of(tx, memory))
    speakers = tx.column(f"SELECT DISTINCT speaker FROM blocks WHERE kind = 'user' AND id {among}", ids)
    name = tx.value("SELECT name FROM memories WHERE id = ?", memory)
    secret = Secret([PERSON, *speakers], name)
    rows = tx.rows("SELECT text, meta FROM versions WHERE memory = ? ORDER BY version", memory)
    for text in dict.fromkeys(text for text, _ in rows):
        secret.add(text)
    for meta in {meta for _, meta in rows} - {"{}"}:
        secret.add(texts.plain(meta), one_fact=False)
    return secret
