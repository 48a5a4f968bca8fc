"""Finds the documents that were not pulled yet, without a list of all those that were.

A source's ids are cut into chunks, and a digest of each pulled chunk is remembered. An id's
own hash says whether a chunk ends there, so a late or deleted document disturbs only its own.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

_MEAN_LENGTH = 1024


class Chunk(NamedTuple):
    digest: int
    unread: list[Any]  # the ids that no known digest covers


def chunks(ids: Iterable[Any], known: Container[int]) -> Iterator[Chunk]:
    digest, unread = 0, []
    for id_ in ids:
        text = repr(id_).encode()
        digest = xxh3_64_intdigest(text, seed=digest)
        unread.append(id_)
        if digest in known:  # also where a chunk has only grown since
            unread = []
        if xxh3_64_intdigest(text) % _MEAN_LENGTH == 0:
            yield Chunk(digest, unread)
            digest, unread = 0, []
    if digest:
        yield Chunk(digest, unread)
