"""Which turns of the timeline give a memory away, and putting them out of sight."""

import re
from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.ids import fold

_WORD = re.compile(r"\d+|[a-z]{3,}|[^\W\x00-\u2e7f]|[^\W\d_]{3,}")
_COMMON = frozenset(
    "the and for are was were has have had with that this from not you your they their its but".split()  # noqa: SIM905
)


def sources(tx: Transaction, memory: int) -> set[int]:
    """The turns that led to a version or an event of the memory."""
    return set(
        tx.column(
            "SELECT block FROM events WHERE memory = ? AND block IS NOT NULL UNION "
            "SELECT c.message FROM versions v JOIN cycles c ON c.id = v.cycle WHERE v.memory = ?",
            *(memory, memory),
        )
    )


def stating(tx: Transaction, memory: int) -> set[int]:
    """The sources, the replies to them, and later replies that took a word from the memory."""
    turns = sources(tx, memory)
    among, ids = tx.among(turns)
    replies = tx.column(
        f"SELECT b.id FROM cycles c JOIN blocks b ON b.cycle = c.id "
        f"WHERE c.message {among} AND b.thread IS NOT NULL",
        ids,
    )
    return turns | set(replies) | _echoes(tx, memory, turns)


def hide(tx: Transaction, memory: int, blocks: Iterable[int]) -> None:
    rows = [(block, memory, tx.stamp().at) for block in blocks]
    tx.change_many("INSERT INTO hidden (block, memory, at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


def hide_late_replies(tx: Transaction, cycle: int) -> None:
    """A cycle that was running when a memory was forgotten may have spoken of it since."""
    forgotten = tx.column(
        "SELECT e.memory FROM events e JOIN memories m ON m.id = e.memory AND m.expires_at = e.expires_at "
        "WHERE e.kind = 'forget' AND e.cause = 'forgotten' AND e.id > COALESCE((SELECT id FROM events WHERE "
        "committed_at < (SELECT started_at FROM cycles WHERE id = ?) ORDER BY id DESC LIMIT 1), 0)",
        cycle,
    )
    for memory in forgotten:
        hide(tx, memory, stating(tx, memory))


def witnesses(tx: Transaction, memory: int, turns: Iterable[int]) -> set[int]:
    """The cycles that wrote the memory or were shown it, or one of these turns."""
    among, ids = tx.among(turns)
    memory_reads = "SELECT cycle FROM sights WHERE memory = ?"
    writes = "SELECT cycle FROM versions WHERE memory = ? AND cycle IS NOT NULL"
    messages = f"SELECT id FROM cycles WHERE message {among}"
    turn_reads = (
        "SELECT r.cycle FROM readings r JOIN blocks b ON b.thread = r.thread "
        f"AND b.id BETWEEN r.first_block AND r.last_block WHERE b.id {among}"
    )
    sql = " UNION ".join([memory_reads, writes, messages, turn_reads])
    return set(tx.column(sql, memory, memory, ids, ids))


def _echoes(tx: Transaction, memory: int, turns: set[int]) -> set[int]:
    telling = words_of_memory(tx, memory)
    among, ids = tx.among(witnesses(tx, memory, turns))
    replies = tx.rows(
        "SELECT b.id, b.text, asked.text FROM blocks b JOIN cycles c ON c.id = b.cycle "
        f"JOIN blocks asked ON asked.id = c.message WHERE b.cycle {among} AND b.thread IS NOT NULL",
        ids,
    )
    return {block for block, reply, asked in replies if _is_echo(telling, words(reply), words(asked))}


def _is_echo(memory: set[str], reply: set[str], asked: set[str]) -> bool:
    taken = memory & reply
    return bool(taken - asked) or len(taken) * 2 > len(memory)


def words_of_memory(tx: Transaction, memory: int) -> set[str]:
    return words(" ".join(tx.column("SELECT text FROM versions WHERE memory = ?", memory)))


def words(text: str) -> set[str]:
    return set(_WORD.findall(fold(text))) - _COMMON
