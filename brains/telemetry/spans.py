"""The four kinds of span, named as OpenTelemetry's conventions for generative AI name them.

They stand around the work itself and not around its step, so a step that is replayed has none.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from typing import Any, TypeVar
from urllib.parse import urlsplit

from brains.durable.halt import Halt
from brains.durable.writer import Writer
from brains.models.base import Model, Reply, Request, ToolSpec, Turn
from brains.observer import Outcome
from brains.telemetry import tracing
from ltm import Hits
from ltm.db.database import Transaction
from ltm.timeline import trace_contexts

T = TypeVar("T")
Redact = Callable[[str], str]


def onward() -> Callable[[Transaction, int], None]:
    """Call this where a message is sent, and its result in the transaction that stores that message.

    The cycle that handles it then belongs under the sender's span, on whichever worker it runs.
    """
    headers = tracing.current()
    return (lambda tx, message: trace_contexts.put(tx, message, headers)) if headers else _ignore


def cycle(
    outcome: Outcome, root: int | None, writer: Writer, redact: Redact
) -> AbstractAsyncContextManager[None]:
    """One stretch of a cycle, from when a worker takes it until it ends or is parked."""
    return _cycle(outcome, root, writer, redact) if tracing.is_on() else nullcontext()


@asynccontextmanager
async def _cycle(outcome: Outcome, root: int | None, writer: Writer, redact: Redact) -> AsyncIterator[None]:
    message = outcome.message
    parent = await writer.read(lambda tx: trace_contexts.find(tx, message.id, root))
    attributes = {
        "gen_ai.provider.name": "brains",
        "gen_ai.agent.name": outcome.brain,
        "gen_ai.conversation.id": message.thread,
        "brains.cycle.id": outcome.cycle,
        "brains.cycle.resumed": outcome.resumed,
    }
    with tracing.span("invoke_agent", outcome.brain, attributes, redact, parent=parent) as span:
        span.quote("brains.namespace", message.namespace)
        span.quote("gen_ai.input.messages", [_message(Turn("user", message.text))])
        if not parent:  # It begins a trace, which is to go on if the cycle is resumed.
            keep = onward()
            await writer.write(lambda tx: keep(tx, message.id))
        try:
            yield
        finally:
            span.set({"brains.cycle.ending": "stopped" if outcome.ending == "running" else outcome.ending})
        said = [_message(Turn("assistant", block.text)) | {"finish_reason": "stop"} for block in outcome.said]
        span.quote("gen_ai.output.messages", said or None)
        if outcome.ending == "dead":
            span.fail(type(outcome.error).__name__ if outcome.error else "dead_letter", outcome.reason or "")


@contextmanager
def model_call(
    model: Model, name: str, request: Request, redact: Redact
) -> Iterator[Callable[[Reply, float], None]]:
    """One request, with its retries. Give the function the reply and its cost."""
    if not tracing.is_on():
        yield _ignore
        return
    options = dict(model.options)
    server = urlsplit(str(options.get("base_url") or getattr(model, "home", "")))
    asked = str(options.get("model") or name)
    attributes = {
        "gen_ai.provider.name": type(model).__name__.removesuffix("Model").lower(),
        "gen_ai.request.model": asked,
        "gen_ai.request.max_tokens": model.options.max_tokens,
        "gen_ai.request.temperature": options.get("temperature"),
        "gen_ai.output.type": None if request.schema is None else "json",
        "server.address": server.hostname,
        "server.port": server.port or {"http": 80, "https": 443}.get(server.scheme),
    }
    with tracing.span("chat", asked, attributes, redact, is_client=True) as span:

        def answered(reply: Reply, cost: float) -> None:
            reason = "length" if reply.truncated else "tool_call" if reply.calls else "stop"
            span.set(
                {
                    "gen_ai.response.finish_reasons": [reason],
                    "gen_ai.usage.input_tokens": reply.usage.input_tokens,
                    "gen_ai.usage.output_tokens": reply.usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_tokens,
                    "brains.cost": cost or None,
                }
            )
            answer = _message(Turn("assistant", reply.text, reply.calls))
            span.quote("gen_ai.output.messages", [answer | {"finish_reason": reason}])

        span.quote("gen_ai.input.messages", [_message(turn) for turn in request.turns])
        try:
            yield answered
        except Halt as halt:  # A refused key, a long outage or a spent budget: there is no reply.
            span.fail(halt.ending, halt.reason)
            raise


@contextmanager
def tool_call(
    tool: ToolSpec, call_id: str, arguments: dict[str, Any]
) -> Iterator[Callable[[str, bool], None]]:
    """One run of a tool. Give the function its result, and whether that is an error."""
    if not tracing.is_on():
        yield _ignore
        return
    attributes = {
        "gen_ai.tool.name": tool.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call_id or None,
    }
    with tracing.span("execute_tool", tool.name, attributes) as span:

        def returned(text: str, failed: bool) -> None:
            if failed:
                span.fail("tool_error", text)
            else:
                span.quote("gen_ai.tool.call.result", text)

        span.quote("gen_ai.tool.call.arguments", arguments)
        yield returned


def search(source: str, query: object, find: Callable[[], T]) -> T:
    """Run a search of the `source`, which is "memories" or "timeline"."""
    if not tracing.is_on():
        return find()
    with tracing.span("retrieval", source, {"gen_ai.data_source.id": source}, is_client=True) as span:
        span.quote("gen_ai.retrieval.query.text", str(query))
        found = find()
        if isinstance(found, Hits):
            span.set({"brains.search.hits": len(found)})
            documents = [{"id": str(hit.item.id), "score": hit.score} for hit in found]
            span.quote("gen_ai.retrieval.documents", documents)  # A memory's name tells what it is about.
        return found


def _message(turn: Turn) -> dict[str, Any]:
    if turn.role == "tool":
        answer = {"type": "tool_call_response", "id": turn.call_id, "response": turn.text}
        return {"role": "tool", "parts": [answer]}
    text = [{"type": "text", "content": turn.text}] if turn.text else []
    calls = [{"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in turn.calls]
    return {"role": turn.role, "parts": [*text, *calls]}


def _ignore(*_: object) -> None:
    pass
