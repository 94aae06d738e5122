"""Slack's export: users.json, channels.json, and for each channel a folder with a file for each day."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from runtime.imports.exports.shapes import ExportedChat, Part, Time, parsed
from runtime.imports.files import FileReader
from runtime.imports.turns import ImportedTurn

DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.json")
INDEXES = ("users.json", "org_users.json", "channels.json", "groups.json", "mpims.json", "dms.json")

_SAID = (None, "bot_message", "file_share", "file_comment", "me_message", "thread_broadcast")
_MARKUP = re.compile(r"<([@#!]|(?=[a-z]+:))([^<>|]*)(?:\|([^<>]*))?>")


class _Profile(Part):
    real_name: str | None = None
    display_name: str | None = None
    name: str | None = None

    @property
    def shown(self) -> str | None:
        return self.real_name or self.display_name or self.name


class _Named(_Profile):
    """A person or a channel."""

    id: str
    profile: _Profile = Field(default_factory=_Profile)


class _Message(Part):
    ts: str
    at: Time = Field(alias="ts")
    subtype: str | None = None
    text: str | None = None
    user: str | None = None
    user_profile: _Profile | None = None
    username: str | None = None
    bot_id: str | None = None
    attachments: list[Any] | None = None


def fits(value: dict[str, Any]) -> bool:
    return value.get("type") == "message" and "ts" in value and not value.keys() & {"role", "speaker", "name"}


def read_names(values: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """The name for each id in one of the `INDEXES`."""
    entries = (parsed(_Named, value, place, "Slack") for place, value in values)
    return {entry.id: entry.profile.shown or entry.shown or entry.id for entry in entries}


def read_day(
    channel: str, values: Iterable[tuple[str, Any]], names: dict[str, str], reader: FileReader
) -> ExportedChat:
    turns = []
    for place, value in values:
        message = parsed(_Message, value, place, "Slack")
        reader.count("Slack", "attachments, such as shared messages", len(message.attachments or ()))
        if message.subtype in _SAID and message.text and message.text.strip():
            speaker = names.get(message.user or "") or (message.user_profile and message.user_profile.shown)
            speaker = speaker or message.username or message.user or message.bot_id or "unknown"
            text = _plain(message.text, names)
            turns.append(ImportedTurn(place, speaker, text, "user", message.at, (message.ts, message.text)))
        else:
            reader.count("Slack", "notices and messages without text")
    ids = (id for id, name in names.items() if name == channel and id.startswith(("C", "G", "D")))
    return ExportedChat("slack", next(ids, channel), channel, turns)


def _plain(text: str, names: dict[str, str]) -> str:
    """With names for the ids in mentions, and without Slack's three escapes."""

    def shown(markup: re.Match[str]) -> str:
        sign, target, label = markup.groups()
        if not sign:
            return f"{label} ({target})" if label and label not in target else target
        if sign == "!":
            return label or f"@{target}"
        return f"{sign}{names.get(target) or label or target}"

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
