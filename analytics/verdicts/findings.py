"""A criterion with its state, its figures, and what was found in words."""

from collections.abc import Iterator
from typing import Any

from analytics.health.results import EventQuery
from analytics.metrics.catalog import GAIN
from analytics.metrics.model import CountMetric, ManualMetric, QuantileMetric, RateMetric
from analytics.metrics.wording import capitalized, quantity, share_text
from analytics.plan.model import Criterion, Role
from analytics.plan.wording import describe
from analytics.review.gain import Gain
from analytics.stats.rates import PLACES, rate
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.criteria import Measurement, Window
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import JudgedCriterion, RecentHarm
from analytics.verdicts.wording import comparison_text, method_text
from formats.text_format import counted


def judge_criterion(
    criterion: Criterion,
    role: Role,
    assessment: Assessment,
    run: Run,
    gain: Gain,
    events: EventQuery,
) -> JudgedCriterion:
    metric, planned = criterion.metric, assessment.planned
    if isinstance(metric, ManualMetric):
        found = _decided(metric, run)
    elif metric is GAIN:
        found = _reviewed(role, gain) | {"events": events | {"diverged": "true"}}
    else:
        measurement = assessment.measurements[role, criterion.id]
        found = _measured(measurement, assessment)
        if gain.verdict == "better" and measurement.yields_to_gain and not found["clear"]:
            found |= {"clear": True, "detail": f"{found['detail']}. Its proven gain clears it"}
        narrowed = measurement.metric.events.items()
        found["events"] = events | {
            key: value.format(strategy=planned.strategy) for key, value in narrowed
        }
    if role == "success":
        found["clear"] = None
    moot = found["state"] in ("met", "refuted") or (metric is GAIN and role == "abort")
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
        **{"detail": found["finding"], "request_ids": []} | found,
    )


def _decided(metric: ManualMetric, run: Run) -> dict[str, Any]:
    standing = run.standing(metric.name)
    finding = f"no {metric.name} is recorded"
    if standing:
        finding = f"it was {metric.verb} by {standing[-1].attribution}"
    state = "met" if standing else "not-met"
    return {"state": state, "clear": not standing, "value": len(standing), "finding": finding}


def _reviewed(role: Role, gain: Gain) -> dict[str, Any]:
    states = {"success": ("met", "refuted"), "abort": ("not-met", "met")}[role]
    found, _, _ = gain.sentence.partition(". ")
    finding = f"its gain is {found[0].lower()}{found[1:].removesuffix('.')}"
    return {
        "state": dict(zip(("better", "worse"), states, strict=True)).get(gain.verdict, "undecided"),
        "clear": gain.verdict != "worse",
        "value": gain.requests.fixed - gain.requests.broken if gain.phrases.labelled else None,
        "sample": gain.requests.differing,
        "sample_unit": "differing requests",
        "finding": finding,
    }


def _measured(found: Measurement, assessment: Assessment) -> dict[str, Any]:
    metric, sample, estimate = found.metric, found.sample, found.estimate
    tally = rate(*sample.tally, assessment.needs(metric, sample))
    finding = _finding(found, assessment)
    notes = "; ".join(_sample_notes(found, assessment))
    fields: dict[str, Any] = {
        "state": found.state,
        "clear": found.clear,
        "limit": found.limit,
        "value": found.value,
        "sample": sample.size,
        "sample_unit": f"{metric.sample}s",
        "request_ids": list(sample.examples),
        "recent_harm": found.harm and _recent_harm(found.harm),
        "finding": finding,
        "detail": f"{finding}. {capitalized(notes)}" if notes else finding,
    }
    if isinstance(metric, QuantileMetric) and found.criterion.comparison:
        fields["past_limit"] = tally
    if isinstance(metric, RateMetric | CountMetric):
        fields["hits"] = tally.hits
    if isinstance(metric, RateMetric):
        fields["repeats"] = sample.repeats if metric.vote else None
        fields["rated"] = sample.rated if metric.min_rated else None
        if found.value is not None:
            fields |= {"value": tally.value, "low": tally.low, "high": tally.high}
    if estimate and found.limit is not None:
        fields |= {"limit": round(found.limit, PLACES), "difference": estimate.rounded()}
        if found.role == "abort" and found.criterion.basis == "proven":
            fields["margin"] = round(found.margin, PLACES)
    return fields


def _recent_harm(window: Window) -> RecentHarm:
    return RecentHarm(
        first_day=window.first,
        last_day=window.last,
        rate=rate(int(window.tally[0]), int(window.tally[1]), ""),
        difference=window.estimate.rounded() if window.estimate else None,
    )


def _finding(found: Measurement, assessment: Assessment) -> str:
    whole, harm = _whole_run(found, assessment), found.harm
    if harm is None or harm.tally[1] == found.sample.size:
        return whole
    days = f"on {harm.first}" if harm.first == harm.last else f"from {harm.first} to {harm.last}"
    hits, of = map(int, harm.tally)
    if harm.estimate:
        baseline = str(assessment.planned.baseline)
        worst = comparison_text(hits / of, found.limit or 0, baseline, harm.estimate.rounded())
    elif isinstance(found.metric, QuantileMetric):
        limit = quantity(found.limit or 0, "ms")
        worst = f"{hits:,} of {counted(of, found.metric.sample)} past {limit}"
    else:
        worst = f"{share_text(hits / of)} of {counted(of, found.metric.sample)}"
    if found.proves(found.sample.tally, found.estimate):
        return f"{whole}, and {days}, {worst}"
    return f"{found.metric.title} {days}: {worst}"


def _whole_run(found: Measurement, assessment: Assessment) -> str:
    metric, sample, baseline = found.metric, found.sample, str(assessment.planned.baseline)
    if found.value is None:
        return f"measuring {metric.title} needs {assessment.needs(metric, sample)}"
    size, value = counted(sample.size, metric.sample), quantity(found.value, metric.unit)
    if isinstance(metric, CountMetric):
        return f"{value} of {size} {metric.verb}"
    if isinstance(metric, QuantileMetric) and found.limit is not None:
        limit = quantity(found.limit, metric.unit)
        return f"{metric.title} is {value}, with {sample.tally[0]:,} of {size} past {limit}"
    if not isinstance(metric, RateMetric):
        return f"{metric.title} is {value} on {size}"
    if found.estimate and found.limit is not None:
        words = comparison_text(found.value, found.limit, baseline, found.estimate.rounded())
        return f"{metric.title}: {words}"
    own = rate(*sample.tally, "")
    span = f"{share_text(own.low or 0)} to {share_text(own.high or 0)}"
    words = f"{metric.title}: {share_text(found.value)} ({span}) of {size}"
    if found.baseline is None:
        return words
    lack = "too few ratings" if found.baseline.size else "nothing"
    return f"{words}, and {baseline} has {lack} to compare it with"


def _sample_notes(found: Measurement, assessment: Assessment) -> Iterator[str]:
    metric, sample, other = found.metric, found.sample, found.baseline
    if not isinstance(metric, RateMetric) or found.value is None:
        return
    if metric.min_rated:
        theirs = f", and {other.rated:,} in {assessment.planned.baseline}" if other else ""
        yield f"{sample.rated:,} rated{theirs}"
    if sample.repeats:
        yield f"{counted(sample.repeats, 'repeat')} set aside"
    if found.estimate:
        others = int(found.left_out[1])
        left_out = f", leaving out {counted(others, metric.sample)} from others" if others else ""
        yield method_text(found.estimate.rounded()) + left_out
