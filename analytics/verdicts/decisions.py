"""Sign-offs, vetoes, waivers, notes and statuses, and the run that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec.structs import replace
from pydantic import Field

from analytics.plan.model import Plan, PlannedExperiment, Status
from formats.cleaning import clean_text
from formats.errors import BadInput
from formats.result import Result
from formats.times import now_ms, to_datetime, to_ms
from store.decisions import StoredDecision, append_decision, read_decisions
from store.protocol import Store

Kind = Literal[
    "sign-off",
    "veto",
    "waiver",
    "start",
    "note",
    "status",
    "withdraw-sign-off",
    "withdraw-veto",
    "withdraw-waiver",
    "withdraw-start",
]

NOTE_CHARACTERS, AUTHOR_CHARACTERS = 2000, 200
_NOTE_IS_OPTIONAL = ("status", "start", "withdraw-start")


class Decision(Result):
    id: int
    experiment: str
    kind: Kind
    status: Status | None = Field(description="What a decision of kind `status` or `start` set")
    author: str
    time: datetime
    note: str
    withdraws: list[int] = Field(description="The ids that a withdrawal took back")
    standing: bool = Field(description="False once withdrawn, or once a new run has begun")
    criterion: str | None = Field(description="The one that a waiver is for")
    since: datetime | None = Field(description="When a backdated run began")
    resumes: bool = Field(description="It set `running`, and began no run")

    @property
    def starts_run(self) -> bool:
        return self.status == "running" and not self.resumes

    @property
    def attribution(self) -> str:
        """Who made it and why, on one line."""
        return ": ".join(filter(None, (self.author, " ".join(self.note.split()))))


class Decisions(Result):
    decisions: list[Decision]


@dataclass(frozen=True)
class Run:
    """What people have decided about one experiment."""

    status: Status
    started_at: int | None = None  # None where none was started, so everything counts
    decisions: tuple[Decision, ...] = ()  # of earlier runs too
    start: Decision | None = None
    ending: Decision | None = None  # that set it complete or aborted

    def standing(self, kind: str) -> list[Decision]:
        return [each for each in self.decisions if each.kind == kind and each.standing]

    def waiver(self, criterion: str) -> Decision | None:
        waivers = reversed(self.standing("waiver"))
        return next((each for each in waivers if each.criterion == criterion), None)


def run_of(planned: PlannedExperiment, log: Sequence[StoredDecision]) -> Run:
    own = [each for each in log if each.experiment.casefold() == planned.id.casefold()]
    withdrawn = {id_ for each in own for id_ in each.withdraws}
    statuses = [n for n, each in enumerate(own) if each.status and each.id not in withdrawn]
    start = max(
        (n for n in statuses if own[n].status == "running" and not own[n].resumes), default=None
    )
    since = None if start is None else own[start].since

    def in_run(place: int, each: StoredDecision) -> bool:
        backdated_past = since is not None and each.time >= since and not each.status
        return place >= (start or 0) or backdated_past

    decisions = tuple(
        _shown(each, standing=in_run(n, each) and each.id not in withdrawn)
        for n, each in enumerate(own)
    )
    history = [planned.status, *filter(None, (decisions[n].status for n in statuses))]
    status = history[-1]
    return Run(
        status=status,
        started_at=None if start is None else own[start].time if since is None else since,
        decisions=decisions,
        start=None if start is None else decisions[start],
        ending=decisions[statuses[-1]] if statuses and status in ("complete", "aborted") else None,
    )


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
    criterion: str | None = None,
    since: int | None = None,
    at: int | None = None,
    seen: int | None = None,
) -> Decision:
    """`at` defaults to now.

    `seen` is the id of the last decision that its author knew of. If this very one has been
    recorded since, as by a double click, that is returned and nothing is added.
    """
    planned = plan.require(experiment)
    author = _text("author", author, AUTHOR_CHARACTERS, required=True)
    note = _text("note", note, NOTE_CHARACTERS, required=kind not in _NOTE_IS_OPTIONAL)
    _check_fields(kind, status, criterion, since)
    status = "running" if kind == "start" else status
    new = StoredDecision(
        planned.id, kind, author, 0, note, status, criterion=criterion, since=since
    )

    def decide(log: Sequence[StoredDecision]) -> StoredDecision:
        for stored in log:
            if seen is not None and stored.id > seen and _repeats(new, stored):
                return stored
        run = run_of(planned, log)
        # On a node whose clock is behind, a veto must not land before the start of its run.
        time = max(now_ms(), to_ms(run.start.time) if run.start else 0) if at is None else at
        resumes = kind == "status" and status == "running"
        return replace(new, time=time, withdraws=_to_withdraw(run, new), resumes=resumes)

    return _shown(append_decision(store, decide), standing=True)


def _check_fields(kind: Kind, status: str | None, criterion: str | None, since: int | None) -> None:
    if (kind == "status") != (status is not None):
        raise BadInput("a status goes with a decision of kind `status`, and with no other")
    if kind.endswith("waiver") != (criterion is not None):
        raise BadInput("a criterion goes with a waiver or its withdrawal, and with no other kind")
    if since is not None and kind != "start":
        raise BadInput("only a decision of kind `start` can be backdated")
    if since is not None and since > now_ms():
        raise BadInput("a run cannot begin in the future; leave the time out to begin it now")


def _repeats(new: StoredDecision, old: StoredDecision) -> bool:
    said = ("experiment", "kind", "author", "note", "status", "criterion", "since")
    return all(getattr(new, field) == getattr(old, field) for field in said)


def _to_withdraw(run: Run, new: StoredDecision) -> tuple[int, ...]:
    """The run's start, or every standing decision of the kind."""
    target = new.kind.removeprefix("withdraw-")
    if target == new.kind:
        return ()
    standing = [each for each in run.standing(target) if each.criterion == new.criterion]
    if target == "start" and run.start:
        standing = [run.start]
    if not standing:
        what = f"{target} of {new.criterion}" if new.criterion else target
        raise BadInput(f"{new.experiment} has no standing {what} to withdraw")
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
        criterion=stored.criterion,
        since=None if stored.since is None else to_datetime(stored.since),
        resumes=stored.resumes,
    )
