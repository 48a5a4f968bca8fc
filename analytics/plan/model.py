"""What a rollout plan holds. docs/plan.md describes the file."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from formats.errors import NotFound

Status = Literal["planned", "running", "complete", "aborted", "blocked"]
Comparison = Literal["over", "under", "at-least", "at-most"]
Basis = Literal["proven", "observed", "manual"]
Unit = Literal["share", "ms", "count"]

BASELINE: Literal["baseline"] = "baseline"


class Metric(StrEnum):
    COLLISION_RATE = "collision-rate"
    DIVERGENCE = "divergence"
    MISROUTE_RATE = "misroute-rate"
    RESOLVED_RATE = "resolved-rate"
    P99 = "p99-ms"
    OVERHEAD = "overhead"
    CLARIFY_LOOPS = "clarify-loops"
    FIRST_MATCH_DIVERGED = "first-match-diverged"
    SIGN_OFF = "sign-off"
    VETO = "veto"

    @property
    def unit(self) -> Unit:
        if self is Metric.P99:
            return "ms"
        return "share" if self in RATES or self is Metric.OVERHEAD else "count"


RATES = (Metric.COLLISION_RATE, Metric.DIVERGENCE, Metric.MISROUTE_RATE, Metric.RESOLVED_RATE)
MANUAL = (Metric.SIGN_OFF, Metric.VETO)


class Criterion(Struct, frozen=True):
    id: str
    metric: Metric
    basis: Basis
    comparison: Comparison | None = None  # None where the figure only has to be measured
    limit: float | Literal["baseline"] | None = None
    min_sample: int | None = None  # of an observed criterion
    description: str | None = None


class PlannedExperiment(Struct, frozen=True):
    id: str
    point: str
    strategy: str
    baseline: str | None = None
    title: str = ""
    hypothesis: str = ""
    risk: str | None = None
    status: Status = "planned"  # until someone records another
    opt_in: tuple[str, ...] = ()
    rollback: tuple[str, ...] = ()
    min_testers: int = 2
    min_days: int = 3
    success: tuple[Criterion, ...] = ()
    abort: tuple[Criterion, ...] = ()

    @property
    def can_diverge(self) -> bool:
        """For llmSelect, TypeAgent's score-rank is the same code as its first-match."""
        same_code = (self.point, self.strategy) == ("llmSelect", "score-rank")
        return self.strategy != "first-match" and not same_code


class Plan(Struct, frozen=True):
    experiments: tuple[PlannedExperiment, ...]
    time_zone: str = "UTC"
    deliberate_pairs: tuple[tuple[str, str], ...] = ()  # schemas that are meant to collide

    def find(self, experiment: str) -> PlannedExperiment | None:
        """Whatever the letter case."""
        folded = experiment.casefold()
        return next((each for each in self.experiments if each.id.casefold() == folded), None)

    def require(self, experiment: str) -> PlannedExperiment:
        if planned := self.find(experiment):
            return planned
        ids = ", ".join(each.id for each in self.experiments)
        raise NotFound(f"the plan has no experiment {experiment!r:.80}; it has {ids}")

    def spelling(self, experiment: str) -> str:
        """The plan's own id where it has this experiment, and otherwise the name as it is."""
        planned = self.find(experiment)
        return planned.id if planned else experiment
