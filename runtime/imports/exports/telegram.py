"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from runtime.imports.exports.shapes import ExportedChat, Part, Time, parsed
from runtime.imports.files import FileReader
from runtime.imports.turns import ImportedTurn


class _Span(Part):
    text: str
    href: str | None = None


class _Message(Part):
    id: str
    type: str
    date: Time
    """The local time of the computer that made the export. Newer exports also have `date_unixtime`."""
    date_unixtime: Time | None = None
    sender: str | None = Field(default=None, alias="from")
    from_id: str | None = None
    forwarded_from: str | None = None
    text: str | list[str | _Span] = ""


class _Chat(Part):
    id: str | None = None
    type: str
    name: str | None = None
    messages: list[_Message]


class _Chats(Part):
    chats: list[_Chat] = Field(default_factory=list, alias="list")


class _Account(Part):
    chats: _Chats
    left_chats: _Chats = Field(default_factory=_Chats)


def fits(value: dict[str, Any]) -> bool:
    match value:
        case {"chats": {"list": list()}} | {"type": str(), "id": int(), "messages": []}:
            return True
        case {"type": str(), "messages": [{"id": _, "type": "message" | "service", "date": _} as first, *_]}:
            return not first.keys() & {"role", "speaker", "name"}
    return False


def read(file: str, place: str, value: Any, reader: FileReader) -> Iterator[ExportedChat]:
    if isinstance(value, dict) and "chats" in value:
        account = parsed(_Account, value, place, "Telegram")
        chats = account.chats.chats + account.left_chats.chats
    else:
        chats = [parsed(_Chat, value, place, "Telegram")]
    for chat in chats:
        turns = []
        for message in chat.messages:
            if message.type != "service" and (text := _text(message)):
                speaker = (message.sender or "").strip() or message.from_id or chat.name or "unknown"
                at = message.date_unixtime or message.date
                turns.append(
                    ImportedTurn(
                        f"{place}, message {message.id}", speaker, text, "user", at, (message.id, text)
                    )
                )
            else:
                reader.count(file, "notices and messages without text")
        title = chat.name or chat.type.replace("_", " ")
        yield ExportedChat("telegram", chat.id or title, title, turns)


def _text(message: _Message) -> str:
    spans = [message.text] if isinstance(message.text, str) else message.text
    text = "".join(
        span if isinstance(span, str) else f"{span.text} ({span.href})" if span.href else span.text
        for span in spans
    ).strip()
    return f"[Forwarded from {message.forwarded_from}] {text}" if text and message.forwarded_from else text
