"""Reads a file's next complete lines."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from formats.compression import gunzipped
from formats.framing import HOLE, peek_past_nuls
from formats.limits import MIB, RECORD_BYTES
from ingest.shipper.fingerprints import TAIL_BYTES, Position, digest, resume
from ingest.shipper.lines import FileKind, kind_of

BATCH_BYTES = MIB
BATCH_LINES = 5000  # under the number of bad lines at which the service refuses a whole body
LINE_BYTES = 4 * RECORD_BYTES  # of a longer line only the start is kept, for the quarantine
_HEAD_BYTES = 64 * 1024  # enough to tell what kind of file it is


class Line(NamedTuple):
    text: bytes  # without the NULs before it
    left_out: int  # bytes past `LINE_BYTES`


class Chunk(NamedTuple):
    kind: FileKind
    start: Position
    end: Position
    lines: list[Line]
    unfinished: bool  # half a line follows


def read_chunk(path: Path, known: Iterable[Position], is_final: Callable[[bytes], bool]) -> Chunk:
    """`is_final` is asked about a last line that has no line break.

    The file is closed on return: Windows would not let its writer delete or rename it.
    """
    with path.open("rb") as raw, gunzipped(raw) as file:
        kind = kind_of(path.name, peek_past_nuls(file, _HEAD_BYTES))
        start, tail = resume(file, kind.value, known)
        lines: list[Line] = []
        # The new tail is of the bytes as they were read, in case the file is rewritten meanwhile.
        read, offset, breaks, unfinished = bytearray(tail), start.offset, 0, False
        while offset - start.offset < BATCH_BYTES and len(lines) < BATCH_LINES:
            line, size, ending, at_hole = _read_line(file)
            whole = ending.endswith(b"\n")
            if not (whole or at_hole or (line.text.strip() and is_final(line.text))):
                unfinished = bool(line.text.strip())
                break
            lines.append(line)
            read += ending
            offset += size
            if not whole:
                break  # what follows a hole has the same line number, so it starts a new chunk
            breaks += 1
    end = Position(start.head, digest(bytes(read[-TAIL_BYTES:])), offset, start.lines + breaks)
    return Chunk(kind, start, end, lines, unfinished)


def _read_line(file: BinaryIO) -> tuple[Line, int, bytes, bool]:
    """With its size in the file, its last bytes, and whether it ends at a hole.

    Neither an endless line nor an endless hole is ever in memory.
    """
    text, length, size, ending = b"", 0, 0, b""
    while part := file.readline(LINE_BYTES):
        own = part if length else part.lstrip(b"\0")
        if at_hole := (hole := own.find(HOLE)) >= 0:
            part, own = part[: len(part) - len(own) + hole], own[:hole]
        text += own[: LINE_BYTES - len(text)]
        length, size = length + len(own), size + len(part)
        ending = ending[-TAIL_BYTES:] + part
        if at_hole or part.endswith(b"\n"):
            return Line(text, length - len(text)), size, ending, at_hole
    return Line(text, length - len(text)), size, ending, False
