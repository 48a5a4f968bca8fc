"""An OTLP span, read by whichever convention its attributes follow."""

from typing import Any

from formats.traces import (
    adk,
    claude_code,
    genai,
    langfuse_fields,
    lookalikes,
    mlflow,
    openinference,
    openllmetry,
    tools,
    vercel,
)
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import as_object, as_objects, as_text, first

# A span may follow several, and be a call in only one. The first that makes it a call decides.
_CONVENTIONS = (
    openinference.read_attributes,
    vercel.read_attributes,
    langfuse_fields.read_attributes,
    mlflow.read_attributes,
    openllmetry.read_attributes,
    adk.read_attributes,
    claude_code.read_attributes,
)
_STATUSES = {"1": "OK", "2": "ERROR"}


def decode(row: Row) -> Span:
    data = row.data
    start = data["startTimeUnixNano"]
    end = max(start, data["endTimeUnixNano"])
    span = Span(row.trace_id, row.span_id, data["parentSpanId"], data["name"], start, end)
    events = as_objects(data["events"]) if "events" in data else []
    status = str(data["status"]["code"]).upper().removeprefix("STATUS_CODE_")
    status = _STATUSES.get(status, status)
    span.error = None if status == "OK" else _error(status == "ERROR", data, events)
    read_attributes(span, data["attributes"], events)
    span.understood = span.source != "otlp"
    if not span.understood and status != "ERROR" and str(span.error).endswith("CancelledError"):
        span.error = None  # how asyncio ends a wait that is no longer needed
    if span.kind is Kind.STEP:
        span.resembles = lookalikes.resemblance(span, data["attributes"])
    return span


def read_attributes(span: Span, attributes: dict[str, Any], events: list[dict[str, Any]]) -> None:
    for read in _CONVENTIONS:
        read(span, attributes)
        if span.kind is not Kind.STEP:
            break
    genai.read_attributes(span, attributes, events)


def _error(failed: bool, data: dict[str, Any], events: list[dict[str, Any]]) -> str | None:
    raised = [as_object(e.get("attributes")) for e in events if e.get("name") == "exception"]
    if not failed and not raised:
        return None
    exception = raised[-1] if raised else {}
    code = first(data["attributes"], "http.response.status_code", "http.status_code")
    causes = (
        data["status"].get("message"),
        exception.get("exception.message"),
        exception.get("exception.type"),
        code and f"HTTP {code}",
        data["attributes"].get("error.type"),
    )
    known = list(filter(None, map(as_text, causes)))
    return None if any(map(tools.is_pause, known)) else next(iter(known), "")
