"""Measures a criterion on each scope that it is judged on, and says which of them decides."""

from collections.abc import Sequence
from dataclasses import replace

from analytics.metrics.catalog import FAILURE_RATE
from analytics.metrics.model import MeasuredMetric, RateMetric, Scope
from analytics.plan.model import BASELINE, Criterion, Role
from analytics.stats.differences import pooled, total
from analytics.verdicts.criteria import Measurement, limit_of
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.samples import Votes
from analytics.verdicts.windows import gravest_window

_WORST_FIRST = ("refuted", "not-met", "no-data", "undecided", "met")


def measure_criterion(
    criterion: Criterion, role: Role, metric: MeasuredMetric, own: Evidence, other: Evidence | None
) -> list[Measurement]:
    """The one that decides comes first."""
    usual, other = other, other if criterion.limit == BASELINE else None
    inclusive = criterion.comparison in ("at-least", "under")
    found: list[Measurement] = []
    for scope in reversed(_scopes(metric, [own, other] if other else [own])):
        baseline, their_votes = other.sample(metric, scope) if other else (None, None)
        sample, votes = own.sample(metric, scope, limit_of(criterion, metric, baseline), inclusive)
        if all((sample, baseline) != (one.sample, one.baseline) for one in found):
            unmatched = own.unmatched.get(metric.name, 0) if role == "abort" else 0
            bare = Measurement(
                criterion, role, metric, scope, sample, baseline, unmatched=unmatched
            )
            if usual and metric.expected is not None:
                bare = replace(bare, usual=usual.sample(metric, scope)[0])
                if metric is FAILURE_RATE and role == "abort":
                    bare = replace(bare, lost=_lost(bare, own, usual))
            found.append(with_votes(bare, votes, their_votes))
    widest = found.pop()
    return deciding_first([widest, *(replace(one, is_narrowed=True) for one in reversed(found))])


def _lost(found: Measurement, own: Evidence, usual: Evidence) -> int:
    """The votes that its overdue outcomes exceed the baseline's by, where that excess is proven."""
    sample = found.sample
    missing = (sample.expected - sample.rows, sample.expected)
    if not (sample.rows and found.usual and found.usual.expected):
        return 0
    # Which are overdue takes another tally, so it is left until more are missing at all.
    usually = (found.usual.expected - found.usual.rows, found.usual.expected)
    if pooled(missing, usually).ends[0] <= 0:
        return 0
    ours, theirs = own.overdue(found.scope), usual.overdue(found.scope)
    if not (ours[1] and theirs[1]) or (excess := pooled(ours, theirs)).ends[0] <= 0:
        return 0
    return round(excess.value * ours[1] * sample.size / sample.rows)


def _scopes(metric: MeasuredMetric, arms: Sequence[Evidence]) -> list[Scope]:
    """The widest, and each narrower one in which both arms have requests."""
    widest, *narrower = metric.scopes
    if not any(arm.has_other_points for arm in arms):
        narrower = [scope for scope in narrower if scope != "point"]
    return [widest, *(scope for scope in narrower if all(arm.has(scope) for arm in arms))]


def with_votes(found: Measurement, own: Votes, other: Votes | None) -> Measurement:
    """Adds what takes its votes by day and tester."""
    if found.value is None or found.limit is None or not found.has_interval:
        return found
    other = other if isinstance(found.metric, RateMetric) else None
    if other and (estimate := own.against(other)):
        found = replace(found, estimate=estimate)
        if estimate.testers:
            newcomers = own.by_tester.keys() - other.by_tester.keys()
            found = replace(found, left_out=total(own.by_tester[name] for name in newcomers))
    if found.role == "abort" and found.criterion.basis == "proven":
        return replace(found, harm=gravest_window(found, own, other))
    return found


def deciding_first(scopes: list[Measurement]) -> list[Measurement]:
    """Any scope trips a guardrail, and all must clear it. Of equals, the widest is shown."""
    if scopes[0].role == "abort":
        return sorted(scopes, key=lambda one: (one.state != "met", one.clear, one.yields_to_gain))
    states = {one.state for one in scopes}
    if scopes[0].baseline is not None and "refuted" not in states:
        # An improvement in the requests that collide would drown in the rest, as harm would.
        return sorted(scopes, key=lambda one: one.state != "met")
    return sorted(scopes, key=lambda one: _WORST_FIRST.index(one.state))
