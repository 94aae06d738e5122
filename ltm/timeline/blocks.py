"""The timeline's rows: adding blocks, following threads, and branching them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from ltm.db.database import Row, Transaction
from ltm.errors import Conflict, InvalidInput, NotFound
from ltm.limits import checked_count, checked_label, checked_text
from ltm.namespaces import ERASED, SHARED
from ltm.records import Block, BlockKind
from ltm.timeline import gaps
from ltm.times import from_micros

END = 2**62
VISIBLE = "NOT EXISTS (SELECT 1 FROM hidden h WHERE h.block = b.id)"
"""Nothing of the block `b` is hidden."""
IN_SIGHT = "NOT EXISTS (SELECT 1 FROM hidden h WHERE h.block = b.id AND h.gaps IS NULL)"
"""The block `b` may be read, though perhaps with gaps."""
_GAPS = "(SELECT string_agg(h.gaps, ' ') FROM hidden h WHERE h.block = b.id)"
_COLUMNS = (
    "id, thread, parent, kind, speaker, recipient, text, at, cycle, step, git, commit_number, committed_at, "
    "namespace"
)
_INSERT = f"INSERT INTO blocks ({_COLUMNS.removeprefix('id, ')}, data) VALUES ({', '.join('?' * 14)})"
_KINDS = get_args(BlockKind)


def append(
    tx: Transaction,
    thread: str | None,
    speaker: str,
    text: str,
    kind: BlockKind,
    *,
    recipient: str | None = None,
    at: int | None = None,
    cycle: int | None = None,
    step: int | None = None,
    parent: int | None = None,
    data: str | None = None,
) -> Block:
    """Add a block. In a thread, its parent is that thread's last block.

    It belongs to the transaction's namespace, or where the operator's writes for a cycle, to that cycle's.
    """
    speaker, text, kind = checked_label(speaker, "speaker"), checked_text(text), checked_kind(kind)
    namespace = tx.reach.home
    if cycle is not None and not tx.reach.is_confined:
        namespace = tx.value("SELECT namespace FROM cycles WHERE id = ?", cycle) or namespace
    if thread is not None:
        thread = checked_label(thread, "thread")
        parent = last_of(tx, namespace, thread)
    number, now = tx.stamp()
    said = now if at is None else at
    row = (thread, parent, kind, speaker, recipient, text, said, cycle, step, tx.git, number, now, namespace)
    return _block((tx.insert(_INSERT, *row, data), *row))


def checked_kind(kind: BlockKind) -> BlockKind:
    if kind not in _KINDS:
        raise InvalidInput(f"{kind!r} is not a kind of block. Use one of {', '.join(_KINDS)}.")
    return kind


def select(tx: Transaction, where: str, *parameters: Any) -> list[Block]:
    """The blocks, known as `b`, that match. A turn that is hidden in part comes without that part."""
    rows = tx.rows(f"SELECT {_COLUMNS}, {_GAPS} FROM blocks b WHERE {where}", *parameters)
    return [_with_gaps(_block(row[:-1]), row[-1]) for row in rows]


def get(tx: Transaction, id: int) -> Block:
    found = select(tx, "b.id = ?", id) if isinstance(id, int) and 0 < id < END else []
    if not found:
        raise NotFound(f"There is no block {id}.")
    return found[0]


def readable_by(tx: Transaction, id: int, cycle: int) -> Block:
    """A turn that is in sight, or a step of this cycle."""
    where = f"b.id = ? AND (b.thread IS NOT NULL OR b.cycle = ?) AND {IN_SIGHT}"
    if not (found := select(tx, where, max(0, min(id, END)), cycle)):
        raise NotFound(f"There is no block {id} that this cycle may read.")
    return found[0]


def get_many(tx: Transaction, ids: list[int]) -> list[Block]:
    """In the order given, without those that have been pruned."""
    among, parameter = tx.among(ids)
    found = {block.id: block for block in select(tx, f"b.id {among}", parameter)}
    return [found[id] for id in ids if id in found]


def in_namespace(namespace: str) -> str:
    """A test that takes the namespace as its parameter, in the form that its index serves."""
    return "b.namespace = ? AND b.namespace <> ''" if namespace else "b.namespace = ?"


def last_of(tx: Transaction, namespace: str, thread: str) -> int | None:
    own = f"SELECT id FROM blocks b WHERE {in_namespace(namespace)} AND thread = ? ORDER BY id DESC LIMIT 1"
    inherited = "SELECT base FROM branches WHERE namespace = ? AND thread = ?"
    last: int | None = tx.value(own, namespace, thread) or tx.value(inherited, namespace, thread)
    return last


def lineage(tx: Transaction, thread: str) -> Iterator[tuple[str, int]]:
    """The thread and those that it branched from, each with the last block that belongs to it."""
    sql = (
        "SELECT b.thread, b.id FROM branches r JOIN blocks b ON b.id = r.base "
        "WHERE r.namespace = ? AND r.thread = ?"
    )
    stretch: Row | None = (checked_label(thread, "thread"), END)
    while stretch:
        yield stretch[0], stretch[1]
        stretch = tx.row(sql, tx.reach.home, stretch[0])


def in_stretch(tx: Transaction, thread: str, last: int) -> tuple[str, list[Any]]:
    """A test for the thread of one stretch of a `lineage`.

    A name is that of a thread of the reader's own namespace. The operator gets every thread that has it.
    """
    if last == END and not tx.reach.is_confined:
        return "b.thread = ?", [thread]
    return f"{in_namespace(tx.reach.home)} AND b.thread = ?", [tx.reach.home, thread]


def listing(
    tx: Transaction,
    thread: str | None = None,
    *,
    where: str = IN_SIGHT,
    parameters: tuple[Any, ...] = (),
    after: int | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> list[Block]:
    """Oldest first. The `limit` keeps the first blocks when there is an `after`, and else the last."""
    room = checked_count(limit, "limit")
    first = 0 if after is None else checked_count(after, "after") + 1
    last = checked_count(before, "before") - 1
    stretches: list[tuple[str | None, int]] = [(None, END)] if thread is None else [*lineage(tx, thread)]
    order = "DESC" if after is None else "ASC"
    found: list[Block] = []
    for name, end in stretches if after is None else reversed(stretches):
        in_thread, names = ("1 = 1", []) if name is None else in_stretch(tx, name, end)
        sql = f"{in_thread} AND b.id BETWEEN ? AND ? AND {where} ORDER BY b.id {order} LIMIT ?"
        found += select(tx, sql, *names, first, min(last, end), *parameters, room - len(found))
    return found[::-1] if after is None else found


def branch(tx: Transaction, base: int, thread: str | None) -> str:
    """Start a thread whose past is that of `base`. A step of a cycle stands for the cycle's message."""
    block = get(tx, base)
    while block.thread is None:
        assert block.parent is not None
        block = get(tx, block.parent)
    namespace = block.namespace or SHARED
    if tx.reach.is_confined and namespace != tx.reach.home:
        raise PermissionError(f"Block {base} is shared with others. Branch from a turn of this namespace.")
    if thread is None:
        thread = f"{block.thread[:400]}@{block.id}"
        stem, number = thread, 1
        while last_of(tx, namespace, thread):
            number += 1
            thread = f"{stem}.{number}"
    elif last_of(tx, namespace, thread := checked_label(thread, "thread")):
        raise Conflict(f"The thread {thread!r} exists. Give the branch another name.")
    tx.change("INSERT INTO branches (namespace, thread, base) VALUES (?, ?, ?)", namespace, thread, block.id)
    return thread


def unaddressed_turns(tx: Transaction, stem: str) -> list[Row]:
    """The thread, speaker and text of the turns that no brain said or was sent, in `stem` and `stem-...`."""
    sql = "SELECT thread, speaker, text FROM blocks WHERE thread >= ? AND thread < ?"
    stem = checked_text(stem)
    return tx.rows(f"{sql} AND cycle IS NULL AND recipient IS NULL ORDER BY id", stem, f"{stem}.")


def threads(tx: Transaction) -> list[str]:
    """Their names. In a namespace, those of its own threads."""
    home = tx.reach.home
    own, parameters = (in_namespace(home), [home]) if tx.reach.is_confined else ("namespace <> ?", [ERASED])
    turns = f"SELECT thread FROM blocks b WHERE {own} AND thread IS NOT NULL"
    return tx.column(f"{turns} UNION SELECT thread FROM branches ORDER BY 1", *parameters)


def _with_gaps(block: Block, stored: str | None) -> Block:
    return replace(block, text=gaps.leave_out(block.text, gaps.load(stored))) if stored else block


def _block(row: Row) -> Block:
    id, thread, parent, kind, speaker, recipient, text, at, cycle, step, git, commit, committed, space = row
    committed_at = from_micros(committed)
    said_at = committed_at if at == committed else from_micros(at)
    written = (git, commit, committed_at, space or None)
    return Block(id, thread, parent, kind, speaker, recipient, text, said_at, cycle, step, *written)
