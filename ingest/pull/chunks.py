"""Finds the documents that were not pulled yet, without a list of all those that were.

A source's ids are cut into stretches, and a digest of each pulled stretch is remembered. An id's
own hash says whether a stretch ends there, so a late or deleted document disturbs only its own.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

_MEAN_LENGTH = 1024


class Stretch(NamedTuple):
    digest: int
    unread: list[Any]  # the ids that no known digest covers


def stretches(ids: Iterable[Any], known: Container[int]) -> Iterator[Stretch]:
    digest, unread = 0, []
    for id_ in ids:
        text = repr(id_).encode()
        digest = xxh3_64_intdigest(text, seed=digest)
        unread.append(id_)
        if digest in known:  # also where a stretch has only grown since
            unread = []
        if xxh3_64_intdigest(text) % _MEAN_LENGTH == 0:
            yield Stretch(digest, unread)
            digest, unread = 0, []
    if digest:
        yield Stretch(digest, unread)
