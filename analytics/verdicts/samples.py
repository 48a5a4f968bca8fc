"""Each metric's sample in each experiment, by day and tester."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

import polars as pl

from analytics.metrics.expressions import quantile
from analytics.metrics.model import MeasuredMetric, QuantileMetric, RateMetric, RatioMetric
from analytics.metrics.scope import Scope
from analytics.plan.model import Criterion
from analytics.stats.differences import Arm, Tally, total

_EXAMPLES = 5


@dataclass(frozen=True)
class Sample:
    by_day: Mapping[date, Arm] = field(default_factory=dict)  # in votes, where the metric has them
    repeats: int = 0  # rows that were set aside
    rated: int = 0
    statistic: float | None = None  # a quantile's or a ratio's value
    examples: Sequence[str] = ()  # the requestIds of its newest hits

    @cached_property
    def by_tester(self) -> Arm:
        return self.on(self.by_day)

    @cached_property
    def tally(self) -> tuple[int, int]:
        hits, of = total(self.by_tester.values())
        return int(hits), int(of)

    @property
    def size(self) -> int:
        return self.tally[1]

    def on(self, days: Iterable[date]) -> Arm:
        merged: dict[str, Tally] = {}
        for day in days:
            for tester, (hits, of) in self.by_day[day].items():
                earlier = merged.get(tester)
                merged[tester] = (earlier[0] + hits, earlier[1] + of) if earlier else (hits, of)
        return merged


class SampleKey(NamedTuple):
    """A quantile's hits are its rows past a limit, so it has a sample for each limit."""

    metric: MeasuredMetric
    limit: float | None = None
    inclusive: bool = False


Samples = Mapping[SampleKey, Sample]


def key_of(metric: MeasuredMetric, criterion: Criterion) -> SampleKey:
    if isinstance(metric, QuantileMetric) and isinstance(criterion.limit, float):
        return SampleKey(metric, criterion.limit, criterion.comparison in ("at-least", "under"))
    return SampleKey(metric)


def gather_samples(scope: Scope, keys: Iterable[SampleKey]) -> dict[str, Samples]:
    """By experiment. A sample without rows is left out."""
    keys = list(dict.fromkeys(keys))
    frames = iter(pl.collect_all(query for key in keys for query in _queries(scope, key)))
    found: defaultdict[str, dict[SampleKey, Sample]] = defaultdict(dict)
    for key, cells, wholes in zip(keys, frames, frames, strict=True):
        days: defaultdict[str, dict[date, dict[str, Tally]]] = defaultdict(dict)
        for experiment, day, tester, hits, of in cells.iter_rows():
            days[experiment].setdefault(day, {})[tester] = (hits, of)
        for whole in wholes.iter_rows(named=True):
            experiment, rows = whole.pop("experiment"), whole.pop("rows")
            votes = sum(of for arm in days[experiment].values() for _, of in arm.values())
            found[experiment][key] = Sample(days[experiment], int(rows - votes), **whole)
    return dict(found)


def _queries(scope: Scope, key: SampleKey) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """The tallies by day and tester, and what is said of each experiment as a whole."""
    metric, hit = key.metric, pl.col("hit")
    rows = metric.rows(scope)
    whole = {"rows": pl.len()}
    if isinstance(metric, QuantileMetric):
        value, limit = pl.col("value"), key.limit or 0
        rows = rows.with_columns(hit=value >= limit if key.inclusive else value > limit)
        whole["statistic"] = quantile(value, metric.quantile)
    elif isinstance(metric, RatioMetric):
        rows = rows.with_columns(hit=False)
        whole["statistic"] = pl.when(pl.sum("whole") > 0).then(
            (pl.sum("part") / pl.sum("whole")).round(9)
        )
    if metric.examples:
        newest = pl.col("request_id").sort_by("time", "request_id", descending=True)
        hits = hit.sort_by("time", "request_id", descending=True)
        whole["examples"] = newest.filter(hits).head(_EXAMPLES)
    counted = rows
    if isinstance(metric, RateMetric):
        counted = metric.votes(rows)
        if metric.min_rated:
            whole["rated"] = pl.sum("rated")
    cell = ("experiment", "day", "tester")
    # Sorted, so that sums of floats come out the same however the events arrived.
    cells = counted.group_by(cell).agg(hits=hit.sum(), of=pl.len()).sort(cell)
    return cells, rows.group_by("experiment").agg(**whole)
