"""Events and requests boiled down to a few rows a tester and day, in one pass over each table."""

import polars as pl

from analytics.facts.tables import Facts
from analytics.metrics.expressions import WHO, local_day
from analytics.metrics.scope import by_experiment
from analytics.plan.model import Plan
from formats.routing import ROUTER, TYPEAGENT

Starts = tuple[tuple[str, int], ...]  # experiments that were set running, and when they last were


def in_run(starts: Starts) -> pl.Expr:
    return pl.col("time") >= by_experiment(dict(starts), pl.Int64).fill_null(0)


def activity_of(facts: Facts, starts: Starts) -> pl.DataFrame:
    """Rows of events have a `kind` and a `strategy`, and rows of requests what `counts_at` reads.

    `own_point` and `own_strategy` are the plan's, and null for an experiment outside it.
    """
    who = ("experiment", "producer", *WHO)
    when = (local_day(facts.plan.time_zone).alias("day"), in_run(starts).alias("in_run"))
    span = {"first": pl.min("time"), "last": pl.max("time")}
    events = facts.collisions.group_by(*who, "kind", "strategy", *when).agg(
        events=pl.len(),
        decided=pl.col("chosen_schema").count(),
        picks=pl.col("diverged").count(),
        diverged=pl.col("diverged").sum(),
        **span,
    )
    requests = facts.requests.group_by(*who, "switched_off", "point", *when).agg(
        requests=pl.len(), **span
    )
    planned = facts.plan.experiments
    return pl.concat(pl.collect_all([events, requests]), how="diagonal").with_columns(
        pl.col("events", "requests", "decided", "picks", "diverged").fill_null(0).cast(pl.Int64),
        own_point=by_experiment({each.id: each.point for each in planned}, pl.String),
        own_strategy=by_experiment({each.id: each.strategy for each in planned}, pl.String),
    )


def producers_of(activity: pl.DataFrame, plan: Plan) -> dict[str, str]:
    """Whose advice fits each experiment: by its own data, else by all data, else by its point."""
    seen = activity.group_by("experiment").agg((pl.col("producer") == TYPEAGENT).any())
    own = {id_: TYPEAGENT if typeagent else ROUTER for id_, typeagent in seen.iter_rows()}
    only_routers = set(own.values()) == {ROUTER}
    return {
        each.id: own.get(each.id, ROUTER if only_routers else each.likely_producer)
        for each in plan.experiments
    }


def at_own_point() -> pl.Expr:
    return pl.col("kind") == pl.col("own_point")
