"""What a store holds, and whether it is sound."""

from dataclasses import dataclass

from ltm.db import schema
from ltm.db.database import Transaction
from ltm.memory import names
from ltm.memory.memories import View

_LATEST_EVENT = "SELECT e.expires_at FROM events e WHERE e.memory = m.id ORDER BY e.id DESC LIMIT 1"
_NEXT_VERSION = (
    "SELECT n.committed_at FROM versions n WHERE n.memory = v.memory AND n.version = v.version + 1"
)
_THREADS = (
    "SELECT namespace, thread FROM blocks WHERE thread IS NOT NULL "
    "UNION SELECT namespace, thread FROM branches"
)


def _dangling(table: str, shown: str, column: str, target: str) -> str:
    return (
        f"SELECT t.{shown} FROM {table} t WHERE t.{column} IS NOT NULL "
        f"AND NOT EXISTS (SELECT 1 FROM {target} o WHERE o.id = t.{column})"
    )


def _uncommitted(table: str) -> str:
    return (
        f"SELECT t.id FROM {table} t WHERE NOT EXISTS "
        "(SELECT 1 FROM commits c WHERE c.number = t.commit_number AND c.at = t.committed_at)"
    )


_RULES = {
    "Commits that do not follow the one before": (
        "SELECT c.number FROM commits c LEFT JOIN commits p ON p.number = c.number - 1 "
        "WHERE c.number > 1 AND (p.at IS NULL OR p.at >= c.at)"
    ),
    "Memories with a gap in their versions": (
        "SELECT m.key FROM memories m WHERE m.version <> (SELECT count(*) FROM versions v "
        "WHERE v.memory = m.id AND v.version BETWEEN 1 AND m.version) "
        "OR m.version <> (SELECT MAX(v.version) FROM versions v WHERE v.memory = m.id)"
    ),
    "Memories with a version that does not end where the next begins": (
        "SELECT DISTINCT m.key FROM memories m JOIN versions v ON v.memory = m.id "
        f"WHERE COALESCE(v.replaced_at, 0) <> COALESCE(({_NEXT_VERSION}), 0)"
    ),
    "Memories in another tier than their last event left them in": (
        f"SELECT m.key FROM memories m WHERE COALESCE(m.expires_at, 0) <> COALESCE(({_LATEST_EVENT}), 0)"
    ),
    "Erased memories that still have text": (
        "SELECT DISTINCT m.key FROM memories m JOIN versions v ON v.memory = m.id "
        "WHERE m.erased_at IS NOT NULL AND v.text <> ''"
    ),
    "Blocks in another namespace than their cycle": (
        "SELECT b.id FROM blocks b JOIN cycles c ON c.id = b.cycle WHERE b.namespace <> c.namespace"
    ),
    "Versions of no memory": _dangling("versions", "id", "memory", "memories"),
    "Events of no memory": _dangling("events", "id", "memory", "memories"),
    "Waiting messages that have no block": _dangling("inbox", "block", "block", "blocks"),
    "Branches from no block": _dangling("branches", "thread", "base", "blocks"),
    "Versions outside any commit": _uncommitted("versions"),
    "Events outside any commit": _uncommitted("events"),
    "Blocks outside any commit": _uncommitted("blocks"),
}


@dataclass(frozen=True)
class Stats:
    format: int
    bytes: int
    commits: int
    salient: int
    fading: int
    gone: int
    versions: int
    events: int
    threads: int
    blocks: int
    cycles: int
    namespaces: int


def contradictions(tx: Transaction) -> list[str]:
    """The rules of the format that the rows break, each with a few examples."""
    broken = {rule: tx.column(f"{sql} LIMIT 5") for rule, sql in _RULES.items()}
    return [f"{rule}: {', '.join(map(str, rows))}." for rule, rows in broken.items() if rows]


def problems(tx: Transaction) -> list[str]:
    """Everything that is wrong with the storage, or else with the rows in it."""
    return tx.db.damage(tx) or contradictions(tx)


def stats(tx: Transaction) -> Stats:
    def count(rows: str) -> int:
        return int(tx.value(f"SELECT count(*) FROM {rows}"))

    live = View(tx).live
    return Stats(
        format=schema.format_of(tx),
        bytes=tx.db.size(tx),
        commits=tx.head.number,
        salient=count(f"memories m WHERE {live} AND m.expires_at IS NULL"),
        fading=count(f"memories m WHERE {live} AND m.expires_at IS NOT NULL"),
        gone=count(f"memories m WHERE NOT ({live})"),
        versions=count("versions"),
        events=count("events"),
        threads=count(f"({_THREADS}) named"),
        blocks=count("blocks"),
        cycles=count("cycles"),
        namespaces=len(names.namespaces(tx)),
    )
