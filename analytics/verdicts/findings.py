"""A criterion with its state, its figures, and what was found in words."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from analytics.health.results import EventQuery, event_query
from analytics.metrics.catalog import GAIN
from analytics.metrics.model import CountMetric, ManualMetric, QuantileMetric, RateMetric
from analytics.metrics.wording import quantity, share_text
from analytics.plan.model import Criterion, Role
from analytics.plan.wording import describe
from analytics.stats.rates import PLACES, rate
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.criteria import Measurement, Window, value_of
from analytics.verdicts.decisions import Run
from analytics.verdicts.gains import Reviewed, gain_fields
from analytics.verdicts.results import JudgedCriterion, RecentHarm
from analytics.verdicts.wording import comparison_text, method_text
from formats.text_format import counted
from formats.times import parse_bound


def judge_criterion(
    criterion: Criterion,
    role: Role,
    assessment: Assessment,
    run: Run,
    reviewed: Reviewed,
    events: EventQuery,
) -> JudgedCriterion:
    metric, planned = criterion.metric, assessment.planned
    if isinstance(metric, ManualMetric):
        found = _decided(metric, run)
    elif metric is GAIN:
        found = gain_fields(role, reviewed, run)
        found |= {"limit": criterion.limit, "events": events | {"diverged": "true"}}
    else:
        measurement = assessment.measurements[role, criterion.id][0]
        found = _measured(measurement, assessment, run)
        is_better = reviewed.gain.verdict == "better" and not reviewed.is_partial
        if criterion in planned.watched:
            found |= {"state": "undecided", "clear": False, "planned": False}
        elif is_better and measurement.yields_to_gain and not found["clear"]:
            found |= {"clear": True, "remarks": ["its proven gain clears it", *found["remarks"]]}
    if role == "success":
        found["clear"] = None
    moot = found["state"] in ("met", "refuted")
    waiver = None if moot else run.waiver(criterion.id)
    return JudgedCriterion(
        id=criterion.id,
        role=role,
        description=describe(criterion, role, planned.baseline),
        metric=metric.name,
        basis=criterion.basis,
        unit=metric.unit,
        comparison=criterion.comparison,
        min_sample=criterion.min_sample,
        waived=waiver is not None,
        waiver=waiver,
        **found,
    )


def _decided(metric: ManualMetric, run: Run) -> dict[str, Any]:
    standing = run.standing(metric.name)
    finding = f"no {metric.name} is recorded"
    if standing:
        finding = f"it was {metric.verb} by {standing[-1].attribution}"
    state = "met" if standing else "not-met"
    return {"state": state, "clear": not standing, "value": len(standing), "finding": finding}


def _measured(whole: Measurement, assessment: Assessment, run: Run) -> dict[str, Any]:
    """Where some days show the harm more clearly than the whole run, the figures are theirs."""
    days = _deciding_days(whole)
    found = _on(days, whole) if days else whole
    metric, sample, estimate = found.metric, found.sample, found.estimate
    tally = rate(*sample.tally, assessment.needs(metric, sample))
    fields: dict[str, Any] = {
        "state": whole.state,
        "clear": whole.clear,
        "scope": None if metric.of_events else found.scope,
        "limit": found.limit,
        "value": found.value,
        "sample": sample.size,
        "sample_unit": f"{found.noun}s",
        "recent_harm": whole.harm and _recent_harm(whole.harm),
        "events": _behind(found, assessment, run, days),
        "finding": _finding(found, assessment, days),
        "remarks": list(_remarks(whole, assessment, days)),
    }
    if isinstance(metric, QuantileMetric) and found.criterion.comparison:
        fields["past_limit"] = tally
    if isinstance(metric, CountMetric):
        fields["hits"] = tally.hits
    if isinstance(metric, RateMetric):
        fields["repeats"] = sample.repeats if metric.vote and not days else None
        fields["rated"] = sample.rated if metric.min_rated and not days else None
        if found.value is not None:
            fields |= {"value": tally.value, "low": tally.low, "high": tally.high}
    if estimate and found.limit is not None:
        fields |= {"limit": round(found.limit, PLACES), "difference": estimate.rounded()}
        if found.role == "abort" and found.criterion.basis == "proven":
            fields["margin"] = round(whole.margin, PLACES)
    return fields


def _deciding_days(found: Measurement) -> Window | None:
    if (harm := found.harm) is None:
        return None
    whole = found.gravity(found.sample.tally, found.estimate)
    return harm if found.gravity(harm.tally, harm.estimate) > whole else None


def _on(days: Window, found: Measurement) -> Measurement:
    hits, size = map(int, days.tally)
    return replace(
        found, sample=replace(found.sample, hits=hits, size=size), estimate=days.estimate
    )


def _behind(
    found: Measurement, assessment: Assessment, run: Run, days: Window | None
) -> EventQuery:
    planned, metric, since, until = assessment.planned, found.metric, run.started_at, None
    if days:
        ends = (days.first, days.last + timedelta(1))
        first, until = (parse_bound(str(day), "day", assessment.time_zone) for day in ends)
        since = max(first, since or first)
    query = event_query(experiment=planned.id, since=since, until=until)
    if isinstance(metric, CountMetric):
        query |= {"kind": planned.point, "metric": metric.name}
    elif found.scope != "all":
        query |= {"kind": planned.point}
    if isinstance(metric, QuantileMetric) and found.limit is not None and found.sample.hits:
        query |= {"minMs": f"{found.limit:g}"}
    return query if metric.of_events else query | {"scope": found.scope}


def _recent_harm(window: Window) -> RecentHarm:
    return RecentHarm(
        first_day=window.first,
        last_day=window.last,
        rate=rate(int(window.tally[0]), int(window.tally[1]), ""),
        difference=window.estimate.rounded() if window.estimate else None,
    )


def _finding(found: Measurement, assessment: Assessment, days: Window | None) -> str:
    metric, sample, baseline = found.metric, found.sample, str(assessment.planned.baseline)
    title = metric.title
    if found.value is None:
        return f"measuring {title} needs {assessment.needs(metric, sample)}"
    size, value = counted(sample.size, found.noun), quantity(found.value, metric.unit)
    if found.estimate and found.is_narrowed:
        title += f" in {found.noun}s" if found.scope == "colliding" else " at its point"
    if days:
        title += (
            f" on {days.first}" if days.first == days.last else f" from {days.first} to {days.last}"
        )
    if isinstance(metric, RateMetric):
        if found.estimate:
            return f"{title}: {comparison_text(found.estimate, baseline)}"
        own = rate(*sample.tally, "")
        span = f"{share_text(own.low or 0)} to {share_text(own.high or 0)}"
        words = f"{title}: {share_text(found.value)} ({span}) of {size}"
    elif isinstance(metric, CountMetric):
        return f"{value} of {size} {metric.verb}"
    else:
        theirs = value_of(metric, found.baseline) if found.baseline else None
        against = (
            "" if theirs is None else f" against {quantity(theirs, metric.unit)} in {baseline}"
        )
        words = f"{title} is {value}{against} on {size}"
        if isinstance(metric, QuantileMetric) and found.limit is not None:
            past = f"{sample.hits:,} of {size} past {quantity(found.limit, metric.unit)}"
            return f"{title}: {past}" if days else f"{title} is {value}{against}, with {past}"
    if found.baseline is None or found.limit is not None:
        return words
    lack = "too few ratings" if found.baseline.size else "nothing"
    return f"{words}, and {baseline} has {lack} to compare it with"


def _remarks(found: Measurement, assessment: Assessment, days: Window | None) -> Iterator[str]:
    metric, sample, other = found.metric, found.sample, found.baseline
    if found.unmatched:
        yield f"{counted(found.unmatched, 'more outcome')} of this kind matched no route"
    if not isinstance(metric, RateMetric) or found.value is None:
        return
    if days:
        yield f"over the whole run, {share_text(found.value)}"
        return
    if metric.min_rated:
        theirs = f", and {other.rated:,} in {assessment.planned.baseline}" if other else ""
        yield f"{sample.rated:,} rated{theirs}"
    if sample.repeats:
        yield f"{counted(sample.repeats, 'repeat')} set aside"
    if found.estimate:
        others = int(found.left_out[1])
        left_out = f", leaving out {counted(others, found.noun)} from others" if others else ""
        yield method_text(found.estimate.rounded()) + left_out
