"""A criterion in words."""

from analytics.metrics.catalog import GAIN
from analytics.metrics.model import MeasuredMetric
from analytics.metrics.wording import capitalized, quantity
from analytics.plan.model import BASELINE, Criterion, Role
from formats.text_format import counted

_AGAINST_BASELINE = {
    "over": "higher than",
    "under": "lower than",
    "at-least": "at least as high as",
    "at-most": "no higher than",
}


def describe(criterion: Criterion, role: Role, baseline: str | None) -> str:
    metric = criterion.metric
    if metric is GAIN and not criterion.description:
        if isinstance(limit := criterion.limit, float) and limit:
            size = f"{100 * abs(limit):g} {'point' if abs(limit) == 0.01 else 'points'}"
            return f"Picks {f'over {size} better' if limit > 0 else f'under {size} worse'}"
        return f"Picks {'better' if role == 'success' else 'worse'} than the old router's"
    if criterion.description or not isinstance(metric, MeasuredMetric):
        return criterion.description or capitalized(metric.title)
    if criterion.comparison is None:
        sample = counted(criterion.min_sample or 1, metric.sample(metric.scopes[0]))
        return capitalized(f"{metric.title} measured on {sample}")
    if (metric.unit, criterion.comparison, criterion.limit) == ("count", "over", 0):
        return f"Any {metric.title}"
    return capitalized(f"{metric.title} {goal(criterion, baseline)}")


def goal(criterion: Criterion, baseline: str | None) -> str:
    """Such as "at least 5%", or "higher than in E1.2"."""
    if criterion.comparison is None or criterion.limit is None:
        return "measured"
    if criterion.limit == BASELINE:
        return f"{_AGAINST_BASELINE[criterion.comparison]} in {baseline}"
    limit = quantity(criterion.limit, criterion.metric.unit)
    return f"{criterion.comparison.replace('-', ' ')} {limit}"
