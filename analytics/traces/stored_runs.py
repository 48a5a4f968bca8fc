"""The list of stored replay runs."""

from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64_intdigest

from analytics.facts.workspace import Workspace
from analytics.traces.divergence import compare
from analytics.traces.index import Table, index_of
from formats.records import Collection, Record
from formats.result import Result
from formats.times import to_iso
from formats.traces.records import read_resolution
from formats.typeagent.resolutions import Replay


class RunSummary(Result):
    run_id: str
    captured_at: str
    utterances: int
    differ: int
    lost: int
    gained: int
    changed: int


class RunPage(Result):
    total: int
    offset: int
    runs: list[RunSummary]  # the newest first


def _row(record: Record) -> tuple[Any, ...] | None:
    replay = read_resolution(record.body)
    if not isinstance(replay, Replay):
        return None
    digest = xxh3_64_intdigest(msgspec.json.encode(replay, order="sorted"))
    return replay.run_id, digest, record.time, compare(replay).change


REPLAYS = Table(
    Collection.RESOLUTIONS,
    version=1,
    schema=pl.Schema(
        {"run_id": pl.String, "digest": pl.UInt64, "time": pl.Int64, "change": pl.String}
    ),
    row=_row,
)


def list_runs(workspace: Workspace, limit: int = 50, offset: int = 0) -> RunPage:
    runs = index_of(workspace, REPLAYS).ask(_summaries)
    page = runs.slice(min(offset, len(runs)), limit).iter_rows(named=True)
    summaries = [RunSummary(captured_at=to_iso(run.pop("time")), **run) for run in page]
    return RunPage(total=len(runs), offset=offset, runs=summaries)


def _summaries(replays: pl.LazyFrame) -> pl.DataFrame:
    change = pl.col("change")
    distinct = replays.group_by("run_id", "digest", "change").agg(pl.max("time"))
    runs = distinct.group_by("run_id").agg(
        pl.max("time"),
        *((change == name).sum().alias(name) for name in ("lost", "gained", "changed")),
        utterances=pl.len(),
        differ=(change != "unchanged").sum(),
    )
    return runs.sort("time", "run_id", descending=[True, False]).collect()
