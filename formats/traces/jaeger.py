"""Jaeger's JSON, from its UI's download or its query API, turned back into OTLP spans."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from formats.errors import BadInput
from formats.records import Rejection
from formats.traces import otlp_spans
from formats.traces.spans import Row
from formats.traces.values import as_object, as_objects, first, rejection, validated


class _Reference(Struct):
    span_id: str = field(name="spanID")
    trace_id: str | None = field(name="traceID", default=None)
    type: str = field(name="refType", default="CHILD_OF")


class _Log(Struct):
    timestamp: int = 0
    fields: Any = None


class _Span(Struct, rename="camel"):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    start_time: int  # in microseconds, like the duration
    duration: int = 0
    operation_name: str = ""
    references: list[_Reference] | None = None
    parent_id: str = field(name="parentSpanID", default="")
    process_id: str = field(name="processID", default="")
    tags: Any = None
    logs: list[_Log] | None = None


def is_trace(item: Any) -> bool:
    return "traceID" in as_object(item) and isinstance(item.get("spans"), list)


def rows(traces: list[Any]) -> Iterator[Row | Rejection]:
    for trace in traces:
        if not is_trace(trace):
            yield rejection(BadInput("is not a Jaeger trace {traceID, spans}"), trace)
            continue
        for item in trace["spans"]:
            try:
                yield _row(item, as_object(trace.get("processes")))
            except BadInput as error:
                yield rejection(error, item)


def _row(item: Any, processes: dict[str, Any]) -> Row:
    span = validated(item, _Span, "Jaeger span")
    tags = _tags(span.tags)
    failed = tags.get("error") in (True, "true")
    data: dict[str, Any] = {
        "name": span.operation_name,
        "startTimeUnixNano": span.start_time * 1000,
        "endTimeUnixNano": (span.start_time + span.duration) * 1000,
        "status": {
            "code": "ERROR" if failed else tags.get("otel.status_code", 0),
            "message": first(tags, "otel.status_description", "error.message"),
        },
        "attributes": tags,
    }
    if span.logs:
        data["events"] = list(map(_event, span.logs))
    process = as_object(item.get("process") or processes.get(span.process_id))
    resource = {"service.name": process.get("serviceName")} | _tags(process.get("tags"))
    ids = _id(span.trace_id, 16), _id(span.span_id, 8), _id(_parent(span), 8)
    return otlp_spans.to_row(*ids, data, {"resource": resource})


def _parent(span: _Span) -> str:
    """An OTLP link becomes a `FOLLOWS_FROM` reference, which is no parent."""
    parents = (
        reference.span_id
        for reference in span.references or []
        if reference.type == "CHILD_OF" and reference.trace_id in (None, span.trace_id)
    )
    return next(parents, span.parent_id)


def _event(log: _Log) -> dict[str, Any]:
    fields = _tags(log.fields)
    name = fields.pop("event", "")
    return {"name": name, "timeUnixNano": log.timestamp * 1000, "attributes": fields}


def _tags(pairs: Any) -> dict[str, Any]:
    return {str(pair.get("key")): pair.get("value") for pair in as_objects(pairs)}


def _id(digits: str, size: int) -> bytes:
    """Jaeger leaves out leading zeros."""
    try:
        return bytes.fromhex(digits.zfill(2 * size))
    except ValueError:
        return b""
