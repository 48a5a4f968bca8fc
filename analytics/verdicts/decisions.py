"""Sign-offs, vetoes, notes and statuses, and the run that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from analytics.plan.model import Plan, PlannedExperiment, Status
from formats.cleaning import clean_text
from formats.errors import BadInput
from formats.result import Result
from formats.times import now_ms, to_datetime
from store.decisions import StoredDecision, append_decision, read_decisions
from store.protocol import Store

Kind = Literal["sign-off", "veto", "note", "status", "withdraw-sign-off", "withdraw-veto"]

NOTE_CHARACTERS, AUTHOR_CHARACTERS = 2000, 200


class Decision(Result):
    id: int
    experiment: str
    kind: Kind
    status: Status | None = Field(description="What a decision of kind `status` set")
    author: str
    time: datetime
    note: str
    withdraws: list[int] = Field(description="The ids that a withdrawal took back")
    standing: bool = Field(description="False once withdrawn, or once a new run has begun")


class Decisions(Result):
    decisions: list[Decision]


@dataclass(frozen=True)
class Run:
    """What people have decided about one experiment."""

    status: Status
    started_at: int | None = None  # None where it was never set running, so everything counts
    decisions: tuple[Decision, ...] = ()  # of earlier runs too

    def standing(self, kind: str) -> list[Decision]:
        return [each for each in self.decisions if each.kind == kind and each.standing]


def run_of(planned: PlannedExperiment, log: Sequence[StoredDecision]) -> Run:
    own = [each for each in log if each.experiment.casefold() == planned.id.casefold()]
    start = max((n for n, each in enumerate(own) if each.status == "running"), default=None)
    withdrawn = {id_ for each in own for id_ in each.withdraws}
    decisions = tuple(
        _shown(each, standing=n >= (start or 0) and each.id not in withdrawn)
        for n, each in enumerate(own)
    )
    status = next((each.status for each in reversed(decisions) if each.status), planned.status)
    return Run(status, None if start is None else own[start].time, decisions)


def list_decisions(store: Store, plan: Plan, experiment: str | None = None) -> Decisions:
    """Oldest first."""
    log = read_decisions(store)
    wanted = plan.experiments if experiment is None else [plan.require(experiment)]
    decisions = [each for planned in wanted for each in run_of(planned, log).decisions]
    return Decisions(decisions=sorted(decisions, key=lambda each: (each.time, each.id)))


def record_decision(
    store: Store,
    plan: Plan,
    experiment: str,
    kind: Kind,
    *,
    author: str,
    note: str = "",
    status: Status | None = None,
    at: int | None = None,
) -> Decision:
    """A withdrawal takes back every standing decision of its kind. `at` defaults to now."""
    planned = plan.require(experiment)
    author = _text("author", author, AUTHOR_CHARACTERS, required=True)
    note = _text("note", note, NOTE_CHARACTERS, required=kind != "status")
    if (kind == "status") != (status is not None):
        raise BadInput("a status goes with a decision of kind `status`, and with no other")

    def decide(log: Sequence[StoredDecision]) -> StoredDecision:
        run = run_of(planned, log)
        withdraws = _to_withdraw(planned, run, kind)
        # On a node whose clock is behind, a veto must not land before the start of its run.
        time = max(now_ms(), run.started_at or 0) if at is None else at
        return StoredDecision(planned.id, kind, author, time, note, status, withdraws)

    return _shown(append_decision(store, decide), standing=True)


def _to_withdraw(planned: PlannedExperiment, run: Run, kind: Kind) -> tuple[int, ...]:
    target = kind.removeprefix("withdraw-")
    if target == kind:
        return ()
    if not (standing := run.standing(target)):
        raise BadInput(f"{planned.id} has no standing {target} to withdraw")
    return tuple(each.id for each in standing)


def _text(field: str, text: str, longest: int, *, required: bool) -> str:
    if len(text) > longest:
        raise BadInput(f"the {field} has {len(text):,} characters; the limit is {longest:,}")
    if required and not text.strip():
        raise BadInput(f"the {field} is empty; a decision says who made it and why")
    return clean_text(text.strip())


def _shown(stored: StoredDecision, *, standing: bool) -> Decision:
    return Decision(
        id=stored.id,
        experiment=stored.experiment,
        kind=stored.kind,
        status=stored.status,
        author=stored.author,
        time=to_datetime(stored.time),
        note=stored.note,
        withdraws=list(stored.withdraws),
        standing=standing,
    )
