"""Rates and their differences, in words."""

from analytics.metrics.wording import share_text
from analytics.stats.differences import Difference, Estimate
from analytics.stats.rates import PLACES


def comparison_text(estimate: Estimate, baseline: str) -> str:
    """Such as "4.6% against 9.7% in E1.2, 5.1 points lower (0.1 to 10.1)".

    The rates are those that were subtracted, so a paired difference's are weighted as it is.
    """
    own = round(estimate.reference + estimate.value, 2 * PLACES) + 0.0
    rates = f"{share_text(own)} against {share_text(estimate.reference)} in {baseline}"
    return f"{rates}, {difference_text(estimate.rounded())}"


def difference_text(difference: Difference) -> str:
    value, low, high = difference.value, difference.low, difference.high
    if low > 0:
        return f"{size_text(value)} ({points(low)} to {points(high)})"
    if high < 0:
        return f"{size_text(value)} ({points(high)} to {points(low)})"
    return f"{size_text(value)} ({points(low)} lower to {points(high)} higher)"


def size_text(value: float) -> str:
    return f"{points(value)} points {'higher' if value > 0 else 'lower'}" if value else "level"


def method_text(difference: Difference) -> str:
    if difference.method == "paired":
        return f"compared tester by tester ({difference.testers} in both arms)"
    if difference.method == "pooled":
        return "arms pooled, since under half of the sample is from testers in both"
    return "arms pooled, with the variance between testers"


def points(share: float) -> str:
    """Percentage points, without a sign."""
    return f"{abs(share) * 100:.{2 if 0 < abs(share) < 0.0005 else 1}f}"
