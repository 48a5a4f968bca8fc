"""Tells agent trace formats apart by content, and turns their rows into spans."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from formats import otlp
from formats.errors import BadInput
from formats.framing import ZIP_MAGIC
from formats.records import Rejection
from formats.traces import (
    chat,
    conventions,
    inspect_events,
    jaeger,
    langfuse,
    openai_agents,
    otlp_spans,
    tools,
)
from formats.traces.inspect_archive import EvalArchive
from formats.traces.inspect_messages import MessagePool, is_message
from formats.traces.inspect_samples import SampleReader, is_sample
from formats.traces.spans import Format, Kind, Row, Span
from formats.traces.values import as_object, rejection

_DECODERS: dict[Format, Callable[[Row], Span | None]] = {
    "otlp": conventions.decode,
    "openai-agents": openai_agents.decode,
    "langfuse": langfuse.decode,
    "inspect": inspect_events.decode,
}


class Export(NamedTuple):
    format: Format
    rows: Iterable[Row | Rejection]
    unfinished: bool = False  # a page with a cursor, or the log of a run that had not ended


def from_document(value: Any) -> Export | None:
    """None for a JSON value in none of the formats."""
    return _from_tracing_backend(value) or _from_inspect(value) or _from_items(value)


def _from_tracing_backend(value: Any) -> Export | None:
    match value:
        case {"resourceSpans": _}:
            return Export("otlp", otlp_spans.rows_from_json(value))
        # Tempo's first API; then its second, and Jaeger's third.
        case {"batches": list(batches)} if any(map(otlp_spans.is_batch, batches)):
            return Export("otlp", otlp_spans.rows_from_json(value))
        case {"trace": {"resourceSpans": _} as inner} | {"result": {"resourceSpans": _} as inner}:
            return Export("otlp", otlp_spans.rows_from_json(inner))
        case {"data": list(traces)} if any(map(jaeger.is_trace, traces)):
            return Export("otlp", jaeger.rows(traces))
    return Export("otlp", jaeger.rows([value])) if jaeger.is_trace(value) else None


def _from_inspect(value: Any) -> Export | None:
    match value:
        case {"eval": dict(), "version": _}:
            if not isinstance(samples := value.get("samples"), list):
                raise BadInput(
                    "is an Inspect log without samples; it was written with log_samples off"
                )
            return _inspect_log(value, samples, unfinished=value.get("status") == "started")
    return _inspect_log({}, [value], unfinished=False) if is_sample(value) else None


def _from_items(value: Any) -> Export | None:
    match value:
        case {"data": list(items)} if any(map(openai_agents.is_item, items)):
            return Export("openai-agents", _rows(openai_agents.to_row, items))
        case {"data": list(items)} if any(map(langfuse.is_item, items)) or _is_empty_page(value):
            paged = bool(as_object(value.get("meta")).get("cursor"))
            return Export("langfuse", _rows(partial(langfuse.to_row, paged=paged), items), paged)
    if items := langfuse.downloaded(value):
        return Export("langfuse", _rows(langfuse.to_row, items))
    # One item of an array, or one line of a file that a custom exporter wrote.
    if openai_agents.is_item(value):
        return Export("openai-agents", _rows(openai_agents.to_row, [value]))
    if langfuse.is_item(value):
        return Export("langfuse", _rows(langfuse.to_row, [value]))
    return None


def from_binary(content: bytes) -> Export | None:
    """None for bytes that are neither a ZIP archive nor OTLP spans."""
    if content.startswith(ZIP_MAGIC):
        archive = EvalArchive(content)
        return _inspect_log(as_object(archive.header()), archive.samples(), archive.unfinished)
    try:
        request = otlp.from_protobuf(content, ExportTraceServiceRequest)
    except BadInput:
        return None
    scopes = (scope for resource in request.resource_spans for scope in resource.scope_spans)
    # OTLP logs may parse as spans too, but as spans without ids.
    if any(span.trace_id for scope in scopes for span in scope.spans):
        return Export("otlp", otlp_spans.rows_from_protobuf(request))
    return None


def decode(row: Row) -> Span | None:
    """None for a row that is no span. Raises `BadInput` for one that is not valid."""
    span = None if is_message(row) else _DECODERS[row.format](row)
    if span is not None:
        span.partial, span.row = row.partial, row
        if span.kind is Kind.TOOL:
            tools.finish(span)
    return span


class Reader:
    """Decodes rows, and reads what a timeline needs of their messages, which must come first."""

    def __init__(self) -> None:
        self._pools: defaultdict[str, MessagePool] = defaultdict(MessagePool)

    def read(self, row: Row) -> Span | None:
        if is_message(row):
            self._pools[row.trace_id].add(row)
        if (span := decode(row)) and span.kind is Kind.MODEL:
            if row.format == "inspect":
                self._pools[row.trace_id].link(span, row)
            else:
                chat.summarize(span, span.request)
        return span


def _is_empty_page(page: dict[str, Any]) -> bool:
    return page["data"] == [] and "meta" in page


def _inspect_log(header: dict[str, Any], samples: Iterable[Any], unfinished: bool) -> Export:
    rows = chain.from_iterable(map(SampleReader(header).rows, samples))
    return Export("inspect", rows, unfinished)


def _rows(to_row: Callable[[Any], Row], items: list[Any]) -> Iterator[Row | Rejection]:
    for item in items:
        try:
            yield to_row(item)
        except BadInput as error:
            yield rejection(error, item)
