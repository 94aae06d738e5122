"""One name in many namespaces. Each has a random tag, and its memory `Profile` has the id `Profile~TAG`."""

import secrets
import string
from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.errors import InvalidInput, NotFound
from ltm.ids import MemId, key_of, tagged, untagged
from ltm.memory import memories
from ltm.namespaces import ERASED, chain
from ltm.records import Memory


def resolve(tx: Transaction, id: MemId, *, live: bool = False) -> MemId:
    """The memory that a caller means. Without a tag, that is the nearest which has the name.

    With `live`, those that are gone are passed over. A shared memory with its version is taken as it stands,
    as that is how the store itself gives it out.
    """
    if not tx.reach.home or untagged(id) is not id:
        return id
    among, paths = tx.among(chain(tx.reach.home))
    tags = tx.column(f"SELECT tag FROM namespaces WHERE path {among} ORDER BY path DESC", paths)
    private = [tagged(id, tag) for tag in tags]
    choices = [id, *private] if id.version and id.version > 0 else [*private, id]
    among, keys = tx.among(map(key_of, choices))
    heads = {key_of(head.id): head for head in memories.select_heads(tx, f"key {among}", keys)}
    for choice in choices:
        head = heads.get(key_of(choice))
        if head and (head.id.version or 0) >= (id.version or 0) and (not live or head.is_live(tx.now)):
            return choice
    return next((choice for choice in choices if key_of(choice) in heads), id)


def numbered(tx: Transaction, id: MemId) -> MemId:
    """The id with any version counted from the first. The memory must exist, but may be gone."""
    latest = memories.head_of(tx, id, live=False).id
    if id.version is None:
        return id
    last = latest.version or 0
    if not 1 <= (number := id.version if id.version > 0 else last + id.version) <= last:
        raise NotFound(f"There is no version {id}. The latest is {latest}.")
    return id.with_version(number)


def nearest(id: MemId, among: Iterable[Memory]) -> Memory | None:
    """Like `resolve`, among memories that are at hand."""
    key = key_of(id)
    named = [memory for memory in among if key in (key_of(memory.id), key_of(untagged(memory.id)))]
    exact = [memory for memory in named if key_of(memory.id) == key and id.version and id.version > 0]
    return max(exact or named, key=lambda memory: len(memory.namespace or ""), default=None)


def at_home(tx: Transaction, id: MemId) -> MemId | None:
    """The id that this name has in the transaction's own namespace. None if that has no memories yet."""
    if not tx.reach.home:
        return untagged(id)
    tag = tx.value("SELECT tag FROM namespaces WHERE path = ?", tx.reach.home)
    return tagged(id, tag) if tag else None


def for_new(tx: Transaction, id: MemId) -> MemId:
    """The id for a new memory of this name. A tag that it has must be that of its namespace."""
    own = at_home(tx, id)
    if own is not id and untagged(id) != id and (own is None or key_of(own) != key_of(id)):
        raise InvalidInput(
            f"{id} cannot be created here, as the store itself adds the part from ~ on. "
            f"Create {untagged(id)}, in the namespace that it is for."
        )
    return own or tagged(id, _new_tag(tx))


def namespaces(tx: Transaction) -> list[str]:
    return tx.column(
        "SELECT path FROM namespaces WHERE path IS NOT NULL "
        "UNION SELECT DISTINCT namespace FROM blocks WHERE namespace <> '' AND namespace <> ? ORDER BY 1",
        ERASED,
    )


def _new_tag(tx: Transaction) -> str:
    symbols = string.digits + string.ascii_lowercase
    while True:
        tag = secrets.choice(string.digits) + "".join(secrets.choice(symbols) for _ in range(5))
        with tx.unconfined():
            if not tx.row("SELECT 1 FROM namespaces WHERE tag = ?", tag):
                break
    tx.change("INSERT INTO namespaces (tag, path) VALUES (?, ?)", tag, tx.reach.home)
    return tag
