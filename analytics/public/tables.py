"""The rows of the public tables. `columns` says what each column means."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.actions import actions_taken
from analytics.figures.groups import pair
from analytics.figures.pairs import action_pairs
from analytics.public.columns import TABLES, TYPES
from analytics.public.daily import daily_counts
from analytics.public.judgements import VerdictRow, label_rows, verdict_row, verdict_rows
from analytics.review.labels import Labels, read_labels
from analytics.routes import WRONG_ACTION, action_of, misrouted, schema_of
from analytics.typeagent.candidates import counters
from analytics.typeagent.collisions.stored import (
    ProbeRun,
    StaticScan,
    baseline_scan,
    newest_probe_run,
)
from analytics.typeagent.collisions.tables import probe_phrases, scan_pairs
from analytics.verdicts.current import current_verdicts

_HEX = pl.lit(pl.Series([f"{byte:02x}" for byte in range(256)]))
# What the older tables call the facts' columns.
_PUBLISHED_AS = {
    "timestamp": pl.col("time"),
    "kind": pl.col("point"),
    "session_id": pl.col("session"),
    "request": pl.col("text"),
    "in_database": pl.col("ratable"),
    **{f"{pick}_schema": schema_of(pl.col(pick)) for pick in ("chosen", "first_match")},
    **{f"{pick}_action": action_of(pl.col(pick)) for pick in ("chosen", "first_match")},
}


@dataclass(frozen=True)
class Scope:
    """Which events the tables hold, and what they need of the store."""

    experiment: str | None = None
    since: int | None = None
    until: int | None = None
    scan: StaticScan | None = None
    probe_run: ProbeRun | None = None
    labels: Labels | None = None
    verdicts: tuple[VerdictRow, ...] = ()


def scope_of(
    workspace: Workspace,
    names: Collection[str],
    experiment: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> Scope:
    """It reads only what the named tables need. In it, the others may be empty."""
    store = workspace.store
    verdicts = current_verdicts(workspace, until=until).verdicts if "verdicts" in names else []
    return Scope(
        *(experiment or None, since, until),
        scan=baseline_scan(store) if "scan_pairs" in names else None,
        probe_run=newest_probe_run(store) if "probe_phrases" in names else None,
        labels=read_labels(workspace).as_of(until) if "labels" in names else None,
        verdicts=tuple(map(verdict_row, verdicts)),
    )


def public_tables(
    facts: Facts, scope: Scope, names: Collection[str] = tuple(TABLES)
) -> dict[str, pl.LazyFrame]:
    experiment = scope.experiment and facts.known(scope.experiment)
    facts = facts.of(experiment).between(scope.since, scope.until)
    events = facts.collisions.with_columns(event_id=_hexadecimal(pl.col("id")))
    own_point = pl.when(pl.col("switched_off").is_null()).then("point")
    rows: dict[str, Callable[[], pl.LazyFrame]] = {
        "routes": lambda: _routes(facts),
        "collisions": lambda: events.with_columns(pair=pair()),
        "candidates": lambda: _candidates(events),
        "pairs": lambda: action_pairs(facts, events),
        "requests": lambda: facts.requests.with_columns(
            own_point, pl.col("switched_off").fill_null("")
        ),
        "colliding_requests": lambda: _colliding(facts),
        "actions": lambda: actions_taken(facts),
        "daily": lambda: daily_counts(facts),
        "labels": lambda: label_rows(scope.labels or Labels()),
        "verdicts": lambda: verdict_rows(scope.verdicts, experiment),
        "scan_pairs": lambda: scan_pairs(scope.scan, facts.plan),
        "probe_phrases": lambda: probe_phrases(scope.probe_run),
    }
    return {name: _published(name, rows[name]()) for name in names}


def as_collisions(events: pl.LazyFrame) -> pl.LazyFrame:
    """Any routes, with the columns of `collisions`."""
    rows = events.with_columns(event_id=_hexadecimal(pl.col("id")), pair=pair())
    return _published("collisions", rows)


def _published(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Only the documented columns, in their documented order and types."""
    columns, given = TABLES[name].columns, rows.collect_schema()
    if not given:
        return pl.LazyFrame(schema={each.name: TYPES[each.type] for each in columns})
    if "request_key" in given:
        has_request = pl.col("request_id").is_not_null()
        rows = rows.with_columns(
            request_key=pl.when(has_request).then(_hexadecimal(pl.col("request_key")))
        )
    return rows.select(
        (pl.col(each.name) if each.name in given else _PUBLISHED_AS[each.name])
        .cast(TYPES[each.type])
        .alias(each.name)
        for each in columns
    )


def _routes(facts: Facts) -> pl.LazyFrame:
    return facts.routes.with_columns(
        pl.col("chosen", "first_match").replace("", None),
        route_id=_hexadecimal(pl.col("id")),
        elapsed_ms="delay_ms",
        misrouted=pl.when("ratable").then(misrouted()),
    )


def _colliding(facts: Facts) -> pl.LazyFrame:
    return facts.routes.filter("collided", pl.col("request_id").is_not_null()).with_columns(
        elapsed_ms="delay_ms",
        misrouted=pl.when("ratable").then(misrouted()),
        rating=pl.col("rating").replace(WRONG_ACTION, "down"),
        category=pl.when(misrouted()).then(pl.lit("wrong-agent")).otherwise("category"),
    )


def _hexadecimal(number: pl.Expr) -> pl.Expr:
    """Text, as the API has it: spreadsheets and JavaScript would round a 64-bit number."""
    places = (number // pl.lit(256**n, pl.UInt64) % 256 for n in reversed(range(8)))
    return pl.concat_str(map(_HEX.gather, places))


def _candidates(events: pl.LazyFrame) -> pl.LazyFrame:
    name, places = pl.col("candidates"), pl.int_ranges(1, pl.col("candidates").list.len() + 1)
    more = counters(pl.col("candidate_details"), name.list.len())
    return (
        events.filter(name.list.len() > 0)
        .with_columns(position=places, counters=more, score="scores")
        .explode("candidates", "score", "position", "counters")
        .unnest("counters")
        .with_columns(schema_name=schema_of(name), action_name=action_of(name))
    )
