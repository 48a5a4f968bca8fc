"""A verdict, as the CLI, the API, the pages and the report show it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from analytics.health.results import EventQuery, HealthWarning
from analytics.plan.model import Basis, Comparison, Metric, Status, Unit
from analytics.stats.rates import Rate
from analytics.verdicts.decisions import Decision
from analytics.verdicts.evidence import Figures
from formats.result import Result

Call = Literal["promote", "hold", "abort", "no-data"]
Role = Literal["success", "abort"]
State = Literal["met", "not-met", "undecided", "no-data", "refuted"]


class JudgedCriterion(Result):
    id: str
    role: Role
    description: str
    metric: Metric
    basis: Basis
    state: State
    unit: Unit = Field(description="Of the limit and the value. A share runs from 0 to 1")
    comparison: Comparison | None
    limit: float | None = Field(
        None, description="Against a baseline, the near end of its interval"
    )
    value: float | None
    low: float | None = Field(None, description="Of the value's interval. Only a rate has one")
    high: float | None = None
    sample: int | None = Field(None, description="Null for a sign-off or a veto")
    sample_unit: str | None = Field(None, description="What the sample counts")
    min_sample: int | None
    past_limit: Rate | None = Field(None, description="For a p99: the requests that were too slow")
    detail: str = Field(description="What was found, in words")
    events: EventQuery | None = None
    request_ids: list[str] = Field(description="The newest loops or misroutes, for /v1/requests")


class Missing(Result):
    """One thing that stands between an experiment and its promotion."""

    kind: Literal["criterion", "testers", "days", "one-tester"]
    message: str
    criterion: str | None = None
    tester: str | None = None
    more_events: int | None = Field(None, description="Roughly, in the criterion's sample unit")
    more_days: int | None = Field(None, description="Days with data, at the pace so far")
    futile: bool = Field(False, description="More data will not help")


class Card(Result):
    title: str
    point: str
    strategy: str
    risk: str | None
    hypothesis: str
    opt_in: list[str]
    rollback: list[str]
    min_testers: int
    min_days: int


class Baseline(Result):
    id: str
    figures: Figures


class TesterFigures(Result):
    tester: str
    figures: Figures


class Verdict(Result):
    id: str
    verdict: Call
    reason: str = Field(description="Why, in one sentence")
    status: Status = Field(description="Set by people. It does not change the verdict")
    run_started_at: datetime | None = Field(description="Null where all events count")
    testers: int
    days: int = Field(description="With an event or a request")
    criteria: list[JudgedCriterion]
    missing: list[Missing] = Field(description="Empty unless the verdict is hold")
    figures: Figures
    baseline: Baseline | None
    by_tester: list[TesterFigures]
    card: Card
    decisions: list[Decision] = Field(description="Oldest first, those of earlier runs included")
    health: list[HealthWarning]
    events: EventQuery


class Verdicts(Result):
    verdicts: list[Verdict] = Field(description="In the plan's order")
    health: list[HealthWarning] = Field(description="Warnings that belong to no one experiment")
