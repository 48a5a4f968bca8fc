"""Rates, with intervals that stay valid however often people look."""

import math
from functools import lru_cache

from pydantic import ConfigDict, Field

from formats.result import Result

_LOG_INVERSE_ALPHA = math.log(20)  # 95%
_PLACES = 6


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
    value, low, high = (round(each, _PLACES) for each in (hits / of, *interval(hits, of)))
    return Rate(hits=hits, of=of, value=value, low=low, high=high)


@lru_cache(maxsize=4096)
def interval(hits: float, of: float) -> tuple[float, float]:
    """Every p that the data has not made 20 times less likely than a Jeffreys mixture does.

    This is the beta-binomial confidence sequence of Robbins (1970), "Statistical methods related to
    the law of the iterated logarithm". The chance that it ever misses the truth is at most 5%.
    """
    misses = of - hits
    floor = _log_beta(hits + 0.5, misses + 0.5) - _log_beta(0.5, 0.5) - _LOG_INVERSE_ALPHA

    def edge(outside: float) -> float:
        inside = hits / of
        while abs(outside - inside) > 1e-12:
            p = (inside + outside) / 2
            if hits * math.log(p) + misses * math.log1p(-p) > floor:
                inside = p
            else:
                outside = p
        return inside

    return edge(0.0), edge(1.0)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
