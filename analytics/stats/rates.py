"""Rates, with intervals that stay valid however often people look."""

from functools import lru_cache

from pydantic import ConfigDict, Field

from analytics.stats.sequences import bernoulli_sequence
from formats.result import Result

PLACES = 6


class Rate(Result):
    model_config = ConfigDict(frozen=True)

    hits: int
    of: int
    value: float | None = Field(description="Null when there is no denominator")
    low: float | None = Field(description="Lower end of a 95% confidence sequence")
    high: float | None = Field(description="Upper end of a 95% confidence sequence")
    needs: str | None = Field(
        None,
        description="Only without a denominator: what would supply one",
        exclude_if=lambda needs: needs is None,
    )


# Where there are very many groups, most have the same few counts, and so share one object.
@lru_cache(maxsize=4096)
def rate(hits: int, of: int, needs: str) -> Rate:
    if of == 0:
        return Rate(hits=0, of=0, value=None, low=None, high=None, needs=needs)
    ends = bernoulli_sequence(hits, of)
    value, low, high = (round(each, PLACES) for each in (hits / of, *ends))
    return Rate(hits=hits, of=of, value=value, low=low, high=high)
