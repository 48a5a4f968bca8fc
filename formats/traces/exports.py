"""Tells agent trace formats apart by content, and cuts them into rows."""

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
    context,
    jaeger,
    langfuse,
    openai_agents,
    otlp_spans,
)
from formats.traces.inspect_archive import EvalArchive
from formats.traces.inspect_samples import SampleReader, is_sample
from formats.traces.spans import Format, Row
from formats.traces.values import as_object, rejection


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
        trace = context.langfuse_trace(value.get("trace", value))
        return Export("langfuse", _rows(partial(langfuse.to_row, trace=trace), items))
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
