"""Inspect AI's `.eval` files: ZIP archives whose members are zstd or deflate."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from backports.zstd import ZstdError, ZstdFile

from formats.cleaning import load
from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB

_ZIP_ZSTANDARD = 93


class EvalArchive:
    def __init__(self, content: bytes) -> None:
        with _reading():
            self._archive = ZipFile(BytesIO(content))
        # A member that was written again supersedes its earlier copy.
        self._members = {member.filename: member for member in self._archive.infolist()}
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
        """No more than its stated size, which passed the limit, but may be a lie."""
        if member.compress_type in (ZIP_STORED, ZIP_DEFLATED):
            return self._archive.open(member).read(member.file_size)
        if member.compress_type != _ZIP_ZSTANDARD:
            raise BadZipFile(f"compression method {member.compress_type} is not zstd or deflate")
        # Inspect may write several frames, and any `zipfile` that knows zstd stops after the first.
        packed = ZipInfo(member.filename)
        packed.header_offset = member.header_offset
        packed.file_size = packed.compress_size = member.compress_size
        content = ZstdFile(self._archive.open(packed)).read(member.file_size)
        if zlib.crc32(content) != member.CRC:
            raise BadZipFile(f"{member.filename!r} does not have its stated size and checksum")
        return content


@contextmanager
def _reading() -> Iterator[None]:
    # The last is for a password.
    damage = (BadZipFile, EOFError, OSError, OverflowError, ValueError, RuntimeError)
    try:
        yield
    except (*damage, zlib.error, ZstdError) as error:
        raise BadInput(f"is a damaged or unfinished ZIP archive: {error}") from None
