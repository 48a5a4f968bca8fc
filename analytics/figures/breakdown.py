"""An experiment's figures by day, by tester or by classifier."""

from dataclasses import replace
from typing import Literal

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.summary import Point, figures_by, known_experiment
from analytics.metrics.expressions import local_day
from formats.result import Result

By = Literal["day", "tester", "classifier"]

NO_CLASSIFIER = "none"


class Group(Result):
    experiment: str
    group: str
    events: int
    requests: int
    points: list[Point]


class Breakdown(Result):
    by: By
    groups: list[Group]


def break_down(
    facts: Facts,
    by: By,
    experiment: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> Breakdown:
    facts = facts.of(experiment and known_experiment(facts, experiment)).between(since, until)
    figures = figures_by(_with_group(facts, by), ["experiment", "group"])
    groups = [
        Group(
            experiment=each.id,
            group=str(group),
            events=each.events,
            requests=each.requests,
            points=each.points,
        )
        for (_, group), each in figures
    ]
    return Breakdown(by=by, groups=groups)


def _with_group(facts: Facts, by: By) -> Facts:
    if by == "classifier":
        return _with_classifier(facts)
    group = local_day(facts.plan.time_zone) if by == "day" else pl.col("tester")
    return replace(
        facts,
        collisions=facts.collisions.with_columns(group=group),
        requests=facts.requests.with_columns(group=group),
        colliding=facts.colliding.with_columns(group=group),
    )


def _with_classifier(facts: Facts) -> Facts:
    """A request has no classifier, so each one's rate is of all the experiment's requests."""
    collisions = facts.collisions.with_columns(group=pl.col("classifier").fill_null(NO_CLASSIFIER))
    groups = collisions.select("experiment", "group").unique()
    colliding = facts.colliding.with_columns(group=pl.col("classifiers").list.unique())
    return replace(
        facts,
        collisions=collisions,
        requests=facts.requests.join(groups, on="experiment"),
        colliding=colliding.explode("group").with_columns(pl.col("group").fill_null(NO_CLASSIFIER)),
    )
