"""Outcomes that found no route. A failure among them is in nobody's figures."""

from collections.abc import Iterator

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.results import HealthWarning
from analytics.metrics.catalog import RATES
from formats.text_format import counted

# Each likely cause, with what to do about it.
_CAUSES = {
    "people": ("fit the routes of several people", "Give them the `user` of their route."),
    "clock": ("came over a minute before their route", "Check the clock that stamps them."),
    "ids": ("have another user or session than their route", "Give both the same."),
    "shadow": ("have only a shadow route", "Send the route that served the request too."),
    "route": ("have a requestId that no route has", "Send their routes, with the same ids."),
}


def tally_unmatched(facts: Facts) -> pl.DataFrame:
    """By day and likely cause: how many, and for each metric the requests that they would hit."""
    unmatched = facts.outcomes.filter(pl.col("request_key").is_null()).collect()
    same_id = pl.col("request_id").is_in(unmatched["request_id"].implode())
    routes = (facts if len(unmatched) else facts.between(0, 0)).routes.filter(same_id)
    namesakes = routes.group_by("day", "request_id").agg(
        routed=pl.min("time"), shadow=pl.all("shadow")
    )
    cause = (
        pl.when("ambiguous")
        .then(pl.lit("people"))
        .when(pl.col("routed").is_null())
        .then(pl.lit("route"))
        .when("shadow")
        .then(pl.lit("shadow"))
        .when(pl.col("routed") > pl.col("time"))
        .then(pl.lit("clock"))
        .otherwise(pl.lit("ids"))
    )
    # Copies of one outcome that came by two channels differ a little in their time.
    request = pl.struct("request_id", "user", "session", minute=pl.col("time") // 60_000).hash()
    bad = {
        metric.name: request.filter(metric.bad_outcome).n_unique()
        for metric in RATES
        if metric.bad_outcome is not None
    }
    rows = unmatched.join(namesakes.collect(), on=["day", "request_id"], how="left")
    return rows.group_by("day", cause=cause).agg(outcomes=pl.len(), **bad)


def unmatched_outcomes(facts: Facts) -> Iterator[HealthWarning]:
    causes = facts.daily(tally_unmatched).group_by("cause").agg(pl.sum("outcomes")).sort("cause")
    for cause, outcomes in causes.iter_rows():
        likely, advice = _CAUSES[cause]
        yield HealthWarning(
            check="unmatched-outcomes",
            count=outcomes,
            message=f"{counted(outcomes, 'outcome')} matched no route. Most likely they {likely}.",
            advice=f"{advice} Until then, failures and misroutes among them keep guardrails open.",
        )
