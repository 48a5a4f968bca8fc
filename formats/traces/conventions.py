"""An OTLP span, read by whichever convention its attributes follow."""

from typing import Any

from formats.traces import genai, langfuse, openinference
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import as_object, as_objects, as_text

_OK, _ERROR = 1, 2


def decode(row: Row) -> Span:
    data = row.data
    start = data["startTimeUnixNano"]
    end = max(start, data["endTimeUnixNano"])
    span = Span(row.trace_id, row.span_id, data["parentSpanId"], data["name"], start, end)
    span.error = _error(data)
    attributes = data["attributes"]
    if openinference.KIND_ATTRIBUTE in attributes:
        openinference.read_attributes(span, attributes)
    # A span may follow two conventions, and be a call in only one of them.
    if span.kind is Kind.STEP and langfuse.TYPE_ATTRIBUTE in attributes:
        langfuse.read_attributes(span, attributes)
    if span.kind is Kind.STEP:
        genai.read_attributes(span, attributes)
    return span


def _error(data: dict[str, Any]) -> str | None:
    status = data["status"]
    if status["code"] == _OK or (status["code"] != _ERROR and "events" not in data):
        return None
    raised = [
        as_text(as_object(event.get("attributes")).get("exception.message")) or ""
        for event in as_objects(data.get("events"))
        if event.get("name") == "exception"
    ]
    if status["code"] != _ERROR and not raised:
        return None
    return as_text(status.get("message")) or next(reversed(raised), "")
