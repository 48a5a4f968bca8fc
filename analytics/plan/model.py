"""What a rollout plan holds. docs/reference.md describes the file."""

from collections.abc import Collection
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from analytics.metrics.catalog import VETO
from analytics.metrics.model import Metric
from formats.errors import NotFound

Status = Literal["planned", "running", "complete", "aborted", "blocked"]
Comparison = Literal["over", "under", "at-least", "at-most"]
Basis = Literal["proven", "observed", "manual"]
Role = Literal["success", "abort"]

BASELINE: Literal["baseline"] = "baseline"
MARGIN = 0.05
NO_PLAN = (
    "there is no plan yet: `tiebreak plan init --for router` drafts one, and "
    "`tiebreak plan apply plan.toml` puts it in force"
)


class Criterion(Struct, frozen=True):
    id: str
    metric: Metric
    basis: Basis
    comparison: Comparison | None = None  # None where the figure only has to be measured
    limit: float | Literal["baseline"] | None = None
    min_sample: int | None = None  # of an observed criterion
    description: str | None = None
    # Against the baseline: the harm to a rate that has to be ruled out, or else the share by which
    # the limit exceeds the baseline's value.
    margin: float = MARGIN
    # Of a gain. They hold for each experiment that reads it.
    protect: tuple[str, ...] = ()
    sampled: bool = False

    @property
    def rises(self) -> bool:
        """Whether it is met above its limit, and not below."""
        return self.comparison in ("over", "at-least")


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
    protect: tuple[str, ...] = ()  # actions
    sampled: bool = False  # its shadow is meant to see only some of the requests
    success: tuple[Criterion, ...] = ()
    abort: tuple[Criterion, ...] = ()
    # Guardrails against the baseline that the plan lacks. Proven harm then holds a promotion.
    watched: tuple[Criterion, ...] = ()

    @property
    def criteria(self) -> list[tuple[Role, Criterion]]:
        roles: dict[Role, tuple[Criterion, ...]] = {"success": self.success, "abort": self.abort}
        return [(role, each) for role, own in roles.items() for each in own]

    @property
    def is_guarded(self) -> bool:
        """By more than a person's veto."""
        return any(criterion.metric is not VETO for criterion in self.abort)

    @property
    def checked(self) -> list[tuple[Role, Criterion]]:
        return [*self.criteria, *(("abort", criterion) for criterion in self.watched)]


class Plan(Struct, frozen=True):
    experiments: tuple[PlannedExperiment, ...]
    time_zone: str = "UTC"
    deliberate_pairs: tuple[tuple[str, str], ...] = ()  # schemas that are meant to collide
    experiment_attribute: str | None = None  # of a span, which names its experiment
    built_in_for: str | None = None  # a producer, where the team has no plan of its own

    def fitted_to(self, producers: Collection[str], tags: Collection[str]) -> "Plan":
        """Beside other producers' data alone, a built-in plan gives way to an empty one."""
        if self.built_in_for is None or not producers or self.built_in_for in producers:
            return self
        return self if any(map(self.find, tags)) else Plan(())

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def find(self, experiment: str) -> PlannedExperiment | None:
        """Whatever the letter case."""
        folded = experiment.casefold()
        return next((each for each in self.experiments if each.id.casefold() == folded), None)

    def require(self, experiment: str) -> PlannedExperiment:
        if planned := self.find(experiment):
            return planned
        if not self.experiments:
            raise NotFound(NO_PLAN)
        ids = ", ".join(each.id for each in self.experiments)
        raise NotFound(f"the plan has no experiment {experiment!r:.80}; it has {ids}")

    def spelling(self, experiment: str) -> str:
        """The plan's own id where it has this experiment, and otherwise the name as it is."""
        planned = self.find(experiment)
        return planned.id if planned else experiment
