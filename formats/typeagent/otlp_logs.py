"""OTLP logs. A GenAI message joins its trace. Any other record is kept as the line that
TypeAgent's OTel log file would hold for it.
"""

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
from formats.traces.notes import message_row
from formats.traces.records import entries, span_entry


def log_entries(request: ExportLogsServiceRequest) -> Iterator[Entry | Rejection]:
    for position, (record, resource) in enumerate(otlp.log_records(request)):
        if row := message_row(record, resource, position):
            yield from entries([row], span_entry)
            continue
        line = _as_log_line(record, resource)
        try:
            yield event_entry(clean(line))
        except BadInput as error:
            yield Rejection(str(error), json.dumps(line).encode())


def _as_log_line(record: LogRecord, resource: dict[str, Any]) -> dict[str, Any]:
    attributes = otlp.attributes(record.attributes)
    line = {
        "timestamp": otlp.log_time(record) // 1_000_000,
        "severity": record.severity_text or "UNSPECIFIED",
        "event": otlp.event_name(record),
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
    """The records of a logs request, as parsed JSON or as protobuf. None for any other value."""
    request = otlp.logs_request(value)
    return None if request is None else log_entries(request)
