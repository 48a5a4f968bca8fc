"""What a job is, and what it is handed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from analytics.facts.workspace import Workspace
from analytics.plan_files import PlanInForce
from ingest.intake import Outcome
from tiebreak.settings import Settings

# The worker processes. Each runs one job at a time, so a long report must not hold up an alert.
UPKEEP, ANNOUNCING = "upkeep", "announcing"


@dataclass(frozen=True)
class Job:
    """Runs at start-up and then at an interval, never twice at once in one process.

    A schedule is not remembered across restarts, so a job works out for itself what is due.
    """

    name: str
    every_seconds: float
    run: Callable[[], object]
    exclusive: bool = False  # among all processes on the store; the others skip their turn
    # A heavy job names a worker, so that it can die without taking ingest down. Nothing else
    # refreshes that worker's workspace, so `run` does.
    worker: str | None = None

    def is_failing(self, failures_in_a_row: int) -> bool:
        """A frequent job gets a few tries, so that one lost connection wakes nobody."""
        return failures_in_a_row >= 3 or failures_in_a_row * self.every_seconds >= 30


@dataclass(frozen=True)
class JobContext:
    settings: Settings
    workspace: Workspace
    records_arrived: Callable[[str, Outcome], None]  # by which door; counts them, and refreshes
    stopping: threading.Event  # a long run should end soon once this is set
    plan: PlanInForce
    # Why each job is failing, or None where it works. One that is still in doubt is left out.
    failures: dict[str, str | None] = field(default_factory=dict)
