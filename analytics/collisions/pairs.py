"""The schemas and actions that collide at runtime, against a static scan."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal

import polars as pl
from pydantic import Field

from analytics.collisions.candidates import ACTIONS, SCHEMAS, tally_pairs, without_scores
from analytics.collisions.coverage import Coverage
from analytics.collisions.names import as_action
from analytics.collisions.points import at_point
from analytics.collisions.scans import (
    ScanPair,
    ScanSummary,
    SchemaPair,
    ordered,
    summarize_scan,
    tier_list,
)
from analytics.collisions.stored import StaticScan
from analytics.facts.tables import Facts
from analytics.figures.events import Action
from analytics.figures.summary import known_experiment
from formats.result import Result
from formats.routing import TYPEAGENT, agent_of
from formats.times import to_datetime

Status = Literal["both", "runtime-only", "not-scanned", "not-applicable", "static-only"]

_SCANNED_POINT = "grammarMatch"  # a static scan reads grammars, and nothing else

_TOTALS = (pl.col("same_agent").any(), pl.sum("events"), pl.min("first"), pl.max("last"))


class Sightings(Result):
    same_agent: bool
    events: int = Field(0, description="In the window, with both among their candidates")
    kinds: list[str] = Field([], description="The points at which it was seen in the window")
    first_seen: datetime | None = Field(None, description="However long before the window")
    last_seen: datetime | None = None
    new: bool = Field(False, description="First seen in the window. False without `since`")


class Pair(Sightings):
    schema_a: str
    schema_b: str
    status: Status = Field(
        description="`runtime-only` was scanned, and the scan missed it. `not-applicable` "
        "collided only where no grammar decides"
    )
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
    not_applicable: int
    static_only: int
    baseline: ScanSummary | None
    pairs: list[Pair] = Field(description="The most events first, then the scan's own by tier")
    action_pairs: list[ActionPair] = Field(description="Also those within one schema")
    tier_list: list[ScanPair] = Field(description="The whole scan: by tier, then shortest witness")
    points: list[str] = Field(description="Those of all collisions, whatever the filters")
    producers: list[str] = Field(description="Likewise")

    @property
    def scannable(self) -> bool:
        """Whether it makes sense to speak of a static scan, which only TypeAgent has."""
        return self.baseline is not None or not self.producers or TYPEAGENT in self.producers

    def with_status(self, status: Status | None) -> list[Pair]:
        """Without one, all that were seen at runtime."""
        return [each for each in self.pairs if (each.status == status if status else each.events)]


def list_pairs(
    facts: Facts,
    scan: StaticScan | None,
    kind: str | None = None,
    experiment: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> Pairs:
    point = at_point(facts, kind)
    sources = facts.collisions.select("kind", "producer").unique().collect()
    facts = facts.of(experiment and known_experiment(facts, experiment)).between(None, until)
    events = facts.collisions.filter(point)
    lists = _candidate_lists(events, since)
    found, actions = (
        tally_pairs(lists, (*by, "kind", "producer"), *_TOTALS) for by in (SCHEMAS, ACTIONS)
    )
    seen = _sightings(found.filter(pl.col("schema_a") != pl.col("schema_b")), SCHEMAS, since)
    tiers = tier_list(scan, facts.plan) if scan else []
    own = found.filter(producer=TYPEAGENT).select(SCHEMAS).unique()
    coverage = Coverage(scan, {*own["schema_a"], *own["schema_b"]})
    pairs = _compare(seen, set(own.iter_rows()), coverage, tiers)
    statuses = Counter(pair.status for pair in pairs)
    return Pairs(
        runtime=len(seen),
        in_baseline=statuses["both"],
        runtime_only=statuses["runtime-only"],
        not_scanned=statuses["not-scanned"],
        not_applicable=statuses["not-applicable"],
        static_only=statuses["static-only"],
        baseline=summarize_scan(scan, tiers) if scan else None,
        pairs=pairs,
        action_pairs=[
            ActionPair(a=as_action(names[:2]), b=as_action(names[2:]), **dict(sightings))
            for names, sightings in _sightings(actions, ACTIONS, since).items()
        ],
        tier_list=tiers,
        points=sorted(set(sources["kind"])),
        producers=sorted(set(sources["producer"])),
    )


def _candidate_lists(events: pl.LazyFrame, since: int | None) -> pl.DataFrame:
    time = pl.col("time")
    return (
        events.group_by(without_scores(), "kind", "producer")
        .agg(events=(time >= (since or 0)).sum(), first=time.min(), last=time.max())
        .collect()
    )


def _sightings(
    found: pl.DataFrame, by: tuple[str, ...], since: int | None
) -> dict[tuple[Any, ...], Sightings]:
    """By the `by` columns, the most events first."""
    kinds = pl.col("kind").filter(pl.col("events") > 0).unique().sort()
    rows = (
        found.group_by(*by)
        .agg(*_TOTALS, kinds=kinds)
        .filter(pl.col("events") > 0)
        .sort(-pl.col("events").cast(pl.Int64), *by)
    )
    return {
        tuple(names): Sightings(
            same_agent=same_agent,
            events=events,
            kinds=kinds,
            first_seen=to_datetime(first),
            last_seen=to_datetime(last),
            new=since is not None and first >= since,
        )
        for *names, same_agent, events, first, last, kinds in rows.iter_rows()
    }


def _compare(
    seen: dict[SchemaPair, Sightings],
    typeagents: set[SchemaPair],
    coverage: Coverage,
    tiers: list[ScanPair],
) -> list[Pair]:
    static = {
        ordered(coverage.runtime_name(each.schema_a), coverage.runtime_name(each.schema_b)): each
        for each in tiers
    }

    def pair(a: str, b: str) -> Pair:
        same_agent = agent_of(a, TYPEAGENT) == agent_of(b, TYPEAGENT)
        sightings = seen.get((a, b)) or Sightings(same_agent=same_agent)
        gaps = coverage.gaps((a, b)) if (a, b) in typeagents else {}
        status: Status = "not-applicable"
        if (a, b) in static:
            status = "both" if (a, b) in seen else "static-only"
        elif gaps:
            status = "not-scanned"
        elif (a, b) in typeagents and _SCANNED_POINT in sightings.kinds:
            status = "runtime-only"
        return Pair(
            schema_a=a,
            schema_b=b,
            status=status,
            not_scanned=gaps,
            scan=static.get((a, b)),
            **dict(sightings),
        )

    return [pair(*schemas) for schemas in {**seen, **static}]
