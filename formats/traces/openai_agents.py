"""The OpenAI Agents SDK's export: `{data: [trace or span, …]}`."""

from typing import Any

from msgspec import Struct

from formats.traces import chat
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import (
    as_object,
    as_text,
    captured,
    nanoseconds,
    validated,
)

_KINDS = {
    "agent": Kind.AGENT,
    "function": Kind.TOOL,
    "generation": Kind.MODEL,
    "response": Kind.MODEL,
}


class _Span(Struct):
    id: str
    trace_id: str
    started_at: str
    span_data: dict[str, Any]
    parent_id: str | None = None
    ended_at: str | None = None
    error: Any = None


class _Trace(Struct):
    id: str
    workflow_name: str | None = None


def is_item(item: Any) -> bool:
    return isinstance(item, dict) and (item.get("object") == "trace" or "span_data" in item)


def to_row(item: Any) -> Row:
    if as_object(item).get("object") == "trace":
        trace = validated(item, _Trace, "OpenAI Agents trace")
        return Row(1, "openai-agents", trace.id, trace.id, item)
    span = validated(item, _Span, "OpenAI Agents span")
    return Row(1, "openai-agents", span.trace_id, span.id, item, partial=span.ended_at is None)


def decode(row: Row) -> Span:
    if row.data.get("object") == "trace":
        return Span(row.trace_id, row.span_id, None, "trace", 0, 0, Kind.NOTE)
    wire = validated(row.data, _Span, "OpenAI Agents span")
    data = wire.span_data
    span_type = as_text(data.get("type")) or "span"
    start = nanoseconds(wire.started_at, "started_at")
    span = Span(
        row.trace_id,
        row.span_id,
        wire.parent_id,
        name=as_text(data.get("name")) or span_type,
        start=start,
        end=nanoseconds(wire.ended_at, "ended_at") if wire.ended_at else start,
        kind=_KINDS.get(span_type, Kind.STEP),
        source="openai-agents",
    )
    if wire.error is not None:
        span.error = as_text(as_object(wire.error).get("message") or wire.error) or ""
    if span.kind is Kind.TOOL:
        span.arguments, span.result = captured(data.get("input")), captured(data.get("output"))
        return span
    span.hands_to = as_text(data.get("to_agent"))
    if span.kind is Kind.AGENT:
        span.offered = [data.get("tools"), data.get("handoffs")]
    # A `response` span may leave its tokens to the turn around it.
    chat.read_usage(span, data.get("usage") or as_object(data.get("data")).get("usage"))
    if span.kind is Kind.MODEL:
        span.model = as_text(data.get("model"))
        span.request, span.reply = data.get("input"), data.get("output")
        span.settings = data.get("model_config")
    return span
