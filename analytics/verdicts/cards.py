"""An experiment's card: what it set out to show, when it ran, and what came of it."""

from collections.abc import Sequence

from analytics.metrics.wording import capitalized, sentence
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import Call, Card, JudgedCriterion
from formats.text_format import counted
from formats.times import to_datetime


def card_of(
    assessment: Assessment, run: Run, call: Call, criteria: Sequence[JudgedCriterion]
) -> Card:
    planned, extent = assessment.planned, assessment.extent

    started = extent.first_seen if run.started_at is None else run.started_at
    return Card(
        title=planned.title,
        point=planned.point,
        strategy=planned.strategy,
        risk=planned.risk,
        hypothesis=planned.hypothesis,
        opt_in=list(planned.opt_in),
        rollback=list(planned.rollback),
        min_testers=planned.min_testers,
        min_days=planned.min_days,
        producer=extent.producer,
        started=None if started is None else to_datetime(started),
        ended=run.ending.time if run.ending else None,
        result=_result(assessment, run, call, criteria),
    )


def _result(
    assessment: Assessment, run: Run, call: Call, criteria: Sequence[JudgedCriterion]
) -> str | None:
    extent = assessment.extent
    sentences = []
    if run.ending:
        sentences.append(f"marked {run.status} by {run.ending.attribution}")
    if run.status == "complete":
        sentences.append("its guardrails are still watched")
    if extent.days:
        requests, events = extent.figures.requests, extent.figures.events
        seen = counted(requests, "request") if requests else counted(events, "collision")
        sample = f"{counted(extent.testers, 'tester')} over {counted(extent.days, 'day')}"
        so_far = "" if run.ending else " so far"
        sentences.append(f"the verdict{so_far} is {call}, on {seen} from {sample}")
        sentences += [
            each.finding
            for each in criteria
            if each.basis != "manual"
            and each.value is not None
            and (each.role == "success" or each.state == "met")
        ]
    return " ".join(sentence(capitalized(each)) for each in dict.fromkeys(sentences)) or None
