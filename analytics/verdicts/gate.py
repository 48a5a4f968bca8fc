"""A verdict for a machine to act on: `promote` is said only of fresh figures."""

from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Call
from formats.result import Result
from formats.times import now_ms, to_datetime, to_iso


class GateVerdict(Result):
    id: str
    verdict: Call = Field(description="`hold` in place of a `promote` that may be out of date")
    reason: str
    last_arrival: datetime | None = Field(description="Of the routes that the verdict counts")


def gate(
    workspace: Workspace, experiment: str, max_age_ms: float, fault: str | None
) -> GateVerdict:
    """`fault` says why the figures or the plan cannot be trusted now. An abort stands even so."""
    # Asked first, so that the verdict is at least as new as this.
    arrival = workspace.ask(_last_arrival, workspace.plan.spelling(experiment))
    (judged,) = current_verdicts(workspace, experiment).verdicts
    if not fault and (arrival is None or now_ms() - arrival > max_age_ms):
        fault = "none of its routes has arrived" + (f" since {to_iso(arrival)}" if arrival else "")
    is_held = fault and judged.verdict == "promote"
    return GateVerdict(
        id=judged.id,
        verdict="hold" if is_held else judged.verdict,
        reason=f"It would be promoted, but {fault}." if is_held else judged.reason,
        last_arrival=None if arrival is None else to_datetime(arrival),
    )


def _last_arrival(facts: Facts, experiment: str) -> int | None:
    """By this service's clock, since one route from a fast clock would look new for days."""
    arrival: int | None = facts.of(experiment).daily(_tally_arrivals).select(pl.max("last")).item()
    return arrival


def _tally_arrivals(facts: Facts) -> pl.DataFrame:
    records = facts.records.select("time", "request_id", "received_at")
    routes = facts.routes.select("day", "experiment", "time", "request_id")
    arrivals = routes.join(records, on=["time", "request_id"], nulls_equal=True)
    return arrivals.group_by("day", "experiment").agg(last=pl.max("received_at")).collect()
