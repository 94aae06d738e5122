"""Adding the turns of chat logs to the timeline, each only once."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

from ltm import LTM, InvalidInput
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.records import Progress
from ltm.store import transactions_of
from ltm.timeline import blocks
from ltm.times import to_micros
from runtime.imports.files import bad
from runtime.imports.threads import digest, threads_of
from runtime.imports.turns import Log

_IMPORTED = KeyValue("imported:", str, per_namespace=True)
"""A key for each imported turn. One that was stored without its time may later name the key with it."""


@dataclass(frozen=True)
class ImportedTurns:
    added: int
    unchanged: int
    threads: list[str]


def store_turns(store: LTM, log: Log, progress: Progress) -> ImportedTurns:
    """Append, in one commit, the turns that no import has brought before."""

    def write(tx: Transaction) -> ImportedTurns:
        threads, added = threads_of(tx, log), 0
        files = {each: each.file if each.id else PurePath(each.file).name for each in threads}
        seen: Counter[tuple[str, str]] = Counter()

        def counted(file: str, *identity: object) -> str:
            """A file's second "ok" is not its first."""
            seen[file, key := digest(identity)] += 1
            return f"{key}:{seen[file, key]}"

        for done, (conversation, turn) in enumerate(log, 1):
            file, thread = files[conversation], threads[conversation]
            key = counted(file, thread, *turn.key)
            earlier = turn.key_without_time and counted(file, thread, *turn.key_without_time)
            if _is_new(tx, key, earlier or None):
                added += 1
                try:
                    at = to_micros(turn.at) if turn.at else None
                    blocks.append(tx, thread, turn.speaker, turn.text, turn.kind, at=at)
                except InvalidInput as error:
                    raise bad(turn.place, error) from None
            progress(done, len(log))
        return ImportedTurns(added, len(log) - added, sorted(set(threads.values())))

    return transactions_of(store).own.write_alone(write)


def _is_new(tx: Transaction, key: str, key_without_time: str | None) -> bool:
    if _IMPORTED.get(tx, key) is not None:
        return False
    _IMPORTED.put(tx, key, "")
    if key_without_time and _IMPORTED.get(tx, key_without_time) == "":
        _IMPORTED.put(tx, key_without_time, key)
        return False
    return True
