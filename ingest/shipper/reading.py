"""Reads a file's next complete lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from formats.cleaning import NOT_UTF8
from formats.errors import BadInput
from formats.framing import inflated, peek
from formats.limits import MIB, RECORD_BYTES
from ingest.shipper.finding import holds_collisions
from ingest.shipper.fingerprints import TAIL_BYTES, Position, digest, resume

BATCH_BYTES = MIB
BATCH_LINES = 5000  # under the number of bad lines at which the service refuses a whole body
LINE_BYTES = 4 * RECORD_BYTES  # of a longer line only the start is kept, for the quarantine


class Chunk(NamedTuple):
    start: Position
    end: Position
    lines: list[bytes]
    unfinished: bool  # half a line follows


def read_chunk(path: Path, known: Iterable[Position]) -> Chunk:
    """The file is closed on return: Windows would not let TypeAgent delete or rename it."""
    with path.open("rb") as raw, inflated(raw) as file:
        # A writer that outlives a truncation leaves NULs where the old content was.
        start_of_text = peek(file, 4096).lstrip(b"\0")
        if holds_collisions(path) and not json.detect_encoding(start_of_text).startswith("utf-8"):
            raise BadInput(NOT_UTF8)
        start, tail = resume(file, b"collisions" if holds_collisions(path) else b"log", known)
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
    return Chunk(start, end, lines, unfinished)


def _read_line(file: BinaryIO) -> tuple[bytes, int, bytes]:
    """Its start, its size and its end, so that an endless line is never in memory."""
    start = part = ending = file.readline(LINE_BYTES)
    size = len(start)
    while len(part) == LINE_BYTES and not part.endswith(b"\n"):
        part = file.readline(LINE_BYTES)
        size += len(part)
        ending = ending[-TAIL_BYTES:] + part
    return start, size, ending
