"""The one path from JSON values to records, whichever door they came in by."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from formats import framing
from formats.cleaning import are_clean, check_size, clean, load
from formats.errors import BadInput, TooLarge
from formats.limits import BODY_BYTES, MIB
from formats.records import Collection, Decoded, Entry, Rejection
from formats.traces.records import unpack_binary, unpack_document
from formats.typeagent.events import parse_event
from formats.typeagent.otlp_logs import unpack_logs, unpack_logs_protobuf
from formats.typeagent.scans import unpack_survey

# Each answers None for a value that is not its kind of container.
_CONTAINERS = (unpack_logs, unpack_survey, unpack_document)
_BINARY_CONTAINERS = (unpack_logs_protobuf, unpack_binary)
_EVENTS = Collection.EVENTS  # looking up an enum's member is slow before Python 3.12


def decode_stream(stream: BinaryIO) -> Iterator[Decoded]:
    """Raises `BadInput` where the stream as a whole cannot be read."""
    if framing.is_binary(stream):
        content = framing.read_document(stream)
        for unpack in _BINARY_CONTAINERS:
            if (items := unpack(content)) is not None:
                yield Decoded().add(items)
                return
        stream.seek(0)
    yield from map(decode_values, framing.batches(stream))


def decode_block(block: framing.Block) -> Iterator[Decoded]:
    return map(decode_values, block.batches())


def decode_values(values: Sequence[framing.Value]) -> Decoded:
    decoded = Decoded()
    for (line, raw), is_clean in zip(values, are_clean([raw for _, raw in values]), strict=True):
        if is_clean and (entry := _plain_event(raw)):
            decoded.entries.append(entry)
            continue
        try:
            decoded.add(_anything_else(raw), line)
        except BadInput as error:
            decoded.rejections.append(Rejection(str(error), raw, line))
    return decoded


def _plain_event(raw: bytes) -> Entry | None:
    """The hot path: a valid event with nothing to mask or mend keeps its own bytes."""
    try:
        time = parse_event(raw).time
    except BadInput:
        return None
    spaced = raw.find(b'": ', 0, 32) > 0
    return Entry(_EVENTS, time, framing.compact(raw) if spaced else raw)


def _anything_else(raw: bytes) -> Iterable[Entry | Rejection]:
    try:
        value = load(raw)
    except BadInput:
        if len(raw) > BODY_BYTES and b"\n" not in raw:
            raise TooLarge(f"is too large: a line may have {BODY_BYTES // MIB} MiB") from None
        raise
    for unpack in _CONTAINERS:
        if (items := unpack(value)) is not None:
            return items
    check_size(raw, value)  # before cleaning, which is slow
    body = clean(value)
    return [Entry(_EVENTS, parse_event(body).time, body)]
