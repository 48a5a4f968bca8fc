"""The schemas and actions that collide at runtime, against a static scan."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.events import Action
from analytics.figures.names import at_point
from analytics.figures.pairs import ACTIONS, SCHEMAS, tally_pairs
from analytics.review.labels import Labels
from analytics.typeagent.collisions.coverage import Coverage
from analytics.typeagent.collisions.harm import probe_misroutes, with_broken
from analytics.typeagent.collisions.names import agent_of, as_action
from analytics.typeagent.collisions.scans import (
    ScanPair,
    ScanSummary,
    SchemaPair,
    ordered,
    summarize_scan,
    tier_list,
)
from analytics.typeagent.collisions.stored import ProbeRun, StaticScan
from formats.limits import LISTED_PAIRS
from formats.result import Result
from formats.times import to_datetime
from formats.typeagent.vocabulary import GRAMMAR_MATCH, TYPEAGENT

Status = Literal["both", "runtime-only", "not-scanned", "not-applicable", "static-only"]

_TOTALS = (pl.col("same_agent").any(), pl.sum("events", "broken"), pl.min("first"), pl.max("last"))


class Sightings(Result):
    same_agent: bool
    events: int = Field(0, description="In the window, with both among their candidates")
    broken: int = Field(0, description="Of their requests: rated or labelled wrong, or failed")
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


class Triaged(ScanPair):
    """A pair of the scan, with what has come of it."""

    runtime_schemas: list[str] = Field(description="As events name them")
    events: int
    broken: int
    probe_misroutes: int = Field(description="Between its schemas, in the newest probe run")

    @property
    def is_urgent(self) -> bool:
        return self.tier < 3 and bool(self.events or self.probe_misroutes)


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
    new: int = Field(description="Schema pairs first seen in the window")
    runtime_actions: int = Field(description="Action pairs seen among an event's candidates")
    baseline: ScanSummary | None
    pairs: list[Pair] = Field(
        description=f"The {LISTED_PAIRS:,} with the most events, then the scan's own by tier"
    )
    action_pairs: list[ActionPair] = Field(description="As many. Also those within one schema")
    tier_list: list[Triaged] = Field(description="The whole scan, what did most harm first")
    points: list[str] = Field(description="Those of all collisions, whatever the filters")
    producers: list[str] = Field(description="Likewise")

    @property
    def scannable(self) -> bool:
        """Whether it makes sense to speak of a static scan, which only TypeAgent has."""
        return self.baseline is not None or not self.producers or TYPEAGENT in self.producers

    @property
    def to_fix(self) -> list[Triaged]:
        return [pair for pair in self.tier_list if pair.is_urgent]

    @property
    def unseen_or_deliberate(self) -> list[Triaged]:
        return [pair for pair in self.tier_list if not pair.is_urgent]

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
    labels: Labels | None = None,
    probes: ProbeRun | None = None,
) -> Pairs:
    point = at_point(facts, kind)
    sources = facts.collisions.select("producer", kind="point").unique().collect()
    facts = facts.of(experiment and facts.known(experiment)).between(None, until)
    events = facts.collisions.filter(point)
    lists = _candidate_lists(with_broken(events, labels or Labels()), since)
    found, actions = (
        tally_pairs(facts, lists, (*by, "kind", "producer"), *_TOTALS) for by in (SCHEMAS, ACTIONS)
    )
    seen = _totals(found.filter(pl.col("schema_a") != pl.col("schema_b")), SCHEMAS, since)
    actions = _totals(actions, ACTIONS, since)
    tiers = tier_list(scan, facts.plan) if scan else []
    own = found.filter(producer=TYPEAGENT)
    misroutes = probe_misroutes(probes)
    probed = (schema for schemas in misroutes for schema in schemas)
    coverage = Coverage(scan, {*own["schema_a"].unique(), *own["schema_b"].unique(), *probed})
    pairs, statuses = _compare(seen, own, coverage, tiers)
    return Pairs(
        runtime=len(seen),
        in_baseline=statuses["both"],
        runtime_only=statuses["runtime-only"],
        not_scanned=statuses["not-scanned"],
        not_applicable=statuses["not-applicable"],
        static_only=statuses["static-only"],
        new=int(seen["new"].sum()),
        runtime_actions=len(actions),
        baseline=summarize_scan(scan, tiers) if scan else None,
        pairs=pairs,
        action_pairs=[
            ActionPair(
                a=as_action((row["schema_a"], row["action_a"])),
                b=as_action((row["schema_b"], row["action_b"])),
                **_sightings(row),
            )
            for row in actions.head(LISTED_PAIRS).iter_rows(named=True)
        ],
        tier_list=_by_harm(pairs, misroutes),
        points=sorted(set(sources["kind"])),
        producers=sorted(set(sources["producer"])),
    )


def _by_harm(pairs: list[Pair], misroutes: Counter[SchemaPair]) -> list[Triaged]:
    """Deliberate pairs come last. Those that nothing was seen of stay in the order of tiers."""
    triaged = [
        Triaged(
            **dict(pair.scan),
            runtime_schemas=[pair.schema_a, pair.schema_b],
            events=pair.events,
            broken=pair.broken,
            probe_misroutes=misroutes[pair.schema_a, pair.schema_b],
        )
        for pair in pairs
        if pair.scan
    ]
    return sorted(
        triaged,
        key=lambda pair: (
            pair.tier == 3,
            -pair.broken,
            -pair.events,
            -pair.probe_misroutes,
            pair.tier,
        ),
    )


def _candidate_lists(events: pl.LazyFrame, since: int | None) -> pl.DataFrame:
    time = pl.col("time")
    in_window = time >= (since or 0)
    return (
        events.group_by("candidates", "producer", kind="point")
        .agg(
            events=in_window.sum(),
            broken=(in_window & pl.col("broken")).sum(),
            first=time.min(),
            last=time.max(),
        )
        .collect()
    )


def _totals(found: pl.DataFrame, by: tuple[str, ...], since: int | None) -> pl.DataFrame:
    """By the `by` columns, the most events first."""
    kinds = pl.col("kind").filter(pl.col("events") > 0).unique().sort()
    return (
        found.group_by(*by)
        .agg(*_TOTALS, kinds=kinds)
        .filter(pl.col("events") > 0)
        .with_columns(new=pl.lit(False) if since is None else pl.col("first") >= since)
        .sort(-pl.col("events").cast(pl.Int64), *by)
    )


def _sightings(row: dict[str, Any]) -> dict[str, Any]:
    seen = {"first_seen": to_datetime(row["first"]), "last_seen": to_datetime(row["last"])}
    return seen | {name: row[name] for name in ("same_agent", "events", "broken", "kinds", "new")}


def _compare(
    seen: pl.DataFrame, typeagents: pl.DataFrame, coverage: Coverage, tiers: list[ScanPair]
) -> tuple[list[Pair], Counter[Status]]:
    """The pairs that are listed, and how many of all have each status."""
    unseen = {
        ordered(coverage.runtime_name(each.schema_a), coverage.runtime_name(each.schema_b)): each
        for each in tiers
    }
    own = typeagents.select(SCHEMAS).unique().with_columns(scannable=True)
    pairs, statuses = list[Pair](), Counter[Status]()
    for row in seen.join(own, SCHEMAS, "left", maintain_order="left").iter_rows(named=True):
        a, b = row["schema_a"], row["schema_b"]
        gaps = coverage.gaps((a, b)) if row["scannable"] else {}
        status: Status = "not-applicable"
        if scan := unseen.pop((a, b), None):
            status = "both"
        elif gaps:
            status = "not-scanned"
        elif row["scannable"] and GRAMMAR_MATCH in row["kinds"]:  # all that a scan reads
            status = "runtime-only"
        statuses[status] += 1
        if scan or len(pairs) < LISTED_PAIRS:
            pairs.append(_pair(a, b, status, gaps, scan, **_sightings(row)))
    statuses["static-only"] = len(unseen)
    for (a, b), scan in unseen.items():
        same_agent = agent_of(a) == agent_of(b)
        pairs.append(_pair(a, b, "static-only", {}, scan, same_agent=same_agent))
    return pairs, statuses


def _pair(
    a: str, b: str, status: Status, gaps: dict[str, str], scan: ScanPair | None, **sightings: Any
) -> Pair:
    return Pair(schema_a=a, schema_b=b, status=status, not_scanned=gaps, scan=scan, **sightings)
