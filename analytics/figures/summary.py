"""Each experiment's collision rate, latency and divergence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.metrics.expressions import count_testers, counts_at, quantile
from analytics.stats.rates import Rate, rate
from formats.errors import NotFound
from formats.result import Result
from formats.routing import STATIC

NEEDS_REQUESTS = (
    "request events, which collision-events.jsonl lacks: send TypeAgent's OTel log file, its OTLP "
    "logs or its database log too"
)
NEEDS_DETECTION = "requests made while `telemetry emit` and this point's `detect` were on"
NEEDS_ROUTES = "routes at this point"
NEEDS_ANY = "requests, of which none has arrived"
NEEDS_NOTHING = "nothing: static collisions are found at start-up, not per request"
NEEDS_PICKS = (
    "events with both chosen and firstMatchCandidate, which OTel copies and abstentions lack"
)

Key = tuple[Any, ...]


class Latency(Result):
    count: int = Field(description="Events that have elapsedMs")
    p50: float | None
    p99: float | None


class Strategy(Result):
    strategy: str
    events: int
    divergence: Rate = Field(description="Picks that differ from first-match's")


class Point(Result):
    kind: str
    events: int
    collision_rate: Rate = Field(description="Requests with a collision of this kind")
    latency_ms: Latency
    strategies: list[Strategy]


class Experiment(Result):
    id: str
    events: int = Field(description="Collision events, each counted once whatever its copies")
    requests: int
    testers: int
    points: list[Point]


class Summary(Result):
    experiments: list[Experiment]


def summarize(facts: Facts, since: int | None = None, until: int | None = None) -> Summary:
    """The experiments that have data."""
    figures = figures_by(facts.between(since, until), ["experiment"])
    return Summary(experiments=[experiment for _, experiment in figures])


def summarize_one(
    facts: Facts, experiment: str, since: int | None = None, until: int | None = None
) -> Experiment:
    """All zeros for one that is known but has no data in the window."""
    experiment = known_experiment(facts, experiment)
    found = summarize(facts.of(experiment), since, until).experiments
    if found:
        return found[0]
    planned = facts.plan.find(experiment)
    points = [_point({"kind": planned.point}, [], NEEDS_ANY)] if planned else []
    return Experiment(id=experiment, events=0, requests=0, testers=0, points=points)


def known_experiment(facts: Facts, experiment: str) -> str:
    """Its id, spelled as the plan does. Raises `NotFound` unless the plan or the data has it."""
    if planned := facts.plan.find(experiment):
        return planned.id
    own = facts.of(experiment)
    rows = pl.concat(table.select("experiment").head(1) for table in (own.collisions, own.requests))
    if rows.collect().is_empty():
        raise NotFound(f"neither the plan nor the data has an experiment {experiment!r}")
    return experiment


class Tallies(NamedTuple):
    """Counts for each tester, which are few enough to regroup freely. Those of two periods add."""

    picks: pl.DataFrame
    requests: pl.DataFrame
    hits: pl.DataFrame


def tally(facts: Facts, by: Sequence[str]) -> Tallies:
    sender, diverged = ("trace_id", "uploader", "session_id"), pl.col("diverged")
    passed = ("point", "switched_off")
    tallies = [
        facts.collisions.group_by(*by, "kind", "strategy", *sender).agg(
            events=pl.len(), hits=diverged.sum(), of=diverged.count()
        ),
        facts.requests.group_by(*by, *passed, *sender).agg(requests=pl.len()),
        facts.colliding.filter("received").group_by(*by, "kind", *passed).agg(hits=pl.len()),
    ]
    return Tallies(*pl.collect_all(tallies))


def by_point(facts: Facts, by: Sequence[str], tallies: Tallies, **figures: pl.Expr) -> pl.DataFrame:
    """Aggregates that need every collision's value at once, for each group and kind."""
    point = [*by, "kind"]
    # By number, since polars would otherwise hold the names of every row: thrice the memory.
    points = tallies.picks.select(point).unique().with_row_index()
    numbered = facts.collisions.join(points.lazy(), on=point, nulls_equal=True)
    return points.join(numbered.group_by("index").agg(**figures).collect(), "index").drop("index")


def figures_by(facts: Facts, by: Sequence[str]) -> Iterator[tuple[Key, Experiment]]:
    """The figures of each group, in order. The first of the `by` columns is `experiment`."""
    tallies, elapsed = tally(facts, by), pl.col("elapsed_ms")
    p50, p99 = quantile(elapsed, 0.5), quantile(elapsed, 0.99)
    latencies = by_point(facts, by, tallies, count=elapsed.count(), p50=p50, p99=p99)
    return figures_of(facts, by, tallies, latencies)


def figures_of(
    facts: Facts, by: Sequence[str], tallies: Tallies, latencies: pl.DataFrame
) -> Iterator[tuple[Key, Experiment]]:
    point, (picks, requests, hits) = [*by, "kind"], tallies
    senders = pl.concat([picks, requests], how="diagonal").lazy().with_columns(**facts.testers)
    testers = count_testers(senders, by).sort(by).collect()
    requests = requests.group_by(*by, "point", "switched_off").agg(pl.sum("requests"))
    strategies = (
        picks.group_by(*point, "strategy").agg(pl.sum("events", "hits", "of")).sort("strategy")
    )
    routed = requests.select(*by, kind="point").drop_nulls("kind").unique()
    points = _with_quiet_points(facts, testers.select(by), routed, latencies)
    points = _with_rates(points, routed, requests, hits)
    points_of, requests_of = _rows_by(points.sort("kind"), by), _rows_by(requests, by)
    strategies_of = _rows_by(strategies, point)
    # Rows are let go as they are used, so that both forms are never held whole.
    for *group, tester_count in testers.iter_rows():
        key = tuple(group)
        received = requests_of.pop(key, [])
        total = sum(row["requests"] for row in received)
        needs = NEEDS_ROUTES if all(row["point"] for row in received) else NEEDS_DETECTION
        own = [
            _point(
                row, strategies_of.pop((*key, row["kind"]), []), needs if total else NEEDS_REQUESTS
            )
            for row in points_of.pop(key, [])
        ]
        events = sum(each.events for each in own)
        yield (
            key,
            Experiment(id=key[0], events=events, requests=total, testers=tester_count, points=own),
        )


def _with_quiet_points(
    facts: Facts, groups: pl.DataFrame, routed: pl.DataFrame, points: pl.DataFrame
) -> pl.DataFrame:
    """An experiment has the plan's own point, and those of its routes, though nothing collided."""
    planned = pl.DataFrame(
        [(each.id, each.point) for each in facts.plan.experiments],
        schema={"experiment": pl.String, "kind": pl.String},
        orient="row",
    )
    own = pl.concat([groups.join(planned, on="experiment"), routed]).unique()
    return points.join(own, on=own.columns, how="full", coalesce=True)


def _with_rates(
    points: pl.DataFrame, routed: pl.DataFrame, requests: pl.DataFrame, hits: pl.DataFrame
) -> pl.DataFrame:
    point = routed.columns
    by, counted = point[:-1], counts_at(pl.col("kind"))
    routes = requests.join(routed, left_on=[*by, "point"], right_on=point).rename({"point": "kind"})
    unrouted = requests.filter(pl.col("point").is_null())
    others = points.join(routed, on=point, how="anti").join(unrouted, on=by)
    passed = pl.concat(each.select(*point, "requests") for each in (routes, others.filter(counted)))
    of = passed.group_by(point).agg(of=pl.sum("requests"))
    hits = hits.filter(counted).group_by(point).agg(pl.sum("hits"))
    return points.join(of, on=point, how="left").join(hits, on=point, how="left")


def _rows_by(frame: pl.DataFrame, by: Sequence[str]) -> dict[Key, list[dict[str, Any]]]:
    rows = defaultdict(list)
    for row in frame.iter_rows(named=True):
        rows[tuple(row[column] for column in by)].append(row)
    return rows


def _point(row: dict[str, Any], strategies: list[dict[str, Any]], needs: str) -> Point:
    return Point(
        kind=row["kind"],
        events=sum(each["events"] for each in strategies),
        collision_rate=rate(
            row.get("hits") or 0,
            row.get("of") or 0,
            NEEDS_NOTHING if row["kind"] == STATIC else needs,
        ),
        latency_ms=Latency(count=row.get("count") or 0, p50=row.get("p50"), p99=row.get("p99")),
        strategies=[
            Strategy(
                strategy=each["strategy"],
                events=each["events"],
                divergence=rate(each["hits"], each["of"], NEEDS_PICKS),
            )
            for each in strategies
        ],
    )
