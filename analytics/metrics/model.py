"""The kinds of metric. `catalog` has the metrics themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import polars as pl

from analytics.metrics.scope import Scope
from analytics.metrics.wording import Unit
from formats.routing import TYPEAGENT

_hit = pl.col("hit")


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    name: str  # as a plan writes it
    title: str  # as a sentence does
    per_request: bool = True  # so a point that is found at start-up lacks it
    unit: ClassVar[Unit] = "count"


@dataclass(frozen=True, eq=False, kw_only=True)
class ManualMetric(Metric):
    """A decision of that name stands, or does not."""

    role: Literal["success", "abort"]
    verb: str


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasuredMetric(Metric):
    """Computed from the events."""

    # Its sample: one row for each, with `experiment`, `tester`, `day`, `time` and `request_key`.
    rows: Callable[[Scope], pl.LazyFrame]
    sample: str  # what one row is
    needs: str  # what would supply a sample
    typeagent_needs: str | None = None  # where TypeAgent's testers can be told more
    # What narrows GET /v1/events to its hits. `{strategy}` is the experiment's own.
    events: Mapping[str, str] = field(default_factory=dict)
    examples: str | None = None  # what its hits are called, where the newest are worth opening

    def needs_from(self, producer: str) -> str:
        return (producer == TYPEAGENT and self.typeagent_needs) or self.needs


@dataclass(frozen=True, eq=False, kw_only=True)
class RateMetric(MeasuredMetric):
    """The share of its rows with `hit`. They also have a `phrase`, which may be null."""

    unit: ClassVar[Unit] = "share"
    # Where set, a tester's repeats of a phrase in a day are one vote: a hit if any or all are.
    vote: Literal["any", "all"] | None = None
    min_rated: int = 0  # of its rows with `rated`, below which no hits would mean nothing
    # Few hits get reported, so the baseline's rate must be shown not to double. Gain, which labels
    # measure directly, can stand in for it.
    under_reported: bool = False

    @property
    def of_events(self) -> bool:
        """Whether its rows are collision events, and not requests."""
        return self.sample == "event"

    def votes(self, rows: pl.LazyFrame, *more: pl.Expr) -> pl.LazyFrame:
        """One row for each vote, with its `hit` and any `more` aggregates."""
        if self.vote is None:
            return rows
        alone = pl.when(pl.col("phrase").is_null()).then("request_key")
        return rows.group_by("experiment", "tester", "day", "phrase", alone=alone).agg(
            *more, hit=_hit.any() if self.vote == "any" else _hit.all()
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class CountMetric(MeasuredMetric):
    """How many of its rows have `hit`."""

    verb: str  # what a hit did


@dataclass(frozen=True, eq=False, kw_only=True)
class QuantileMetric(MeasuredMetric):
    """Of its rows' `value`. It is proven through the share of them that lie past a limit."""

    unit: ClassVar[Unit] = "ms"
    quantile: float

    @property
    def tail(self) -> float:
        return round(1 - self.quantile, 9)


@dataclass(frozen=True, eq=False, kw_only=True)
class RatioMetric(MeasuredMetric):
    """Its rows' summed `part` over their summed `whole`. It has no interval."""

    unit: ClassVar[Unit] = "share"
