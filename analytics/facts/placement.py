"""Which partition a new row goes to."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from analytics.facts.catalog import Catalog, Partition
from analytics.facts.request_index import RequestIndex
from formats.columns import is_a
from formats.routing import Route
from formats.times import DAY_MS

# A refresh redoes whole partitions, so this bounds both its time and its memory.
PARTITION_ROWS = 50_000
# Quiet days share a partition up to this part of it, since every query pays for each file.
SHARED_PART = 0.1

_KEY = "partition_key"
_REQUEST = (_KEY, "start")


class Placement:
    """For one batch of new rows. A row goes where its request lies, or else to its own day."""

    def __init__(self, catalog: Catalog, index: RequestIndex, new: pl.DataFrame) -> None:
        self._catalog, self._index = catalog, index
        self._placed: Counter[int] = Counter()  # rows of this batch, by partition
        self._known = index.find(new[_KEY])
        routes = new.select(_KEY, "role", start="time").filter(is_a(Route)).select(_REQUEST)
        self._new_routes = routes.unique().join(self._known, on=_REQUEST, how="anti")
        self._starts = pl.concat([self._known.select(_REQUEST), self._new_routes]).sort("start")

    def contested(self) -> list[Partition]:
        """A route that arrives late can be the one that outcomes in these partitions answer."""
        before = self._new_routes.sort("start").join_asof(
            self._known.sort("start"), on="start", by=_KEY, check_sortedness=False
        )
        earliest = before.drop_nulls("partition").group_by("partition").agg(pl.min("start"))
        partitions = self._catalog.partitions
        return [partitions[n] for n, start in earliest.iter_rows() if partitions[n].last >= start]

    def displaced(self, stored: pl.DataFrame) -> pl.Series:
        """Which of a contested partition's rows belong to a new route."""
        routes = self._new_routes.with_columns(new=True)
        claims = self._requests(stored).join(routes, _REQUEST, "left", maintain_order="left")
        return claims["new"].is_not_null()

    def place(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds the `partition` column."""
        requests = self._requests(rows)
        arrivals = requests.group_by(_REQUEST).agg(pl.min("time"), rows=pl.len())
        unplaced = arrivals.join(self._known, on=_REQUEST, how="anti").sort("time")
        by_day = unplaced.with_columns(day=pl.col("time") // DAY_MS).partition_by("day")
        homes = [home for own in by_day for home in self._fill(own["day"][0], own)]
        added = pl.concat([self._known.clear(), *homes])
        self._index.add(added)
        placed = requests.join(pl.concat([self._known, added]), _REQUEST, maintain_order="left")
        return rows.with_columns(placed["partition"])

    def _requests(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row's key, and the time of the latest route with that key that is not later."""
        keys = rows.select(_KEY, "time")
        if not self._starts["start"].max():
            return keys.with_columns(start=pl.lit(0, pl.Int64))
        return (
            keys.with_row_index()
            .sort("time")
            .join_asof(
                self._starts, left_on="time", right_on="start", by=_KEY, check_sortedness=False
            )
            .sort("index")
            .select(_KEY, "time", pl.col("start").fill_null(0))
        )

    def _fill(self, day: int, arrivals: pl.DataFrame) -> Iterator[pl.DataFrame]:
        catalog = self._catalog
        partition = self._open_for(day, int(arrivals["rows"].sum()))
        while not arrivals.is_empty():
            if partition is None or partition.rows >= PARTITION_ROWS:
                partition = Partition(catalog.next_partition, day)
                catalog.partitions[partition.number] = partition
                catalog.next_partition += 1
            fitting = 1 + (arrivals["rows"].cum_sum() < PARTITION_ROWS - partition.rows).sum()
            number = pl.lit(partition.number, pl.UInt32)
            own = arrivals.head(int(fitting))
            self._placed[partition.number] += int(own["rows"].sum())
            yield own.select(*_REQUEST, partition=number)
            partition, arrivals = None, arrivals.slice(int(fitting))

    def _open_for(self, day: int, rows: int) -> Partition | None:
        """The day's latest partition or, for a quiet day, the latest of all if that is small."""
        latest_first = list(reversed(self._catalog.partitions.values()))
        room = PARTITION_ROWS * SHARED_PART - rows
        own = (each for each in latest_first if each.day == day)
        shared = (p for p in latest_first[:1] if p.rows + self._placed[p.number] <= room)
        return next(own, None) or next(shared, None)
