"""What the facts folder holds, and which partition a new row goes to.

A partition is a day's events, or part of a busy day's. The events of one request all go where its
first one went, even past midnight, so each partition can be merged and joined on its own.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import polars as pl
from msgspec import Struct

from analytics.facts.merging import COLLISIONS
from analytics.facts.people import Meeting, People
from analytics.facts.raw_events import COPIES
from analytics.facts.requests import COLLIDING, REQUESTS
from analytics.facts.streams import MARKS, day

VERSION = 3  # raise it whenever a table would come out differently; the facts then rebuild

SCHEMAS = {
    table: pl.Schema({**columns, "partition": pl.UInt32()})
    for table, columns in {
        "copies": COPIES,
        "collisions": COLLISIONS,
        "requests": REQUESTS,
        "colliding": COLLIDING,
        "marks": MARKS,
    }.items()
}

# A refresh redoes whole partitions, so this bounds both its time and its memory.
PARTITION_ROWS = 50_000


class Partition(Struct):
    number: int
    day: int
    rows: int = 0
    first: int = 2**62  # the times of its rows lie between these
    last: int = 0
    files: dict[str, list[str]] = {}  # by table
    meetings: list[Meeting] = []

    def label(self, table: str) -> str:
        return f"{table}.{date(1970, 1, 1) + timedelta(self.day)}"


class Catalog(Struct):
    cursor: str | None = None
    erasures: str | None = None  # the store's erasure mark when these facts began
    partitions: list[Partition] = []
    turns: list[str] = []
    revision: str = ""  # changes whenever the tables do

    def all_files(self) -> Iterator[str]:
        yield from self.turns
        for table in SCHEMAS:
            yield from files_of(self.partitions, table)

    def people(self) -> People:
        return People.from_meetings(met for each in self.partitions for met in each.meetings)

    def place(self, new: pl.DataFrame, known: pl.LazyFrame) -> pl.DataFrame:
        """Adds the `partition` column. `known` has that of each affinity already placed."""
        arrivals = new.group_by("affinity").agg(pl.min("time"), rows=pl.len())
        placed = known.join(arrivals.lazy(), on="affinity", how="semi").unique().collect()
        unplaced = arrivals.join(placed, on="affinity", how="anti").sort("time")
        by_day = unplaced.with_columns(day=day()).partition_by("day", as_dict=True)
        homes = [placed, *(home for (d,), rows in by_day.items() for home in self._fill(d, rows))]
        numbers = new.select("affinity").join(
            pl.concat(homes), on="affinity", maintain_order="left"
        )
        return new.with_columns(numbers["partition"])

    def _fill(self, day: int, arrivals: pl.DataFrame) -> Iterator[pl.DataFrame]:
        partition = next((each for each in reversed(self.partitions) if each.day == day), None)
        while not arrivals.is_empty():
            if partition is None or partition.rows >= PARTITION_ROWS:
                partition = Partition(len(self.partitions), day)
                self.partitions.append(partition)
            fitting = 1 + (arrivals["rows"].cum_sum() < PARTITION_ROWS - partition.rows).sum()
            number = pl.lit(partition.number, pl.UInt32)
            yield arrivals.head(int(fitting)).select("affinity", partition=number)
            partition, arrivals = None, arrivals.slice(int(fitting))


def files_of(partitions: Iterable[Partition], table: str) -> list[str]:
    return [name for partition in partitions for name in partition.files.get(table, ())]
