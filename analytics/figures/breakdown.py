"""An experiment's figures by day, tester, classifier or pair."""

from dataclasses import replace
from typing import Any, Literal

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.events import EventFilter, matching_facts
from analytics.figures.focus import first_candidates
from analytics.figures.summary import Key, Point, figures_by, known_experiment
from analytics.metrics.catalog import FAILURE_RATE, MISROUTE_RATE, rated
from analytics.metrics.expressions import local_day, misrouted
from analytics.metrics.groups import pair
from analytics.stats.rates import Rate, rate
from formats.result import Result

By = Literal["day", "tester", "classifier", "pair"]

NO_CLASSIFIER = "none"

_GROUP = ("experiment", "group")


class GroupPoint(Point):
    misroutes: Rate = Field(description="Of colliding requests whose rating could have been seen")
    rated: int = Field(description="Those among them that were rated")
    failures: Rate = Field(description="Of colliding requests whose end is known")


class Group(Result):
    experiment: str
    group: str
    events: int
    requests: int
    points: list[GroupPoint]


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
    wanted = EventFilter(experiment=experiment, since=since, until=until)
    return break_down_matching(facts, by, wanted)


def break_down_matching(facts: Facts, by: By, wanted: EventFilter) -> Breakdown:
    """Of the events that match. Only the experiment, tester and time narrow the requests."""
    experiment = wanted.experiment and known_experiment(facts, wanted.experiment)
    facts = _with_group(matching_facts(facts, replace(wanted, experiment=experiment)), by)
    outcomes = _outcomes(facts.colliding)
    groups = [
        Group(
            experiment=each.id,
            group=str(key[1]),
            events=each.events,
            requests=each.requests,
            points=[
                _with_outcomes(point, outcomes.get((*key, point.kind), {}))
                for point in each.points
                if wanted.kind in (None, point.kind)
            ],
        )
        for key, each in figures_by(facts, _GROUP)
    ]
    return Breakdown(by=by, groups=groups)


def _outcomes(colliding: pl.LazyFrame) -> dict[Key, dict[str, Any]]:
    rows = colliding.group_by(*_GROUP, "kind").agg(
        pl.max("producer"),
        misrouted=misrouted().sum(),
        seen=pl.sum("in_database"),
        rated=rated().sum(),
        failed=pl.sum("failed"),
        ended=pl.count("failed"),
    )
    return rows.collect().rows_by_key([*_GROUP, "kind"], named=True, unique=True)


def _with_outcomes(point: Point, row: dict[str, Any]) -> GroupPoint:
    def share(hits: str, of: str, needs: str) -> Rate:
        return rate(row.get(hits, 0), row.get(of, 0), needs if row else "colliding requests")

    producer = row.get("producer", "")
    return GroupPoint(
        **dict(point),
        misroutes=share("misrouted", "seen", MISROUTE_RATE.needs_from(producer)),
        rated=row.get("rated", 0),
        failures=share("failed", "ended", FAILURE_RATE.needs_from(producer)),
    )


def _with_group(facts: Facts, by: By) -> Facts:
    collisions, colliding = facts.collisions, facts.colliding
    if by == "classifier":
        classifiers = colliding.with_columns(group=pl.col("classifiers").list.unique())
        return _of_all_requests(
            facts,
            collisions.with_columns(group=pl.col("classifier").fill_null(NO_CLASSIFIER)),
            classifiers.explode("group").with_columns(pl.col("group").fill_null(NO_CLASSIFIER)),
        )
    if by == "pair":
        first = first_candidates(collisions, "kind")
        return _of_all_requests(
            facts,
            collisions.with_columns(group=pair()),
            colliding.join(first, on=["request_key", "kind"], how="left").with_columns(
                group=pair()
            ),
        )
    group = local_day(facts.plan.time_zone) if by == "day" else pl.col("tester")
    return replace(
        facts,
        collisions=collisions.with_columns(group=group),
        requests=facts.requests.with_columns(group=group),
        colliding=colliding.with_columns(group=group),
    )


def _of_all_requests(facts: Facts, collisions: pl.LazyFrame, colliding: pl.LazyFrame) -> Facts:
    """A request has no such group, so each group's rate is of all the experiment's requests."""
    groups = collisions.select(_GROUP).unique()
    requests = facts.requests.join(groups, on="experiment")
    return replace(facts, collisions=collisions, requests=requests, colliding=colliding)
