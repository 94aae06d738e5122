"""Reading a thread backwards from a message, for the recent window."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from ltm import Block
from ltm.db.database import Transaction
from ltm.execution.inbox import PERSON
from ltm.timeline import blocks, window

PAGE = 100


class Window:
    """The turns before a message, and the answers to those, wherever and whenever they were given.

    `is_own` tells whether an address is that of the brain that looks, or of its role.
    """

    def __init__(self, tx: Transaction, message: Block, is_own: Callable[[str], bool]) -> None:
        self.notes: dict[str, str] = {}
        """What to say of a turn beside its speaker, by the turn's key on the desk."""
        self._tx = tx
        self._message = message
        self._is_own = is_own
        self._answering: dict[int | None, int] = {}

    def newest_first(self) -> Iterator[Block]:
        before = self._message.id
        while page := blocks.listing(self._tx, self._message.thread, before=before, limit=PAGE):
            answers = self._answers_to(page)
            for turn in reversed(page):
                for block in (*reversed(answers[turn.id]), turn):
                    if block.recipient == PERSON and not self._is_own(block.speaker):
                        self.notes[f"block {block.id}"] = "said to the person"
                    yield block
            before = page[0].id

    def in_order_of_exchange(self, turns: list[Block]) -> list[Block]:
        """Put each reply after its message. They are apart in the thread when several messages queued up."""
        shown = {block.id for block in turns}

        def place(block: Block) -> tuple[int, int]:
            message = self._answering.get(block.cycle, block.id) if self._is_own(block.speaker) else block.id
            return message if message in shown else block.id, block.id

        return sorted(turns, key=place)

    def _answers_to(self, page: list[Block]) -> dict[int, list[Block]]:
        """By message, those of its answers that are not among the thread's earlier turns."""
        handlers = window.handlers(
            self._tx, [turn.id for turn in page if turn.recipient not in (None, PERSON)]
        )
        for cycle, message, unfinished in handlers:
            self._answering[cycle] = message
            if unfinished:
                self.notes[f"block {message}"] = "already being handled, so leave it"
        answers = defaultdict(list)
        for turn in window.turns_of(self._tx, [cycle for cycle, _, _ in handlers], self._message):
            if turn.thread == self._message.thread:
                is_missing = not self._is_own(turn.recipient or PERSON)
            else:
                is_missing = turn.recipient == PERSON and self._is_own(turn.speaker) and turn not in page
            if is_missing:
                answers[self._answering[turn.cycle]].append(turn)
        return answers
