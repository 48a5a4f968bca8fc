"""What the routes say about each planned experiment's run. None of it depends on the time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.histograms import quantiles, with_hits
from analytics.figures.measures import Measures, measure, measures_of, needs, ratio_of
from analytics.figures.rows import own_point, planned_focuses
from analytics.health.advice import producers_of
from analytics.health.unmatched import tally_unmatched
from analytics.metrics.catalog import CLARIFY_LOOPS
from analytics.metrics.model import (
    MeasuredMetric,
    QuantileMetric,
    RateMetric,
    RatioMetric,
    Scope,
)
from analytics.plan.model import PlannedExperiment
from analytics.stats.differences import Tally
from analytics.verdicts.samples import Sample, Votes, tally_totals, tally_votes, tally_waits

_at_point, _collided = pl.col("at_point"), pl.col("collided")
_TOTALS_IN: dict[Scope, pl.Expr] = {
    "all": pl.lit(True),
    "point": ~pl.col("elsewhere"),
    "colliding": _collided,
}
_TIMES_IN: dict[Scope, pl.Expr] = {
    "all": _at_point | ~pl.col("passes_all"),
    "point": _at_point,
    "colliding": _at_point & _collided,
}


@dataclass(frozen=True)
class Extent:
    """Of a run."""

    figures: Measures  # at the plan's point
    producer: str  # whose commands and advice fit it
    testers: int
    days: int  # with an event or a request, at any point
    first_seen: int | None
    last_seen: int | None


class Runs:
    """The tallies of all current runs. Each is read once, when some experiment first needs it."""

    def __init__(self, runs: Facts) -> None:
        self.facts, self.focuses = runs, planned_focuses(runs.plan)
        self.activity = runs.daily(tallies.activity)
        self.totals = _by_experiment(runs.daily(tally_totals, self.focuses))
        self._votes: dict[Scope | None, Mapping[str, pl.DataFrame]] = {}
        self._quantiles: dict[Scope, dict[str, Any]] = {}

    def evidence(self) -> dict[str, "Evidence"]:
        facts, plan = self.facts, self.facts.plan
        ids = [planned.id for planned in plan.experiments]
        counts = facts.daily(tallies.counts)
        spans = counts.group_by("experiment").agg(
            pl.n_unique("day"), pl.min("first"), pl.max("last")
        )
        span_of = spans.filter(pl.col("experiment").is_in(ids)).rows_by_key(
            "experiment", unique=True
        )
        at_own_point = pl.col("point") == own_point(self.focuses)
        groups = measure(facts, "point", limit=None, listing=at_own_point).groups
        figures = {group.experiment: Measures(**dict(group)) for group in groups}
        testers, producers = tallies.count_testers(self.activity), producers_of(facts, counts)
        found = {}
        for planned in plan.experiments:
            id_, none = planned.id, {"point": planned.point, "producer": producers[planned.id]}
            own = figures.get(id_) or measures_of(facts, none)
            span = span_of.get(id_, (0, None, None))
            extent = Extent(own, producers[id_], testers.get(id_, 0), *span)
            found[id_] = Evidence(planned, extent, self)
        return found

    def votes(self, scope: Scope | None) -> Mapping[str, pl.DataFrame]:
        if scope not in self._votes:
            self._votes[scope] = _by_experiment(self.facts.daily(tally_votes, self.focuses, scope))
        return self._votes[scope]

    @cached_property
    def times(self) -> pl.DataFrame:
        own = own_point(self.focuses)
        times = self.facts.daily(tallies.request_times).filter(own.is_not_null())
        return times.with_columns(at_point=pl.col("point") == own)

    def quantiles(self, scope: Scope) -> dict[str, Any]:
        if scope not in self._quantiles:
            found = quantiles(self.times.filter(_TIMES_IN[scope]), ["experiment"])
            self._quantiles[scope] = found.rows_by_key("experiment", named=True, unique=True)
        return self._quantiles[scope]


def _by_experiment(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {id_: own for (id_,), own in rows.partition_by("experiment", as_dict=True).items()}


@dataclass(frozen=True, eq=False)
class Evidence:
    planned: PlannedExperiment
    extent: Extent
    runs: Runs
    _totals: dict[Scope, dict[str, Any]] = field(default_factory=dict)
    _votes: dict[tuple[RateMetric, Scope], Votes] = field(default_factory=dict)

    def has(self, scope: Scope) -> bool:
        """Whether it has requests in the scope."""
        rows = self.runs.totals.get(self.planned.id)
        return rows is not None and not rows.filter(_TOTALS_IN[scope]).is_empty()

    @property
    def has_other_points(self) -> bool:
        rows = self.runs.totals.get(self.planned.id)
        return rows is not None and rows["elsewhere"].any()

    def needs(self, metric: MeasuredMetric) -> str:
        extent = self.extent
        whose = {"producer": extent.producer, "requests": extent.figures.requests}
        return needs(self.runs.facts, metric, whose | {"point": self.planned.point})

    @cached_property
    def unmatched(self) -> Mapping[str, int]:
        """By metric, the bad outcomes in its run's time that no route has."""
        if not self.extent.days:
            return {}
        runs = self.runs.facts
        since = dict(runs.starts).get(self.planned.id)
        rows = runs.in_runs(()).between(since, None).daily(tally_unmatched)
        return rows.drop("day", "cause").sum().row(0, named=True)

    def overdue(self, scope: Scope) -> Tally:
        """The requests without a known end, of those that have had the time to get one."""
        waits = self.runs.facts.daily(tally_waits, self.runs.focuses, scope)
        is_due = pl.col("time") + pl.max("usual_wait") <= pl.max("last_end")
        due = waits.filter(experiment=self.planned.id).filter(is_due)
        return due.select(pl.sum("unended", "requests")).row(0)

    def sample(
        self,
        metric: MeasuredMetric,
        scope: Scope,
        limit: float | None = None,
        inclusive: bool = False,
    ) -> tuple[Sample, Votes]:
        """A quantile's hits are its rows past the limit."""
        totals = self._summed(scope)
        if not (rows := totals.get(f"{metric.name} of", 0)):
            return Sample(expected=totals.get(f"{metric.name} expected", 0)), Votes()
        hits, size, statistic, votes = totals.get(metric.name, 0), rows, None, Votes()
        if isinstance(metric, RatioMetric):
            hits, statistic = 0, ratio_of(metric, totals).value
        elif isinstance(metric, QuantileMetric):
            statistic = self.runs.quantiles(scope)[self.planned.id][f"p{metric.percent}"]
            if limit is not None:
                votes = self._past(scope, limit, inclusive)
                hits = int(votes.cells["hits"].sum())
        elif isinstance(metric, RateMetric):
            votes = self._votes_on(metric, scope)
            hits, size = votes.cells.select(pl.sum("hits", "of")).row(0)
        elif metric is CLARIFY_LOOPS:
            hits = self.extent.figures.clarify.loops
        expected = totals.get(f"{metric.name} expected", rows)
        return Sample(hits, size, rows, expected, totals["rated"], statistic), votes

    def _summed(self, scope: Scope) -> dict[str, Any]:
        if scope not in self._totals:
            rows = self.runs.totals.get(self.planned.id)
            own = None if rows is None else rows.filter(_TOTALS_IN[scope]).drop("day", "experiment")
            self._totals[scope] = {} if own is None else own.sum().row(0, named=True)
        return self._totals[scope]

    def _votes_on(self, metric: RateMetric, scope: Scope) -> Votes:
        if (metric, scope) not in self._votes:
            rows = self.runs.votes(None if metric.of_events else scope)[self.planned.id]
            cells = rows.select("day", "tester", hits=metric.name, of=f"{metric.name} of")
            self._votes[metric, scope] = Votes(cells.filter(pl.col("of") > 0))
        return self._votes[metric, scope]

    def _past(self, scope: Scope, limit: float, inclusive: bool) -> Votes:
        times = self.runs.times.filter(_TIMES_IN[scope], experiment=self.planned.id)
        return Votes(with_hits(times, limit, inclusive=inclusive).select("day", "hits", of="count"))
