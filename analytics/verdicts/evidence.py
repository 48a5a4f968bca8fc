"""What the events say about each planned experiment's run. None of it depends on the time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.summary import NEEDS_DETECTION, NEEDS_NOTHING, NEEDS_PICKS, NEEDS_REQUESTS
from analytics.health.activity import Starts, at_own_point, by_experiment, in_run
from analytics.metrics.expressions import STATIC, WHO, could_collide, count_testers, misrouted
from analytics.plan.model import Criterion, Metric, PlannedExperiment
from analytics.stats.rates import Rate, rate
from analytics.verdicts.outcomes import Outcome, outcome_of, outcome_tallies

_EXAMPLES = 5


class Figures(Outcome):
    """Of the plan's own point, in the current run."""

    events: int
    requests: int
    collision_rate: Rate
    divergence: Rate = Field(description="Of the experiment's own strategy")
    first_match_divergence: Rate = Field(description="Of first-match events, which never should")


@dataclass(frozen=True)
class Evidence:
    figures: Figures
    by_tester: Mapping[str, Figures] = field(default_factory=dict)
    # For each tester, the sessions of nobody known that may be theirs too.
    aliases: Mapping[str, list[str]] = field(default_factory=dict)
    testers: int = 0
    days: int = 0  # with an event or a request, at any point
    slow: Mapping[str, int] = field(
        default_factory=dict
    )  # requests past each p99 criterion's limit
    examples: Mapping[Metric, list[str]] = field(default_factory=dict)  # requestIds


def gather_evidence(facts: Facts, activity: pl.DataFrame, starts: Starts) -> dict[str, Evidence]:
    """For every experiment of the plan."""
    plan = facts.plan
    current = activity.lazy().filter("in_run", pl.col("own_point").is_not_null())
    points = by_experiment({each.id: each.point for each in plan.experiments}, pl.String)
    colliding = facts.colliding.filter(pl.col("kind") == points, in_run(starts))
    latency_criteria = {
        criterion
        for planned in plan.experiments
        for criterion in (*planned.success, *planned.abort)
        if criterion.metric is Metric.P99 and criterion.comparison
    }
    slow = {f"slow {each.id}": _past_limit(each).sum() for each in latency_criteria}
    frames = pl.collect_all(
        [
            count_testers(current, ["experiment"]),
            current.group_by("experiment").agg(**_activity_tallies(), days=pl.n_unique("day")),
            current.group_by("experiment", "tester").agg(**_activity_tallies()),
            colliding.group_by("experiment").agg(**_request_tallies(), **slow),
            colliding.group_by("experiment", "tester").agg(**_request_tallies()),
            _aliases(current),
            _examples(colliding, pl.col("loops"), Metric.CLARIFY_LOOPS),
            _examples(colliding, misrouted(), Metric.MISROUTE_RATE),
        ]
    )
    # By experiment, and then by tester, where None stands for all of them together.
    tallies: defaultdict[str, dict[str | None, dict[str, Any]]] = defaultdict(dict)
    for frame in frames:
        for row in frame.iter_rows(named=True):
            tallies[row["experiment"]].setdefault(row.get("tester"), {}).update(row)
    return {each.id: _evidence(each, tallies[each.id]) for each in plan.experiments}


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
        "watched": pl.col("requests").filter(could_collide(pl.col("own_point"))).sum(),
        "picks": pl.col("picks").filter(own).sum(),
        "diverged": pl.col("diverged").filter(own).sum(),
        "first_match_picks": pl.col("picks").filter(first_match).sum(),
        "first_match_diverged": pl.col("diverged").filter(first_match).sum(),
    }


def _request_tallies() -> dict[str, pl.Expr]:
    collided = pl.col("received") & could_collide(pl.col("kind"))
    return outcome_tallies() | {"collided": collided.sum()}


def _past_limit(criterion: Criterion) -> pl.Expr:
    elapsed = pl.col("elapsed_ms")
    strictly = criterion.comparison in ("over", "at-most")
    return elapsed > criterion.limit if strictly else elapsed >= criterion.limit


def _examples(colliding: pl.LazyFrame, wanted: pl.Expr, metric: Metric) -> pl.LazyFrame:
    newest = pl.col("request_id").sort_by("time", "request_id", descending=True).head(_EXAMPLES)
    return colliding.filter(wanted).group_by("experiment").agg(newest.alias(metric.value))


def _evidence(planned: PlannedExperiment, tallies: dict[str | None, dict[str, Any]]) -> Evidence:
    whole = tallies.get(None, {})
    criteria = (*planned.success, *planned.abort)
    return Evidence(
        figures=figures_of(planned, whole),
        by_tester={
            name: figures_of(planned, tallies[name]) for name in sorted(filter(None, tallies))
        },
        aliases={
            name: own["aliases"] for name, own in tallies.items() if name and "aliases" in own
        },
        testers=whole.get("testers", 0),
        days=whole.get("days", 0),
        slow={each.id: whole.get(f"slow {each.id}", 0) for each in criteria},
        examples={
            metric: whole[metric] for metric in Metric if isinstance(whole.get(metric), list)
        },
    )


def figures_of(planned: PlannedExperiment, tallies: Mapping[str, Any]) -> Figures:
    def share(hits: str, of: str, needs: str) -> Rate:
        return rate(tallies.get(hits, 0), tallies.get(of, 0), needs)

    needs = NEEDS_DETECTION if tallies.get("requests") else NEEDS_REQUESTS
    return Figures(
        events=tallies.get("events", 0),
        requests=tallies.get("requests", 0),
        collision_rate=share(
            "collided", "watched", NEEDS_NOTHING if planned.point == STATIC else needs
        ),
        divergence=share("diverged", "picks", f"{planned.strategy} {NEEDS_PICKS}"),
        first_match_divergence=share(
            "first_match_diverged", "first_match_picks", f"first-match {NEEDS_PICKS}"
        ),
        **dict(outcome_of(tallies)),
    )
