"""What the events say about each planned experiment's run. None of it depends on the time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.summary import NEEDS_DETECTION, NEEDS_NOTHING, NEEDS_REQUESTS
from analytics.health.activity import at_own_point, producers_of
from analytics.metrics.catalog import COLLISION_RATE, DIVERGENCE, FIRST_MATCH_DIVERGED, RATES
from analytics.metrics.expressions import WHO, count_testers, counts_at
from analytics.metrics.model import MeasuredMetric
from analytics.metrics.scope import scope_of
from analytics.plan.model import Plan, PlannedExperiment
from analytics.stats.rates import Rate, rate
from analytics.verdicts.outcomes import RequestFigures, request_figures, request_tallies
from analytics.verdicts.samples import Sample, SampleKey, Samples, gather_samples, key_of
from formats.routing import STATIC, TYPEAGENT


class Figures(RequestFigures):
    """Of the plan's own point, in the current run. They count every repeat."""

    events: int
    requests: int
    collision_rate: Rate
    divergence: Rate = Field(description="Of the experiment's own strategy")
    first_match_divergence: Rate = Field(description="Of first-match events, which never should")


@dataclass(frozen=True)
class Evidence:
    figures: Figures
    samples: Samples
    producer: str = TYPEAGENT  # whose commands and advice fit it
    by_tester: Mapping[str, Figures] = field(default_factory=dict)
    # For each tester, the sessions of nobody known that may be theirs too.
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    testers: int = 0
    days: int = 0  # with an event or a request, at any point
    first_seen: int | None = None

    def sample(self, key: SampleKey) -> Sample:
        return self.samples.get(key) or Sample()


def gather_evidence(runs: Facts, activity: pl.DataFrame) -> dict[str, Evidence]:
    """For every experiment of the plan, from the facts of their current runs."""
    plan = runs.plan
    current = activity.lazy().filter("in_run", pl.col("own_point").is_not_null())
    scope = scope_of(
        runs,
        {each.id: each.point for each in plan.experiments},
        {each.id: each.strategy for each in plan.experiments},
        plan.time_zone,
    )
    colliding = scope.with_loops()
    span = {"days": pl.n_unique("day"), "first_seen": pl.min("first")}
    frames = pl.collect_all(
        [
            count_testers(current, ["experiment"]),
            current.group_by("experiment").agg(**_activity_tallies(), **span),
            current.group_by("experiment", "tester").agg(**_activity_tallies()),
            colliding.group_by("experiment").agg(**_colliding_tallies()),
            colliding.group_by("experiment", "tester").agg(**_colliding_tallies()),
            _aliases(current),
        ]
    )
    # By experiment, and then by tester, where None stands for all of them together.
    tallies: defaultdict[str, dict[str | None, dict[str, Any]]] = defaultdict(dict)
    for frame in frames:
        for row in frame.iter_rows(named=True):
            tallies[row["experiment"]].setdefault(row.get("tester"), {}).update(row)
    samples, producers = gather_samples(scope, _sample_keys(plan)), producers_of(activity, plan)
    return {
        each.id: _evidence(each, tallies[each.id], samples.get(each.id, {}), producers[each.id])
        for each in plan.experiments
    }


def _sample_keys(plan: Plan) -> list[SampleKey]:
    """Every rate is shown, whether or not a criterion reads it."""
    criteria = (each for planned in plan.experiments for _, each in planned.criteria)
    read = [
        key_of(each.metric, each) for each in criteria if isinstance(each.metric, MeasuredMetric)
    ]
    return [*map(SampleKey, RATES), *read]


def _aliases(activity: pl.LazyFrame) -> pl.LazyFrame:
    seen = activity.select("experiment", *WHO).unique()
    unknown = seen.filter("anonymous").select("experiment", "session_id", alias="tester")
    shared = seen.filter(~pl.col("anonymous")).join(
        unknown, on=["experiment", "session_id"], nulls_equal=True
    )
    return shared.group_by("experiment", "tester").agg(aliases=pl.col("alias").unique())


def _activity_tallies() -> dict[str, pl.Expr]:
    own = at_own_point() & (pl.col("strategy") == pl.col("own_strategy"))
    first_match = at_own_point() & (pl.col("strategy") == "first-match")
    return {
        "events": pl.col("events").filter(at_own_point()).sum(),
        "requests": pl.sum("requests"),
        "watched": pl.col("requests").filter(counts_at(pl.col("own_point"))).sum(),
        "picks": pl.col("picks").filter(own).sum(),
        "diverged": pl.col("diverged").filter(own).sum(),
        "first_match_picks": pl.col("picks").filter(first_match).sum(),
        "first_match_diverged": pl.col("diverged").filter(first_match).sum(),
    }


def _colliding_tallies() -> dict[str, pl.Expr]:
    collided = pl.col("received") & counts_at(pl.col("kind"))
    return request_tallies() | {"collided": collided.sum()}


def _evidence(
    planned: PlannedExperiment,
    tallies: dict[str | None, dict[str, Any]],
    samples: Samples,
    producer: str,
) -> Evidence:
    whole = tallies.get(None, {})
    return Evidence(
        figures=figures_of(planned, whole, producer),
        samples=samples,
        producer=producer,
        by_tester={
            name: figures_of(planned, tallies[name], producer)
            for name in sorted(filter(None, tallies))
        },
        aliases={
            name: own["aliases"] for name, own in tallies.items() if name and "aliases" in own
        },
        testers=whole.get("testers", 0),
        days=whole.get("days", 0),
        first_seen=whole.get("first_seen"),
    )


def figures_of(planned: PlannedExperiment, tallies: Mapping[str, Any], producer: str) -> Figures:
    def share(hits: str, of: str, needs: str) -> Rate:
        return rate(tallies.get(hits, 0), tallies.get(of, 0), needs)

    needs = COLLISION_RATE.needs
    if producer == TYPEAGENT:
        needs = NEEDS_DETECTION if tallies.get("requests") else NEEDS_REQUESTS
    return Figures(
        events=tallies.get("events", 0),
        requests=tallies.get("requests", 0),
        collision_rate=share(
            "collided", "watched", NEEDS_NOTHING if planned.point == STATIC else needs
        ),
        divergence=share("diverged", "picks", DIVERGENCE.needs_from(producer)),
        first_match_divergence=share(
            "first_match_diverged", "first_match_picks", FIRST_MATCH_DIVERGED.needs_from(producer)
        ),
        **dict(request_figures(tallies, producer)),
    )
