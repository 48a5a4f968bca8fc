"""A rate's move between two windows, and who and what made it."""

from datetime import datetime

from pydantic import Field

from analytics.stats.rates import Rate
from formats.result import Result


class Contributor(Result):
    key: str = Field(description="`(No pair)`, `(No phrase)` and `(All others)` are buckets")
    contribution: float = Field(description="Its part of `difference`")
    before: Rate
    after: Rate
    events: dict[str, str] | None = Field(
        description="The query of GET /v1/events that lists the hits of `after`"
    )
    events_before: dict[str, str] | None = Field(description="Likewise. Null for `(All others)`")


class Contributors(Result):
    """Each list adds up to the difference. The greatest comes first, whichever its sign."""

    tester: list[Contributor]
    pair: list[Contributor]
    phrase: list[Contributor]


class Move(Result):
    experiment: str
    metric: str
    title: str = Field(description="The metric's name in a sentence")
    before: Rate
    after: Rate
    difference: float | None = Field(description="After less before. Null unless both have a value")
    low: float | None = Field(description="Lower end of the difference's 95% confidence sequence")
    high: float | None
    within_noise: bool | None = Field(description="That interval includes zero")
    rests_on_repeats: bool = Field(
        description="It is within noise once a tester's repeats of a phrase in a day count once"
    )
    rated_before: int | None = Field(None, description="Where the rate rests on ratings")
    rated: int | None = None
    too_few_ratings: bool = Field(description="A window has too few for misroutes to show")
    explanation: str = Field(description="The move, and whether it is noise, in words")

    @property
    def is_clear(self) -> bool:
        return self.within_noise is False and not (self.rests_on_repeats or self.too_few_ratings)


class Changes(Move):
    kind: str | None
    before_since: datetime = Field(description="The earlier window runs from here to `since`")
    since: datetime
    until: datetime
    events: dict[str, str] = Field(description="As a contributor's")
    events_before: dict[str, str]
    contributors: Contributors
