"""A warning, and how a result points at the events behind it."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import Field

from formats.result import Result
from formats.times import to_iso

EventQuery = Annotated[
    dict[str, str], Field(description="Parameters of GET /v1/events that list the events behind it")
]

# The gravest first: data that is being lost, then data that misleads, then data that goes unused.
Check = Literal[
    "silent-tester",
    "quarantine",
    "unmatched-outcomes",
    "no-denominator",
    "no-ratings",
    "no-content",
    "no-user",
    "other-strategy",
    "two-experiments",
    "clock-skew",
    "cannot-diverge",
    "dominant-tester",
    "unplanned",
    "untagged",
    "other-point",
    "context-weight",
]
_COUNT_EVENTS = (
    *("other-strategy", "dominant-tester", "unplanned", "untagged", "other-point"),
    "context-weight",
)


NAMED = 5  # of the testers in one warning, and of the warnings of one kind in an experiment


class Sender(Result):
    tester: str


class HealthWarning(Result):
    check: Check
    message: str = Field(description="What is wrong")
    advice: str = Field(description="What to do about it")
    experiment: str | None = None
    tester: str | None = None
    count: int | None = Field(None, description="Of the events, lines or days concerned")
    events: EventQuery | None = None
    senders: list[Sender] = Field([], description="The testers that the advice names")

    @property
    def counts_events(self) -> bool:
        """Whether `count` is the number of those that `events` lists."""
        return self.check in _COUNT_EVENTS


def gravest_first(warnings: Iterable[HealthWarning]) -> list[HealthWarning]:
    order = get_args(Check)
    return sorted(warnings, key=lambda each: (order.index(each.check), -(each.count or 0)))


def all_warnings(
    of_verdicts: Iterable[Iterable[HealthWarning]], general: Iterable[HealthWarning]
) -> list[HealthWarning]:
    """Each once, though one about a tester stands beside each of that tester's experiments."""
    own = (each for warnings in of_verdicts for each in warnings if each.experiment)
    return gravest_first([*own, *general])


def event_query(*, since: int | None = None, until: int | None = None, **equal: str) -> EventQuery:
    bounds = {"since": since, "until": until}
    return equal | {name: to_iso(time) for name, time in bounds.items() if time is not None}
