"""The schemas and actions that collide at runtime, against a static scan."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

import polars as pl
from pydantic import Field

from analytics.collisions.candidates import action_pairs, without_scores
from analytics.collisions.names import agent_of, as_action, file_name
from analytics.collisions.scans import (
    ScanPair,
    ScanSummary,
    SchemaPair,
    ordered,
    summarize_scan,
    tier_list,
)
from analytics.collisions.surveys import Scan
from analytics.events import Action
from analytics.facts.tables import Facts
from analytics.summary import known_experiment
from formats.result import Result
from formats.times import to_datetime

Status = Literal["both", "runtime-only", "not-scanned", "static-only"]

_SCHEMAS = ("schema_a", "schema_b")
_ACTIONS = ("schema_a", "action_a", "schema_b", "action_b")


class Sightings(Result):
    same_agent: bool
    events: int = Field(description="In the window, with both among their candidates")
    kinds: list[str]
    first_seen: datetime | None = Field(description="However long before the window")
    last_seen: datetime | None
    new: bool = Field(description="First seen in the window. False without `since`")


class Pair(Sightings):
    schema_a: str
    schema_b: str
    status: Status = Field(description="`runtime-only` was scanned, and the scan missed it")
    not_scanned: dict[str, str] = Field(description="Each schema that the scan lacks, with why")
    scan: ScanPair | None = Field(description="The scan's record of it, with its tier")


class ActionPair(Sightings):
    a: Action
    b: Action


class Pairs(Result):
    runtime: int = Field(description="Schema pairs seen among an event's candidates")
    in_baseline: int = Field(description="Those of them that the scan holds")
    runtime_only: int
    not_scanned: int
    static_only: int
    baseline: ScanSummary | None
    pairs: list[Pair] = Field(description="The most events first, then the scan's own by tier")
    action_pairs: list[ActionPair] = Field(description="Also those within one schema")
    tier_list: list[ScanPair] = Field(description="The whole scan: by tier, then shortest witness")


def list_pairs(
    facts: Facts,
    scan: Scan | None,
    kind: str | None = None,
    experiment: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> Pairs:
    facts = facts.of(experiment and known_experiment(facts, experiment)).between(None, until)
    events = facts.collisions if kind is None else facts.collisions.filter(kind=kind)
    found = action_pairs(_candidate_lists(events, since).lazy()).collect()
    across_schemas = found.filter(pl.col("schema_a") != pl.col("schema_b"))
    seen = {
        (row["schema_a"], row["schema_b"]): _sightings(row, since)
        for row in _tally(across_schemas, _SCHEMAS)
    }
    tiers = tier_list(scan, facts.plan) if scan else []
    pairs = _compare(seen, _Coverage(scan, {*found["schema_a"], *found["schema_b"]}), tiers)
    statuses = [pair.status for pair in pairs]
    return Pairs(
        runtime=len(seen),
        in_baseline=statuses.count("both"),
        runtime_only=statuses.count("runtime-only"),
        not_scanned=statuses.count("not-scanned"),
        static_only=statuses.count("static-only"),
        baseline=summarize_scan(scan, tiers) if scan else None,
        pairs=pairs,
        action_pairs=[
            ActionPair(
                a=as_action((row["schema_a"], row["action_a"])),
                b=as_action((row["schema_b"], row["action_b"])),
                **_sightings(row, since),
            )
            for row in _tally(found, _ACTIONS)
        ],
        tier_list=tiers,
    )


def _candidate_lists(events: pl.LazyFrame, since: int | None) -> pl.DataFrame:
    return (
        events.drop_nulls("candidates")
        .group_by(without_scores(), "kind")
        .agg(
            events=(pl.col("time") >= (since or 0)).sum(), first=pl.min("time"), last=pl.max("time")
        )
        .collect()
    )


def _tally(found: pl.DataFrame, by: tuple[str, ...]) -> Iterable[dict[str, Any]]:
    kinds = pl.col("kind").filter(pl.col("events") > 0).unique().sort()
    return (
        found.unique(["list", *by])
        .group_by(by)
        .agg(pl.sum("events"), pl.min("first"), pl.max("last"), kinds=kinds)
        .filter(pl.col("events") > 0)
        .sort(-pl.col("events").cast(pl.Int64), *by)
        .iter_rows(named=True)
    )


def _sightings(row: dict[str, Any], since: int | None) -> dict[str, Any]:
    return {
        "same_agent": agent_of(row["schema_a"]) == agent_of(row["schema_b"]),
        "events": row["events"],
        "kinds": row["kinds"],
        "first_seen": to_datetime(row["first"]),
        "last_seen": to_datetime(row["last"]),
        "new": since is not None and row["first"] >= since,
    }


class _Coverage:
    """Which schemas a scan looked at, by the names that they have at runtime."""

    def __init__(self, scan: Scan | None, runtime_schemas: set[str]) -> None:
        self._absent = "not in the scan" if scan else "no scan was imported"
        skipped = {each.schema_name: each.reason for each in scan.head.skipped} if scan else {}
        scanned = set(scan.head.schemas) if scan else set()
        scanned |= {
            name for row in (scan.rows if scan else ()) for name in (row.schema_a, row.schema_b)
        }
        self._renamed = _runtime_names(scanned | skipped.keys(), runtime_schemas)
        self._scanned = set(map(self.runtime_name, scanned))
        self._skipped = {self.runtime_name(name): reason for name, reason in skipped.items()}

    def runtime_name(self, name: str) -> str:
        return self._renamed.get(name, name)

    def gaps(self, schemas: SchemaPair) -> dict[str, str]:
        return {each: self._why(each) for each in schemas if each not in self._scanned}

    def _why(self, schema: str) -> str:
        if schema not in self._skipped:
            return self._absent
        return f"skipped ({reason})" if (reason := self._skipped[schema]) else "skipped"


def _runtime_names(scan_names: set[str], runtime_schemas: set[str]) -> dict[str, str]:
    """For each of a scan's file names, the one runtime schema that it can stand for."""
    claims = defaultdict(list)
    for schema in runtime_schemas - scan_names:
        if file_name(schema) != schema:
            claims[file_name(schema).casefold()].append(schema)
    return {
        name: claims[name.casefold()][0]
        for name in scan_names - runtime_schemas
        if len(claims[name.casefold()]) == 1
    }


def _compare(
    seen: dict[SchemaPair, dict[str, Any]], coverage: _Coverage, tiers: list[ScanPair]
) -> list[Pair]:
    static = {
        ordered(coverage.runtime_name(each.schema_a), coverage.runtime_name(each.schema_b)): each
        for each in tiers
    }

    def pair(schemas: SchemaPair) -> Pair:
        a, b = schemas
        gaps = coverage.gaps(schemas)
        status: Status = "not-scanned" if gaps else "runtime-only"
        if schemas in static:
            status = "both" if schemas in seen else "static-only"
        sightings = seen.get(schemas) or _never_seen(a, b)
        return Pair(
            schema_a=a,
            schema_b=b,
            status=status,
            not_scanned=gaps,
            scan=static.get(schemas),
            **sightings,
        )

    return [pair(schemas) for schemas in {**seen, **static}]


def _never_seen(a: str, b: str) -> dict[str, Any]:
    nothing = {"events": 0, "kinds": [], "first_seen": None, "last_seen": None, "new": False}
    return {"same_agent": agent_of(a) == agent_of(b), **nothing}
