"""ChatGPT's conversations.json. A conversation is a tree, as each edit or retry starts a branch."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from runtime.imports.exports.shapes import ExportedChat, Part, Time, parsed
from runtime.imports.files import FileReader, bad
from runtime.imports.turns import ImportedTurn

_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


class _Author(Part):
    role: str


class _Content(Part):
    parts: list[Any] | None = None


class _Message(Part):
    author: _Author
    content: _Content = Field(default_factory=_Content)
    create_time: Time | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(Part):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Part):
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: Time | None = None
    mapping: dict[str, _Node]
    current_node: str | None = None


def fits(value: dict[str, Any]) -> bool:
    return isinstance(value.get("mapping"), dict) and not value.keys() & {"text", "content", "messages"}


def read(file: str, place: str, value: Any, reader: FileReader) -> Iterator[ExportedChat]:
    conversation = parsed(_Conversation, value, place, "ChatGPT")
    nodes, branch = conversation.mapping, _shown_branch(place, conversation)
    turns, at = [], conversation.create_time
    for id in branch:
        if (message := nodes[id].message) is None:
            continue
        at = message.create_time or at
        if text := _shown_text(message):
            role: Literal["user", "assistant"] = "user" if message.author.role == "user" else "assistant"
            turns.append(ImportedTurn(place, role, text, role, at, (id, text)))
        else:
            reader.count(file, "hidden messages, tool steps and pictures")
    reader.count(
        file,
        "messages that were edited or retried",
        sum(bool(nodes[id].message) for id in nodes.keys() - branch),
    )
    id = conversation.conversation_id or conversation.id or f"{conversation.create_time} {branch[:2]}"
    yield ExportedChat("chatgpt", id, conversation.title, turns)


def _shown_branch(place: str, conversation: _Conversation) -> list[str]:
    """The nodes from the root to the one that was on screen, or else to the last leaf."""
    nodes, id = conversation.mapping, conversation.current_node
    if id not in nodes:
        parents = {node.parent for node in nodes.values()}
        id = next((leaf for leaf in reversed(nodes) if leaf not in parents), next(iter(nodes), None))
    branch: dict[str, None] = {}
    while id is not None and id in nodes:
        if id in branch:
            raise bad(place, "a message of this conversation is its own ancestor. Export it again.")
        branch[id] = None
        id = nodes[id].parent
    return list(reversed(branch))


def _shown_text(message: _Message) -> str:
    hidden = (message.metadata or {}).get("is_visually_hidden_from_conversation")
    if hidden or message.author.role not in ("user", "assistant") or message.recipient not in (None, "all"):
        return ""
    texts = (part.get("text") if isinstance(part, dict) else part for part in message.content.parts or ())
    return _CITATION.sub("", "\n".join(text for text in texts if isinstance(text, str))).strip()
