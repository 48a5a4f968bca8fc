"""One event of an Inspect AI sample, as a span."""

from typing import Any

from msgspec import Struct

from formats.traces import chat
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import (
    as_count,
    as_object,
    as_objects,
    as_text,
    captured,
    nanoseconds,
    validated,
)

_SPAN_KINDS = {
    "agent": Kind.AGENT,
    "branch": Kind.BRANCH,
    "init": Kind.INIT,
    "scorers": Kind.SCORERS,
    "solver": Kind.SOLVER,
    "solvers": Kind.SOLVERS,
    "tool": Kind.TOOL_BODY,
}


class _Event(Struct):
    event: str
    timestamp: str | None = None
    completed: str | None = None
    uuid: str | None = None
    span_id: str | None = None


class _Boundary(Struct):
    id: str
    parent_id: str | None = None
    name: str = ""
    type: str | None = None


def decode(row: Row) -> Span:
    fields = row.data
    event = validated(fields, _Event, "Inspect event")
    start = nanoseconds(event.timestamp, "timestamp") if event.timestamp else 0
    span = Span(
        row.trace_id,
        row.span_id,
        row.context.get("parent", event.span_id),
        name=event.event,
        start=start,
        end=nanoseconds(event.completed, "completed") if event.completed else start,
        kind=Kind.EVENT,
        source="inspect",
        position=row.context["position"],
        anonymous=not event.uuid,
    )
    if event.event == "model":
        _read_model_call(span, fields, row.context.get("input"))
    elif event.event == "tool":
        _read_tool_call(span, fields)
    elif event.event == "branch":
        span.branched_from = as_text(fields.get("from_anchor")) or ""
    elif event.event == "span_end":
        span.kind, span.parent_id = Kind.END, validated(fields, _Boundary, "span_end event").id
    elif event.event == "span_begin":
        begin = validated(fields, _Boundary, "span_begin event")
        span.name, span.parent_id = begin.name, begin.parent_id
        # Early logs name their top-level phases but give them no type.
        span_type = begin.type or (begin.name if begin.parent_id is None else "")
        span.kind = _SPAN_KINDS.get(span_type, Kind.SECTION)
    return span


def _read_model_call(span: Span, fields: dict[str, Any], pooled_input: Any) -> None:
    span.kind = Kind.MODEL
    span.model = as_text(fields.get("model"))
    span.origin = as_text(fields.get("origin"))
    span.error = as_text(fields.get("error"))
    output = as_object(fields.get("output"))
    reply = as_objects(output.get("choices"))[:1]
    chat.read_exchange(span, pooled_input or fields.get("input"), reply, fields.get("config"))
    usage = as_object(output.get("usage"))
    chat.read_usage(span, usage)
    if span.input_tokens is not None:
        cached = (usage.get("input_tokens_cache_read"), usage.get("input_tokens_cache_write"))
        span.input_tokens += sum(as_count(count) or 0 for count in cached)


def _read_tool_call(span: Span, fields: dict[str, Any]) -> None:
    span.kind = Kind.TOOL
    span.name = as_text(fields.get("function")) or span.name
    span.arguments = fields.get("arguments")
    span.result = captured(fields.get("result"))
    if fields.get("error") is not None or fields.get("failed"):
        span.error = as_text(as_object(fields.get("error")).get("message")) or ""
