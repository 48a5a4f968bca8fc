"""Langfuse: pages of observations (API v2), and the attributes of its SDK's OTLP export."""

from typing import Any

from msgspec import Struct

from formats.traces import chat
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import (
    as_count,
    as_object,
    as_text,
    captured,
    nanoseconds,
    parsed,
    validated,
)

TYPE_ATTRIBUTE = "langfuse.observation.type"

_KINDS = {"agent": Kind.AGENT, "generation": Kind.MODEL, "tool": Kind.TOOL}
_ATTRIBUTES = {
    "type": "type",
    "level": "level",
    "statusMessage": "status_message",
    "input": "input",
    "output": "output",
    "model": "model.name",
    "modelParameters": "model.parameters",
    "usageDetails": "usage_details",
}


class _Observation(Struct, rename="camel"):
    id: str
    trace_id: str
    start_time: str
    type: str
    end_time: str | None = None
    parent_observation_id: str | None = None
    name: str | None = None


def is_item(item: Any) -> bool:
    return isinstance(item, dict) and {"id", "traceId", "startTime"} <= item.keys()


def to_row(item: Any, paged: bool = False) -> Row:
    wire = validated(item, _Observation, "Langfuse observation")
    partial = "input" not in item or wire.end_time is None
    context = {"paged": True} if paged else {}
    return Row(1, "langfuse", wire.trace_id, wire.id, item, context, partial)


def decode(row: Row) -> Span:
    wire = validated(row.data, _Observation, "Langfuse observation")
    start = nanoseconds(wire.start_time, "startTime")
    span = Span(
        row.trace_id,
        row.span_id,
        wire.parent_observation_id or None,
        name=wire.name or wire.type.lower(),
        start=start,
        end=nanoseconds(wire.end_time, "endTime") if wire.end_time else start,
        paged="paged" in row.context,
    )
    _read_observation(span, row.data)
    return span


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    fields = {key: attributes.get(f"langfuse.observation.{a}") for key, a in _ATTRIBUTES.items()}
    _read_observation(span, fields)


def _read_observation(span: Span, fields: dict[str, Any]) -> None:
    span.source = "langfuse"
    span.kind = _KINDS.get((as_text(fields["type"]) or "").lower(), Kind.STEP)
    if fields.get("level") == "ERROR":
        span.error = as_text(fields.get("statusMessage")) or ""
    if span.kind is Kind.TOOL:
        span.arguments = _named_arguments(captured(fields.get("input")))
        span.result = captured(fields.get("output"))
    elif span.kind is Kind.MODEL:
        _read_generation(span, fields)


def _named_arguments(text: Any) -> Any:
    """`@observe` wraps them as `{args, kwargs}`. Positional ones have no name to be found by."""
    match parsed(text):
        case {"args": list(positional), "kwargs": dict(named), **rest} if not rest:
            return named or positional or {}
    return text


def _read_generation(span: Span, fields: dict[str, Any]) -> None:
    chat.read_exchange(
        span, fields.get("input"), fields.get("output"), fields.get("modelParameters")
    )
    span.model = as_text(fields.get("model"))
    usage = as_object(parsed(fields.get("usageDetails")))
    chat.read_usage(span, usage)
    # Langfuse takes cached and reasoning tokens out of `input` and `output`.
    if "input" in usage and "output" in usage:
        span.input_tokens, span.output_tokens = _total(usage, "input"), _total(usage, "output")


def _total(usage: dict[str, Any], direction: str) -> int:
    return sum(as_count(count) or 0 for key, count in usage.items() if key.startswith(direction))
