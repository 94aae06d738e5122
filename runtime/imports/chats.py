"""Telling what kind of chat log a file, folder or archive is, and reading it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from runtime.errors import UsageError
from runtime.imports.bundles import Bundle, open_bundle
from runtime.imports.exports import chatgpt, claude, slack, telegram, whatsapp
from runtime.imports.exports.shapes import ExportedChat
from runtime.imports.files import FileReader, require_file
from runtime.imports.logs import read_log
from runtime.imports.rows import CSV_SUFFIXES, JSON_SUFFIXES, Columns, is_json, json_values
from runtime.imports.turns import Destination, Log

_MAIN_FILE = re.compile(r"conversations(-[0-9]+)?\.json|result\.json|_chat\.txt|.*WhatsApp.*\.txt")
"""Beside one of these, an export's other files are attachments and settings."""
_MAX_TITLE = 100


@dataclass
class ChatReader:
    """Reads the chat logs of one import. `thread` is the one that the person named, if any."""

    reader: FileReader = field(default_factory=FileReader)
    columns: Columns = field(default_factory=Columns)
    thread: str | None = None
    _slack_names: dict[Path, dict[str, str]] = field(default_factory=dict)

    def read(self, path: Path) -> Log:
        if not path.is_dir():
            require_file(path)
        if not path.is_dir() and path.suffix.lower() != ".zip":
            return self._log([path], {path: partial(self.reader.text, path)})
        with open_bundle(path, self.reader) as bundle:
            return self._log(self._logs_in(path, bundle), bundle)

    def _logs_in(self, path: Path, bundle: Bundle) -> list[Path]:
        visible = [
            file for file in bundle if not any(part[0] == "." for part in file.relative_to(path).parts)
        ]
        is_slack = any(file.name == "channels.json" for file in visible)
        main = [file for file in visible if (slack.DAY if is_slack else _MAIN_FILE).fullmatch(file.name)]
        logs = main or [file for file in visible if file.suffix.lower() in JSON_SUFFIXES + CSV_SUFFIXES]
        if not logs:
            raise UsageError(f"{path} has no chat logs. They are JSON, JSON Lines, CSV or WhatsApp's text.")
        for file in sorted(bundle.keys() - logs):
            if not (is_slack and file.name in slack.INDEXES):
                self.reader.skip(file, "not a chat log.")
        return logs

    def _log(self, files: list[Path], bundle: Bundle) -> Log:
        log: Log = []
        chats: list[tuple[Path, ExportedChat]] = []
        for file in files:
            text = bundle[file]()
            exported = None if self.columns.named else self._export(file, text, bundle)
            if exported is None:
                log += read_log(str(file), text, self.reader, self.columns, self.thread)
            else:
                chats += [(file, chat) for chat in exported if chat.turns]
        several = len({chat.id for _, chat in chats}) > 1
        for file, chat in chats:
            title = " ".join((chat.title or "").split())[:_MAX_TITLE] or "untitled"
            thread = self.thread if self.thread and not several else f"{self.thread or chat.app}/{title}"
            id = f"{chat.app}:{chat.id}:{self.thread or ''}"
            conversation = Destination(str(file), thread, id, joins=thread == self.thread)
            log += [(conversation, turn) for turn in chat.turns]
        return log

    def _export(self, file: Path, text: str, bundle: Bundle) -> Iterable[ExportedChat] | None:
        """None for a file that is no app's export."""
        if file.suffix.lower() not in JSON_SUFFIXES + CSV_SUFFIXES and whatsapp.fits(text):
            return [
                whatsapp.read(
                    str(file if file.parent.name else file.absolute()),
                    text,
                    self.reader,
                    self.columns.day_first,
                )
            ]
        values = json_values(str(file), text) if is_json(str(file), text) else iter(())
        first = next(values, None)
        if first is None or not isinstance(first[1], dict):
            return None
        every: Iterator[tuple[str, Any]] = chain([first], values)
        if slack.fits(first[1]):
            channel = (
                file.absolute().parent.name.removesuffix(".zip")
                if slack.DAY.fullmatch(file.name)
                else file.stem
            )
            return [slack.read_day(channel, every, self._names_beside(file, bundle), self.reader)]
        for app in (chatgpt, claude, telegram):
            if app.fits(first[1]):
                return [
                    chat for place, value in every for chat in app.read(str(file), place, value, self.reader)
                ]
        return None

    def _names_beside(self, day: Path, bundle: Bundle) -> dict[str, str]:
        """Slack's names for ids. They are one folder up, also when only a channel or a day is imported."""
        top = day.parent.parent if day.parent.name else day.absolute().parent.parent
        if top not in self._slack_names:
            names = self._slack_names[top] = {}
            for index in (top / name for name in slack.INDEXES):
                text: Callable[[], str] | None = bundle.get(index)
                if text is None and index.is_file() and (top / "channels.json").is_file():
                    text = partial(self.reader.text, index)
                names |= slack.read_names(json_values(str(index), text())) if text else {}
        return self._slack_names[top]
