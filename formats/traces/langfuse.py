"""Langfuse's exports: pages of observations, and the download of one trace."""

from typing import Any

from msgspec import Struct

from formats.traces import conventions, langfuse_fields, lookalikes, tools
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import as_object, nanoseconds, parsed, validated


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


def downloaded(document: Any) -> list[Any]:
    """The observations of a trace's download. The copy inside `trace` has no content."""
    for holder in (as_object(document), as_object(as_object(document).get("trace"))):
        if isinstance(items := holder.get("observations"), list) and any(map(is_item, items)):
            return items
    return []


def to_row(item: Any, paged: bool = False, trace: dict[str, Any] | None = None) -> Row:
    wire = validated(item, _Observation, "Langfuse observation")
    partial = "input" not in item or wire.end_time is None
    context = {key: value for key, value in (("paged", paged), ("trace", trace)) if value}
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
        source="langfuse",
    )
    # A span that came by OTLP keeps its attributes, which say more than the type that Langfuse
    # guessed: older versions had no type for tools, and took some agents for generations.
    attributes = as_object(parsed(as_object(parsed(row.data.get("metadata"))).get("attributes")))
    conventions.read_attributes(span, attributes, [])
    if span.kind is Kind.STEP and wire.type == "SPAN" and _is_tool(span, row.data.get("output")):
        span.kind = Kind.TOOL
    langfuse_fields.read_fields(span, row.data)
    if span.kind is Kind.STEP:
        span.resembles = lookalikes.resemblance(span, attributes)
    return span


def _is_tool(span: Span, output: Any) -> bool:
    """By its name's prefix, or as LangChain's span of a tool returns that tool's message."""
    named = tools.tool_message(parsed(output)).get("name")
    return named == span.name or bool(tools.SPAN_NAME_PREFIX.match(span.name))
