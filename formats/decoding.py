"""The one path from JSON values to records, whichever source they came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import BinaryIO

from formats import framing, withheld
from formats.cleaning import are_clean, check_size, clean, load
from formats.errors import BadInput, TooLarge
from formats.limits import BODY_BYTES, MIB
from formats.producers import Check, checks_for, event_entry
from formats.records import Collection, Decoded, Entry, Rejection
from formats.traces.records import unpack_binary, unpack_document
from formats.typeagent.otlp_logs import unpack_logs
from formats.typeagent.replay_records import unpack_replays
from formats.typeagent.scans import unpack_scan, unpack_scan_file

# Each answers None for a value that is not its kind of container.
_CONTAINERS = (unpack_logs, unpack_scan, unpack_replays, unpack_document)
_BINARY_CONTAINERS = (unpack_logs, unpack_binary)
_CRI_PREFIX = re.compile(rb"[0-9]{4}-\S+ std(?:out|err) [FP] ")
_UNWRAP = "Send the bare lines, as `docker logs` and `kubectl logs` print them"


def decode_stream(stream: BinaryIO) -> Iterator[Decoded]:
    """Raises `BadInput` where the stream as a whole cannot be read."""
    if (scan := unpack_scan_file(stream)) is not None:
        yield Decoded().add(scan, 1)
        return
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
    decoded, raws = Decoded(), [raw for _, raw in values]
    checks, cleanliness = checks_for(raws), list(are_clean(raws))
    if all(cleanliness) and (entries := _plain_events(raws, checks[0])):
        return Decoded(entries)
    for (line, raw), is_clean in zip(values, cleanliness, strict=True):
        tries = (_plain_events([raw], check) for check in checks if is_clean)
        plain = next(filter(None, tries), None)
        try:
            decoded.add(plain or _anything_else(raw), line)
        except BadInput as error:
            decoded.rejections.append(Rejection(str(error), raw, line))
    return decoded


def _plain_events(raws: Sequence[bytes], check: Check) -> list[Entry] | None:
    """The hot path: valid events of one format, with nothing to mask or mend, keep their bytes."""
    try:
        times = list(map(check, raws))
    except BadInput:
        return None
    if None in times:
        return None
    bodies = [raw if raw.find(b'": ', 0, 32) < 0 else framing.compact(raw) for raw in raws]
    return list(map(Entry, repeat(Collection.EVENTS), times, bodies))


def _anything_else(raw: bytes) -> Iterable[Entry | Rejection]:
    try:
        value = load(raw)
    except BadInput:
        if reason := withheld.reason(raw):
            raise BadInput(reason) from None
        if _CRI_PREFIX.match(raw):
            raise BadInput(
                f"has the prefix of a container's CRI log before it. {_UNWRAP}"
            ) from None
        if len(raw) > BODY_BYTES and b"\n" not in raw:
            raise TooLarge(f"is too large: a line may have {BODY_BYTES // MIB} MiB") from None
        raise
    if isinstance(value, dict) and isinstance(value.get("log"), str) and "stream" in value:
        raise BadInput(f"is wrapped by Docker's json-file log, in `log`. {_UNWRAP}")
    for unpack in _CONTAINERS:
        if (items := unpack(value)) is not None:
            return items
    check_size(raw, value)  # before cleaning, which is slow
    return [event_entry(clean(value))]
