"""What OTLP's logs and traces share: their two encodings and their attribute values."""

import base64
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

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
