"""OTLP spans, from either encoding, as rows with plain attributes."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, field
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from formats import otlp
from formats.errors import BadInput
from formats.records import Rejection
from formats.traces.spans import Row
from formats.traces.values import LATEST_NS, as_object, as_objects, first, rejection, validated


def rows_from_protobuf(request: ExportTraceServiceRequest) -> Iterator[Row | Rejection]:
    for resource_spans in request.resource_spans:
        resource = otlp.attributes(resource_spans.resource.attributes)
        for scope_spans in resource_spans.scope_spans:
            scope = {"name": scope_spans.scope.name, "version": scope_spans.scope.version}
            context = {"resource": resource, "scope": scope}
            for span in scope_spans.spans:
                data = _fields(span)
                try:
                    yield to_row(span.trace_id, span.span_id, span.parent_span_id, data, context)
                except BadInput as error:
                    yield rejection(error, data)


def _fields(span: trace_pb2.Span) -> dict[str, Any]:
    status = span.status
    data = {
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": span.start_time_unix_nano,
        "endTimeUnixNano": span.end_time_unix_nano,
        "status": {"code": status.code, "message": status.message},
        "attributes": otlp.attributes(span.attributes),
    }
    if span.events:
        data["events"] = [
            {
                "name": e.name,
                "timeUnixNano": e.time_unix_nano,
                "attributes": otlp.attributes(e.attributes),
            }
            for e in span.events
        ]
    if span.links:
        data["links"] = [
            {
                "traceId": to.trace_id.hex(),
                "spanId": to.span_id.hex(),
                "attributes": otlp.attributes(to.attributes),
            }
            for to in span.links
        ]
    if span.trace_state:
        data["traceState"] = span.trace_state
    return data


def to_row(
    trace_id: bytes, span_id: bytes, parent_id: bytes, data: dict[str, Any], context: dict[str, Any]
) -> Row:
    if len(trace_id) != 16 or not any(trace_id):
        raise BadInput("has no valid traceId: expected 16 bytes (32 hex digits), not all zero")
    if len(span_id) != 8 or not any(span_id):
        raise BadInput("has no valid spanId: expected 8 bytes (16 hex digits), not all zero")
    if not (
        0 <= data["startTimeUnixNano"] <= LATEST_NS and 0 <= data["endTimeUnixNano"] <= LATEST_NS
    ):
        raise BadInput("has a start or end that is not between the years 1970 and 2262")
    data["parentSpanId"] = parent_id.hex() if any(parent_id) else None
    return Row(1, "otlp", trace_id.hex(), span_id.hex(), data, context)


# OTLP/JSON is read directly: protobuf's own parser is ten times slower, and would refuse a whole
# file for one bad span.


class _JsonSpan(Struct, rename="camel"):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str = ""
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    attributes: list[dict[str, Any]] | None = None


class _ScopeSpans(Struct):
    scope: Any = None
    library: Any = field(name="instrumentationLibrary", default=None)
    spans: list[Any] | None = None


class _ResourceSpans(Struct, rename="camel"):
    resource: Any = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None  # its name before OTLP 0.15


class _Request(Struct, rename="camel"):
    resource_spans: list[_ResourceSpans] | None = None
    batches: list[_ResourceSpans] | None = None  # Tempo's name for them


def is_batch(item: Any) -> bool:
    return not as_object(item).keys().isdisjoint(("scopeSpans", "instrumentationLibrarySpans"))


def rows_from_json(request: Any) -> Iterator[Row | Rejection]:
    wire = validated(request, _Request, "OTLP request")
    for resource_spans in wire.resource_spans or wire.batches or []:
        resource = _json_attributes(as_object(resource_spans.resource).get("attributes"))
        scopes = resource_spans.scope_spans or resource_spans.instrumentation_library_spans
        for scope_spans in scopes or []:
            context = {"resource": resource, "scope": scope_spans.scope or scope_spans.library}
            for item in scope_spans.spans or []:
                try:
                    yield _json_row(item, context)
                except BadInput as error:
                    yield rejection(error, item)


def _json_row(item: Any, context: dict[str, Any]) -> Row:
    span = validated(item, _JsonSpan, "OTLP span")
    status = as_object(item.get("status"))
    data = item | {
        "name": span.name,
        "startTimeUnixNano": span.start_time_unix_nano,
        "endTimeUnixNano": span.end_time_unix_nano,
        "status": {"code": 0} | status,
        "attributes": _json_attributes(span.attributes),
    }
    if events := as_objects(item.get("events")):
        data["events"] = [e | {"attributes": _json_attributes(e.get("attributes"))} for e in events]
    return to_row(_id(span.trace_id), _id(span.span_id), _id(span.parent_span_id), data, context)


def _id(text: str | None) -> bytes:
    """Hex, as OTLP asks, or the base64 that protobuf's own JSON printer writes."""
    with suppress(ValueError, binascii.Error):
        if text:
            return base64.b64decode(text) if text.endswith("=") else bytes.fromhex(text)
    return b""


def _json_attributes(pairs: Any) -> dict[str, Any]:
    return {str(pair.get("key")): _json_value(pair.get("value")) for pair in as_objects(pairs)}


def _json_value(value: Any) -> Any:
    match value:
        case {"stringValue": text}:
            return text
        case {"intValue": number}:
            return validated(number, int, "intValue")
        case {"arrayValue": array}:
            return [_json_value(item) for item in as_objects(as_object(array).get("values"))]
        case {"kvlistValue": pairs}:
            return _json_attributes(as_object(pairs).get("values"))
    return first(as_object(value), "boolValue", "doubleValue", "bytesValue")
