"""The rules by which a plan has an experiment's picks compared."""

from analytics.compare.comparison import Comparison
from analytics.compare.results import MARGIN, Rules
from analytics.metrics.catalog import GAIN
from analytics.plan.model import PlannedExperiment


def rules_of(planned: PlannedExperiment, baseline: Comparison | None) -> Rules:
    goals = [criterion.limit or 0 for criterion in planned.success if criterion.metric is GAIN]
    is_guarded = any(criterion.metric is GAIN for criterion in planned.abort)
    # A plan that only guards the gain asks no more of a review than that it is no worse.
    at_least = max(map(float, goals), default=-MARGIN if is_guarded else 0)
    margin = -at_least if at_least < 0 else MARGIN
    theirs = baseline.pairing.without_old_pick if baseline else (0, 0)
    return Rules(
        margin, at_least, planned.protect, planned.sampled, baseline_without_old_pick=theirs
    )
