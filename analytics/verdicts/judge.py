"""The verdict: a pure function of the plan, the evidence and what people decided."""

from collections.abc import Sequence

from analytics.health.results import HealthWarning, event_query
from analytics.metrics.wording import capitalized, sentence
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.cards import card_of
from analytics.verdicts.criteria import Measurement
from analytics.verdicts.decisions import Run
from analytics.verdicts.evidence import Extent
from analytics.verdicts.findings import judge_criterion
from analytics.verdicts.gains import Reviewed, action_criteria
from analytics.verdicts.missing import whats_missing
from analytics.verdicts.results import Baseline, Call, JudgedCriterion, Missing, Verdict
from formats.text_format import counted, listed
from formats.times import to_datetime


def judge(
    assessment: Assessment, run: Run, reviewed: Reviewed, health: Sequence[HealthWarning] = ()
) -> Verdict:
    planned, extent, baseline = assessment.planned, assessment.extent, assessment.baseline
    events = event_query(experiment=planned.id, kind=planned.point, since=run.started_at)
    criteria = [
        judge_criterion(each, role, assessment, run, reviewed, events)
        for role, each in planned.checked
        if each not in planned.watched or _holds(assessment.measurements[role, each.id])
    ]
    criteria += action_criteria(planned, reviewed, run)
    missing = whats_missing(assessment, criteria, run, reviewed)
    call, reason = _call(criteria, missing, extent, run)
    return Verdict(
        id=planned.id,
        verdict=call,
        reason=" ".join(sentence(capitalized(each)) for each in (reason, *_waivers(criteria))),
        status=run.status,
        run_started_at=None if run.started_at is None else to_datetime(run.started_at),
        testers=extent.testers,
        days=extent.days,
        criteria=criteria,
        missing=missing if call == "hold" else [],
        figures=extent.figures,
        gain=reviewed.gain,
        rates=assessment.rates,
        main_metric=assessment.main_metric.name,
        baseline=baseline and Baseline(id=str(planned.baseline), figures=baseline.figures),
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
) -> tuple[Call, str]:
    guardrails = [each for each in criteria if each.role == "abort"]
    causes = [each.finding for each in guardrails if each.guardrail == "tripped"]
    if run.status == "aborted":
        by = f"by {run.ending.attribution}" if run.ending else "in the plan"
        causes.append(f"it was marked aborted {by}")
    if causes:
        watched = "it was marked complete, and is still watched: " * (run.status == "complete")
        return "abort", watched + "; ".join(causes)
    if not extent.days:
        since = "" if run.started_at is None else " since this run began"
        return "no-data", f"no events or requests have arrived{since}"
    if missing:
        return "hold", _joined(
            [each.message for each in missing if each.futile or not missing[0].futile]
        )
    sample = f"{counted(extent.testers, 'tester')} over {counted(extent.days, 'day')}"
    unmet = any(each.role == "success" and each.waived for each in criteria)
    goals = "its goals are met or waived" if unmet else "it met its goals"
    clear = "clear" if all(each.clear for each in guardrails) else "clear or waived"
    return "promote", f"{goals}, and every guardrail is {clear}, with {sample}"


def _waivers(criteria: Sequence[JudgedCriterion]) -> list[str]:
    """Every view shows the reason, and so shows these."""
    return [
        f"\u201c{each.description}\u201d was waived by {each.waiver.attribution}"
        for each in criteria
        if each.waiver
    ]


def _joined(messages: Sequence[str]) -> str:
    """Those that begin alike become one list."""
    start, messages = "it needs ", list(dict.fromkeys(messages))
    clauses = [each for each in messages if not each.startswith(start)]
    if needs := [each.removeprefix(start) for each in messages if each.startswith(start)]:
        clauses.append(("it also needs " if clauses else start) + listed(needs))
    return "; ".join(clauses)
