"""What a rollout plan holds."""

from msgspec import Struct


class PlannedExperiment(Struct, frozen=True):
    id: str
    point: str
    strategy: str
    baseline: str | None = None


class Plan(Struct, frozen=True):
    experiments: tuple[PlannedExperiment, ...]
    time_zone: str = "UTC"
    deliberate_pairs: tuple[tuple[str, str], ...] = ()  # schemas that are meant to collide

    def find(self, experiment: str) -> PlannedExperiment | None:
        """Whatever the letter case."""
        folded = experiment.casefold()
        return next((each for each in self.experiments if each.id.casefold() == folded), None)

    def spelling(self, experiment: str) -> str:
        """The plan's own id where it has this experiment, and otherwise the name as it is."""
        planned = self.find(experiment)
        return planned.id if planned else experiment
