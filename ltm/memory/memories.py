"""Reading memories, as they are or as they were."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ltm.db.database import Row, Transaction
from ltm.db.row_rules import seen_by
from ltm.errors import InvalidInput, NotFound
from ltm.ids import MemId, fold, key_of, untagged
from ltm.limits import checked_count, checked_label
from ltm.memory.conditions import conditions_of
from ltm.records import Memory, Tier
from ltm.times import AsOf, Moment, from_micros, from_optional, optional_micros

TABLES = "memories m JOIN versions v ON v.memory = m.id"
_COLUMNS = (
    "m.agent, m.brain, m.name, v.version, v.text, v.meta, m.keyword, v.author, v.cycle, "
    "v.commit_number, v.committed_at, m.erased_at, m.namespace, m.dated_at"
)


class Head(NamedTuple):
    """A memory's row: who it is, and its present state."""

    row: int
    id: MemId
    expires_at: int | None
    erased_at: int | None
    namespace: str
    dated_at: int | None = None

    def is_live(self, now: int) -> bool:
        return self.expires_at is None or self.expires_at > now


class View:
    """SQL over `TABLES` for one instant. The instant is an integer of ours, so it is written in.

    `current` tests for a memory's latest version, or with `valid_at`, for the one that was true then.
    """

    def __init__(self, tx: Transaction, as_of: AsOf = None, valid_at: Moment = None) -> None:
        self.tx = tx
        self.valid_at = optional_micros(valid_at)
        self._past = as_of is not None
        self.at = at = tx.instant(as_of)
        if as_of is None:
            self.expiry, self.written, self.current = "m.expires_at", "1 = 1", "v.replaced_at IS NULL"
        else:
            self.expiry = (
                f"(SELECT e.expires_at FROM events e WHERE e.memory = m.id AND e.committed_at <= {at} "
                "ORDER BY e.id DESC LIMIT 1)"
            )
            self.written = f"v.committed_at <= {at}"
            self.current = f"{self.written} AND (v.replaced_at IS NULL OR v.replaced_at > {at})"
        self.live = f"m.erased_at IS NULL AND COALESCE({self.expiry}, {at + 1}) > {at}"
        if self.valid_at is not None:
            self.current = self._true_at(self.valid_at)

    def select(self, where: str, *parameters: Any) -> list[Memory]:
        return list(self.by_row(where, *parameters).values())

    def by_row(self, where: str, *parameters: Any) -> dict[int, Memory]:
        """The versions that match, by the id of their row."""
        sql = f"SELECT v.id, {_COLUMNS}, {self.expiry} FROM {TABLES} WHERE {where}"
        rows = self.tx.rows(sql, *parameters)
        found = {row[0]: self._memory(row) for row in rows}
        if dated := [row[0] for row in rows if row[14] is not None]:
            for id, start, end in self._periods(dated):
                found[id] = replace(
                    found[id], valid_from=from_optional(start), valid_until=from_optional(end)
                )
        return found

    def current_rows(self) -> list[int]:
        """The rows of all the versions that `current` selects."""
        seen, paths = seen_by(self.tx.reach, "m.namespace") if self.tx.reach.home else ("1 = 1", [])
        return self.tx.column(f"SELECT v.id FROM {TABLES} WHERE {seen} AND {self.current}", *paths)

    def _periods(self, versions: list[int]) -> list[Row]:
        """A text that was true twice has two. The one to show comes last."""
        among, ids = self.tx.among(versions)
        then = "1 = 1" if self.valid_at is None else _covers(self.valid_at)
        return self.tx.rows(
            "SELECT v.id, t.from_at, t.until_at FROM versions v JOIN periods t ON t.memory = v.memory "
            f"AND t.version = v.version WHERE v.id {among} AND {self._believed()} AND {then} "
            "ORDER BY t.from_at NULLS FIRST",
            ids,
        )

    def _believed(self) -> str:
        if not self._past:
            return "t.replaced_at IS NULL"
        return f"t.committed_at <= {self.at} AND (t.replaced_at IS NULL OR t.replaced_at > {self.at})"

    def _true_at(self, then: int) -> str:
        """Without periods, each version was true from its commit to the next, and the first has no start."""
        until = min(then, self.at) if self._past else then
        undated = f"COALESCE(m.dated_at, {self.at + 1}) > {self.at}" if self._past else "m.dated_at IS NULL"
        return (
            f"{self.written} AND CASE WHEN {undated} THEN (v.version = 1 OR v.committed_at <= {then}) "
            f"AND (v.replaced_at IS NULL OR v.replaced_at > {until}) "
            "ELSE EXISTS (SELECT 1 FROM periods t WHERE t.memory = v.memory AND t.version = v.version "
            f"AND t.holds = 1 AND {self._believed()} AND {_covers(then)}) END"
        )

    def _memory(self, row: Row) -> Memory:
        _, agent, brain, name, version, text, meta, keyword, author, cycle, commit, at = row[:12]
        erased, namespace, _, expiry = row[12:]
        return Memory(
            MemId(agent, brain, name, version),
            text,
            {} if meta == "{}" else json.loads(meta),
            tier_of(expiry, self.at) if erased is None else "gone",
            from_optional(expiry),
            keyword,
            author,
            cycle,
            commit,
            from_micros(at),
            namespace or None,
        )


def _covers(instant: int) -> str:
    return f"(t.from_at IS NULL OR t.from_at <= {instant}) AND (t.until_at IS NULL OR t.until_at > {instant})"


@dataclass(frozen=True)
class Filter:
    """Which versions a list or a search covers. Without a `tier`, it is those that are live.

    `valid_at` is for the `View`, and leaves one version of each memory, even with `all_versions`.
    """

    agent: str | None = None
    brain: str | None = None
    author: str | None = None
    tier: Tier | None = None
    meta: dict[str, Any] | None = None
    all_versions: bool = False
    valid_at: Moment = None

    def sql(self, view: View) -> tuple[str, list[Any]]:
        tiers = {
            None: view.live,
            "salient": f"{view.live} AND {view.expiry} IS NULL",
            "fading": f"{view.live} AND {view.expiry} IS NOT NULL",
            "gone": f"NOT ({view.live})",
        }
        if self.tier not in tiers:
            raise InvalidInput(f"{self.tier!r} is not a tier. Use salient, fading or gone.")
        clauses = [
            view.written if self.all_versions and view.valid_at is None else view.current,
            tiers[self.tier],
        ]
        parameters: list[Any] = []
        if self.agent is not None:
            # A range of keys, because the index on them can serve that. ';' comes after ':'.
            prefix = agent_key(self.agent)
            clauses.append("m.key > ? AND m.key < ?")
            parameters += [f"{prefix}:", f"{prefix};"]
        if self.brain is not None:
            infix = f":{fold(checked_label(self.brain, 'brain'))}:"
            clauses.append(f"substr(m.key, length(m.agent_key) + 1, {len(infix)}) = ?")
            parameters.append(infix)
        if self.author is not None:
            test, author = signed_by(view.tx, "versions", self.author)
            clauses.append(test)
            parameters.append(author)
        for condition in conditions_of(self.meta):
            test, values = condition.sql(view.tx)
            clauses.append(test)
            parameters += values
        return " AND ".join(clauses), parameters


def agent_key(agent: str) -> str:
    key = fold(checked_label(agent, "agent"))
    if ":" in key:
        raise InvalidInput(f"{agent!r:.60} is not an agent. Give only the first part of an id, such as Ops.")
    return key


def signed_by(tx: Transaction, table: str, author: str) -> tuple[str, Any]:
    """A test on `versions v` or `events e` that ignores case, and its parameter. SQL folds only ASCII."""
    column, key = f"{table[0]}.author", fold(checked_label(author, "author"))
    if author.isascii():
        return f"lower({column}) = ?", key
    authors = tx.column(f"SELECT DISTINCT author FROM {table}")
    among, spellings = tx.among([name for name in authors if fold(name) == key])
    return f"{column} {among}", spellings


def tier_of(expires_at: int | None, now: int) -> Tier:
    return "salient" if expires_at is None else "fading" if expires_at > now else "gone"


def find_head(tx: Transaction, id: MemId) -> Head | None:
    return select_head(tx, "key = ?", key_of(id))


def select_head(tx: Transaction, where: str, *parameters: Any) -> Head | None:
    return next(iter(select_heads(tx, where, *parameters)), None)


def select_heads(tx: Transaction, where: str, *parameters: Any) -> list[Head]:
    columns = "id, agent, brain, name, version, expires_at, erased_at, namespace, dated_at"
    rows = tx.rows(f"SELECT {columns} FROM memories WHERE {where}", *parameters)
    return [Head(row[0], MemId(*row[1:5]), *row[5:]) for row in rows]


def head_of(tx: Transaction, id: MemId, *, live: bool) -> Head:
    head = find_head(tx, id)
    if head is None:
        raise NotFound(f"There is no memory {id.latest}.")
    if live and not head.is_live(tx.now):
        raise NotFound(f"The memory {id.latest} is gone.")
    return head


def head_to_change(tx: Transaction, id: MemId, *, live: bool) -> Head:
    head = head_of(tx, id, live=live)
    check_changeable(tx, head)
    return head


def check_changeable(tx: Transaction, head: Head) -> None:
    if not tx.reach.may_change(head.namespace):
        raise PermissionError(
            f"{head.id.latest} is shared with others, so it is read-only here. Create a memory of your own."
        )


def exists(tx: Transaction, id: MemId) -> bool:
    """Whether the id was ever taken."""
    return tx.row("SELECT 1 FROM memories WHERE key = ?", key_of(id)) is not None


def get(tx: Transaction, id: MemId, as_of: AsOf = None) -> Memory:
    view = View(tx, as_of)
    current = view.current if as_of is not None else "v.version = m.version"
    found = view.select(f"m.key = ? AND {current} ORDER BY v.version DESC LIMIT 1", key_of(id))
    then = "" if as_of is None else " at that time"
    if not found:
        raise NotFound(f"There is no memory {id.latest}{then}.")
    latest = found[0]
    if latest.tier == "gone":
        raise NotFound(f"The memory {id.latest} is gone{then}.")
    wanted = id.version if id.version and id.version > 0 else latest.version + (id.version or 0)
    if not 1 <= wanted <= latest.version:
        raise NotFound(f"There is no version {id}{then}. The latest is {latest.id}.")
    if wanted == latest.version:
        return latest
    return view.select("m.key = ? AND v.version = ?", key_of(id), wanted)[0]


def get_valid(tx: Transaction, id: MemId, as_of: AsOf, valid_at: Moment) -> Memory:
    """Like `get`, but with `valid_at` it gives the version that was true then."""
    if valid_at is None:
        return get(tx, id, as_of)
    if id.version is not None:
        raise InvalidInput(f"valid_at chooses the version. Give {id.latest}, not {id}.")
    view = View(tx, as_of, valid_at)
    get(tx, id, as_of)
    if found := view.select(f"m.key = ? AND {view.current}", key_of(id)):
        return found[0]
    raise NotFound(
        f"No version of {id} is known to have been true at that time. Its history has their dates."
    )


def last_saying(tx: Transaction, id: MemId, text: str) -> Memory | None:
    """The last version with this text, up to the one in `id`."""
    where = "m.key = ? AND v.version <= ? AND v.text = ? ORDER BY v.version DESC LIMIT 1"
    return next(iter(View(tx).select(where, key_of(id), id.version, text)), None)


def find(tx: Transaction, id: MemId, as_of: AsOf = None) -> Memory | None:
    try:
        return get(tx, id, as_of)
    except NotFound:
        return None


def version(tx: Transaction, id: MemId) -> Memory:
    """The numbered version, even of a memory that is gone."""
    found = View(tx).select("m.key = ? AND v.version = ?", key_of(id), id.version)
    if not found:
        raise NotFound(f"There is no version {id}.")
    return found[0]


def history(tx: Transaction, id: MemId, as_of: AsOf = None) -> list[Memory]:
    view = View(tx, as_of)
    versions = view.select(f"m.key = ? AND {view.written} ORDER BY v.version", key_of(id))
    if not versions:
        raise NotFound(f"There is no memory {id.latest}{'' if as_of is None else ' at that time'}.")
    return versions


def history_page(tx: Transaction, id: MemId, as_of: AsOf, before: int | None, limit: int) -> list[Memory]:
    """The last `limit` versions below the number `before`, newest first, even of a memory that is gone."""
    view, latest = View(tx, as_of), head_of(tx, id, live=False).id.version or 0
    where = f"m.key = ? AND v.version < ? AND {view.written} ORDER BY v.version DESC LIMIT ?"
    return view.select(where, key_of(id), latest + 1 if before is None else before, limit)


def live_versions(tx: Transaction, keys: Iterable[str]) -> dict[str, int]:
    """By key, the number of the latest version of each of these memories that is live."""
    among, wanted = tx.among(keys)
    sql = f"SELECT key, version FROM memories WHERE key {among} AND (expires_at IS NULL OR expires_at > ?)"
    return dict(tx.rows(sql, wanted, tx.now))


def authors_since(tx: Transaction, id: MemId, version: int) -> list[tuple[str, int | None]]:
    """The author and the cycle of each version after this one, oldest first."""
    sql = f"SELECT v.author, v.cycle FROM {TABLES} WHERE m.key = ? AND v.version > ? ORDER BY v.version"
    return tx.rows(sql, key_of(id), version)


def last_written_by(tx: Transaction, id: MemId, author: str) -> Memory | None:
    """The author's latest version of the memory, whatever others have written since."""
    found = View(tx).select("m.key = ? AND v.author = ? ORDER BY v.version DESC LIMIT 1", key_of(id), author)
    return found[0] if found else None


def sources_written_by(tx: Transaction, prefix: str, author: str) -> list[tuple[MemId, str | None]]:
    """The memories whose key starts with `agent:brain:`, and whose author last gave only a `source` as meta.

    Each comes with that source. The author's erased memories, which have lost theirs, come with None.
    """
    rows = tx.rows(
        f"SELECT m.agent, m.brain, m.name, v.meta FROM {TABLES} WHERE m.key > ? AND m.key < ? "
        "AND (m.erased_at IS NOT NULL OR substr(v.meta, 1, 11) = ?) "
        "AND v.version = (SELECT MAX(version) FROM versions WHERE memory = m.id AND author = ?)",
        *(prefix, f"{prefix[:-1]};", '{"source":"', author),
    )
    metas = ((MemId(*row[:3]), json.loads(row[3])) for row in rows)
    return [(id, meta.get("source")) for id, meta in metas if len(meta) < 2]


def listing(
    tx: Transaction, only: Filter, as_of: AsOf, after: MemId | None, limit: int | None
) -> list[Memory]:
    view = View(tx, as_of, only.valid_at)
    where, parameters = only.sql(view)
    if tx.reach.home:  # So that the memories of other namespaces are not even walked past.
        seen, paths = seen_by(tx.reach, "m.namespace")
        where, parameters = f"{where} AND {seen}", [*parameters, *paths]
    return view.select(
        f"{where} AND m.key > ? ORDER BY m.key, v.version LIMIT ?",
        *parameters,
        key_of(after) if after else "",
        checked_count(limit, "limit"),
    )


def backlinks(tx: Transaction, id: MemId, as_of: AsOf = None) -> list[Memory]:
    view = View(tx, as_of)
    linking, parameters = "v.id IN (SELECT version FROM links WHERE target = ?)", [key_of(id)]
    if (head := find_head(tx, id)) and head.namespace:  # In its own namespace, a link needs no tag.
        linking = (
            "v.id IN (SELECT version FROM links WHERE target = ? UNION SELECT l.version FROM memories o "
            "JOIN versions ov ON ov.memory = o.id JOIN links l ON l.version = ov.id "
            "WHERE o.namespace = ? AND l.target = ?)"
        )
        parameters += [head.namespace, key_of(untagged(id))]
    return view.select(f"{linking} AND {view.current} AND {view.live} ORDER BY m.key", *parameters)
