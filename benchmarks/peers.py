"""MongoDB and DuckDB. They are asked less than Tiebreak is: no merging, attribution or rates."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import msgspec
from pymongo.collection import Collection

from benchmarks.measuring import stopwatch

Documents = Collection[dict[str, Any]]


class Figures(NamedTuple):
    events: int
    diverged: int
    p50: float
    p99: float


Answer = dict[tuple[str, str], Figures]  # by experiment and point


class Load(NamedTuple):
    parsing: float
    inserting: float


def load_mongo(collection: Documents, batches: Iterable[bytes], senders: int) -> Load:
    """With its default write concern, which does not wait for the disk as Tiebreak does."""
    parsing = inserting = 0.0
    batches = iter(batches)
    with ThreadPoolExecutor(senders) as pool:
        while True:
            with stopwatch() as seconds:
                parsed = [
                    msgspec.json.Decoder().decode_lines(each) for each in islice(batches, 100)
                ]
            parsing += seconds.value
            if not parsed:
                return Load(parsing, inserting)
            with stopwatch() as seconds:
                list(pool.map(lambda batch: collection.insert_many(batch, ordered=False), parsed))
            inserting += seconds.value


def ask_mongo(collection: Documents, since: int = 0, until: int = 2**62) -> Answer:
    def differs(name: str) -> dict[str, Any]:
        return {"$ne": [f"$event.chosen.{name}", f"$event.firstMatchCandidate.{name}"]}

    diverged = {"$and": ["$event.chosen", {"$or": [differs("schemaName"), differs("actionName")]}]}
    quantiles = {"input": "$event.elapsedMs", "p": [0.5, 0.99], "method": "approximate"}
    match = {"eventName": "dispatcher:collision", "event.timestamp": {"$gte": since, "$lt": until}}
    group = {
        "_id": {"experiment": "$event.experimentId", "kind": "$event.kind"},
        "events": {"$sum": 1},
        "diverged": {"$sum": {"$cond": [diverged, 1, 0]}},
        "quantiles": {"$percentile": quantiles},
    }
    return {
        (each["_id"]["experiment"], each["_id"]["kind"]): Figures(
            each["events"], each["diverged"], *each["quantiles"]
        )
        for each in collection.aggregate([{"$match": match}, {"$group": group}])
    }


def ask_duckdb(*files: Path) -> Answer:
    pick = "STRUCT(schemaName VARCHAR, actionName VARCHAR)"
    event = (
        "STRUCT(experimentId VARCHAR, kind VARCHAR, elapsedMs DOUBLE, "
        f"chosen {pick}, firstMatchCandidate {pick})"
    )
    query = f"""
        SELECT event.experimentId, event.kind, count(*),
               count(*) FILTER (event.chosen != event.firstMatchCandidate),
               quantile_disc(event.elapsedMs, 0.5), quantile_disc(event.elapsedMs, 0.99)
        FROM read_ndjson(?, columns = {{eventName: 'VARCHAR', event: '{event}'}})
        WHERE eventName = 'dispatcher:collision' GROUP BY ALL
    """
    return _answer(query, files)


def ask_duckdb_of_routes(*files: Path) -> Answer:
    columns = (
        "type: 'VARCHAR', experiment: 'VARCHAR', chosen: 'VARCHAR', elapsedMs: 'DOUBLE', "
        "candidates: 'STRUCT(action VARCHAR)[]'"
    )
    query = f"""
        SELECT experiment, 'router', count(*), count(*) FILTER (chosen != candidates[1].action),
               quantile_disc(elapsedMs, 0.5), quantile_disc(elapsedMs, 0.99)
        FROM read_ndjson(?, columns = {{{columns}}})
        WHERE type = 'route' AND len(candidates) > 1 GROUP BY ALL
    """
    return _answer(query, files)


def _answer(query: str, files: Iterable[Path]) -> Answer:
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        rows = db.execute(query, [list(map(str, files))]).fetchall()
    return {(experiment, kind): Figures(*rest) for experiment, kind, *rest in rows}


def check_agreement(summary: dict[str, Any], peer: Answer, *, exact: bool) -> None:
    """MongoDB's percentiles are approximate, so they need only be near."""
    ours = {
        (experiment["id"], point["kind"]): Figures(
            point["events"],
            sum(each["divergence"]["hits"] for each in point["strategies"]),
            point["latencyMs"]["p50"],
            point["latencyMs"]["p99"],
        )
        for experiment in summary["experiments"]
        for point in experiment["points"]
        if point["events"]
    }
    for key in ours.keys() | peer.keys():
        mine, theirs = ours[key], peer[key]
        tolerance = 0 if exact else 0.05 if mine.events > 1000 else 0.5
        near = all(
            math.isclose(a, b, rel_tol=tolerance) for a, b in zip(mine[2:], theirs[2:], strict=True)
        )
        if mine[:2] != theirs[:2] or not near:
            raise SystemExit(f"the answers differ for {key}: {mine} here, {theirs} at the peer")
