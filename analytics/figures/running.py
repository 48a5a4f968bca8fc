"""The summary of all history, kept up to date at a cost that does not grow with that history."""

from collections.abc import Sequence

import polars as pl

from analytics.facts.catalog import Partition
from analytics.facts.tables import FactsOnDisk
from analytics.figures.summary import Summary, Tallies, by_point, figures_of, tally

# So many partitions stay out of a new rollup, and are read at each refresh. Then more join them.
_RECENT, _MOST_RECENT = 2, 8

_BY = ["experiment"]
_POINT = [*_BY, "kind"]
_elapsed = pl.col("elapsed_ms")


class _Rollup:
    """What the summary needs of partitions that have stopped changing."""

    def __init__(self, source: FactsOnDisk, partitions: Sequence[Partition]) -> None:
        self.files = {each.number: each.files for each in partitions}
        self.respelled = source.respelled
        facts = source.open(partitions)
        self.tallies = tally(facts, _BY)
        points = by_point(facts, _BY, self.tallies, elapsed_ms=_elapsed.drop_nulls())
        # Each point's times in order, one point after another.
        self.elapsed = points["elapsed_ms"].list.sort().explode().drop_nulls().rechunk()
        count = _elapsed.list.len().cast(pl.Int64)
        self.points = points.select(*_POINT, old=count, offset=count.cum_sum() - count)

    def latencies(self, recent: pl.LazyFrame) -> pl.DataFrame:
        """Exact quantiles of the rollup's times together with these collisions'."""
        new = recent.group_by(_POINT).agg(new=_elapsed.drop_nulls()).collect()
        points = (
            new.join(self.points, on=_POINT, how="full", coalesce=True)
            .with_columns(pl.col("old", "offset").fill_null(0), pl.col("new").fill_null([]))
            .with_columns(count=pl.col("old") + pl.col("new").list.len())
        )
        return points.select(
            *_POINT, "count", p50=self._percentile(points, 50), p99=self._percentile(points, 99)
        )

    def _percentile(self, points: pl.DataFrame, percent: int) -> pl.Series:
        rank, old = (pl.col("count") * percent + 99) // 100, pl.col("old")
        # The new times can shift an old one by no more places than there are of them.
        below = (rank - pl.col("new").list.len() - 1).clip(0, old)
        near = pl.int_ranges(pl.col("offset") + below, pl.col("offset") + rank.clip(0, old))
        places = points.select(place=near).with_row_index().explode("place").drop_nulls()
        times = places.with_columns(time=self.elapsed.gather(places["place"]))
        return (
            points.with_row_index()
            .join(times.group_by("index").agg("time"), "index", "left", maintain_order="left")
            .select(
                pl.concat_list("new", pl.col("time").fill_null([]))
                .list.sort()
                .list.get(rank - below - 1, null_on_oob=True)
            )
            .to_series()
        )


class RunningSummary:
    """Gives what `summarize` would for the facts of each refresh in turn."""

    def __init__(self) -> None:
        self._rollup: _Rollup | None = None

    def __call__(self, source: FactsOnDisk) -> Summary:
        rollup = self._rollup = self._current(source)
        recent = source.open(each for each in source.partitions if each.number not in rollup.files)
        tallies = Tallies(*map(pl.concat, zip(rollup.tallies, tally(recent, _BY), strict=True)))
        figures = figures_of(recent, _BY, tallies, rollup.latencies(recent.collisions))
        return Summary(experiments=[experiment for _, experiment in figures])

    def _current(self, source: FactsOnDisk) -> _Rollup:
        rolled = self._rollup.files if self._rollup else {}
        unchanged = sum(rolled.get(each.number) == each.files for each in source.partitions)
        if (
            self._rollup is not None
            and self._rollup.respelled == source.respelled
            and len(rolled) == unchanged >= len(source.partitions) - _MOST_RECENT
        ):
            return self._rollup
        self._rollup = None  # so that two are never held at once
        # Those that have just changed, and the latest days, are the likeliest to change next.
        changed = [p for p in source.partitions if rolled.get(p.number, p.files) != p.files]
        latest = sorted(source.partitions, key=lambda each: (each.day, each.number))
        recent = {each.number for each in (*changed[-_RECENT:], *latest[-_RECENT:])}
        return _Rollup(source, [each for each in source.partitions if each.number not in recent])
