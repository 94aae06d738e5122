"""A model whose stream a test steps through."""

import threading

import trio

from brains.models import Model, Reply, ToolCall


class Paced(Model):
    """Each reply is a list of texts, calls and errors. After each text, it waits for `go_on`."""

    def __init__(self, *replies):
        super().__init__(Model.Options(context=32_000))
        self._replies = list(replies)
        self._allowed = threading.Semaphore(0)

    def go_on(self, pieces=1):
        self._allowed.release(pieces)

    async def request(self, request, on_text):
        parts = self._replies.pop(0)
        for part in parts:
            if isinstance(part, Exception):
                raise part
            if isinstance(part, str):
                await on_text(part)
                while not self._allowed.acquire(blocking=False):
                    await trio.sleep(0.01)
        text = "".join(part for part in parts if isinstance(part, str))
        return Reply(text, tuple(part for part in parts if isinstance(part, ToolCall)))


def shown(events):
    """The text that a screen has after these events."""
    text = ""
    for event in events:
        text = {"text": text + event.text, "reset": event.text}.get(event.kind, text)
    return text
