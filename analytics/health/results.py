"""A warning, and how a result points at the events behind it."""

from typing import Annotated, Literal

from pydantic import Field

from formats.result import Result
from formats.times import to_iso

EventQuery = Annotated[
    dict[str, str], Field(description="Parameters of GET /v1/events that list the events behind it")
]

Check = Literal[
    "cannot-diverge",
    "no-denominator",
    "no-ratings",
    "two-experiments",
    "other-strategy",
    "other-point",
    "dominant-tester",
    "silent-tester",
    "context-weight",
    "clock-skew",
    "quarantine",
    "untagged",
    "unplanned",
]


class HealthWarning(Result):
    check: Check
    message: str = Field(description="What is wrong")
    advice: str = Field(description="What to do about it")
    experiment: str | None = None
    tester: str | None = None
    count: int | None = Field(None, description="Of the events, lines or days concerned")
    events: EventQuery | None = None


def event_query(*, since: int | None = None, until: int | None = None, **equal: str) -> EventQuery:
    bounds = {"since": since, "until": until}
    return equal | {name: to_iso(time) for name, time in bounds.items() if time is not None}
