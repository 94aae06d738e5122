"""Turning a copy of a store into what it was at an earlier moment.

Rows are only ever removed, or put back from the history that they carry. So no erased text can return.
"""

from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.execution import pruning
from ltm.forks import unfinished
from ltm.memory import changes, memories
from ltm.memory.versions import Author, add_event
from ltm.past.rewinding import HISTORY, rewind
from ltm.timeline import exchanges, traffic
from ltm.times import AsOf

_KEPT_MARKS = "name = 'embedder' OR substr(name, 1, 5) = 'role:' OR substr(name, 1, 6) = 'input:'"
"""The embedder and the roster describe the swarm. With the last, a config's `input:` is not sent again."""

_IS_CURSOR = "substr(name, 1, 10) = 'compacted:'"

_NO_VERSION = "NOT EXISTS (SELECT 1 FROM versions v WHERE v.memory = t.memory AND v.version = t.version)"
_NO_JOB = "job NOT IN (SELECT id FROM jobs)"
_LATER_CYCLE = "cycle > {cycle}"
_ALL, _NONE = "1 = 1", "1 = 0"

LATER = {
    "commits": "number > {commit}",
    **dict.fromkeys(HISTORY, "committed_at > {at}"),
    "memories": "id NOT IN (SELECT memory FROM versions)",
    "labels": "version NOT IN (SELECT id FROM versions)",
    "links": "version NOT IN (SELECT id FROM versions)",
    "namespaces": _NONE,
    "branches": "base > {block} OR {block} < (SELECT MIN(b.id) FROM blocks b "
    "WHERE b.thread = t.thread AND b.namespace = t.namespace)",
    "scratch": f"{_LATER_CYCLE} OR cycle IN (SELECT cycle FROM blocks WHERE id > {{block}})",
    "blocks": "id > {block}",
    "hidden": "block > {block} OR (at > {at} AND (SELECT text FROM blocks WHERE id = t.block) <> '' "
    "AND memory NOT IN (SELECT id FROM memories WHERE erased_at IS NOT NULL))",
    "cycles": "id > {cycle}",
    "requests": "block > {block}",
    "waits": "NOT EXISTS (SELECT 1 FROM blocks b WHERE b.cycle = t.cycle AND b.step = t.step)",
    "sights": f"{_LATER_CYCLE} OR commit_number > {{commit}} OR {_NO_VERSION}",
    "readings": f"{_LATER_CYCLE} OR commit_number > {{commit}} OR last_block > {{block}}",
    "scratch_reads": f"{_LATER_CYCLE} OR commit_number > {{commit}}",
    "jobs": "finished_at IS NULL OR finished_at > {at}",
    "job_turns": _NO_JOB,
    "job_memories": _NO_JOB,
    "job_summaries": _NO_JOB,
    "job_steps": _NO_JOB,
    "summaries": "committed_at > {at}",
    "marks": f"after_commit >= {{settled}} AND NOT ({_KEPT_MARKS} OR {_IS_CURSOR})",
    **dict.fromkeys(["ram", "rom", "parts"], _NONE),
    **dict.fromkeys(["inbox", "summaries_due", "streams", "workers"], _ALL),
    **dict.fromkeys(["spending", "totals", "job_totals", "tokens"], _ALL),
}
"""For every table, in the order in which they are to go, the rows `t` that a fork leaves out."""


class _Cut(NamedTuple):
    """The moment, and the last commit, block and cycle by then.

    Key-value state changes between commits too. What was set after the commit `settled` is left out.
    """

    at: int
    commit: int
    block: int
    cycle: int
    settled: int


def wind_back(tx: Transaction, as_of: AsOf) -> int:
    """Returns how many messages were waiting or being handled then, and are now dead letters."""
    cut = _cut(tx, as_of)
    waiting, cut_off = unfinished.waiting(tx, cut.block, cut.cycle), unfinished.cut_off(tx, cut.commit)
    brought_back = tx.column(
        "SELECT DISTINCT memory FROM events WHERE kind = 'unforget' AND committed_at > ?", cut.at
    )
    _rewind_compactor(tx, cut)
    for table, later in LATER.items():
        tx.change(f"DELETE FROM {table} AS t WHERE {later.format(**cut._asdict())}")
    tx.forget_head()
    rewind(tx, tx.column("SELECT id FROM memories"), cut.at)
    tx.change("UPDATE namespaces SET path = NULL WHERE path NOT IN (SELECT namespace FROM memories)")
    _rewind_cycles(tx, cut)
    held_back = unfinished.hold_back(tx, waiting, cut_off)
    _keep_erased(tx)
    _hide_again(tx, brought_back)
    return held_back


def _cut(tx: Transaction, as_of: AsOf) -> _Cut:
    at = max(tx.now, tx.head.at) if as_of is None else tx.instant(as_of)
    commit = changes.commit_at(tx, at)
    block = traffic.last_block(tx, commit)
    cycle = tx.value("SELECT MAX(id) FROM cycles WHERE started_at <= ? AND message <= ?", at, block)
    return _Cut(at, commit, block, cycle or 0, commit + (commit == tx.head.number))


def _rewind_compactor(tx: Transaction, cut: _Cut) -> None:
    """Turns whose facts it learned only later are unread again. Each feed is a role's, or a thread's."""
    late = tx.rows(
        "SELECT e.author, b.thread, b.recipient IS NOT NULL, MIN(b.id) FROM events e JOIN blocks b "
        "ON b.id = e.block WHERE e.cycle IS NULL AND e.commit_number > ? AND b.id <= ? GROUP BY 1, 2, 3",
        *(cut.commit, cut.block),
    )
    move_back = "UPDATE marks SET value = CAST(MIN(CAST(value AS INTEGER), ?) AS TEXT) WHERE"
    tx.change(f"{move_back} {_IS_CURSOR}", cut.block)
    for role, thread, is_message, first in late:
        for feed in [f"{role.partition(':')[0]}:thread:{thread}", *[role] * is_message]:
            tx.change(f"{move_back} namespace = '' AND name = ?", first - 1, f"compacted:{feed}")


def _rewind_cycles(tx: Transaction, cut: _Cut) -> None:
    """What a person decided later is undecided again, so a cycle that is retried has to ask anew."""
    tx.change("UPDATE requests SET reply = NULL WHERE reply > ?", cut.block)
    tx.change(
        "UPDATE waits SET decision = 'withdrawn', answer = '', decided_by = NULL, decided_at = ? "
        "WHERE decided_at IS NULL OR decided_at > ?",
        *(cut.at, cut.at),
    )
    tx.change(
        "INSERT INTO totals SELECT brain, count(*), SUM(input_tokens), SUM(output_tokens), SUM(cost) "
        "FROM cycles GROUP BY brain"
    )
    pruning.recount_parts(tx)


def _keep_erased(tx: Transaction) -> None:
    """A memory that was erased after the moment gets its event again, in the fork's first own commit."""
    where = "erased_at IS NOT NULL AND id NOT IN (SELECT memory FROM events WHERE kind = 'erase')"
    for head in memories.select_heads(tx, where):
        add_event(tx, head, "erase", "erased", tx.stamp().at, Author("system"))


def _hide_again(tx: Transaction, brought_back: list[int]) -> None:
    """`unforget` leaves no record of the turns that were hidden, so they are found as `forget` finds them."""
    sql = "SELECT cause, committed_at FROM events WHERE memory = ? ORDER BY id DESC LIMIT 1"
    for memory in brought_back:
        for cause, at in tx.rows(sql, memory):
            if cause == "forgotten":
                exchanges.hide_copies(tx, memory, at)
