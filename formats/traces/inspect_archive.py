"""Inspect AI's `.eval` files: ZIP archives whose members are zstd or deflate."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import zstandard

from formats.cleaning import load
from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB

_STORED, _DEFLATE, _ZSTANDARD = 0, 8, 93
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends in the lengths of the name and the extra field


class EvalArchive:
    def __init__(self, content: bytes) -> None:
        self._content = memoryview(content)
        with _reading():
            # A member that was written again supersedes its earlier copy.
            self._members = {m.filename: m for m in ZipFile(BytesIO(content)).infolist()}
        if sum(member.file_size for member in self._members.values()) > DOCUMENT_BYTES:
            raise TooLarge(f"is an archive that inflates past {DOCUMENT_BYTES // MIB} MiB")
        self._samples = [
            name for name in self._members if name.startswith("samples/") and name.endswith(".json")
        ]
        if not self._samples:
            raise BadInput("is a ZIP archive without samples/*.json, so no Inspect log to read")

    @property
    def unfinished(self) -> bool:
        """Inspect writes the journal first and the header last."""
        return "_journal/start.json" in self._members and "header.json" not in self._members

    def header(self) -> Any:
        names = [name for name in ("header.json", "_journal/start.json") if name in self._members]
        return self._load(names[0]) if names else None

    def samples(self) -> Iterator[Any]:
        return map(self._load, self._samples)

    def _load(self, name: str) -> Any:
        with _reading():
            content = self._inflate(self._members[name])
        try:
            return load(content)
        except BadInput as error:
            raise BadInput(f"has a member {name!r} that {error}") from None

    def _inflate(self, member: ZipInfo) -> bytes:
        lengths = _LOCAL_HEADER.unpack_from(self._content, member.header_offset)
        start = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
        packed = self._content[start : start + member.compress_size]
        most = member.file_size + 1  # the stated size passed the limit, but it may be a lie
        if member.compress_type == _ZSTANDARD:
            frames = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            content = frames.read(most)
        elif member.compress_type == _DEFLATE:
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, most)
        elif member.compress_type == _STORED:
            content = bytes(packed[:most])
        else:
            raise BadZipFile(f"compression method {member.compress_type} is not zstd or deflate")
        if len(content) != member.file_size or zlib.crc32(content) != member.CRC:
            raise BadZipFile(f"{member.filename!r} does not have its stated size and checksum")
        return content


@contextmanager
def _reading() -> Iterator[None]:
    damage = (BadZipFile, NotImplementedError, OverflowError, ValueError)
    try:
        yield
    except (*damage, struct.error, zlib.error, zstandard.ZstdError) as error:
        raise BadInput(f"is a damaged or unfinished ZIP archive: {error}") from None
