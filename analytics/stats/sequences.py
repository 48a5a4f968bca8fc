"""Confidence sequences: intervals that stay valid however often people look."""

import math
from functools import lru_cache

ALPHA = 0.05
TUNED_AT = 1000  # the sample at which the asymptotic sequence is narrowest


@lru_cache(maxsize=4096)
def bernoulli_sequence(hits: float, of: float) -> tuple[float, float]:
    """Every p that the data has not made 20 times less likely than a Jeffreys mixture does.

    This is the beta-binomial confidence sequence of Robbins (1970), "Statistical methods related to
    the law of the iterated logarithm". The chance that it ever misses the truth is at most 5%.
    """
    if not of:
        return 0.0, 1.0
    misses = of - hits
    floor = _log_beta(hits + 0.5, misses + 0.5) - _log_beta(0.5, 0.5) + math.log(ALPHA)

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


def asymptotic_multiplier(sample: float) -> float:
    """How many standard errors wide a 95% sequence is, where an ordinary interval has 1.96.

    Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024), "Time-uniform central limit theory and
    asymptotic confidence sequences": the Gaussian mixture boundary, and their approximate tuning.
    """
    twice_log = -2 * math.log(ALPHA)
    spread = sample * (twice_log + math.log(twice_log + 1)) / TUNED_AT
    return math.sqrt(2 * (spread + 1) / spread * math.log(math.sqrt(spread + 1) / ALPHA))


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
