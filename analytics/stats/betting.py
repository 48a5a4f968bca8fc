"""A confidence sequence for the mean of outcomes that are +1, 0 or -1.

Waudby-Smith and Ramdas (2024), "Estimating means of bounded random variables by betting". A bettor
stakes a fixed share of their wealth on each outcome being above m. If the mean is at most m, the
chance that their wealth ever grows k times is at most 1/k, however often anybody looks.
"""

import math
from functools import lru_cache

ODDS = 40  # 2.5% for each end of the interval

_STAKES = [step / 20 for step in range(1, 20)]


def mean_exceeds(mean: float, wins: float, draws: float, losses: float, odds: float = ODDS) -> bool:
    """Whether the outcomes prove that their true mean is above this one."""
    if mean <= -1:
        return mean < -1 or wins + draws > 0
    log_wealths = [
        wins * math.log1p(stake * (2 / (mean + 1) - 1))
        + draws * math.log1p(stake * (1 / (mean + 1) - 1))
        + losses * math.log1p(-stake)
        for stake in _STAKES
    ]
    most = max(log_wealths)
    average = sum(math.exp(log_wealth - most) for log_wealth in log_wealths) / len(_STAKES)
    return most + math.log(average) > math.log(odds)


@lru_cache(maxsize=4096)
def lower_bound(wins: int, draws: int, losses: int, odds: float = ODDS) -> float:
    """The upper bound is minus this, with wins and losses exchanged."""
    low, high = -1.0, 1.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        if mean_exceeds(middle, wins, draws, losses, odds):
            low = middle
        else:
            high = middle
    return low
