"""The rows of the public tables. `columns` says what each column means."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import polars as pl

from analytics.collisions.candidates import action_pairs, without_scores
from analytics.collisions.probes import Rule
from analytics.collisions.scans import tier_list
from analytics.collisions.stored import ProbeRun, StaticScan, baseline_scan, newest_probe_run
from analytics.facts.raw_events import CANDIDATES
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.summary import known_experiment
from analytics.metrics.expressions import misrouted
from analytics.metrics.groups import pair
from analytics.public.actions import actions_taken
from analytics.public.columns import TABLES, TYPES
from analytics.public.daily import daily_counts
from analytics.public.judgements import VerdictRow, label_rows, verdict_row, verdict_rows
from analytics.review.labels import Labels, read_labels
from analytics.verdicts.current import current_verdicts

_HEX = [f"{byte:02x}" for byte in range(256)]
_CANDIDATE_FIELDS = {
    "schemaName": "schema_name",
    "actionName": "action_name",
    "matchedCount": "matched_count",
    "nonOptionalCount": "non_optional_count",
    "wildcardCharCount": "wildcard_char_count",
    "priorityRank": "priority_rank",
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
        labels=read_labels(store).as_of(until) if "labels" in names else None,
        verdicts=tuple(map(verdict_row, verdicts)),
    )


def public_tables(
    facts: Facts, scope: Scope, names: Collection[str] = tuple(TABLES)
) -> dict[str, pl.LazyFrame]:
    experiment = scope.experiment and known_experiment(facts, scope.experiment)
    own = pl.lit(True) if experiment is None else pl.col("experiment") == experiment
    facts = facts.of(experiment).between(scope.since, scope.until)
    events = facts.collisions.with_columns(event_id=_hexadecimal(pl.col("event_id")))
    rows: dict[str, Callable[[], pl.LazyFrame]] = {
        "collisions": lambda: events.with_columns(pair=pair()),
        "candidates": lambda: _candidates(events),
        "pairs": lambda: action_pairs(events.with_columns(without_scores())),
        "requests": lambda: facts.requests,
        "colliding_requests": lambda: facts.colliding.with_columns(
            misrouted=pl.when("in_database").then(misrouted().fill_null(False))
        ),
        "actions": lambda: actions_taken(facts, scope.since, scope.until).filter(own),
        "daily": lambda: daily_counts(facts),
        "labels": lambda: label_rows(scope.labels or Labels()),
        "verdicts": lambda: verdict_rows(scope.verdicts, experiment),
        "scan_pairs": lambda: _scan_pairs(scope.scan, facts),
        "probe_phrases": lambda: _probe_phrases(scope.probe_run),
    }
    return {name: _published(name, rows[name]()) for name in names}


def _published(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Only the documented columns, in their documented order and types."""
    columns, given = TABLES[name].columns, rows.collect_schema()
    if not given:
        return pl.LazyFrame(schema={each.name: TYPES[each.type] for each in columns})
    rows = rows.rename({"time": "timestamp"}, strict=False)
    if "request_key" in given:
        rows = rows.with_columns(request_key=_hexadecimal(pl.col("request_key")))
    return rows.select(pl.col(each.name).cast(TYPES[each.type]) for each in columns)


def _hexadecimal(number: pl.Expr) -> pl.Expr:
    """Text, as the API has it: spreadsheets and JavaScript would round a 64-bit number."""
    places = (number // pl.lit(256**n, pl.UInt64) % 256 for n in reversed(range(8)))
    return pl.concat_str(byte.replace_strict(range(256), _HEX, default=None) for byte in places)


def _candidates(events: pl.LazyFrame) -> pl.LazyFrame:
    return (
        events.filter(pl.col("candidates") != "[]")
        .with_columns(pl.col("candidates").str.json_decode(CANDIDATES))
        .with_columns(position=pl.int_ranges(1, pl.col("candidates").list.len() + 1))
        .explode("candidates", "position")
        .unnest("candidates")
        .rename(_CANDIDATE_FIELDS)
    )


def _scan_pairs(scan: StaticScan | None, facts: Facts) -> pl.LazyFrame:
    rows = [dict(each, time=scan.time) for each in tier_list(scan, facts.plan)] if scan else []
    return pl.LazyFrame(rows, infer_schema_length=None)


def _probe_phrases(run: ProbeRun | None) -> pl.LazyFrame:
    if run is None:
        return pl.LazyFrame()
    rows = []
    for phrase in run.rows:
        top = phrase.rows[0] if phrase.rows else None
        rows.append(
            {
                "time": run.time,
                "phrase": phrase.phrase_text,
                "expected_schema": phrase.schema_name,
                "expected_action": phrase.action_name,
                "top_schema": top and top.schema_name,
                "top_action": top and top.action_name,
                "delta_to_next": top and top.delta_to_next,
                "verdict": Rule().verdict(phrase),
            }
        )
    return pl.LazyFrame(rows, infer_schema_length=None)
