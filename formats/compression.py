"""Undoes gzip, zstd, and the length prefixes of the OpenTelemetry Collector's file exporter."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, cast

from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# A length of four bytes, then the start of an OTLP message: protobuf, JSON or zstd.
_PREFIXED = re.compile(rb'(?!\0{4})[\0-\x08]...(?:\n|\{"|' + re.escape(ZSTD_MAGIC) + b")", re.S)
# zstd cannot be told how much to put out, and this much may inflate to 32 MiB.
_ZSTD_STEP = 1024


def may_be_compressed(head: bytes) -> bool:
    return head.startswith((GZIP_MAGIC, ZSTD_MAGIC)) or bool(_PREFIXED.match(head))


@contextmanager
def inflated(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The content of a seekable stream, however it is packed."""
    if _head(stream).startswith(ZSTD_MAGIC):
        stream = _replayed(_zstd, stream)
    with gunzipped(stream) as content:
        yield _replayed(_messages, content) if _PREFIXED.match(_head(content)) else content


@contextmanager
def gunzipped(stream: BinaryIO) -> Iterator[BinaryIO]:
    """The content of a seekable stream that may be gzipped."""
    try:
        packed = _head(stream).startswith(GZIP_MAGIC)
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if packed else stream
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"is a damaged or unfinished gzip file: {error}") from None


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(8)
    stream.seek(0)
    return head


def _zstd(stream: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, since zstandard's own reader takes a file that is cut short for whole."""
    import zstandard  # too large for the shipper's own distribution, which never comes here

    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    try:
        for packed in iter(partial(stream.read, _ZSTD_STEP), b""):
            while packed:
                if frame.eof:
                    frame = decompressor.decompressobj()
                yield frame.decompress(packed)
                packed = frame.unused_data
        if not frame.eof:
            raise zstandard.ZstdError("it ends in the middle of a frame")
    except zstandard.ZstdError as error:
        raise BadInput(f"is a damaged or unfinished zstd file: {error}") from None


def _messages(stream: BinaryIO) -> Iterator[bytes]:
    """As JSON Lines, or as one protobuf message, which is what several in a row amount to."""
    while prefix := stream.read(4):
        if (size := int.from_bytes(prefix)) > DOCUMENT_BYTES:
            raise TooLarge(f"has a length-prefixed message of over {DOCUMENT_BYTES // MIB} MiB")
        if len(message := stream.read(size)) < size or len(prefix) < 4:
            raise BadInput("is cut short in the middle of a length-prefixed message")
        start = b""
        for piece in _zstd(io.BytesIO(message)) if message.startswith(ZSTD_MAGIC) else [message]:
            start = start or piece[:1]
            yield piece
        if start == b"{":
            yield b"\n"


def _replayed(unpack: Callable[[BinaryIO], Iterator[bytes]], stream: BinaryIO) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Replay(unpack, stream)))


class _Replay(io.RawIOBase):
    """Unpacked pieces as a stream. Like a gzip file, it seeks backwards by starting again."""

    def __init__(self, unpack: Callable[[BinaryIO], Iterator[bytes]], stream: BinaryIO) -> None:
        self._unpack, self._stream = unpack, stream
        self._restart()

    def _restart(self) -> None:
        self._stream.seek(0)
        self._pieces = filter(None, self._unpack(self._stream))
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
