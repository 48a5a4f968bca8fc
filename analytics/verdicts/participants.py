"""Who has joined an experiment, with which settings, and who is still on it."""

from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.health.advice import advisor_of
from analytics.stats.differences import MANY_TESTERS
from analytics.verdicts.results import Verdict
from formats.result import Result
from formats.times import to_ms

State = Literal["still-on", "unconfirmed", "on", "left"]
_GRAVEST_FIRST = pl.Enum(["still-on", "unconfirmed", "on", "left"])


class Participant(Result):
    tester: str
    state: State = Field(
        description="`on` or `left`. Once the experiment has ended, `on` becomes `still-on` for "
        "one who has been seen on it since, and `unconfirmed` for one who has not"
    )
    joined_at: datetime
    last_on_at: datetime = Field(description="When they were last seen on it")
    strategy: str | None = Field(description="In their latest route at the plan's point")
    detecting: bool | None = Field(description="At the plan's point, as of their latest request")
    sends_ratings: bool | None = Field(description="Null until one of their requests collides")


class Participants(Result):
    participants: list[Participant] = Field(description="Those who need a reminder first")
    total: int
    still_on: int
    unconfirmed: int = Field(description="None of a crowd, whose users are bound to be away")


def participants(
    workspace: Workspace, verdict: Verdict, ended: int | None, limit: int, offset: int = 0
) -> Participants:
    """Of the current run."""
    since = to_ms(verdict.run_started_at) if verdict.run_started_at else None
    members = workspace.ask(_members, verdict.id, verdict.card.producer, since)
    state = pl.lit("on")
    if ended is not None:
        since_then = pl.when(pl.col("last_on_at") > ended).then(pl.lit("still-on"))
        state = since_then.otherwise(pl.lit("unconfirmed"))
    members = members.with_columns(
        pl.col("joined_at", "last_on_at").cast(pl.Datetime("ms", "UTC")),
        state=pl.when("on").then(state).otherwise(pl.lit("left")).cast(_GRAVEST_FIRST),
    )
    states = dict(members["state"].value_counts().iter_rows())
    return Participants(
        participants=members.sort("state", "tester").slice(offset, limit).to_dicts(),
        total=len(members),
        still_on=states.get("still-on", 0),
        unconfirmed=states.get("unconfirmed", 0) if len(members) < MANY_TESTERS else 0,
    )


def ended_at(verdict: Verdict) -> int | None:
    """When people aborted or vetoed it. A guardrail that trips leaves no such time."""
    vetoes = (each.time for each in verdict.decisions if each.kind == "veto" and each.standing)
    # A promoted experiment goes on, so its testers are not behind until it has to be rolled back.
    closed = (
        None if (verdict.status, verdict.verdict) == ("complete", "abort") else verdict.card.ended
    )
    return min(map(to_ms, filter(None, (closed, *vetoes))), default=None)


def _members(facts: Facts, experiment: str, producer: str, since: int | None) -> pl.DataFrame:
    facts, planned = facts.between(since, None), facts.plan.require(experiment)
    own, advisor, time = facts.of(experiment), advisor_of(facts, producer), pl.col("time")

    def latest(rows: pl.LazyFrame, **value: pl.Expr) -> pl.LazyFrame:
        ordered = rows.select("tester", "time", **value).sort("time", *value)
        return ordered.unique("tester", keep="last").drop("time")

    seen = [own.collisions, own.requests, *advisor.opt_ins(facts, planned)]
    members = (
        pl.concat(rows.select("tester", "time") for rows in seen)
        .group_by("tester")
        .agg(joined_at=time.min(), last=time.max())
    )
    signs = advisor.signs(facts, planned)
    at_point = own.routes.filter(
        ~pl.col("strategy").is_in(advisor.strategies_beside), point=planned.point
    )
    columns = [
        # At one instant, `on` wins: nobody is said to have left on doubtful evidence.
        latest(signs, on=pl.col("on")),
        signs.filter("on").group_by("tester").agg(last_on_at=time.max()),
        latest(at_point, strategy=pl.col("strategy")),
        latest(own.requests, detecting=advisor.detects(facts, planned)),
        latest(own.routes.filter("collided"), sends_ratings=pl.col("ratable")),
    ]
    for more in columns:
        members = members.join(more, on="tester", how="left")
    filled = members.with_columns(pl.col("on").fill_null(True), pl.coalesce("last_on_at", "last"))
    return filled.drop("last").collect()
