"""An experiment's card: what it set out to show, when it ran, and what came of it."""

from collections.abc import Sequence

from analytics.metrics.wording import capitalized, sentence
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import Call, Card, JudgedCriterion
from formats.routing import TYPEAGENT
from formats.text_format import counted
from formats.times import to_datetime

_TYPEAGENT_COMMAND = "@config "


def card_of(
    assessment: Assessment, run: Run, call: Call, criteria: Sequence[JudgedCriterion]
) -> Card:
    planned, evidence = assessment.planned, assessment.evidence

    def commands(lines: Sequence[str]) -> list[str]:
        fitting = evidence.producer == TYPEAGENT
        return [each for each in lines if fitting or not each.startswith(_TYPEAGENT_COMMAND)]

    started = evidence.first_seen if run.started_at is None else run.started_at
    return Card(
        title=planned.title,
        point=planned.point,
        strategy=planned.strategy,
        risk=planned.risk,
        hypothesis=planned.hypothesis,
        opt_in=commands(planned.opt_in),
        rollback=commands(planned.rollback),
        min_testers=planned.min_testers,
        min_days=planned.min_days,
        producer=evidence.producer,
        started=None if started is None else to_datetime(started),
        ended=run.ending.time if run.ending else None,
        result=_result(assessment, run, call, criteria),
    )


def _result(
    assessment: Assessment, run: Run, call: Call, criteria: Sequence[JudgedCriterion]
) -> str | None:
    evidence = assessment.evidence
    sentences = []
    if run.ending:
        sentences.append(f"marked {run.status} by {run.ending.attribution}")
    if evidence.days:
        events = counted(evidence.figures.events, "collision event")
        sample = f"{counted(evidence.testers, 'tester')} over {counted(evidence.days, 'day')}"
        so_far = "" if run.ending else " so far"
        sentences.append(f"the verdict{so_far} is {call}, on {events} from {sample}")
        sentences += [
            each.finding
            for each in criteria
            if each.basis != "manual"
            and each.value is not None
            and (each.role == "success" or each.state == "met")
        ]
    return " ".join(sentence(capitalized(each)) for each in dict.fromkeys(sentences)) or None
