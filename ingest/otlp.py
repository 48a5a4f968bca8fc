"""OTLP/HTTP, as its specification asks: both encodings, partial success, and `Status` errors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request, Response
from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status

from formats import otlp
from formats.cleaning import load
from formats.errors import BadInput
from formats.records import Decoded, Entry, Rejection
from ingest.http import receive

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
OTLP_PATHS = ("/v1/logs", "/v1/traces")

_CONTENT = {PROTOBUF: {"schema": {"format": "binary"}}, JSON: {"schema": {"type": "object"}}}
_STATUS = {"description": "A google.rpc.Status, in the request's encoding", "content": _CONTENT}
# How an OTLP route is described.
OPENAPI: dict[str, Any] = {
    "openapi_extra": {"requestBody": {"content": _CONTENT}},
    "responses": {200: {"content": _CONTENT}, "4XX": _STATUS, 503: _STATUS},
}

_RPC_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    503: code_pb2.UNAVAILABLE,
}


@dataclass(frozen=True)
class Signal:
    """Logs or traces."""

    request_type: type[Message]
    response_type: type[Message]
    rejected_field: str  # of the response's `partial_success`
    entries: Callable[[Any], Iterable[Entry | Rejection]]  # a module-level function of the request
    json_entries: Callable[[Any], Iterable[Entry | Rejection] | None]  # likewise, of parsed JSON


async def export(signal: Signal, request: Request, uploader: str | None) -> Response:
    media_type = _media_type(request)
    if media_type not in (PROTOBUF, JSON):
        return error_response(request, 415, f"Content-Type must be {PROTOBUF} or {JSON}")
    outcome = await receive(request, partial(_decode, signal, media_type), uploader)
    fields = {}
    if outcome.rejected:
        first = outcome.errors[0]
        fields["partial_success"] = {
            signal.rejected_field: outcome.rejected,
            "error_message": f"record {first.line}: {first.reason}",
        }
    return _respond(request, 200, signal.response_type(**fields))


def _decode(signal: Signal, media_type: str, body: bytes) -> Decoded:
    try:
        if media_type == PROTOBUF:
            return Decoded().add(signal.entries(otlp.from_protobuf(body, signal.request_type)))
        if not isinstance(value := load(body or b"{}"), dict):
            raise BadInput("is not a JSON object")
        return Decoded().add(signal.json_entries(value) or ())
    except BadInput as error:
        raise BadInput(f"the body {error}") from None


def error_response(request: Request, status: int, message: str) -> Response:
    code = _RPC_CODES.get(status, code_pb2.INVALID_ARGUMENT)
    return _respond(request, status, Status(code=code, message=message))


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _respond(request: Request, status: int, message: Message) -> Response:
    if _media_type(request) == JSON:
        return Response(json_format.MessageToJson(message, indent=None), status, media_type=JSON)
    return Response(message.SerializeToString(), status, media_type=PROTOBUF)
