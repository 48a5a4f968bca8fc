"""A plan as it was understood, with its criteria in words."""

from collections.abc import Sequence

from analytics.plan.model import Criterion, Plan, PlannedExperiment, Role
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
    def in_words(role: Role, criteria: Sequence[Criterion]) -> list[str]:
        return [f"{describe(each, role, planned.baseline)} ({each.basis})" for each in criteria]

    return ExperimentOutline(
        id=planned.id,
        point=planned.point,
        strategy=planned.strategy,
        baseline=planned.baseline,
        success=in_words("success", planned.success),
        abort=in_words("abort", planned.abort),
    )
