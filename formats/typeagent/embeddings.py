"""TypeAgent's cache of the vectors behind a similarity scan, `embeddings.json`."""

import struct
from collections import Counter
from math import hypot
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from formats.cleaning import check_size, load
from formats.errors import BadInput
from formats.typeagent.scan_records import Head, Items, ScanKind, entries_of

_AGAIN = "Delete the file from the TypeAgent profile, and scan again"


class Vector(Struct, array_like=True):
    key: Annotated[str, Meta(pattern=r"\A[A-Za-z]{1,40}:[0-9a-f]{16}\Z")]
    values: bytes  # little-endian float32, of unit length


EMBEDDINGS = ScanKind("cache of vectors", "embeddings", Head, Vector, "vector")


def unpack_embeddings(text: bytes) -> Items:
    """All of it or none, since a cache with one bad vector cannot be trusted for the others."""
    vectors = [_vector(position, row) for position, row in enumerate(load(text))]
    lengths = Counter(len(each.values) // 4 for each in vectors)
    if len(lengths) > 1:
        usual = min(lengths)
        position = next(n for n, each in enumerate(vectors) if len(each.values) // 4 != usual)
        raise BadInput(
            f"its vectors differ in length: [{position}] has "
            f"{len(vectors[position].values) // 4:,} numbers, and others have {usual:,}. "
            f"TypeAgent can write that when it saves a cache that it had loaded. {_AGAIN}"
        )
    bodies = []
    for position, vector in enumerate(vectors):
        length = hypot(*struct.unpack(f"<{len(vector.values) // 4}f", vector.values))
        if not 0.99 < length < 1.01:
            raise BadInput(f"[{position}] has the length {length:.3g}, not 1. {_AGAIN}")
        check_size(body := msgspec.json.encode(vector), None)
        bodies.append(body)
    return entries_of(EMBEDDINGS, {}, sorted(bodies))


def _vector(position: int, row: Any) -> Vector:
    try:
        vector = msgspec.convert(row, Vector)
    except ValueError:
        raise BadInput(f'[{position}]: expected ["<vector key>:<hash>", "<base64>"]') from None
    if len(vector.values) % 4:
        raise BadInput(f"[{position}] is cut short: it is no whole number of float32. {_AGAIN}")
    return vector
