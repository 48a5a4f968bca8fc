"""Roughly how much more of the same would settle a criterion."""

import math
from collections.abc import Callable
from typing import NamedTuple

from analytics.verdicts.criteria import Measurement

_LARGEST_SAMPLE = 10_000_000  # past this, an estimate would be no use to anyone


class Projection(NamedTuple):
    more: int  # in the metric's sample unit
    more_baseline: int  # above 0 where the baseline's sample is too small as well
    met: bool  # how it would be settled


def project(found: Measurement) -> Projection | None:
    """None where no likely sample would: its value lies on its limit."""
    (hits, of), estimate = found.sample.tally, found.estimate

    def settled(growth: float, baseline_growth: float) -> bool | None:
        tally = (hits * growth, of * growth)
        grown = estimate and estimate.grown(growth, baseline_growth)
        if (proof := found.proves(tally, grown)) or found.role == "success":
            return proof
        return False if found.rules_out_harm(tally, grown) else None

    alone = _least_growth(lambda growth: settled(growth, 1), of)
    if found.baseline is not None:
        # A sample far larger than the baseline's adds little, so the two then grow to one size.
        other = found.baseline.size

        def level(growth: float) -> float:
            return max(growth * of / other, 1)

        both = _least_growth(lambda growth: settled(growth, level(growth)), of)
        if both and (alone is None or alone[0] > 2 * both[0]):
            growth, met = both
            more = (_roughly((growth - 1) * of), _roughly((level(growth) - 1) * other))
            return Projection(*more, met)
    return alone and Projection(_roughly((alone[0] - 1) * of), 0, alone[1])


def _least_growth(
    settled: Callable[[float], bool | None], sample: int
) -> tuple[float, bool] | None:
    too_little, enough = 1.0, 2.0
    while (met := settled(enough)) is None:
        if enough * sample > _LARGEST_SAMPLE:
            return None
        too_little, enough = enough, enough * 2
    for _ in range(6):
        middle = (too_little + enough) / 2
        if (sooner := settled(middle)) is None:
            too_little = middle
        else:
            enough, met = middle, sooner
    return enough, met


def _roughly(more: float) -> int:
    """Up to two digits: it is no more exact than that."""
    step = 10 ** max(0, len(str(math.ceil(more))) - 2)
    return int(math.ceil(more / step) * step)
