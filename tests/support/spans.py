"""OpenTelemetry's own SDK, set up as an application would, and taken down again."""

from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


@contextmanager
def exporting(monkeypatch, **options):
    """The API takes a provider only once in a process, so this one is put in its place by hand."""
    provider, exporter = TracerProvider(shutdown_on_exit=False, **options), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with monkeypatch.context() as patch:
        patch.setattr(trace, "_TRACER_PROVIDER", provider)
        yield exporter
    provider.shutdown()


def tree(spans):
    """Each span's name, indented under its parent's, in the order of their starts."""
    known = {span.context.span_id for span in spans}

    def below(parent, depth):
        for span in sorted(spans, key=lambda span: span.start_time):
            above = span.parent.span_id if span.parent else None
            if (above if above in known else None) == parent:
                yield "  " * depth + span.name
                yield from below(span.context.span_id, depth + 1)

    return list(below(None, 0))
