"""The stored replay runs: their list, and look-ups across them."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64_intdigest

from analytics.facts.index import Table, index_of
from analytics.facts.workspace import Workspace
from analytics.typeagent.replays.divergence import UtteranceDiff, compare
from analytics.typeagent.replays.runs import identity_of, numbered
from formats.phrases import phrase_of
from formats.records import Collection, Record
from formats.result import Result
from formats.times import to_iso
from formats.typeagent.resolutions import Descriptor, Part, Replay, grammar_keys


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


def _row(record: Record) -> tuple[Any, ...]:
    part = msgspec.json.decode(record.body, type=Part)
    if (decoded := part.decode()) is None:
        grammar = msgspec.json.encode(part.data)
        return part.kind, None, None, None, grammar_keys(part.data), grammar
    body = msgspec.json.encode(decoded, order="sorted")
    if isinstance(decoded, Descriptor):
        return part.kind, decoded.run_id, None, None, [], body
    change, keys = compare(decoded).change, [phrase_of(decoded.utterance), decoded.utterance_id]
    return part.kind, decoded.run_id, xxh3_64_intdigest(body), change, keys, body


REPLAYS = Table(
    Collection.RESOLUTIONS,
    version=3,
    columns=pl.Schema(
        {
            "kind": pl.String(),
            "run_id": pl.String(),
            "digest": pl.UInt64(),
            "change": pl.String(),
            "keys": pl.List(pl.String),  # a row's phrase and id, or what a grammar is known by
            "body": pl.Binary(),  # a row without its steps, a descriptor, or a grammar's debug info
        }
    ),
    rows=lambda record: [_row(record)],
)


class StoredReplays:
    """Looks across all runs, which the store itself can only do by reading them all."""

    def __init__(self, workspace: Workspace) -> None:
        self._index = index_of(workspace, REPLAYS)
        self._index.catch_up(None)  # a run is read from the store, and may be newer than the index

    def grammar(self, key: str) -> Any:
        """Its debug info, or None."""
        bodies = self._index.ask(_grammars, key)
        return msgspec.json.decode(bodies[0]) if len(bodies) == 1 else None

    def saying(self, utterance: str) -> Iterator[tuple[UtteranceDiff, int]]:
        """The rows with these words, each with its time."""
        if not (phrase := phrase_of(utterance)):
            return
        rows, descriptors = self._index.ask(_rows_and_namesakes, phrase)
        runs = [msgspec.json.decode(body, type=Descriptor) for body in descriptors]
        by_id, times = {run.run_id: run for run in runs}, dict(rows.iter_rows())
        for row, occurrence in numbered(msgspec.json.decode(body, type=Replay) for body in times):
            if phrase_of(row.utterance) == phrase:
                yield compare(row, by_id.get(row.run_id), occurrence), times[identity_of(row)]


def _grammars(parts: pl.LazyFrame, key: str) -> pl.Series:
    found = parts.filter(pl.col("keys").list.contains(key), kind="debugInfo")
    return found.select("body").unique().collect().to_series()


def _rows_and_namesakes(parts: pl.LazyFrame, phrase: str) -> tuple[pl.DataFrame, pl.Series]:
    """With the other rows that have their ids, by which they are numbered, and the descriptors."""
    keys = pl.col("keys").list
    rows = parts.filter(kind="row").with_columns(id=keys.last())
    wanted = rows.join(rows.filter(keys.first() == phrase), on=["run_id", "id"], how="semi")
    descriptors = parts.filter(kind="descriptor").sort("time").select("body")
    found, runs = pl.collect_all([wanted.group_by("body").agg(pl.max("time")), descriptors])
    return found, runs.to_series()


def list_runs(workspace: Workspace, limit: int = 50, offset: int = 0) -> RunPage:
    runs = index_of(workspace, REPLAYS).ask(_summaries)
    page = runs.slice(min(offset, len(runs)), limit).iter_rows(named=True)
    summaries = [RunSummary(captured_at=to_iso(run.pop("time")), **run) for run in page]
    return RunPage(total=len(runs), offset=offset, runs=summaries)


def _summaries(replays: pl.LazyFrame) -> pl.DataFrame:
    change = pl.col("change")
    distinct = replays.filter(kind="row").group_by("run_id", "digest", "change").agg(pl.max("time"))
    runs = distinct.group_by("run_id").agg(
        pl.max("time"),
        *((change == name).sum().alias(name) for name in ("lost", "gained", "changed")),
        utterances=pl.len(),
        differ=(change != "unchanged").sum(),
    )
    return runs.sort("time", "run_id", descending=[True, False]).collect()
