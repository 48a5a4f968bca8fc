"""OTLP logs. Each record is kept as the line that TypeAgent's OTel log file would hold for it."""

import json
from collections.abc import Iterator
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from formats import otlp
from formats.cleaning import clean
from formats.errors import BadInput
from formats.producers import event_entry
from formats.records import Entry, Rejection


def log_entries(request: ExportLogsServiceRequest) -> Iterator[Entry | Rejection]:
    for resource_logs in request.resource_logs:
        resource = otlp.attributes(resource_logs.resource.attributes)
        for scope_logs in resource_logs.scope_logs:
            for record in scope_logs.log_records:
                line = _as_log_line(record, resource)
                try:
                    yield event_entry(clean(line))
                except BadInput as error:
                    yield Rejection(str(error), json.dumps(line).encode())


def _as_log_line(record: LogRecord, resource: dict[str, Any]) -> dict[str, Any]:
    attributes = otlp.attributes(record.attributes)
    line = {
        "timestamp": (record.time_unix_nano or record.observed_time_unix_nano) // 1_000_000,
        "severity": record.severity_text or "UNSPECIFIED",
        # Before OTLP had a field for the name, it was an attribute; collectors may still move it.
        "event": record.event_name or attributes.get("event.name"),
        "sessionId": attributes.get("typeagent.session.id"),
        "requestId": attributes.get("typeagent.request.id"),
        "correlationId": attributes.get("typeagent.trace.id"),
        "traceId": record.trace_id.hex(),
        "spanId": record.span_id.hex(),
        "body": otlp.plain(record.body),
        "attributes": attributes,
        "resource": resource,
    }
    return {field: value for field, value in line.items() if value}


def unpack_logs(value: Any) -> Iterator[Entry | Rejection] | None:
    """The records of an OTLP/JSON logs request. None for any other value."""
    if isinstance(value, dict) and "resourceLogs" in value:
        return log_entries(otlp.from_json(value, ExportLogsServiceRequest))
    return None


def unpack_logs_protobuf(content: bytes) -> Iterator[Entry | Rejection] | None:
    """The records of a saved logs request. None for any other content."""
    try:
        request = otlp.from_protobuf(content, ExportLogsServiceRequest)
    except BadInput:
        return None
    # A traces request can parse as a logs request, but then no record has a time.
    timed = any(
        record.time_unix_nano or record.observed_time_unix_nano
        for resource_logs in request.resource_logs
        for scope_logs in resource_logs.scope_logs
        for record in scope_logs.log_records
    )
    return log_entries(request) if timed else None
