"""Claude's conversations.json."""

from collections.abc import Iterator
from typing import Any, Literal

from runtime.imports.exports.shapes import ExportedChat, Part, Time, parsed
from runtime.imports.files import FileReader
from runtime.imports.turns import ImportedTurn


class _Block(Part):
    type: str = "text"
    text: str | None = None


class _Attachment(Part):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Part):
    uuid: str | None = None
    sender: str
    text: str | None = None
    content: list[_Block] | None = None
    attachments: list[_Attachment] | None = None
    created_at: Time | None = None


class _Conversation(Part):
    uuid: str
    name: str | None = None
    created_at: Time | None = None
    chat_messages: list[_Message]


def fits(value: dict[str, Any]) -> bool:
    return "uuid" in value and "chat_messages" in value


def read(file: str, place: str, value: Any, reader: FileReader) -> Iterator[ExportedChat]:
    conversation = parsed(_Conversation, value, place, "Claude")
    turns = []
    for message in conversation.chat_messages:
        if text := _text(message):
            role: Literal["user", "assistant"] = "assistant" if message.sender == "assistant" else "user"
            at = message.created_at or conversation.created_at
            turns.append(ImportedTurn(place, role, text, role, at, (message.uuid, text)))
        else:
            reader.count(file, "turns without text")
    yield ExportedChat("claude", conversation.uuid, conversation.name, turns)


def _text(message: _Message) -> str:
    """`text` also has the thinking, where `content` tells it apart. A long paste is an attachment."""
    said = (
        [block.text for block in message.content if block.type == "text"]
        if message.content
        else [message.text]
    )
    attached = [
        f"[{attachment.file_name or 'Pasted text'}]\n{attachment.extracted_content}"
        for attachment in message.attachments or ()
        if attachment.extracted_content
    ]
    return "\n\n".join(text.strip() for text in [*said, *attached] if text and text.strip())
