"""The verdict: a pure function of the plan, the evidence and what people decided."""

from collections.abc import Sequence

from analytics.health.results import HealthWarning, event_query
from analytics.plan.model import PlannedExperiment
from analytics.verdicts.decisions import Run
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.findings import judge_criterion
from analytics.verdicts.missing import whats_missing
from analytics.verdicts.results import (
    Baseline,
    Call,
    Card,
    JudgedCriterion,
    Missing,
    TesterFigures,
    Verdict,
)
from analytics.verdicts.wording import capitalized
from formats.text_format import counted, listed
from formats.times import to_datetime


def judge(
    planned: PlannedExperiment,
    evidence: Evidence,
    baseline: Evidence | None,
    run: Run,
    health: Sequence[HealthWarning] = (),
) -> Verdict:
    events = event_query(experiment=planned.id, kind=planned.point, since=run.started_at)
    given = (planned, evidence, baseline, run, events)
    success = [judge_criterion(each, "success", *given) for each in planned.success]
    abort = [judge_criterion(each, "abort", *given) for each in planned.abort]
    missing = whats_missing(planned, success, evidence, baseline)
    call, reason = _call(abort, missing, evidence, run)
    return Verdict(
        id=planned.id,
        verdict=call,
        reason=capitalized(reason if reason.endswith((".", "!", "?")) else f"{reason}."),
        status=run.status,
        run_started_at=None if run.started_at is None else to_datetime(run.started_at),
        testers=evidence.testers,
        days=evidence.days,
        criteria=[*success, *abort],
        missing=missing if call == "hold" else [],
        figures=evidence.figures,
        baseline=baseline and Baseline(id=str(planned.baseline), figures=baseline.figures),
        by_tester=[
            TesterFigures(tester=name, figures=own) for name, own in evidence.by_tester.items()
        ],
        card=Card.model_validate(planned, from_attributes=True),
        decisions=list(run.decisions),
        health=list(health),
        events=events,
    )


def _call(
    abort: Sequence[JudgedCriterion], missing: Sequence[Missing], evidence: Evidence, run: Run
) -> tuple[Call, str]:
    if causes := [each.detail for each in abort if each.state == "met"]:
        return "abort", "; ".join(causes)
    if not evidence.days:
        since = "" if run.started_at is None else " since this run began"
        return "no-data", f"no events or requests have arrived{since}"
    if missing:
        return "hold", _joined(
            [each.message for each in missing if each.futile or not missing[0].futile]
        )
    sample = f"{counted(evidence.testers, 'tester')} over {counted(evidence.days, 'day')}"
    return "promote", f"every success criterion is met and no abort criterion is, with {sample}"


def _joined(messages: Sequence[str]) -> str:
    """Those that begin alike become one list."""
    start = "it needs "
    clauses = [each for each in messages if not each.startswith(start)]
    if needs := [each.removeprefix(start) for each in messages if each.startswith(start)]:
        clauses.append(("it also needs " if clauses else start) + listed(needs))
    return "; ".join(clauses)
