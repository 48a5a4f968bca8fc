"""Recognises a file by its content, since rotation changes names and inodes are used again."""

import os
from collections.abc import Iterable
from typing import BinaryIO

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

_HEAD_BYTES = 4096
# About a hundred events, each with its own time and request id.
TAIL_BYTES = 64 * 1024


class Position(Struct, frozen=True):
    """A place after a line. It holds in any file that has the same content up to there."""

    head: str  # digest of the first line
    tail: str  # digest of the bytes just before the place
    offset: int = 0
    lines: int = 0


def digest(content: bytes) -> str:
    return xxh3_64_hexdigest(content)


def resume(file: BinaryIO, kind: bytes, known: Iterable[Position]) -> tuple[Position, bytes]:
    """Seeks to the furthest known position that holds, or to the start. Gives it and its tail.

    A position reached in one kind of file means nothing in another, which ships other lines.
    """
    head = digest(kind + file.readline(_HEAD_BYTES))
    alike = {position for position in known if position.head == head}
    for position in sorted(alike, key=lambda position: -position.offset):
        size = min(position.offset, TAIL_BYTES)
        file.seek(position.offset - size)
        if digest(tail := file.read(size)) == position.tail and _ends_line(file, tail):
            return position, tail
    file.seek(0)
    return Position(head, digest(b"")), b""


def _ends_line(file: BinaryIO, tail: bytes) -> bool:
    """A line that was sent without its end, and has grown since, must be read again whole."""
    if tail.endswith(b"\n"):
        return True
    following = file.read(1)
    file.seek(-len(following), os.SEEK_CUR)
    return following in (b"", b"\0")
