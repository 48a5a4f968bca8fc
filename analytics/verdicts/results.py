"""A verdict. Reports store these, so a change needs a step in store/report_migration.py."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field, computed_field

from analytics.compare.results import Gain
from analytics.health.results import EventQuery, HealthWarning, all_warnings
from analytics.metrics.catalog import METRICS
from analytics.metrics.model import Scope
from analytics.metrics.wording import Unit
from analytics.plan.model import Basis, Comparison, Role, Status
from analytics.stats.differences import Difference
from analytics.stats.rates import Rate
from analytics.verdicts.decisions import Decision
from formats.result import Result

Call = Literal["promote", "hold", "abort", "no-data"]
State = Literal["met", "not-met", "undecided", "no-data", "refuted"]
Guardrail = Literal["tripped", "open", "clear"]
Remedy = Literal[
    "data", "ratings", "labels", "baseline", "waiver", "testers", "sign-off", "status", "none"
]
MissingKind = Literal["criterion", "testers", "days", "one-tester", "status"]
MetricName = Annotated[str, Field(json_schema_extra={"enum": list(METRICS)})]


class RecentHarm(Result):
    """Consecutive days that trip a guardrail by themselves."""

    first_day: date
    last_day: date = Field(description="Inclusive")
    rate: Rate = Field(description="For a p99, of the requests past its limit")
    difference: Difference | None


class JudgedCriterion(Result):
    id: str
    role: Role
    description: str
    metric: MetricName
    basis: Basis
    state: State
    unit: Unit = Field(description="Of the limit and the value. A share runs from 0 to 1")
    comparison: Comparison | None
    limit: float | None = Field(None, description="Against a baseline, what follows from its value")
    value: float | None
    low: float | None = Field(None, description="Of the value's interval. Only a rate has one")
    high: float | None = None
    sample: int | None = Field(None, description="Null for a sign-off or a veto")
    hits: int | None = Field(None, description="Those of the sample that a rate or a count counts")
    sample_unit: str | None = Field(None, description="What the sample counts")
    min_sample: int | None
    past_limit: Rate | None = Field(None, description="For a p99: the requests that were too slow")
    finding: str = Field(description="What was found, in words")
    remarks: list[str] = Field([], description="On its sample and method")
    events: EventQuery | None = None
    scope: Scope | None = Field(None, description="The requests that decide it")
    planned: bool = Field(True, description="False for harm that holds it though unguarded")
    clear: bool | None = Field(None, description="Of a guardrail: its harm is ruled out")
    waived: bool = Field(False, description="Never where it is tripped")
    waiver: Decision | None = None
    difference: Difference | None = Field(
        None, description="From the baseline, if that is its limit"
    )
    margin: float | None = Field(None, description="The harm that `difference` has to rule out")
    recent_harm: RecentHarm | None = None
    repeats: int | None = Field(None, description="Set aside, and so not in the sample")
    rated: int | None = Field(None, description="Requests with a rating, where it needs them")

    @computed_field(description="Its finding and remarks")  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        return "; ".join([self.finding, *self.remarks])

    @computed_field(description="Null for a success criterion")  # type: ignore[prop-decorator]
    @property
    def guardrail(self) -> Guardrail | None:
        if self.role == "success":
            return None
        if self.state == "met":
            return "tripped"
        return "clear" if self.clear else "open"


class Missing(Result):
    """One thing that stands between an experiment and its promotion."""

    cause: str = Field(description="A code, such as `harmed-action`, `unreviewed` or `few-days`")
    kind: MissingKind
    why: str
    step: str = Field(description="What would remove it. Empty in a report of release 0.1")
    remedy: Remedy
    criterion: str | None
    tester: str | None
    more_events: int | None = Field(description="Roughly, in the criterion's sample unit")
    more_days: int | None = Field(description="Days with data, at the pace so far")
    futile: bool = Field(description="More data will not help")

    @computed_field(description="Both sentences")  # type: ignore[prop-decorator]
    @property
    def message(self) -> str:
        return f"{self.why} {self.step}." if self.step else self.why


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
    producer: str = Field(description="Whose data it has")
    started: datetime | None = Field(description="The run's start, or else its first event")
    ended: datetime | None = Field(description="When it was marked complete or aborted")
    result: str | None = Field(description="What came of it, or has so far")


class RunRate(Result):
    """A rate as criteria count it, with each repeated phrase once, beside the baseline's."""

    metric: MetricName
    title: str
    rate: Rate
    baseline: Rate | None
    difference: Difference | None = None
    repeats: int
    with_repeats: float | None = Field(description="At its point, counting every repeat")
    rated: int | None = Field(description="Requests with a rating, where it needs them")
    baseline_rated: int | None = None


class RunAmount(Result):
    """A time or a mean at its point, beside the baseline's."""

    metric: str = Field(description="As a plan names it, or `p50-ms`")
    title: str
    unit: Unit
    value: float | None
    baseline: float | None


class Baseline(Result):
    id: str
    requests: int


class TesterFigures(Result):
    tester: str
    requests: int
    events: int
    main_rate: Rate = Field(description="Of the verdict's `mainMetric`")


class Verdict(Result):
    id: str
    verdict: Call
    reason: str = Field(description="The main reason, and what was waived")
    status: Status = Field(description="Set by people. `aborted` aborts, and `blocked` holds")
    run_started_at: datetime | None = Field(description="Null where all events count")
    testers: int
    requests: int
    collisions: int = Field(description="Events at its point")
    days: int = Field(description="With an event or a request")
    criteria: list[JudgedCriterion]
    missing: list[Missing] = Field(description="Of a hold. The most pressing comes first")
    gain: Gain
    rates: list[RunRate]
    amounts: list[RunAmount]
    main_metric: str = Field(description="The first rate that a criterion reads")
    baseline: Baseline | None
    is_baseline: bool = Field(False, description="Others' baseline, with no guardrail of its own")
    by_tester: list[TesterFigures] = Field(description="The busiest. A summary by tester has all")
    card: Card
    decisions: list[Decision] = Field(description="Oldest first, those of earlier runs included")
    health: list[HealthWarning]
    events: EventQuery

    @property
    def is_ready_baseline(self) -> bool:
        """It serves already, so its `promote` is no call to roll anything out."""
        return self.is_baseline and self.verdict == "promote"

    @property
    def is_done(self) -> bool:
        """Whether nothing more has to be done. A promoted experiment is still watched."""
        if self.is_ready_baseline:
            return True
        return self.status == "aborted" or (self.status == "complete" and self.verdict != "abort")


class Verdicts(Result):
    verdicts: list[Verdict] = Field(description="In the plan's order")
    health: list[HealthWarning] = Field(description="Warnings that belong to no one experiment")

    @property
    def warnings(self) -> list[HealthWarning]:
        return all_warnings((verdict.health for verdict in self.verdicts), self.health)
