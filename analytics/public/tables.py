"""The rows of the public tables. `columns` says what each column means."""

from dataclasses import dataclass

import polars as pl

from analytics.collisions.candidates import action_pairs, without_scores
from analytics.collisions.probes import Rule
from analytics.collisions.scans import tier_list
from analytics.collisions.stored import ProbeRun, StaticScan, baseline_scan, newest_probe_run
from analytics.facts.raw_events import CANDIDATES
from analytics.facts.tables import Facts
from analytics.figures.summary import known_experiment
from analytics.public.columns import TABLES, TYPES
from store.protocol import Store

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
    """Which events the tables hold, and which scan and probe run."""

    experiment: str | None
    since: int | None
    until: int | None
    scan: StaticScan | None
    probe_run: ProbeRun | None


def scope_of(store: Store, experiment: str | None, since: int | None, until: int | None) -> Scope:
    return Scope(experiment or None, since, until, baseline_scan(store), newest_probe_run(store))


def public_tables(facts: Facts, scope: Scope) -> dict[str, pl.LazyFrame]:
    experiment = scope.experiment and known_experiment(facts, scope.experiment)
    facts = facts.of(experiment).between(scope.since, scope.until)
    events = facts.collisions.with_columns(event_id=_hexadecimal(pl.col("event_id")))
    rows = {
        "collisions": events,
        "candidates": _candidates(events),
        "pairs": action_pairs(events.with_columns(without_scores())),
        "requests": facts.requests,
        "colliding_requests": facts.colliding,
        "scan_pairs": _scan_pairs(scope.scan, facts),
        "probe_phrases": _probe_phrases(scope.probe_run),
    }
    return {name: _published(name, rows[name]) for name in TABLES}


def _published(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Only the documented columns, in their documented order and types."""
    columns = TABLES[name].columns
    if rows.collect_schema().len() == 0:
        return pl.LazyFrame(schema={each.name: TYPES[each.type] for each in columns})
    rows = rows.rename({"time": "timestamp"})
    return rows.select(pl.col(each.name).cast(TYPES[each.type]) for each in columns)


def _hexadecimal(number: pl.Expr) -> pl.Expr:
    """Text, as the API has it: spreadsheets and JavaScript would round a 64-bit number."""
    places = (number // pl.lit(256**n, pl.UInt64) % 256 for n in reversed(range(8)))
    return pl.concat_str(byte.replace_strict(range(256), _HEX) for byte in places)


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
    rows = [dict(pair, time=scan.time) for pair in tier_list(scan, facts.plan)] if scan else []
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
