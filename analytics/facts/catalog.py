"""What the facts folder holds.

A partition is a day's events, part of a busy day's, or several quiet days'. The events of one
request all go where its first one went, so each partition can be merged and joined on its own.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import polars as pl
from msgspec import Struct

from analytics.facts.merging import COLLISIONS
from analytics.facts.raw_events import RAW_EVENTS
from analytics.facts.requests import COLLIDING, REQUESTS
from formats import columns

VERSION = 6 + columns.VERSION  # raise it whenever a table would come out differently

SCHEMAS = {
    table: pl.Schema({**own, "partition": pl.UInt32()})
    for table, own in {
        "raw_events": RAW_EVENTS,
        "collisions": COLLISIONS,
        "requests": REQUESTS,
        "colliding": COLLIDING,
    }.items()
}


class Partition(Struct, array_like=True):
    number: int
    day: int  # that it was opened for
    rows: int = 0
    first: int = 2**62  # the times of its rows lie between these
    last: int = 0
    files: dict[str, list[str]] = {}  # by table
    attribution: int = 0  # the fingerprint of the settings that its requests were given

    def label(self, table: str) -> str:
        return f"{table}.{date(1970, 1, 1) + timedelta(self.day)}"


class IndexFile(Struct, array_like=True):
    name: str
    entries: int
    last_partition: int


class Catalog(Struct):
    cursor: str | None = None
    erasures: str | None = None  # the store's erasure version when these facts began
    expired_before: int = 0
    partitions: dict[int, Partition] = {}
    next_partition: int = 0  # a number is never used again, since the index may still have it
    index: list[IndexFile] = []
    observations: list[str] = []
    revision: str = ""  # changes whenever the tables do

    def all_files(self) -> Iterator[str]:
        yield from self.observations
        yield from (each.name for each in self.index)
        for table in SCHEMAS:
            yield from files_of(self.partitions.values(), table)


def files_of(partitions: Iterable[Partition], table: str) -> list[str]:
    return [name for partition in partitions for name in partition.files.get(table, ())]
