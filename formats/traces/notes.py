"""Rows that are no spans, but speak of one, or of a whole trace. They may come first or last."""

import json
from collections.abc import Iterator
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from xxhash import xxh3_64_hexdigest

from formats import otlp
from formats.traces.genai_events import CONTENT_EVENTS
from formats.traces.spans import Kind, Row, Span
from formats.traces.values import LATEST_NS, as_object


def message_rows(request: ExportLogsServiceRequest) -> Iterator[Row]:
    """The GenAI messages among some logs."""
    for position, (record, resource) in enumerate(otlp.log_records(request)):
        if row := message_row(record, resource, position):
            yield row


def message_row(record: LogRecord, resource: dict[str, Any], position: int) -> Row | None:
    """As the event that its span might have held. None for any other log record."""
    name = otlp.event_name(record)
    if name not in CONTENT_EVENTS or not (record.trace_id and record.span_id):
        return None
    start = min(otlp.log_time(record), LATEST_NS)
    fields = otlp.attributes(record.attributes) | as_object(otlp.plain(record.body))
    data = {"name": name, "timeUnixNano": start, "attributes": fields, "of": record.span_id.hex()}
    own_id = f"log-{xxh3_64_hexdigest(json.dumps(data).encode())}"
    context = {"resource": resource, "time": start, "position": position}
    return Row(1, "note", record.trace_id.hex(), own_id, data, context)


def experiment_row(trace_id: str, experiment: str, time_ms: int) -> Row:
    own_id = f"experiment-{xxh3_64_hexdigest(experiment.encode())}"
    return Row(1, "note", trace_id, own_id, {"experiment": experiment}, {"time": time_ms * 10**6})


def decode(row: Row) -> Span:
    time, position = row.context["time"], row.context.get("position", 0)
    about = row.data.get("of")
    return Span(row.trace_id, row.span_id, about, "note", time, time, Kind.NOTE, position=position)
