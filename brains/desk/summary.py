"""The running summary on a desk: which summaries it shows, and when it asks for another.

The next is written before the window needs it, and is shown only once the window's start has moved. So no
turn is out of view meanwhile, and the cached part of a prompt changes no more often than without summaries.
"""

from itertools import accumulate, takewhile

from brains.desk.fitting import TURN_OVERHEAD, Filled
from brains.desk.layout import SUMMARY_TITLE, DeskContents, summary_heading
from brains.desk.text import entry, quoted_size
from brains.tokens import Count, equal_shares, fitting
from ltm import Block
from ltm.db.database import Transaction
from ltm.timeline import blocks, summaries
from ltm.timeline.summaries import Horizon

DUE_SHARE = 0.7
SPARED_SHARE = 0.2
"""Parts of the window: that new turns take when a summary is due, and for the latest, which it leaves out."""

LEAST_TURNS = 6
"""However small the window is, no request is made for fewer new turns."""


class RunningSummary:
    """The summaries of the turns before a message, as they stood at `horizon.now`."""

    def __init__(self, tx: Transaction, message: Block, horizon: Horizon) -> None:
        self._tx = tx
        self._message = message
        self._thread = message.thread or ""
        self._horizon = horizon
        self._standing = summaries.standing(tx, self._thread, message.id, horizon)

    @property
    def exists(self) -> bool:
        return any(summary.text for summary in self._standing.summaries)

    def place(self, desk: DeskContents, filled: Filled, count: Count) -> None:
        """Show what covers the turns that the window left out. If headings alone crowd it, the oldest go."""
        left_out = filled.left_out or self._missing_before(filled)
        shown = [summary for summary in self._standing.reaching(left_out) if summary.text]
        frames = [count(entry(summary_heading(summary), "")) + 2 for summary in shown]
        room = filled.reserved - count(SUMMARY_TITLE) - TURN_OVERHEAD
        while shown and sum(frames) > room / 2:
            del shown[0], frames[0]
        quoted = quoted_size(count)
        sizes = [quoted(summary.text) for summary in shown]
        shares = equal_shares(sizes, room - sum(frames))
        for summary, size, share in zip(shown, sizes, shares, strict=True):
            if size > share:
                desk.cuts[f"summary {summary.id}"] = fitting(summary.text, share, quoted)
        desk.summaries = shown
        desk.tokens += filled.reserved - room + sum(frames) + sum(shares) if shown else 0

    def due(self, filled: Filled) -> int | None:
        """The block up to which the thread should now be summarised, if it should."""
        covered = max((summary.last for summary in self._standing.summaries), default=0)

        def is_new(turn: Block) -> bool:
            return turn.id > covered and self._horizon.includes(turn)

        new = list(takewhile(lambda sized: is_new(sized[0]), filled.turns))
        is_leaving = filled.left_out > 0 and len(new) == len(filled.turns)
        is_due = is_leaving or sum(size for _, size in new) > filled.budget * DUE_SHARE
        if not (is_due or self._standing.has_gap):
            return None
        taken = zip(filled.turns, accumulate(size for _, size in filled.turns), strict=True)
        older = (turn.id for (turn, _), size in taken if size > filled.budget * SPARED_SHARE)
        last = min(next(older, filled.left_out), self._message.id - 1)
        latest = blocks.listing(self._tx, self._thread, before=last + 1, limit=LEAST_TURNS)
        return last if self._standing.has_gap or sum(map(is_new, latest)) == LEAST_TURNS else None

    def _missing_before(self, filled: Filled) -> int:
        """The turn before the window, if that is not there at all, as in a file of saved cycles. Else 0."""
        parent = (filled.turns[-1][0] if filled.turns else self._message).parent
        return parent if parent and self.exists and not blocks.get_many(self._tx, [parent]) else 0
