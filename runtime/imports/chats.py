"""Chat logs as turns of the timeline."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ltm import LTM, InvalidInput
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.records import BlockKind, Progress
from ltm.store import database_of
from ltm.timeline import blocks
from ltm.times import to_micros
from runtime.imports.dates import read_times
from runtime.imports.files import Reader, bad
from runtime.imports.rows import Row, read_rows

_IMPORTED = KeyValue("imported:", str)
_TEXT = ("text", "content")
_KINDS: dict[str, BlockKind] = {
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool_result",
    "function": "tool_result",
}


class Turn(NamedTuple):
    """`source` is the name of its file, which stands in for the time of a turn that has none."""

    place: str
    source: str
    thread: str
    speaker: str
    text: str
    kind: BlockKind
    at: int | None


@dataclass(frozen=True)
class ImportedTurns:
    added: int
    unchanged: int
    threads: list[str]


def read_turns(path: Path, reader: Reader, thread: str | None = None) -> list[Turn]:
    """The turns that have text. Without a `thread`, here or in a row, it is the file's name."""
    rows = [(row, text) for row in read_rows(path, reader, _TEXT) if (text := _text(row))]
    written = [(row.place, time) for row, _ in rows if (time := _written_time(row))]
    times = iter(read_times(written))
    several = any(row.group > 1 for row, _ in rows)
    turns = []
    for row, text in rows:
        speaker = row.string("speaker", "name", "role")
        if speaker is None:
            raise bad(row.place, "it does not say who spoke. Give it a speaker or a role.")
        name = thread or row.string("thread") or path.stem
        name += f"-{row.group}" if several else ""
        kind = _KINDS.get((row.string("role", "speaker") or "").strip().casefold(), "user")
        at = to_micros(next(times)) if _written_time(row) else None
        turns.append(Turn(row.place, path.name, name, speaker.strip(), text, kind, at))
    return turns


def store_turns(store: LTM, turns: Sequence[Turn], progress: Progress) -> ImportedTurns:
    """Append, in one commit, the turns that no import has brought before."""

    def write(tx: Transaction) -> int:
        added = 0
        for done, (turn, key) in enumerate(zip(turns, _keys(turns), strict=True), 1):
            if _IMPORTED.put(tx, key, ""):
                added += 1
                try:
                    blocks.append(tx, turn.thread, turn.speaker, turn.text, turn.kind, at=turn.at)
                except InvalidInput as error:
                    raise bad(turn.place, error) from None
            progress(done, len(turns))
        return added

    added = database_of(store).write_alone(write)
    return ImportedTurns(added, len(turns) - added, sorted({turn.thread for turn in turns}))


def _keys(turns: Sequence[Turn]) -> list[str]:
    """A name for each turn that is the same in any later import. A file's second "ok" is not its first."""
    seen: Counter[tuple[str, str]] = Counter()
    names = []
    for turn in turns:
        identity = [turn.thread, turn.speaker, turn.text, turn.source if turn.at is None else turn.at]
        digest = hashlib.blake2b(json.dumps(identity).encode(), digest_size=12).hexdigest()
        seen[turn.source, digest] += 1
        names.append(f"{digest}:{seen[turn.source, digest]}")
    return names


def _text(row: Row) -> str | None:
    """None for a turn that is only a tool call or a picture."""
    if not row.fields.keys() & _TEXT:
        if "tool_calls" in row.fields:
            return None
        raise bad(row.place, f"it has no text or content. Its fields are {', '.join(row.fields)[:120]}.")
    parts = row.first(*_TEXT)
    if not isinstance(parts, list):
        return row.string(*_TEXT)
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _written_time(row: Row) -> str | None:
    date, time = row.string("date"), row.string("time")
    return row.string("at", "timestamp") or (f"{date} {time}" if date and time else date or time)
