"""Reads a file's next complete lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from formats.framing import inflated, peek
from formats.limits import MIB, RECORD_BYTES
from ingest.shipper.fingerprints import TAIL_BYTES, Position, digest, resume
from ingest.shipper.lines import FileKind, kind_of

BATCH_BYTES = MIB
BATCH_LINES = 5000  # under the number of bad lines at which the service refuses a whole body
LINE_BYTES = 4 * RECORD_BYTES  # of a longer line only the start is kept, for the quarantine
_HEAD_BYTES = 64 * 1024  # enough to tell what kind of file it is


class Chunk(NamedTuple):
    kind: FileKind
    start: Position
    end: Position
    lines: list[bytes]
    unfinished: bool  # half a line follows


def read_chunk(path: Path, known: Iterable[Position]) -> Chunk:
    """The file is closed on return: Windows would not let its writer delete or rename it."""
    with path.open("rb") as raw, inflated(raw) as file:
        kind = kind_of(path.name, peek(file, _HEAD_BYTES))
        start, tail = resume(file, kind.value, known)
        lines: list[bytes] = []
        # The new tail is of the bytes as they were read, in case the file is rewritten meanwhile.
        read, offset, unfinished = bytearray(tail), start.offset, False
        while offset - start.offset < BATCH_BYTES and len(lines) < BATCH_LINES:
            line, size, ending = _read_line(file)
            if not ending.endswith(b"\n"):
                unfinished = bool(line.strip())
                break
            lines.append(line)
            read += ending
            offset += size
    end = Position(start.head, digest(bytes(read[-TAIL_BYTES:])), offset, start.lines + len(lines))
    return Chunk(kind, start, end, lines, unfinished)


def _read_line(file: BinaryIO) -> tuple[bytes, int, bytes]:
    """Its start, its size and its end, so that an endless line is never in memory."""
    start = part = ending = file.readline(LINE_BYTES)
    size = len(start)
    while len(part) == LINE_BYTES and not part.endswith(b"\n"):
        part = file.readline(LINE_BYTES)
        size += len(part)
        ending = ending[-TAIL_BYTES:] + part
    return start, size, ending
