"""Traces as records for the store, and back."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec.structs import replace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from formats.cleaning import TOO_DEEP, clean, clean_text, is_clean
from formats.errors import BadInput, TooLarge
from formats.limits import RECORD_BYTES
from formats.records import Collection, Entry, Rejection
from formats.substrings import any_of
from formats.traces import exports, otlp_spans
from formats.traces.inspect_messages import is_message
from formats.traces.messages import SIGNS_OF_PROVIDERS
from formats.traces.notes import experiment_row
from formats.traces.reading import Notes, Reader, decode
from formats.traces.spans import Row, Span
from formats.traces.values import as_object, portable, rejection

T = TypeVar("T", bound="_Item")

_EVENT_FIELDS = {"eventName", "event", "candidates"}
_may_hold_runs = any_of(SIGNS_OF_PROVIDERS, dfa=True)
_read_row = msgspec.json.Decoder(Row).decode


class _Item(Protocol):
    data: dict[str, Any]


def is_event(value: Any) -> bool:
    """An event may have any other field, a trace's included."""
    return not _EVENT_FIELDS.isdisjoint(as_object(value))


def unpack_document(value: Any) -> Iterable[Entry | Rejection] | None:
    """The records of a parsed, not yet masked JSON value. None where it is no trace."""
    export = None if is_event(value) else exports.from_document(value)
    return None if export is None else entries(export.rows, span_entry)


def unpack_binary(content: bytes) -> Iterable[Entry | Rejection] | None:
    """The records of an inflated protobuf or ZIP file. None where it is no trace."""
    export = exports.from_binary(content)
    return None if export is None else entries(export.rows, span_entry)


def unpack_request(request: ExportTraceServiceRequest) -> Iterable[Entry | Rejection]:
    return entries(otlp_spans.rows_from_protobuf(request), span_entry)


def unpack_json_request(request: dict[str, Any]) -> Iterable[Entry | Rejection]:
    """An export in another format is taken too. Anything else is reported, never dropped."""
    if export := exports.from_document(request):
        return entries(export.rows, span_entry)
    return [rejection(BadInput("has no resourceSpans"), request)] if request else []


def imported_as(experiment: str, stored: Iterable[Entry]) -> list[Entry]:
    """A note for each trace among these. Its spans stay as they are, and may be stored already."""
    times: dict[str, int] = {}
    for entry in stored:
        if entry.collection is Collection.SPANS and entry.key:
            times[entry.key] = max(entry.time or 0, times.get(entry.key, 0))  # so it expires last
    rows = (experiment_row(trace_id, experiment, time) for trace_id, time in times.items())
    return [replace(span_entry(row), counted=False) for row in rows]


def read_spans(body: bytes) -> list[Span]:
    """Quick, for an index: a model call's messages are read only if they may hold a tool's run."""
    row = _read_row(body)
    return Reader().read(row) if _may_hold_runs(body) else list(filter(None, [decode(row)]))


def read_trace(bodies: Iterable[bytes]) -> list[Span]:
    rows = sorted(map(_read_row, bodies), key=is_message, reverse=True)
    reader = Reader()
    spans = [span for row in rows for span in reader.read(row)]
    return list(Notes(spans).joined(spans))


def entries(
    items: Iterable[T | Rejection], entry: Callable[[T], Entry]
) -> Iterator[Entry | Rejection]:
    """A container's items as records. A bad one is rejected alone."""
    try:
        for item in items:
            if isinstance(item, Rejection):
                yield item
                continue
            try:
                yield entry(item)
            except BadInput as error:
                yield rejection(error, item.data)
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None


def span_entry(row: Row) -> Entry:
    body = _masked(row)
    if row.format == "otlp":  # valid by construction, and the one format that comes in floods
        start, trace_id = row.data["startTimeUnixNano"], row.trace_id
    else:
        span = decode(_read_row(body))
        start = span.start if span else row.context.get("start", 0)
        trace_id = clean_text(row.trace_id, "traceId")
    # A full copy is stored beside a partial one, since records are never updated.
    identity = ascii((row.trace_id, row.span_id, row.partial)).encode()
    counted = "start" not in row.context  # a sample's summary and messages are no spans
    return Entry(Collection.SPANS, start // 1_000_000 or None, body, trace_id, identity, counted)


def _masked(row: Row) -> bytes:
    try:
        body = msgspec.json.encode(row)
    except UnicodeEncodeError:
        return clean(portable(msgspec.to_builtins(row)))
    if is_clean(body):
        return body
    if row.format == "otlp" and len(body) < RECORD_BYTES // 2:  # masks are at most a little longer
        return _masked_by_attribute(row)
    return clean(msgspec.json.decode(body))


def _masked_by_attribute(row: Row) -> bytes:
    """One URL makes a span suspect. Masking only the texts that are is four times quicker."""
    texts, others = {}, {}
    for key, value in row.data["attributes"].items():
        if type(value) is str and is_clean(key.encode()):
            texts[key] = value if is_clean(value.encode()) else clean_text(value, key)
        else:
            others[key] = value
    rest = msgspec.json.encode(replace(row, data=row.data | {"attributes": others}))
    masked = _read_row(rest if is_clean(rest) else clean(msgspec.json.decode(rest)))
    masked.data["attributes"] |= texts
    return msgspec.json.encode(masked)
