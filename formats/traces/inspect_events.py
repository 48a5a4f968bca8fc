"""One event of an Inspect AI sample, as a span."""

import re
from typing import Any

from msgspec import Struct

from formats.traces import chat
from formats.traces.spans import Kind, Row, Sample, Span
from formats.traces.values import (
    LATEST_NS,
    as_cost,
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
_STEP_KINDS = {"init": Kind.INIT, "solver": Kind.SOLVER, "scorer": Kind.SCORERS}
_WITHOUT_OFFSET = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+")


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
    if "sample" in row.context:
        return _sample(row)
    event = validated(fields, _Event, "Inspect event")
    start = instant(event.timestamp, "timestamp") if event.timestamp else 0
    span = Span(
        row.trace_id,
        row.span_id,
        row.context.get("parent", event.span_id),
        name=event.event,
        start=start,
        end=instant(event.completed, "completed") if event.completed else start,
        kind=Kind.EVENT,
        source="inspect",
        position=row.context["position"],
        anonymous=not event.uuid,
    )
    if event.event == "model":
        _read_model_call(span, fields)
    elif event.event == "tool":
        _read_tool_call(span, fields)
    elif event.event == "error":
        span.error = _message(fields.get("error"))
    elif "opens" in row.context:
        span.name = as_text(fields.get("name")) or span.name
        span.kind = _STEP_KINDS.get(str(fields.get("type") or span.name), Kind.SECTION)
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


def instant(timestamp: str, field: str) -> int:
    """Early logs have no offset. Inspect itself reads those as UTC."""
    return nanoseconds(
        timestamp + "Z" if _WITHOUT_OFFSET.fullmatch(timestamp) else timestamp, field
    )


def _sample(row: Row) -> Span:
    sample, start = validated(row.data, Sample, "Inspect sample"), row.context["start"]
    epoch = f"(epoch {sample.epoch})" if (sample.epoch or 1) > 1 else None
    name = " ".join(filter(None, (sample.task or "sample", sample.id and f"#{sample.id}", epoch)))
    span = Span(row.trace_id, row.span_id, None, name, start, start, Kind.SAMPLE, "inspect")
    span.sample, span.error = sample, row.data["error"]
    return span


def _read_model_call(span: Span, fields: dict[str, Any]) -> None:
    span.kind = Kind.MODEL
    span.model = as_text(fields.get("model"))
    span.origin = as_text(fields.get("origin"))
    output = as_object(fields.get("output"))
    span.error = as_text(fields.get("error")) or as_text(output.get("error"))
    span.request, span.settings = fields.get("input"), fields.get("config")
    span.reply = [choice.get("message") for choice in as_objects(output.get("choices"))[:1]]
    span.offered = fields.get("tools")
    seconds = None if fields.get("completed") else output.get("time")
    if isinstance(seconds, int | float) and seconds > 0:
        span.end = span.start + round(min(seconds * 10**9, LATEST_NS - span.start))
    usage = as_object(output.get("usage"))
    chat.read_usage(span, usage)
    span.cost = as_cost(usage.get("total_cost"))
    # Some providers' cached tokens are part of the input, and then the total shows it.
    if span.input_tokens is not None and (
        span.total_tokens != span.input_tokens + (span.output_tokens or 0)
    ):
        cached = (usage.get("input_tokens_cache_read"), usage.get("input_tokens_cache_write"))
        span.input_tokens += sum(as_count(count) or 0 for count in cached)


def _read_tool_call(span: Span, fields: dict[str, Any]) -> None:
    span.kind = Kind.TOOL
    span.name = as_text(fields.get("function")) or span.name
    span.call_id = as_text(fields.get("id"))
    span.arguments = fields.get("arguments")
    span.result = captured(fields.get("result"))
    if fields.get("error") is not None or fields.get("failed"):
        span.error = _message(fields.get("error"))


def _message(error: Any) -> str:
    return as_text(as_object(error).get("message") or error) or ""
