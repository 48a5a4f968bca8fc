"""Who has joined an experiment, with which settings, and who is still on it."""

from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.plan.model import PlannedExperiment
from analytics.verdicts.results import Verdict
from formats.result import Result
from formats.routing import DETECT, EMIT, EXPERIMENT, OFF, ROUTER, STATIC, STRATEGY, TYPEAGENT
from formats.times import to_datetime, to_ms

State = Literal["still-on", "unconfirmed", "on", "left"]
_GRAVEST_FIRST: tuple[State, ...] = ("still-on", "unconfirmed", "on", "left")

_INCUMBENT = "first-match"
_CONTEXT_WEIGHT = "context-weight"  # runs before any strategy, so it shows nobody's setting


class Participant(Result):
    tester: str
    state: State = Field(
        description="`on` or `left`. Once the experiment has ended, `on` becomes `still-on` for "
        "one who has been seen on it since, and `unconfirmed` for one who has not"
    )
    joined_at: datetime
    last_on_at: datetime = Field(description="When they were last seen on it")
    strategy: str | None = Field(description="In their latest collision at the plan's point")
    detecting: bool | None = Field(description="At the plan's point, as of their latest request")
    sends_ratings: bool | None = Field(description="Null until one of their requests collides")


def participants(workspace: Workspace, verdict: Verdict, ended: int | None) -> list[Participant]:
    """Of the current run, with those who need a reminder first."""
    since = to_ms(verdict.run_started_at) if verdict.run_started_at else None
    found = []
    for row in workspace.ask(_members, verdict.id, since).iter_rows(named=True):
        on, joined, last_on = row.pop("on"), row.pop("joined"), row.pop("last_on")
        state: State = "on" if on else "left"
        if on and ended is not None:
            state = "still-on" if last_on > ended else "unconfirmed"
        times = {"joined_at": to_datetime(joined), "last_on_at": to_datetime(last_on)}
        found.append(Participant(state=state, **times, **row))
    return sorted(found, key=lambda each: (_GRAVEST_FIRST.index(each.state), each.tester))


def ended_at(verdict: Verdict) -> int | None:
    """When people closed or vetoed it. A guardrail that trips leaves no such time."""
    vetoes = (each.time for each in verdict.decisions if each.kind == "veto" and each.standing)
    return min(map(to_ms, filter(None, (verdict.card.ended, *vetoes))), default=None)


def _members(facts: Facts, experiment: str, since: int | None) -> pl.DataFrame:
    facts, planned = facts.between(since, None), facts.plan.require(experiment)
    own, at_point = facts.of(experiment), pl.col("kind") == planned.point

    def latest(value: pl.Expr) -> pl.Expr:
        return value.sort_by("time").last()

    opted_in = facts.setting_changes.filter(
        pl.col("time") >= (since or 0), setting=EXPERIMENT, value=experiment
    )
    tagged = (own.collisions, own.requests, opted_in)
    seen = pl.concat(each.select("tester", "time") for each in tagged)
    detecting = _switched_on(EMIT) & _switched_on(planned.point)
    members = seen.group_by("tester").agg(joined=pl.min("time"), last=pl.max("time"))
    columns = [
        # At one instant, `on` wins: nobody is said to have left on doubtful evidence.
        _signs(facts, planned)
        .filter(pl.col("time") >= (since or 0))
        .group_by("tester")
        .agg(pl.col("on").sort_by("time", "on").last(), last_on=pl.col("time").filter("on").max()),
        own.collisions.filter(at_point, pl.col("strategy") != _CONTEXT_WEIGHT)
        .group_by("tester")
        .agg(latest(pl.col("strategy"))),
        own.requests.group_by("tester").agg(detecting=latest(detecting)),
        own.colliding.group_by("tester").agg(sends_ratings=latest(pl.col("in_database"))),
    ]
    for more in columns:
        members = members.join(more, on="tester", how="left")
    filled = members.with_columns(pl.col("on").fill_null(True), pl.coalesce("last_on", "last"))
    return filled.drop("last").collect()


def _switched_on(switch: str) -> pl.Expr:
    return ~pl.col("switched_off").str.split(" ").list.contains(pl.lit(switch))


def _signs(facts: Facts, planned: PlannedExperiment) -> pl.LazyFrame:
    """Each moment that shows whether a tester is on the experiment."""
    tagged, strategy = pl.col("experiment") == planned.id, pl.col("strategy")
    collisions = facts.collisions.filter(strategy != _CONTEXT_WEIGHT, kind=planned.point)
    requests = facts.requests.with_columns(on=tagged & _switched_on(planned.point))
    commands, value = facts.setting_changes.drop_nulls("value"), pl.col("value")
    if planned.strategy == _INCUMBENT or planned.point == STATIC:
        signs = [
            collisions.with_columns(on=tagged),
            requests,
            commands.filter(setting=DETECT, point=planned.point, value=OFF).with_columns(on=False),
            commands.filter(setting=EXPERIMENT).with_columns(on=value == planned.id),
        ]
    else:
        # A TypeAgent keeps its strategy whatever its tag, so only the strategy shows a rollback.
        alike = [
            each.id
            for each in facts.plan.experiments
            if (each.point, each.strategy) == (planned.point, planned.strategy)
        ]
        strayed = (strategy == planned.strategy) & ~pl.col("experiment").is_in(alike)
        strayed &= pl.col("producer") == TYPEAGENT
        known = [_INCUMBENT, *(each.strategy for each in facts.plan.experiments)]
        set_strategy = commands.filter(setting=STRATEGY, point=planned.point)
        signs = [
            collisions.with_columns(on=(tagged & (strategy != _INCUMBENT)) | strayed),
            requests.filter(producer=ROUTER),
            # Commands are logged before they are checked, and one with a typo changed nothing.
            set_strategy.filter(value.is_in(known)).with_columns(on=value == planned.strategy),
        ]
    return pl.concat(each.select("tester", "time", "on") for each in signs)
