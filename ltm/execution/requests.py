"""Messages whose sender waits for the reply."""

from collections.abc import Callable, Sequence
from typing import Literal

from ltm.db.database import Transaction
from ltm.execution import inbox, lanes, parking
from ltm.execution.inbox import Origin, Waiting
from ltm.records import Block
from ltm.timeline import blocks

Standing = Literal["refused", "delivered", "under way", "parked", "done", "dead"]
"""How a request stands that has no reply. One is refused if it would deadlock.

It is `delivered` if its reply came late, and went to the sender as a message.
"""


def await_reply(tx: Transaction, request: int, cycle: int, late: bool) -> None:
    """With `late`, a reply that comes after the sender has given up is delivered to it as a message."""
    sql = "INSERT INTO requests (block, cycle, until, late) VALUES (?, ?, ?, ?)"
    tx.change(sql, request, cycle, blocks.END, int(late))


def is_request(tx: Transaction, message: int) -> bool:
    return tx.row("SELECT 1 FROM requests WHERE block = ?", message) is not None


def unanswered(tx: Transaction, recipient: str) -> list[Block]:
    where = "b.recipient = ? AND b.id IN (SELECT block FROM requests WHERE reply IS NULL) ORDER BY b.id"
    return blocks.select(tx, where, recipient)


def answer(tx: Transaction, request: int, reply: int) -> None:
    """Only the first reply counts."""
    if tx.row("SELECT 1 FROM requests WHERE block = ? AND reply IS NULL", request):
        tx.change("UPDATE requests SET reply = ? WHERE block = ?", reply, request)
        wake_sender(tx, request)
        _deliver_if_late(tx, request)


def give_up(tx: Transaction, request: int) -> None:
    if tx.row("SELECT 1 FROM requests WHERE block = ? AND until > 0", request):
        tx.change("UPDATE requests SET until = 0 WHERE block = ?", request)
        _deliver_if_late(tx, request)


def await_again(tx: Transaction, request: int) -> None:
    """The sender had given up, and waits after all."""
    tx.change("UPDATE requests SET until = ? WHERE block = ? AND reply IS NULL", blocks.END, request)


def thread_of_sender(tx: Transaction, reply: Block) -> str | None:
    """For a reply that came late: the thread for which its recipient had asked."""
    thread: str | None = tx.value(
        "SELECT b.thread FROM cycles answering JOIN requests r ON r.block = answering.message "
        "JOIN cycles c ON c.id = r.cycle JOIN blocks b ON b.id = c.message "
        "WHERE answering.id = ? AND r.reply = ?",
        *(reply.cycle, reply.id),
    )
    return thread


def wake_sender(tx: Transaction, message: int) -> None:
    sql = (
        "SELECT c.id FROM requests r JOIN cycles c ON c.id = r.cycle "
        "WHERE r.block = ? AND r.until > 0 AND c.state = 'parked'"
    )
    if sender := tx.value(sql, message):
        parking.wake(tx, sender)


def reply_to(tx: Transaction, request: Block) -> Block | Standing:
    if not (row := tx.row("SELECT reply, late, until FROM requests WHERE block = ?", request.id)):
        return "refused"
    if row[0] is not None:
        return "delivered" if row[1] and not row[2] else blocks.get(tx, row[0])
    state = tx.value("SELECT state FROM cycles WHERE message = ? ORDER BY id DESC LIMIT 1", request.id)
    if state in (None, "retried", "dropped") and inbox.is_waiting(tx, request.recipient or "", request.id):
        return "parked" if inbox.is_behind_parked(tx, request.recipient or "", request.id) else "under way"
    known: dict[str, Standing] = {"parked": "parked", "done": "done", "dead": "dead", "dropped": "dead"}
    return known.get(state, "under way")


def would_deadlock(
    tx: Transaction, asker: int, request: Waiting, members: Callable[[str], Sequence[str]]
) -> bool:
    """Whether the request could be taken only after the cycle `asker` has ended."""
    known = {asker: True}

    def is_stuck(cycle: int | None) -> bool:
        if cycle is not None and cycle not in known:
            known[cycle] = False
            known[cycle] = any(
                is_stuck(taker) if taker else cannot_be_taken(recipient, lane)
                for recipient, lane, taker in awaited_by(tx, cycle)
            )
        return cycle is not None and known[cycle]

    def cannot_be_taken(recipient: str, lane: str | None) -> bool:
        if lane and (holder := lanes.holder(tx, lane)) and is_stuck(holder[0]):
            return True
        sql = "SELECT id FROM cycles WHERE brain = ? AND state = 'open'"
        return all(is_stuck(tx.value(sql, brain)) for brain in members(recipient))

    with tx.unconfined():  # A brain may be held by a cycle of any namespace.
        return cannot_be_taken(request.recipient, request.lane)


def awaited_by(tx: Transaction, cycle: int) -> list[tuple[str, str | None, int | None]]:
    """For each reply that a cycle still waits for: who was asked, the lane, and the cycle that took it."""
    return tx.rows(
        "SELECT b.recipient, i.lane, taker.id FROM requests r JOIN blocks b ON b.id = r.block "
        "LEFT JOIN inbox i ON i.recipient = b.recipient AND i.block = b.id "
        "LEFT JOIN cycles taker ON taker.message = b.id "
        "WHERE r.cycle = ? AND r.reply IS NULL AND r.until > 0 AND taker.finished_at IS NULL",
        cycle,
    )


def _deliver_if_late(tx: Transaction, request: int) -> None:
    if row := tx.row(
        "SELECT r.reply, c.brain, c.hops + 2, COALESCE(c.root, c.id), COALESCE(c.conversation, b.thread), "
        "c.lane "
        "FROM requests r JOIN cycles c ON c.id = r.cycle JOIN blocks b ON b.id = c.message "
        "WHERE r.block = ? AND r.late = 1 AND r.until = 0 AND r.reply IS NOT NULL",
        request,
    ):
        inbox.enqueue(tx, Waiting(row[0], row[1], Origin(*row[2:5]), lane=row[5]))
