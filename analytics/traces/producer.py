"""Stored traces as a producer of routes."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from analytics.facts.derived import Update
from analytics.facts.producer import RECORD, Derived, Producer
from analytics.facts.route_records import POINT
from analytics.facts.tables import Facts
from analytics.health.advice import Advisor
from analytics.health.results import HealthWarning
from analytics.plan.model import Plan, PlannedExperiment
from analytics.routes import ROUTES
from analytics.traces.routes import routes_of
from formats import records
from formats.records import Record
from formats.routing import UNTAGGED
from formats.text_format import counted
from formats.times import DAY_MS
from formats.traces.records import read_trace
from formats.traces.spans import by_trace

log = logging.getLogger(__name__)

_OF_A_ROUTE = (
    "trace_id",
    "experiment",
    "chosen",
    "candidates",
    "note",
    "elapsed_ms",
    "cost_usd",
    "tokens",
)
_COLUMNS = {
    **{name: ROUTES[name] for name in _OF_A_ROUTE},
    "success": pl.Boolean(),
    "ended_at": pl.Int64(),
    "has_tools": pl.Boolean(),
    "size": pl.UInt32(),  # of the trace, in records, when this row was read from it
}
_TOOL_USE = "tool-use"
_NEEDS = {
    "failure-rate": "a span for each tool call",
    "misroute-rate": "ratings, which traces do not have",
    "cost": "model calls whose spans record their cost",
}


class Traces(Producer, Advisor):
    """A trace is read again whole whenever it grows, and its latest rows stand."""

    name = "traces"
    collection = records.Collection.SPANS
    columns = _COLUMNS
    points = (POINT,)
    notes = {  # noqa: RUF012
        _TOOL_USE: pl.Schema(
            {
                "experiment": pl.String,
                "has_tools": pl.Boolean,
                "shown": pl.Boolean,
                "time": pl.Int64,
                "home": pl.Int32,
            }
        )
    }

    def setting(self, plan: Plan) -> str | None:
        return plan.experiment_attribute

    def read(
        self, stored: Sequence[Record], update: Update
    ) -> tuple[pl.DataFrame, Sequence[Record]]:
        traces = defaultdict(list)
        for record in update.store.find(self.collection, *{record.key or "" for record in stored}):
            traces[record.key].append(record)
        attribute = update.catalog.settings.get(self.name)
        rows = [row for trace in traces.values() for row in _rows(sorted(trace), attribute)]
        frame = pl.DataFrame(rows, pl.Schema({**RECORD, **_COLUMNS}))
        return frame.with_columns(record_id=pl.struct("request_id", "experiment").hash()), []

    def derive(self, rows: pl.DataFrame, days: Collection[int], update: Update) -> Derived:
        reading = pl.col("generation").cast(pl.Int64) * 2**32 + pl.col("size")
        latest = rows.filter(reading == reading.max().over("home", "trace_id"))
        turns = latest.drop_nulls("channel").unique("record_id").rename({"record_id": "id"})
        routes = _using_tools(turns, days, update).with_columns(
            point=pl.lit(POINT), strategy=pl.lit("default"), ratable=False
        )
        ids = ("id", "request_id", "user", "uploader", "session")
        outcomes = routes.drop_nulls("success").select(*ids, "success", "home", time="ended_at")
        return Derived(routes, outcomes)

    def stale_days(self, update: Update) -> set[int]:
        is_due = pl.col("has_tools").any().over("experiment")
        stale = update.scan(_TOOL_USE).filter(pl.col("shown") != is_due)
        return set(stale.select("home").unique().collect()["home"])

    def needs(self, metric: str, point: str | None, requests: int) -> str | None:
        return _NEEDS.get(metric) if requests else None

    def warnings(self, runs: Facts, activity: pl.DataFrame) -> Iterator[HealthWarning]:
        if activity.is_empty():
            return
        lacking = runs.daily(_lacking).group_by("experiment", "note").agg(pl.sum("routes"))
        for experiment, note, routes in lacking.sort("experiment", "note").iter_rows():
            what, _, remedy = note.partition(". ")
            yield HealthWarning(
                check="no-content",
                experiment=experiment if runs.plan.find(experiment) else None,
                count=routes,
                message=f"{what} for {counted(routes, 'route')} of {experiment!r:.80}.",
                advice=remedy,
            )

    def how_to_correct(
        self, field: str, who: str, planned: PlannedExperiment | None, seen: str
    ) -> str:
        if planned is not None:
            return f'Routes from traces have the {field} "{seen}". Give the plan the same.'
        if seen == UNTAGGED:
            return "Set `service.version` or `tiebreak.experiment` on the spans' resource."
        return super().how_to_correct(field, who, planned, seen)

    def how_to_name_users(self) -> str:
        return "Set `user.id` on the spans."


def _lacking(facts: Facts) -> pl.DataFrame:
    routes = facts.routes.filter(producer=Traces.name).drop_nulls("note")
    return routes.group_by("day", "experiment", "note").len("routes").collect()


def experiments_of(facts: Facts, trace_id: str, since: int, until: int) -> list[str]:
    """Those in which the trace's turns count as routes."""
    routes = facts.between(since, until).routes.filter(trace_id=trace_id)
    return routes.select("experiment").unique().collect()["experiment"].sort().to_list()


def _rows(trace: list[Record], experiment_attribute: str | None) -> Iterator[dict[str, Any]]:
    of_trace = {"trace_id": trace[0].key, "size": len(trace)}
    # These supersede the trace's earlier rows on a day where it now has no route.
    for time in {record.time // DAY_MS: record.time for record in trace}.values():
        yield of_trace | {"time": time}
    sender = {
        "uploader": min(filter(None, (record.uploader for record in trace)), default=None),
        "received_at": max(record.received_at for record in trace),
    }
    try:
        traces = by_trace(read_trace(record.body for record in trace)).values()
        rows = [route.row() for spans in traces for route in routes_of(spans, experiment_attribute)]
    except Exception:  # or one odd trace would stop every refresh, and so every verdict
        log.exception("a trace's routes cannot be read", extra={"trace": trace[0].key})
        return
    for row in rows:
        row["time"] = row["time"] or trace[0].time
        yield row | of_trace | sender | {"name": "routing turn", "channel": "traces"}


def _using_tools(turns: pl.DataFrame, days: Collection[int], update: Update) -> pl.DataFrame:
    """An experiment in which no tool was ever offered or asked for has no routes."""
    use = turns.group_by("experiment", "home").agg(pl.any("has_tools"), pl.min("time"))
    others = update.scan(_TOOL_USE).filter("has_tools", ~pl.col("home").is_in(list(days)))
    routing = pl.concat([others.collect()["experiment"], use.filter("has_tools")["experiment"]])
    is_shown = pl.col("experiment").is_in(routing.unique().implode())
    update.replace(_TOOL_USE, days, use.with_columns(shown=is_shown))
    return turns.filter(is_shown)
