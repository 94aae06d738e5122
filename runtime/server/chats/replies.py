"""An answer and its events, in the shapes of OpenAI's chat API."""

from collections.abc import AsyncIterator
from typing import Any

import trio

from brains.errors import NoReply
from ltm import Block, StoreError
from ltm.execution.pending import Pending
from runtime.asking.events import PARAGRAPH, Answer, StreamEvent
from runtime.server.chats.history import WAITING
from runtime.server.problems import for_openai
from runtime.server.responses import server_sent_event

HEARTBEAT = 10.0


def completion(answer: Answer) -> dict[str, Any]:
    text = PARAGRAPH.join(filter(None, [answer.text, *map(_note, answer.pending)]))
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    body = {"choices": [choice], "usage": _usage(answer)}
    return _head(answer.message, "chat.completion") | body | _our_own(answer)


class Chunks(AsyncIterator[str]):
    """Server-sent events. It is not a generator, as nobody would close one when the client leaves.

    This protocol cannot take text back. So what was void stays, and what follows begins a new paragraph.
    """

    def __init__(self, message: Block, events: AsyncIterator[StreamEvent], with_usage: bool) -> None:
        self._head = _head(message, "chat.completion.chunk")
        self._events: AsyncIterator[StreamEvent] | None = events
        self._with_usage = with_usage
        self._opening = self._chunk({"role": "assistant", "content": ""})
        self._has_text = self._after_void = False

    async def __anext__(self) -> str:
        data, self._opening = self._opening, ""
        if self._events is None:
            raise StopAsyncIteration
        with trio.move_on_after(HEARTBEAT):
            try:
                while not data:
                    data = self._of(await anext(self._events))
            except (NoReply, StoreError) as error:
                data, self._events = server_sent_event(for_openai(str(error), 503)), None
        return data or ":\n\n"

    def _of(self, event: StreamEvent) -> str:
        self._after_void |= event.kind == "reset"
        if event.kind == "text":
            return self._text(event.text, self._after_void)
        if event.pending:
            return self._text(_note(event.pending), apart=True)
        if event.answer is None:
            return ""
        self._events = None
        usage = server_sent_event(self._head | {"choices": [], "usage": _usage(event.answer)})
        return (
            self._chunk({}, "stop", **_our_own(event.answer)) + usage * self._with_usage + "data: [DONE]\n\n"
        )

    def _text(self, text: str, apart: bool) -> str:
        if apart and self._has_text:
            text = PARAGRAPH + text.removeprefix(PARAGRAPH)
        self._has_text, self._after_void = True, False
        return self._chunk({"content": text})

    def _chunk(self, delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        return server_sent_event(
            self._head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | more
        )


def _head(message: Block, kind: str) -> dict[str, Any]:
    created = int(message.at.timestamp())
    return {"id": f"chatcmpl-{message.id}", "object": kind, "created": created, "model": message.recipient}


def _our_own(answer: Answer) -> dict[str, Any]:
    return {"thread": answer.message.thread, "pending": answer.pending}


def _usage(answer: Answer) -> dict[str, Any]:
    usage = answer.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


def _note(item: Pending) -> str:
    what = " ".join(item.text.split()) if item.kind == "question" else f"approval of {item.tool}"
    return WAITING.format(what)
