"""What TypeAgent's testers are told: what a figure needs, and which command sets things right."""

from collections.abc import Iterable

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.advice import Advisor
from analytics.health.results import HealthWarning
from analytics.metrics import catalog
from analytics.plan.model import PlannedExperiment
from analytics.typeagent import health, settings
from analytics.typeagent.settings import can_diverge, switched_on
from formats.routing import UNTAGGED
from formats.typeagent.vocabulary import CONTEXT_WEIGHT, EMIT, EXPERIMENT, STATIC

_PICKS = "events with both chosen and firstMatchCandidate, which OTel copies and abstentions lack"
_NEEDS = {
    catalog.DIVERGENCE.name: _PICKS,
    catalog.FIRST_MATCH_DIVERGED.name: f"first-match {_PICKS}",
    catalog.MISROUTE_RATE.name: (
        "ratings, which only TypeAgent's database log carries (`@config log db on`)"
    ),
    catalog.FAILURE_RATE.name: "requests with their ends, which collision-events.jsonl lacks",
    catalog.P99.name: "colliding requests with `elapsedMs`",
    catalog.OVERHEAD.name: "colliding requests with both request:received and request:completed",
}


def needs(metric: str, point: str | None, requests: int) -> str | None:
    if metric != catalog.COLLISION_RATE.name:
        return _NEEDS.get(metric)
    if point == STATIC:
        return "nothing: static collisions are found at start-up, not per request"
    return health.NEEDS_DETECTION if requests else health.NEEDS_REQUESTS


class TypeAgentAdvisor(Advisor):
    strategies_beside = (CONTEXT_WEIGHT,)

    def warnings(self, runs: Facts, activity: pl.DataFrame) -> Iterable[HealthWarning]:
        return health.warnings(runs, activity)

    def how_to_correct(
        self, field: str, who: str, planned: PlannedExperiment | None, seen: str
    ) -> str:
        if seen == UNTAGGED and planned is None:
            return f"Have {who} run `@config collision telemetry experimentId ID`."
        if planned is None:
            return super().how_to_correct(field, who, planned, seen)
        if field == "strategy":
            return (
                f"Have {who} run `@config collision {planned.point} strategy {planned.strategy}`."
            )
        return f"Have {who} check for a setting left from another experiment."

    def can_diverge(self, planned: PlannedExperiment) -> bool:
        return can_diverge(planned)

    def is_command(self, line: str) -> bool:
        return line.startswith("@config ")

    def opt_ins(self, facts: Facts, planned: PlannedExperiment) -> list[pl.LazyFrame]:
        return [settings.changes(facts).filter(setting=EXPERIMENT, value=planned.id)]

    def detects(self, facts: Facts, planned: PlannedExperiment) -> pl.Expr:
        return switched_on(pl.lit(EMIT)) & switched_on(pl.lit(planned.point))

    def signs(self, facts: Facts, planned: PlannedExperiment) -> pl.LazyFrame:
        return settings.signs(facts, planned)
