"""A verdict for a machine to act on: `promote` is said only of fresh figures."""

from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.metrics.catalog import FAILURE_RATE
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Call, Verdict
from formats.result import Result
from formats.times import now_ms, to_datetime, to_iso


class GateVerdict(Result):
    id: str
    verdict: Call = Field(description="`hold` in place of a `promote` that may be out of date")
    reason: str
    last_route: datetime | None = Field(description="Of those that the verdict counts")


def gate(
    workspace: Workspace, experiment: str, max_age_ms: float, fault: str | None
) -> GateVerdict:
    """`fault` says why the figures or the plan cannot be trusted now. An abort stands even so."""
    # Asked first, so that the verdict is at least as new as this.
    last_route, last_ended = workspace.ask(_latest, workspace.plan.spelling(experiment))
    (judged,) = current_verdicts(workspace, experiment).verdicts
    if judged.is_baseline:  # a version that has kept the old name would pass, whatever it did
        fault = "it is a baseline without guardrails. Give the new version a name of its own"
    fault = fault or _stale("route", last_route, max_age_ms)
    if _reads_failures(judged):
        fault = fault or _stale("route with an outcome", last_ended, max_age_ms)
    is_held = fault and judged.verdict == "promote"
    return GateVerdict(
        id=judged.id,
        verdict="hold" if is_held else judged.verdict,
        reason=f"It would be promoted, but {fault}." if is_held else judged.reason,
        last_route=None if last_route is None else to_datetime(last_route),
    )


def _stale(what: str, time: int | None, max_age_ms: float) -> str | None:
    if time is None:
        return f"it has no {what}"
    return f"its last {what} is from {to_iso(time)}" if now_ms() - time > max_age_ms else None


def _reads_failures(judged: Verdict) -> bool:
    planned = (criterion for criterion in judged.criteria if criterion.planned)
    return any(own.metric == FAILURE_RATE.name and not own.waived for own in planned)


def _latest(facts: Facts, experiment: str) -> tuple[int | None, int | None]:
    """The times of its last route, and of its last that is known to have failed or not."""
    return facts.of(experiment).daily(_tally_latest).select(pl.max("last", "last_ended")).row(0)


def _tally_latest(facts: Facts) -> pl.DataFrame:
    # A route from a fast clock would look new for days, and a backlog is old though it just came.
    time = pl.min_horizontal("time", "received_at")
    records = facts.records.select("time", "request_id", "received_at")
    routes = facts.routes.select(
        "day", "experiment", "time", "request_id", ended=FAILURE_RATE.counts
    )
    return (
        routes.join(records, on=["time", "request_id"], nulls_equal=True)
        .group_by("day", "experiment")
        .agg(last=time.max(), last_ended=time.filter("ended").max())
        .collect()
    )
