"""Chat logs that are plain rows: a speaker, a text, and perhaps a time and a thread."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath

from ltm.records import BlockKind
from ltm.times import to_micros
from runtime.imports.dates import NotATime, read_times
from runtime.imports.files import FileReader, bad
from runtime.imports.rows import Columns, Row, RowShape, read_rows
from runtime.imports.turns import Destination, ImportedTurn, Log

_TEXT = ("text", "content")
_SPEAKER = ("speaker", "name", "role", "sender", "author", "from", "user")
_TIME = ("created_at", "createdat", "created at", "create_time", "created", "sent_at", "datetime", "ts")
"""Read where a turn has no `at`, `timestamp`, `date` or `time`."""
_KNOWN = {*_TEXT, *_SPEAKER, "thread", "tool_calls", "tool_call_id", "at", "timestamp", "date", "time", "id"}
_THOUGHTS = ("reasoning", "reasoning_text", "thinking")
_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool_result"),
}


def read_log(file: str, content: str, reader: FileReader, columns: Columns, thread: str | None) -> Log:
    """The turns that have text. Without a `thread`, here or in a row, it is the file's name."""
    shape = RowShape.of(columns.text) if columns.text else RowShape.of(*_TEXT)
    every = list(read_rows(file, content, reader, shape))
    columns.require(file, every)
    said = [(row, words) for row in every if (words := _text(row, shape.text))]
    reader.count(file, "turns without text", len(every) - len(said))
    rows, path = [row for row, _ in said], PurePath(file)
    conversations: dict[tuple[str, int], Destination] = {}
    log: Log = []
    for (row, text), (at, is_own) in zip(said, _times(file, rows, reader, columns), strict=True):
        speaker = row.string(columns.speaker) if columns.speaker else row.string(*_SPEAKER)
        if speaker is None:
            raise bad(
                row.place, "it does not say who spoke. Give it a speaker or a role, or use --speaker-column."
            )
        speaker = speaker.strip()
        role = row.string("role", "speaker") or ("" if row.first("name") else speaker)
        untimed = (speaker, text, path.name)
        key = (speaker, text, to_micros(at)) if at and is_own else untimed
        earlier = untimed if key != untimed and not _usual_time(row) else None
        turn = ImportedTurn(
            row.place, speaker, text, _KINDS.get(role.strip().casefold(), "user"), at, key, earlier
        )
        named = row.inherited(columns.thread) if columns.thread else None
        name, group = thread or named or row.string("thread") or path.stem, 0 if named else row.group
        log.append(
            (conversations.setdefault((name, group), Destination(file, name, numbered=group > 0)), turn)
        )
    return log


def _text(row: Row, names: Sequence[str]) -> str | None:
    """None for a turn that is only a tool call or a picture."""
    if not any(map(row.has, names)):
        if row.has("tool_calls") or row.has("function_call"):
            return None
        fields = ", ".join(row.fields)[:120]
        raise bad(row.place, f"it has no {' or '.join(names)}. Its fields are {fields}: see --text-column.")
    parts = row.first(*names)
    if not isinstance(parts, list):
        return row.string(*names)
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts if not _is_thought(part))
    return "\n".join(text for text in texts if isinstance(text, str))


def _is_thought(part: object) -> bool:
    return isinstance(part, dict) and (part.get("type") in _THOUGHTS or part.get("thought") is True)


def _times(
    file: str, rows: list[Row], reader: FileReader, columns: Columns
) -> list[tuple[datetime | None, bool]]:
    """The time of each row, and whether that is its own and not its conversation's."""

    def read(written: list[str | None]) -> list[datetime | None]:
        values = [(row.place, text) for row, text in zip(rows, written, strict=True) if text]
        times = iter(read_times(values, columns.day_first))
        return [next(times) if text else None for text in written]

    if columns.time:
        own = [row.string(columns.time) for row in rows]
        times = read([row.inherited(columns.time) for row in rows])
    else:
        usual = [_usual_time(row) for row in rows]
        own = [time or _likely_time(row) for row, time in zip(rows, usual, strict=True)]
        try:
            times = read([time or _likely_time(row.outer) for row, time in zip(rows, own, strict=True)])
        except NotATime as error:
            own, times = usual, read(usual)
            reader.remarks.append(
                f"{error.place}: {error.text!r:.60} is not a time, so its column was not read."
            )
    unread = (
        {name: None for row in rows for name in row.fields if name not in _KNOWN} if not any(times) else {}
    )
    if names := [name for name in unread if name not in (columns.text, columns.speaker, columns.thread)]:
        hint = f"If one of {', '.join(names)[:120]} holds it, that is for --time-column."
        reader.remark(file, f"No turn has a time, so all are dated now. {hint}")
    return [(time, bool(text)) for time, text in zip(times, own, strict=True)]


def _usual_time(row: Row) -> str | None:
    date, time = row.string("date"), row.string("time")
    return row.string("at", "timestamp") or (f"{date} {time}" if date and time else date or time)


def _likely_time(row: Row | None) -> str | None:
    return str(value) if row and (value := row.first(*_TIME)) else None
