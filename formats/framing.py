"""Cuts a stream into JSON values: JSON Lines, arrays and pretty-printed documents alike.

Values are not judged here. A broken line, or a broken document whole, is passed on as it is, for a
decoder to reject.
"""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO
from itertools import islice, repeat
from typing import BinaryIO, NamedTuple, cast

import msgspec

from formats.cleaning import NOT_UTF8, is_bracket_bomb
from formats.errors import BadInput, TooLarge
from formats.limits import BODY_BYTES, DOCUMENT_BYTES, MIB

Value = tuple[int, bytes]  # the line that it starts on, and its text

HEAD_BYTES = 2 * MIB  # room for the longest record and the start of the next
_BLOCK_BYTES = MIB
_BATCH_VALUES = 5000
ZIP_MAGIC = b"PK\x03\x04"
# NULs that a truncation or a power cut left. Text has fewer in a row, even in UTF-32.
HOLE = b"\0" * 8

_HOLES = re.compile(HOLE + b"+")
# It may follow a log's time stamp. Such lines are refused, but each by itself.
_WHOLE_LINE_OBJECT = re.compile(
    rb'^(?:[0-9]{4}-[^\r\n{]{0,80})?\{ ?"[^\r\n]*\}[ \t\r]*$', re.MULTILINE
)
_ARRAY_START = re.compile(rb"\s*\[\s*\{")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_scan = json.JSONDecoder(object_pairs_hook=bool).raw_decode  # keeps no object in memory


def without_bom(text: bytes) -> bytes:
    """Windows starts a file with one, and files that were joined have it on later lines too."""
    return text.removeprefix(BOM_UTF8)


def peek(stream: BinaryIO, size: int = HEAD_BYTES) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def peek_past_nuls(stream: BinaryIO, size: int = HEAD_BYTES) -> bytes:
    """A writer that outlives a truncation leaves NULs where the old content was."""
    while (head := stream.read(size)) and head == bytes(len(head)):
        pass
    head = head.lstrip(b"\0")
    head += stream.read(size - len(head))
    stream.seek(0)
    return head


def is_binary(stream: BinaryIO) -> bool:
    """A ZIP archive, or an OTLP message, whose first field's tag is a line feed."""
    head = peek(stream, 1024)
    return head.startswith(ZIP_MAGIC) or (head.startswith(b"\n") and b"\x12" in head)


def read_document(stream: BinaryIO) -> bytes:
    """The whole stream. It is measured first, so that an oversized one is never in memory."""
    stream.seek(DOCUMENT_BYTES)
    if stream.read(1):
        raise TooLarge(
            f"is a single document of over {DOCUMENT_BYTES // MIB} MiB; "
            "export it as JSON Lines, which may be of any size"
        )
    stream.seek(0)
    return without_bom(stream.read())


def batches(stream: BinaryIO) -> Iterator[list[Value]]:
    """The values of a seekable stream, a few thousand at a time. An array gives its elements."""
    if is_json_lines(stream):
        for block in blocks(stream):
            yield from block.batches()
    else:
        yield from _in_batches(_document(read_document(stream)))


def is_json_lines(stream: BinaryIO) -> bool:
    """Or else one document. Raises `BadInput` where it is in another encoding than UTF-8."""
    head = peek_past_nuls(stream)
    if 0 in head:
        head = _HOLES.sub(b"\n", head)
    if not json.detect_encoding(head).startswith("utf-8"):
        raise BadInput(NOT_UTF8)
    # Where the head cuts a line, it may do so just after a closing brace.
    lines = head.rpartition(b"\n")[0] if len(head) == HEAD_BYTES else head
    head, lines = without_bom(head), without_bom(lines)
    return bool(_WHOLE_LINE_OBJECT.search(lines)) and not _ARRAY_START.match(head)


class Block(NamedTuple):
    """Whole lines of JSON Lines."""

    first_line: int
    text: bytes

    def batches(self) -> Iterator[list[Value]]:
        stream, first_line = BytesIO(self.text), self.first_line
        while lines := stream.readlines(_BLOCK_BYTES):
            values: Iterator[Value] = enumerate(map(bytes.rstrip, lines), first_line)
            if 0 in self.text:
                values = _tidied(_between_holes(values))
            elif not all(map(bytes.startswith, lines, repeat(b"{"))):
                values = _tidied(values)
            yield from _in_batches(values)
            first_line += len(lines)


def blocks(stream: BinaryIO, size: int | None = None) -> Iterator[Block]:
    first_line, text = 1, b""
    while start := stream.read(size or _BLOCK_BYTES):
        if text:  # counted only once more follows, since most posts are one block
            first_line += text.count(b"\n") + (not text.endswith((b"\n", HOLE)))
        text = start if start.endswith(HOLE) else start + _rest_of_line(stream)
        yield Block(first_line, text)


def _between_holes(values: Iterator[Value]) -> Iterator[Value]:
    for number, line in values:
        yield from ((number, piece.strip(b"\0").rstrip()) for piece in _HOLES.split(line))


def _tidied(values: Iterator[Value]) -> Iterator[Value]:
    for number, line in values:
        if _ARRAY_START.match(line):
            yield from ((number, text) for _, text in _document(line))
        elif line := without_bom(line).lstrip():
            yield number, line


def _in_batches(values: Iterator[Value]) -> Iterator[list[Value]]:
    while batch := list(islice(values, _BATCH_VALUES)):
        yield batch


def _rest_of_line(stream: BinaryIO) -> bytes:
    """Of an endless line, only enough for a decoder to see that it is past the limit."""
    kept = skipped = stream.readline(BODY_BYTES + 1)
    while skipped and not skipped.endswith((b"\n", HOLE)):
        skipped = stream.readline(_BLOCK_BYTES)
    return kept


def _document(raw: bytes) -> Iterator[Value]:
    if is_bracket_bomb(raw):
        yield 1, raw
        return
    # Bytes that are not UTF-8 pass through, so that only the records that hold them are rejected.
    text = raw.decode("utf-8", "surrogateescape")
    one_line = "\n" not in text.strip()
    line, counted = 1, 0
    for position, (start, end) in enumerate(_bounds(text), 1):
        line += text.count("\n", counted, start)
        counted = start
        value = text[start:end].encode("utf-8", "surrogateescape")
        # In an array on one line, the position says more than "line 1".
        yield position if one_line else line, compact(value)


def _bounds(text: str) -> Iterator[tuple[int, int]]:
    """Of each document, or of an array's elements. A broken one takes all that follows with it."""
    start = _skip(text, 0)
    while start < len(text):
        try:
            end = _scan(text, start)[1]
        except (ValueError, RecursionError):
            yield start, len(text)
            return
        if text[start] == "[":
            element = _skip(text, start + 1)
            while element < end - 1:
                yield element, (after := _scan(text, element)[1])
                element = _skip(text, after)
        else:
            yield start, end
        start = _skip(text, end)


def _skip(text: str, position: int) -> int:
    return cast(re.Match[str], _BETWEEN_VALUES.match(text, position)).end()


def compact(raw: bytes) -> bytes:
    """Without white space, so that how a record was laid out does not make it a new one."""
    try:
        return msgspec.json.format(raw, indent=-1)
    except (msgspec.DecodeError, RecursionError):
        return raw
