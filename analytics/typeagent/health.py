"""Signs that testers' assistants are not set up as the plan says."""

from collections.abc import Iterable, Iterator

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.rows import own_point, own_strategy, planned_focuses
from analytics.health.advice import producers_of
from analytics.health.results import NAMED, HealthWarning, event_query
from analytics.health.setup import PATIENCE, rated
from analytics.metrics.catalog import DIVERGENCE
from analytics.plan.model import PlannedExperiment
from analytics.routes import is_request
from analytics.stats.differences import MANY_TESTERS
from analytics.typeagent.settings import can_diverge, watches
from formats.routing import UNTAGGED
from formats.text_format import counted
from formats.typeagent.vocabulary import CONTEXT_WEIGHT, STATIC, TYPEAGENT

NEEDS_REQUESTS = (
    "request events, which collision-events.jsonl lacks: send TypeAgent's OTel log file, its OTLP "
    "logs or its database log too"
)
NEEDS_DETECTION = "requests made while `telemetry emit` and this point's `detect` were on"

_at_own_point = pl.col("point") == pl.col("own_point")


def warnings(runs: Facts, activity: pl.DataFrame) -> Iterator[HealthWarning]:
    counts, focuses = runs.daily(tallies.counts), planned_focuses(runs.plan)
    producers = producers_of(runs, counts)
    yield from cannot_diverge(
        one for one in runs.plan.experiments if producers[one.id] == TYPEAGENT
    )
    if activity.is_empty():
        return
    planned = {"own_point": own_point(focuses), "own_strategy": own_strategy(focuses)}
    activity = activity.cast({pl.Categorical: pl.String}).with_columns(**planned)
    yield from _no_denominator(activity)
    yield from _no_ratings(runs)
    yield from _two_experiments(activity)
    yield from _context_weight(counts.filter(producer=TYPEAGENT).with_columns(**planned))


def cannot_diverge(experiments: Iterable[PlannedExperiment]) -> Iterator[HealthWarning]:
    for planned in experiments:
        strategy, point = planned.strategy, planned.point
        if not can_diverge(planned) and any(goal.metric is DIVERGENCE for goal in planned.success):
            yield HealthWarning(
                check="cannot-diverge",
                experiment=planned.id,
                message=f"{strategy} on {point} always picks what first-match picks.",
                advice="Spend no testers on it: try another strategy at this point.",
            )


def _busiest(testers: pl.DataFrame, by: str, most: int) -> pl.DataFrame:
    """Of each experiment."""
    ordered = testers.sort(-pl.col(by).cast(pl.Int64), "experiment", "tester")
    return ordered.filter(pl.int_range(pl.len()).over("experiment") < most)


def _no_denominator(activity: pl.DataFrame) -> Iterator[HealthWarning]:
    testers = (
        activity.filter(pl.col("own_point") != STATIC)
        .with_columns(
            events=pl.when(_at_own_point).then("events"),
            watched=pl.when(watches(pl.col("own_point"))).then("requests"),
        )
        .group_by("experiment", "tester")
        .agg(pl.sum("events", "requests", "watched"), pl.min("first"))
        .filter(pl.col("watched") == 0, pl.col("events") + pl.col("requests") > 0)
    )
    for experiment, tester, events, requests, _, first in _busiest(testers, "events", NAMED).rows():
        sent = f"sent {counted(events, 'collision event')} but no requests"
        if requests:
            sent = f"made {counted(requests, 'request')}, all with detection off"
        yield HealthWarning(
            check="no-denominator",
            experiment=experiment,
            tester=tester,
            count=requests or events,
            message=f"{tester} {sent}, and so is in no collision rate.",
            advice=f"A rate needs {NEEDS_DETECTION if requests else NEEDS_REQUESTS}.",
            events=event_query(experiment=experiment, tester=tester, since=first),
        )


def _tally_ratings(facts: Facts) -> pl.DataFrame:
    requests = facts.routes.filter(is_request(), producer=TYPEAGENT)
    sums = {
        "requests": pl.lit(1),
        "logged": pl.col("ratable"),
        "rated": pl.col("rating").is_not_null(),
    }
    return tallies.summed(requests, ["day", "experiment", "tester"], sums).collect()


def _no_ratings(runs: Facts) -> Iterator[HealthWarning]:
    silent = (
        runs.daily(_tally_ratings)
        .filter(pl.col("experiment").is_in(rated(runs.plan)))
        .group_by("experiment", "tester")
        .agg(pl.sum("requests", "logged", "rated"), pl.min("first"))
        .filter((pl.col("logged") == 0) | (pl.col("requests") >= PATIENCE), rated=0)
    )
    for experiment, name, requests, logged, _, first in _busiest(
        silent, "requests", MANY_TESTERS
    ).rows():
        sample = counted(requests, "request")
        if logged:
            message = f"{name} has sent no ratings for {sample}."
            advice = "Ask them to rate answers, and to give a wrong agent a thumbs-down."
        else:
            message = f"{name} sends no ratings: the database log has none of their {sample}."
            advice = "Only it carries ratings. Have them set it up and run `@config log db on`."
        yield HealthWarning(
            check="no-ratings",
            experiment=experiment,
            tester=name,
            count=requests,
            message=message,
            advice=advice,
            events=event_query(experiment=experiment, tester=name, scope="all", since=first),
        )


def _two_experiments(activity: pl.DataFrame) -> Iterator[HealthWarning]:
    """Within one day, a tester's events in one experiment lie between some in another."""
    spans = (
        activity.filter(pl.col("experiment") != UNTAGGED)
        .group_by("tester", "day", "experiment", planned=pl.col("own_point").is_not_null())
        .agg(pl.min("first"), pl.max("last"))
    )
    overlaps = (
        spans.filter("planned")
        .join(spans, on=["tester", "day"], suffix="_other")
        .filter(
            pl.col("experiment") != pl.col("experiment_other"),
            pl.col("first") < pl.col("last_other"),
            pl.col("first_other") < pl.col("last"),
        )
        .group_by("experiment", "tester")
        .agg(
            pl.min("experiment_other"),
            pl.n_unique("day"),
            since=pl.min_horizontal("first", "first_other").min(),
        )
    )
    for experiment, tester, other, days, since in _busiest(overlaps, "day", MANY_TESTERS).rows():
        yield HealthWarning(
            check="two-experiments",
            experiment=experiment,
            tester=tester,
            count=days,
            message=f"{tester} was in {experiment} and {other} at once, on {counted(days, 'day')}.",
            advice="One's settings may have shaped the other's events. Keep to one at a time.",
            events=event_query(tester=tester, since=since),
        )


def _context_weight(counts: pl.DataFrame) -> Iterator[HealthWarning]:
    first_in_line = counts.filter(
        _at_own_point, pl.col("own_strategy") != CONTEXT_WEIGHT, strategy=CONTEXT_WEIGHT
    )
    groups = first_in_line.group_by("experiment", "point", "own_strategy").agg(
        pl.sum("decided"), pl.min("first")
    )
    for experiment, kind, planned, decided, first in groups.filter(pl.col("decided") > 0).rows():
        yield HealthWarning(
            check="context-weight",
            experiment=experiment,
            count=decided,
            message=f"context-weight decided {counted(decided, 'collision')} before {planned} ran.",
            advice=f"They say nothing about {planned}, yet count in its latency and misroutes.",
            events=event_query(
                experiment=experiment,
                kind=kind,
                strategy=CONTEXT_WEIGHT,
                decided="true",
                since=first,
            ),
        )
