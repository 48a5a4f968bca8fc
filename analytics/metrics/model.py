"""The kinds of metric. `catalog` has the metrics themselves."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from analytics.metrics.wording import Unit

# Which of an experiment's requests: all, those at its point, or those that collided there.
Scope = Literal["all", "point", "colliding"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    name: str  # as a plan writes it
    title: str  # as a sentence does
    meaning: str = ""  # for a reader who does not know the title
    per_request: bool = True  # so a point that is found at start-up lacks it
    unit: Unit = "count"


@dataclass(frozen=True, eq=False, kw_only=True)
class ManualMetric(Metric):
    """A decision of that name stands, or does not."""

    role: Literal["success", "abort"]
    verb: str


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasuredMetric(Metric):
    """Computed from the rows that `analytics.metrics.rows` gives."""

    counts: pl.Expr  # which of them are in its sample
    noun: str = "request"  # what one is
    needs: str  # what would supply a sample
    of_events: bool = False  # its rows are collisions, and not requests
    scopes: tuple[Scope, ...] = ("all",)  # a criterion is judged on each of these
    # The rows that should be in its sample. One that is not may be one that went wrong, so a
    # guardrail stays open while more are missing than in the baseline.
    expected: pl.Expr | None = None
    margin: float = 0.05  # of a guardrail against the baseline, unless the plan gives another

    def sample(self, scope: Scope) -> str:
        return (
            f"colliding {self.noun}"
            if (scope, self.noun) == ("colliding", "request")
            else self.noun
        )

    def sums(self) -> dict[str, pl.Expr]:
        """What is added up over rows, and then over days or any other groups."""
        return {f"{self.name} of": self.counts}


@dataclass(frozen=True, eq=False, kw_only=True)
class CountMetric(MeasuredMetric):
    """How many of its sample are a `hit`."""

    hit: pl.Expr
    verb: str = ""  # what a hit did

    def sums(self) -> dict[str, pl.Expr]:
        return super().sums() | {self.name: self.counts & self.hit}


@dataclass(frozen=True, eq=False, kw_only=True)
class RateMetric(CountMetric):
    """The share of its sample that is a `hit`."""

    unit: Unit = "share"
    # Where set, a person's repeats of a phrase in a day are one vote: a hit if any or all are.
    vote: Literal["any", "all"] | None = None
    min_rated: int = 0  # requests, below which no hits would mean nothing
    # Few hits get reported, so the baseline's rate must be shown not to double. Gain, which labels
    # measure directly, can stand in for it.
    under_reported: bool = False
    bad_outcome: pl.Expr | None = None  # the outcomes that make a request a hit

    def votes(self, vote: pl.Expr) -> dict[str, pl.Expr]:
        """As `sums`, but true of one row for each vote. A row whose `vote` is null is one."""

        def first(rows: pl.Expr) -> pl.Expr:
            own = pl.when(rows).then(vote)
            return (rows & (own.is_null() | own.is_first_distinct())).cast(pl.Int32)

        if self.vote is None:
            return self.sums()
        of = first(self.counts)
        if self.vote == "any":
            return {f"{self.name} of": of, self.name: first(self.counts & self.hit)}
        return {f"{self.name} of": of, self.name: of - first(self.counts & ~self.hit)}


@dataclass(frozen=True, eq=False, kw_only=True)
class QuantileMetric(MeasuredMetric):
    """Of its sample's `value`. It is proven through the share of them that lie past a limit."""

    unit: Unit = "ms"
    value: pl.Expr
    percent: int
    least_excess: float  # of its limit over the baseline's

    @property
    def tail(self) -> float:
        return (100 - self.percent) / 100


@dataclass(frozen=True, eq=False, kw_only=True)
class RatioMetric(MeasuredMetric):
    """Its sample's summed `part` over its summed `whole`. It has no interval."""

    part: pl.Expr
    whole: pl.Expr

    def sums(self) -> dict[str, pl.Expr]:
        own = pl.when(self.counts)
        return super().sums() | {
            self.name: own.then(self.part),
            f"{self.name} whole": own.then(self.whole).cast(pl.Float64),
        }
