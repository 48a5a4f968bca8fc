"""What a report holds. It is stored, so a change needs a step in store/report_migration.py."""

from datetime import date, datetime

from pydantic import Field

from analytics.changes.results import Move
from analytics.health.results import HealthWarning, all_warnings
from analytics.verdicts.results import Call, Verdict
from formats.result import Result


class Change(Result):
    """An experiment's week, beside the week before."""

    experiment: str
    verdict_before: Call | None = Field(description="Null outside the plan")
    daily_events: list[int] = Field(description="Collision events, from Monday to Sunday")
    events: int
    events_before: int
    requests: int
    requests_before: int

    @property
    def has_traffic(self) -> bool:
        return any((self.events, self.events_before, self.requests, self.requests_before))


class LeadingTester(Result):
    tester: str
    contribution: float


class LeadingPair(Result):
    pair: str
    contribution: float


class WeeklyMove(Move):
    """A rate in the week against the week before, with who and what moved it furthest that way."""

    leading_tester: LeadingTester | None
    leading_pair: LeadingPair | None


class NewPair(Result):
    schema_a: str
    schema_b: str
    events: int
    kinds: list[str]
    status: str = Field(description="Against the newest scan at the time of writing")
    tier: int | None


class RepeatedWrite(Result):
    verdict: str
    tool: str
    message: str
    started_at: datetime = Field(description="Of the later call")
    earlier_trace_id: str
    later_trace_id: str


class RepeatedWrites(Result):
    high: int
    medium: int
    uncovered_tools: list[str]
    findings: list[RepeatedWrite] = Field(description="The first few, the worst first")


class ReportHead(Result):
    week: str
    start: datetime
    end: datetime = Field(description="Exclusive. Verdicts are as of this time")
    headline: str = Field(description="What to do")
    written_at: datetime
    revision: int = Field(1, description="Above 1 once it has been revised")
    revised_at: datetime | None = None


class Report(ReportHead):
    time_zone: str
    days: list[date]
    complete: bool = Field(description="False for a week in progress, which is never stored")
    verdicts: list[Verdict]
    moves: list[WeeklyMove]
    changes: list[Change]
    new_pair_count: int
    new_pairs: list[NewPair] = Field(description="The commonest of the schema pairs first seen")
    repeated_writes: RepeatedWrites | None = Field(description="Null without a retry policy")
    health: list[HealthWarning]

    @property
    def warnings(self) -> list[HealthWarning]:
        return all_warnings((verdict.health for verdict in self.verdicts), self.health)

    @property
    def judged_nothing(self) -> bool:
        return all(verdict.verdict == "no-data" for verdict in self.verdicts)


class Reports(Result):
    reports: list[ReportHead] = Field(description="Newest first")
