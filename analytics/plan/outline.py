"""A plan as it was understood, with its criteria in words."""

from analytics.plan.model import Criterion, Plan, PlannedExperiment
from analytics.plan.wording import describe
from formats.result import Result


class ExperimentOutline(Result):
    id: str
    point: str
    strategy: str
    baseline: str | None
    success: list[str]
    abort: list[str]


class PlanOutline(Result):
    time_zone: str
    experiments: list[ExperimentOutline]


def outline(plan: Plan) -> PlanOutline:
    return PlanOutline(time_zone=plan.time_zone, experiments=list(map(_outline, plan.experiments)))


def _outline(planned: PlannedExperiment) -> ExperimentOutline:
    def in_words(criterion: Criterion) -> str:
        return f"{describe(criterion, planned.baseline)} ({criterion.basis})"

    return ExperimentOutline(
        id=planned.id,
        point=planned.point,
        strategy=planned.strategy,
        baseline=planned.baseline,
        success=list(map(in_words, planned.success)),
        abort=list(map(in_words, planned.abort)),
    )
