"""Undoes gzip, zstd, and the length prefixes of the OpenTelemetry Collector's file exporter."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, cast

from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# A length of four bytes, then the start of an OTLP message: protobuf, JSON or zstd.
_PREFIXED = re.compile(rb'(?!\0{4})[\0-\x08]...(?:\n|\{"|' + re.escape(ZSTD_MAGIC) + b")", re.S)


def may_be_compressed(head: bytes) -> bool:
    return head.startswith((GZIP_MAGIC, ZSTD_MAGIC)) or bool(_PREFIXED.match(head))


@contextmanager
def inflated(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The content of a seekable stream, however it is packed."""
    with _unzstd(stream) as outer, gunzipped(outer) as content:
        is_prefixed = _PREFIXED.match(_head(content))
        yield cast(BinaryIO, io.BufferedReader(_Unprefixed(content))) if is_prefixed else content


@contextmanager
def gunzipped(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The content of a seekable stream that may be gzipped."""
    try:
        packed = _head(stream).startswith(GZIP_MAGIC)
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if packed else stream
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"is a damaged or unfinished gzip file: {error}") from None


@contextmanager
def _unzstd(stream: BinaryIO) -> Iterator[BinaryIO]:
    if not _head(stream).startswith(ZSTD_MAGIC):
        yield stream
        return
    from backports import zstd  # not in the shipper's own distribution, which never comes here

    try:
        yield cast(BinaryIO, zstd.ZstdFile(stream))
    except (EOFError, zstd.ZstdError) as error:
        raise BadInput(f"is a damaged or unfinished zstd file: {error}") from None


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(8)
    stream.seek(0)
    return head


def _messages(stream: BinaryIO) -> Iterator[bytes]:
    """As JSON Lines, or as one protobuf message, which is what several in a row amount to."""
    while prefix := stream.read(4):
        if (size := int.from_bytes(prefix)) > DOCUMENT_BYTES:
            raise TooLarge(f"has a length-prefixed message of over {DOCUMENT_BYTES // MIB} MiB")
        if len(message := stream.read(size)) < size or len(prefix) < 4:
            raise BadInput("is cut short in the middle of a length-prefixed message")
        with _unzstd(io.BytesIO(message)) as content:
            is_json = _head(content).startswith(b"{")
            yield from iter(partial(content.read, MIB), b"")
        if is_json:
            yield b"\n"


class _Unprefixed(io.RawIOBase):
    """The messages as one stream. Like a gzip file, it seeks backwards by starting again."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._restart()

    def _restart(self) -> None:
        self._stream.seek(0)
        self._pieces = _messages(self._stream)
        self._rest, self._position = memoryview(b""), 0

    def _take(self, most: int) -> memoryview:
        rest = self._rest or memoryview(next(self._pieces, b""))
        taken, self._rest = rest[:most], rest[most:]
        self._position += len(taken)
        return taken

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        taken = self._take(len(buffer))
        buffer[: len(taken)] = taken
        return len(taken)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            raise io.UnsupportedOperation("the end of packed content is not known")
        target = offset + (self._position if whence == io.SEEK_CUR else 0)
        if target < self._position:
            self._restart()
        while self._position < target and self._take(target - self._position):
            pass
        return self._position
