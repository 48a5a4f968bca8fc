"""What OTLP's logs and traces share: their two encodings and their attribute values."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from formats.cleaning import TOO_DEEP, clean_text
from formats.errors import BadInput, TooLarge

M = TypeVar("M", bound=Message)

_ID_FIELDS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}
_HEX_ID = re.compile(r"(?:[0-9a-fA-F]{16}){1,2}")


def from_protobuf(content: bytes, message_type: type[M]) -> M:
    try:
        return message_type.FromString(content)
    except DecodeError:
        raise BadInput(f"is not a valid {message_type.__name__} in protobuf") from None


def from_json(value: dict[str, Any], message_type: type[M]) -> M:
    try:
        return json_format.ParseDict(_for_parser(value), message_type(), ignore_unknown_fields=True)
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    except (json_format.ParseError, TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"is not a valid {message_type.__name__}: {error!s:.300}") from None


def _for_parser(value: Any, field: str = "") -> Any:
    """OTLP writes ids in hex, which protobuf's JSON parser would misread as base64."""
    if isinstance(value, dict):
        return {key: _for_parser(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_parser(item) for item in value]
    if not isinstance(value, str):
        return value
    if field in _ID_FIELDS and _HEX_ID.fullmatch(value):
        return base64.b64encode(bytes.fromhex(value)).decode()
    return value if value.isascii() else clean_text(value)


def plain(value: AnyValue) -> Any:
    """As the JSON value that it stands for."""
    match kind := value.WhichOneof("value"):
        case None:
            return None
        case "kvlist_value":
            return attributes(value.kvlist_value.values)
        case "array_value":
            return [plain(item) for item in value.array_value.values]
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case _:
            return getattr(value, kind)


def attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    # Most values are strings, and asking for one is much quicker than asking what a value is.
    return {pair.key: pair.value.string_value or plain(pair.value) for pair in pairs}


def logs_request(value: Any) -> ExportLogsServiceRequest | None:
    """Of parsed JSON, or of the bytes of a saved request. None for anything else."""
    if isinstance(value, dict) and "resourceLogs" in value:
        return from_json(value, ExportLogsServiceRequest)
    if not isinstance(value, bytes):
        return None
    try:
        request = from_protobuf(value, ExportLogsServiceRequest)
    except BadInput:
        return None
    # A traces request can parse as a logs request, but then no record has a time.
    return request if any(log_time(record) for record, _ in log_records(request)) else None


def log_records(request: ExportLogsServiceRequest) -> Iterator[tuple[LogRecord, dict[str, Any]]]:
    """Each with its resource's attributes."""
    for resource_logs in request.resource_logs:
        resource = attributes(resource_logs.resource.attributes)
        for scope_logs in resource_logs.scope_logs:
            yield from ((record, resource) for record in scope_logs.log_records)


def log_time(record: LogRecord) -> int:
    return record.time_unix_nano or record.observed_time_unix_nano


def event_name(record: LogRecord) -> Any:
    """Before OTLP had a field for the name, it was an attribute. Collectors may still move it."""
    named = (plain(pair.value) for pair in record.attributes if pair.key == "event.name")
    return record.event_name or next(named, None)
