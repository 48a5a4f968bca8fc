"""Who sends no ratings. Without them, misroutes go unseen."""

from collections.abc import Iterator

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.results import HealthWarning, event_query
from analytics.metrics.catalog import rated
from analytics.metrics.model import RateMetric
from analytics.metrics.scope import by_experiment
from analytics.plan.model import Plan
from formats.routing import TYPEAGENT
from formats.text_format import counted

PATIENCE = 20  # colliding requests; most go unrated, so fewer say nothing
NAMED = 20  # testers of one experiment, the busiest


def no_ratings(runs: Facts) -> Iterator[HealthWarning]:
    # Most of a router's users never rate, so it is only told when none does.
    tester = pl.when(pl.col("producer") == TYPEAGENT).then("tester")
    silent = (
        runs.colliding.filter(pl.col("kind") == by_experiment(_rated_points(runs.plan), pl.String))
        .group_by("experiment", "kind", tester)
        .agg(pl.len(), pl.any("in_database"), first=pl.min("time"), rated=rated().any())
        .filter(~pl.col("rated"), ~pl.col("in_database") | (pl.col("len") >= PATIENCE))
        .sort("experiment", -pl.col("len").cast(pl.Int64), "tester")
        .filter(pl.int_range(pl.len()).over("experiment") < NAMED)
    )
    for experiment, kind, name, requests, logged, first, _ in silent.collect().iter_rows():
        sample = counted(requests, "colliding request")
        if name is None:
            message = f"Nobody has rated any of {sample}."
            advice = "Send outcome records with a `rating`, or misroutes go unseen."
        elif logged:
            message = f"{name} has sent no ratings for {sample}."
            advice = "Ask them to rate answers, and to give a wrong agent a thumbs-down."
        else:
            message = f"{name} sends no ratings: the database log has none of their {sample}."
            advice = "Only it carries ratings. Have them set it up and run `@config log db on`."
        whose = {} if name is None else {"tester": name}
        yield HealthWarning(
            check="no-ratings",
            experiment=experiment,
            tester=name,
            count=requests,
            message=message,
            advice=advice,
            events=event_query(experiment=experiment, kind=kind, since=first, **whose),
        )


def _rated_points(plan: Plan) -> dict[str, str]:
    """Of the experiments whose ratings a criterion reads, baselines included."""
    return {
        id_: planned.point
        for planned in plan.experiments
        for _, each in planned.criteria
        if isinstance(each.metric, RateMetric) and each.metric.min_rated
        for id_ in filter(None, (planned.id, planned.baseline))
    }
