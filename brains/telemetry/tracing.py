"""All that touches OpenTelemetry's API: whether it is on, opening a span, and passing a context on.

The API is slow to import, so that is left to the application, which needs it to set up a provider.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from brains.durable.halt import first_of, is_fault
from ltm.limits import encodable

if TYPE_CHECKING:
    from opentelemetry import trace

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LONGEST_TEXT = 20_000

_NAMES_A_PROVIDER = "OTEL_PYTHON_TRACER_PROVIDER" in os.environ

_REDACT: ContextVar[Callable[[str], str]] = ContextVar("redact", default=str)

Headers = dict[str, str]
"""A span's context, as W3C Trace Context writes it."""


def is_on() -> bool:
    if "opentelemetry.trace" not in sys.modules and not _NAMES_A_PROVIDER:
        return False
    from opentelemetry import trace

    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)


def current() -> Headers:
    """The context of the span that the caller is in. It is empty if there is none."""
    headers: Headers = {}
    if is_on():
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers


class Span:
    """An open span. Whatever people, models or tools wrote goes through `quote`, and nowhere else."""

    def __init__(self, span: "trace.Span", redact: Callable[[str], str]) -> None:
        self._span = span
        self._redact = redact
        asked = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        self._has_text = asked and span.is_recording()

    def set(self, attributes: dict[str, Any]) -> None:
        self._span.set_attributes(_given(attributes))

    def quote(self, name: str, value: object) -> None:
        """Set an attribute, if the application has asked for text. All but a string is written as JSON."""
        if self._has_text and value is not None:
            clean = self._cleaned(value)
            text = clean if isinstance(clean, str) else json.dumps(clean, ensure_ascii=False, default=str)
            self._span.set_attribute(name, encodable(text))

    def fail(self, kind: str, reason: str) -> None:
        from opentelemetry.trace import StatusCode

        self._span.set_attribute("error.type", kind)
        self._span.set_status(StatusCode.ERROR, encodable(self._cleaned(reason)) if self._has_text else None)

    def _cleaned(self, value: Any) -> Any:
        """Each string is cut by itself, so that the whole stays JSON."""
        if isinstance(value, dict):
            return {key: self._cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._cleaned(item) for item in value]
        if isinstance(value, str):
            text = self._redact(value)
            return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
        return value


@contextmanager
def span(
    operation: str,
    subject: str,
    attributes: dict[str, Any],
    redact: Callable[[str], str] | None = None,
    *,
    is_client: bool = False,
    parent: Headers | None = None,
) -> Iterator[Span]:
    """A span under the current one, or under `parent`. An empty `parent` begins a trace.

    Without `redact`, it has that of the span around it. A fault marks it as failed. Being parked, stopped or
    cancelled does not.
    """
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    with trace.get_tracer("brains").start_as_current_span(
        f"{operation} {subject}",
        context=None if parent is None else TraceContextTextMapPropagator().extract(parent),
        kind=trace.SpanKind.CLIENT if is_client else trace.SpanKind.INTERNAL,
        attributes=_given({"gen_ai.operation.name": operation} | attributes),
        record_exception=False,  # An error's message may quote anything.
        set_status_on_exception=False,
    ) as started:
        reset = _REDACT.set(redact or _REDACT.get())
        opened = Span(started, _REDACT.get())
        try:
            yield opened
        except BaseException as error:
            if is_fault(error):
                opened.fail(type(first_of(error)).__name__, str(first_of(error)))
            raise
        finally:
            _REDACT.reset(reset)


def _given(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
