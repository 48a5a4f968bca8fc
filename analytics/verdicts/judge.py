"""The verdict: a pure function of the plan, the evidence and what people decided."""

from collections.abc import Sequence

from analytics.health.results import HealthWarning, event_query
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.cards import card_of
from analytics.verdicts.criteria import Measurement
from analytics.verdicts.decisions import Run
from analytics.verdicts.evidence import Extent
from analytics.verdicts.findings import judge_criterion
from analytics.verdicts.gains import Reviewed, action_criteria
from analytics.verdicts.missing import whats_missing
from analytics.verdicts.reasons import reason_for
from analytics.verdicts.results import Baseline, Call, JudgedCriterion, Missing, Verdict
from formats.times import to_datetime


def judge(
    assessment: Assessment, run: Run, reviewed: Reviewed, health: Sequence[HealthWarning] = ()
) -> Verdict:
    planned, extent, baseline = assessment.planned, assessment.extent, assessment.baseline
    events = event_query(experiment=planned.id, kind=planned.point, since=run.started_at)
    criteria = [
        judge_criterion(criterion, role, assessment, run, reviewed, events)
        for role, criterion in planned.checked
        if criterion not in planned.watched or _holds(assessment.measurements[role, criterion.id])
    ]
    criteria += action_criteria(planned, reviewed, run)
    missing = whats_missing(assessment, criteria, run, reviewed)
    call = _call(criteria, missing, extent, run)
    return Verdict(
        id=planned.id,
        verdict=call,
        reason=reason_for(call, criteria, missing, run),
        status=run.status,
        run_started_at=None if run.started_at is None else to_datetime(run.started_at),
        testers=extent.testers,
        requests=extent.figures.requests,
        collisions=extent.figures.events,
        days=extent.days,
        criteria=criteria,
        missing=missing if call == "hold" else [],
        gain=reviewed.gain,
        rates=assessment.rates,
        amounts=assessment.amounts,
        main_metric=assessment.main_metric.name,
        baseline=baseline and Baseline(id=planned.baseline, requests=baseline.figures.requests),
        by_tester=assessment.by_tester,
        card=card_of(assessment, run, call, criteria),
        decisions=list(run.decisions),
        health=list(health),
        events=events,
    )


def _holds(scopes: Sequence[Measurement]) -> bool:
    """Of harm that the plan does not guard against: whether it is proven, or may be hidden."""
    return any(one.state == "met" or one.is_silent or one.may_hide_harm for one in scopes)


def _call(
    criteria: Sequence[JudgedCriterion], missing: Sequence[Missing], extent: Extent, run: Run
) -> Call:
    if run.status == "aborted" or any(one.guardrail == "tripped" for one in criteria):
        return "abort"
    if not extent.days:
        return "no-data"
    return "hold" if missing else "promote"
