"""The verdict: a pure function of the plan, the evidence and what people decided."""

from collections.abc import Sequence
from datetime import date
from zoneinfo import ZoneInfo

from analytics.health.results import HealthWarning, event_query
from analytics.health.testers import SILENT_MS
from analytics.metrics.catalog import NO_ACTION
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
    assessment: Assessment,
    run: Run,
    reviewed: Reviewed,
    now: int,
    health: Sequence[HealthWarning] = (),
) -> Verdict:
    planned, extent, baseline = assessment.planned, assessment.extent, assessment.baseline
    events = event_query(experiment=planned.id, kind=planned.point, since=run.started_at)
    criteria = [
        judge_criterion(criterion, role, assessment, run, reviewed, events)
        for role, criterion in planned.checked
        if criterion not in planned.watched
        or _holds(assessment.measurements[role, criterion.id], reviewed)
    ]
    criteria += action_criteria(planned, reviewed, run)
    missing = whats_missing(assessment, criteria, run, reviewed)
    call = _call(criteria, missing, extent, run)
    return Verdict(
        id=planned.id,
        verdict=call,
        reason=reason_for(call, criteria, missing, run, _quiet_since(assessment, now)),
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


def _quiet_since(assessment: Assessment, now: int) -> date | None:
    """The day of its last route, if that is more than a few days ago."""
    last = assessment.extent.last_seen
    if last is None or now - last <= SILENT_MS:
        return None
    return to_datetime(last).astimezone(ZoneInfo(assessment.time_zone)).date()


def _holds(scopes: Sequence[Measurement], reviewed: Reviewed) -> bool:
    """Of harm that the plan does not guard against: whether it is proven, or may be hidden."""
    if scopes[0].metric is NO_ACTION:
        return _does_too_little(scopes[0], reviewed)
    return any(one.state == "met" or one.is_silent or one.may_hide_harm for one in scopes)


def _does_too_little(found: Measurement, reviewed: Reviewed) -> bool:
    """Declining may be right, so it takes a rise past the margin that no review has settled."""
    if found.estimate is None:
        return False
    rise = found.gravity(found.sample.tally, found.estimate)
    gain = reviewed.gain
    # A review of fewer requests than it declined cannot have seen them.
    has_seen = gain.requests.compared >= rise * found.sample.rows and not reviewed.is_partial
    if gain.verdict in ("better", "no-worse") and has_seen:
        return False
    recent = found.gravity(found.harm.tally, found.harm.estimate) if found.harm else 0
    return max(rise, recent) > found.margin


def _call(
    criteria: Sequence[JudgedCriterion], missing: Sequence[Missing], extent: Extent, run: Run
) -> Call:
    if run.status == "aborted" or any(one.guardrail == "tripped" for one in criteria):
        return "abort"
    if not extent.days:
        return "no-data"
    return "hold" if missing else "promote"
