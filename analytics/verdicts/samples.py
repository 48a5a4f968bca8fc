"""A metric's sample in one experiment's run: its totals, and its votes by day and tester."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.rows import Focuses, events_at_point, requests_in, vote
from analytics.figures.tallies import summed, sums_of
from analytics.metrics.catalog import FAILURE_RATE, MEASURED, NO_ACTION, RATES, rated
from analytics.metrics.model import Scope
from analytics.stats.differences import (
    MANY_TESTERS,
    Arm,
    Crowd,
    Estimate,
    Tally,
    clustered,
    difference,
)

_CELL = ["day", "experiment", "tester"]
_CELLS = pl.Schema(
    {"day": pl.Date(), "tester": pl.Categorical(), "hits": pl.Int64(), "of": pl.Int64()}
)


def tally_totals(facts: Facts, focuses: Focuses) -> pl.DataFrame:
    """Every repeat counts in these. Rows of events have no `at_point`."""
    of_requests = [metric for metric in MEASURED if not metric.of_events]
    expected = {
        f"{one.name} expected": one.expected for one in of_requests if one.expected is not None
    }
    requests = requests_in(facts, focuses, "all").with_columns(
        elsewhere=~pl.col("at_point") & pl.col("switched_off").is_null()
    )
    parts = [
        summed(
            requests,
            ["day", "experiment", "at_point", "elsewhere", "collided"],
            sums_of(*of_requests) | expected | {"rated": rated()},
        ),
        summed(
            events_at_point(facts, focuses),
            ["day", "experiment"],
            sums_of(*(metric for metric in MEASURED if metric.of_events)),
        ),
    ]
    return pl.concat(pl.collect_all(parts), how="diagonal")


def tally_votes(facts: Facts, focuses: Focuses, scope: Scope | None) -> pl.DataFrame:
    """Of the rates that are judged on the scope, or without one of the rates of events."""
    if scope is None:
        rows, rates = events_at_point(facts, focuses), [one for one in RATES if one.of_events]
    else:
        rows = requests_in(facts, focuses, scope)
        rates = [one for one in (*RATES, NO_ACTION) if scope in one.scopes and not one.of_events]
    votes = {name: part for one in rates for name, part in one.votes(pl.col("vote")).items()}
    codes = pl.col("experiment", "tester").cast(pl.Categorical)
    repeated = pl.when(pl.col("vote").is_duplicated()).then("vote")
    rows = rows.with_columns(vote=vote()).with_columns(codes, vote=repeated)
    cells = rows.select(*_CELL, **votes).group_by(_CELL).sum()
    return cells.with_columns(pl.col(*votes).cast(pl.Int32)).collect(engine="in-memory")


def tally_waits(facts: Facts, focuses: Focuses, scope: Scope) -> pl.DataFrame:
    """For each minute: its requests, those without a known end, and how late the others ended."""
    ended = FAILURE_RATE.counts
    wait = pl.when(ended).then("duration_ms")
    rows = requests_in(facts, focuses, scope).filter(~pl.col("shadow"))
    return (
        rows.with_columns(usual_wait=wait.quantile(0.99).over("day", "experiment"))
        .group_by("day", "experiment", minute=pl.col("time") // 60_000)
        .agg(
            pl.max("time", "usual_wait"),
            requests=pl.len(),
            unended=(~ended).sum(),
            last_end=(pl.col("time") + wait).max(),
        )
        .collect()
    )


@dataclass(frozen=True)
class Sample:
    hits: int = 0
    size: int = 0  # in votes, where the metric has them
    rows: int = 0  # with every repeat
    expected: int = 0  # the rows that it would have, had none gone silent
    rated: int = 0
    statistic: float | None = None  # a quantile's or a ratio's value

    @property
    def tally(self) -> tuple[int, int]:
        return self.hits, self.size

    @property
    def repeats(self) -> int:
        return self.rows - self.size


@dataclass(frozen=True, eq=False)
class Votes:
    """A sample's `hits` and `of`, for each `day` and `tester`."""

    cells: pl.DataFrame = field(default_factory=_CELLS.to_frame)

    @cached_property
    def by_day(self) -> Mapping[date, Tally]:
        days = self.cells.group_by("day").agg(pl.sum("hits", "of")).sort("day")
        return {day: (hits, of) for day, hits, of in days.iter_rows()}

    @cached_property
    def crowd(self) -> Crowd:
        return _as_crowd(self.cells)

    @cached_property
    def is_crowd(self) -> bool:
        return int(np.count_nonzero(self.crowd.of)) >= MANY_TESTERS

    @cached_property
    def by_tester(self) -> Arm:
        """Only where it is no crowd."""
        return self._on(self._by_day_and_tester)

    def of_testers(self, names: Iterable[str]) -> Arm:
        own = self.cells.filter(pl.col("tester").is_in(list(names)))
        return Votes(own).by_tester

    def against(self, other: "Votes", days: tuple[date, ...] | None = None) -> Estimate | None:
        """Its rate, or that of these days, less the other's whole rate."""
        if self.cells.is_empty() or other.cells.is_empty():
            return None
        if not self.is_crowd and not other.is_crowd:
            return difference(self.by_tester if days is None else self._on(days), other.by_tester)
        if days is None:
            return clustered(self.crowd, other.crowd)
        own = self.cells.filter(pl.col("day").is_between(days[0], days[-1]))
        return clustered(_as_crowd(own), other.crowd)

    @cached_property
    def _by_day_and_tester(self) -> Mapping[date, Arm]:
        days: defaultdict[date, dict[str, Tally]] = defaultdict(dict)
        # Sorted, so that sums of floats come out the same however the records arrived.
        for day, tester, hits, of in sorted(self.cells.select(_CELLS.names()).iter_rows()):
            days[day][tester] = (hits, of)
        return days

    def _on(self, days: Iterable[date]) -> Arm:
        merged: dict[str, Tally] = {}
        for day in days:
            for tester, (hits, of) in self._by_day_and_tester[day].items():
                earlier = merged.get(tester)
                merged[tester] = (earlier[0] + hits, earlier[1] + of) if earlier else (hits, of)
        return merged


def _as_crowd(cells: pl.DataFrame) -> Crowd:
    codes = cells["tester"].to_physical().to_numpy()
    sums = (np.bincount(codes, cells[name].to_numpy()) for name in Crowd._fields)
    return Crowd(*(np.asarray(column, np.float64) for column in sums))
