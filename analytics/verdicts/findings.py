"""A criterion with its state, its figures, and what was found in words."""

from typing import Any

from analytics.health.results import EventQuery
from analytics.plan.model import RATES, Criterion, Metric, PlannedExperiment
from analytics.verdicts.criteria import Reading, limit_of, read, state_of
from analytics.verdicts.decisions import Run
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.results import JudgedCriterion, Role
from analytics.verdicts.wording import WORDS, describe, quantity
from formats.text_format import counted


def judge_criterion(
    criterion: Criterion,
    role: Role,
    planned: PlannedExperiment,
    evidence: Evidence,
    baseline: Evidence | None,
    run: Run,
    events: EventQuery,
) -> JudgedCriterion:
    metric = criterion.metric
    if criterion.basis == "manual":
        found = _decided(metric, run)
    else:
        found = _measured(criterion, role, read(criterion, evidence, baseline), planned)
        found["events"] = events | _narrowed(metric, planned)
    return JudgedCriterion(
        id=criterion.id,
        role=role,
        description=describe(criterion, planned.baseline),
        metric=metric,
        basis=criterion.basis,
        unit=metric.unit,
        comparison=criterion.comparison,
        min_sample=criterion.min_sample,
        request_ids=evidence.examples.get(metric, []),
        **found,
    )


def _measured(
    criterion: Criterion, role: Role, reading: Reading, planned: PlannedExperiment
) -> dict[str, Any]:
    metric = criterion.metric
    own = reading.proof if metric in RATES else None
    return {
        "state": state_of(criterion, role, reading),
        "limit": limit_of(criterion, reading),
        "value": own.value if own else reading.value,
        "low": own and own.low,
        "high": own and own.high,
        "sample": reading.sample,
        "sample_unit": f"{WORDS[metric].sample}s",
        "past_limit": reading.proof if metric is Metric.P99 else None,
        "detail": _detail(criterion, reading, planned),
    }


def _decided(metric: Metric, run: Run) -> dict[str, Any]:
    standing = run.standing(metric)
    if not standing:
        return {"state": "not-met", "value": 0, "detail": f"no {metric} is recorded"}
    verb = "vetoed" if metric is Metric.VETO else "signed off"
    detail = f"it was {verb} by {standing[-1].author}: {' '.join(standing[-1].note.split())}"
    return {"state": "met", "value": len(standing), "detail": detail}


def _narrowed(metric: Metric, planned: PlannedExperiment) -> EventQuery:
    if metric is Metric.DIVERGENCE:
        return {"strategy": planned.strategy, "diverged": "true"}
    if metric is Metric.FIRST_MATCH_DIVERGED:
        return {"strategy": "first-match", "diverged": "true"}
    return {"misrouted": "true"} if metric is Metric.MISROUTE_RATE else {}


def _detail(criterion: Criterion, reading: Reading, planned: PlannedExperiment) -> str:
    metric, proof, other = criterion.metric, reading.proof, reading.baseline
    name, noun = WORDS[metric]
    if reading.value is None:
        return f"measuring {name} needs {reading.needs}"
    sample, value = counted(reading.sample, noun), quantity(reading.value, metric.unit)
    if metric is Metric.CLARIFY_LOOPS:
        return f"{value} of {sample} looped, asking about the same candidates twice"
    if metric is Metric.FIRST_MATCH_DIVERGED:
        return f"{value} of {sample} picked something other than the first match"
    if proof is None:
        return f"{name} is {value} on {sample}"
    if metric is Metric.P99:
        limit = quantity(limit_of(criterion, reading) or 0, "ms")
        return f"p99 is {value}, with {proof.hits:,} of {sample} past {limit}"
    found = f"{name} is {value} ({_span(proof.low, proof.high)}) on {sample}"
    if other is None:
        return found
    if other.value is None:
        return f"{found}, and {planned.baseline} has none to compare it with"
    theirs = f"{quantity(other.value, 'share')} ({_span(other.low, other.high)})"
    return f"{found}, against {theirs} in {planned.baseline}"


def _span(low: float | None, high: float | None) -> str:
    return f"{quantity(low or 0, 'share')} to {quantity(high or 0, 'share')}"
