"""The list of stored agent traces."""

from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from analytics.facts.workspace import Workspace
from analytics.traces.calls import milliseconds
from analytics.traces.index import Table, index_of
from formats.records import Collection, Record
from formats.result import Result
from formats.times import to_iso
from formats.traces.records import read_span
from formats.traces.spans import Kind, Span


class TraceSummary(Result):
    trace_id: str
    name: str  # of its first agent or solver, or else of its first span
    source: str
    started_at: str
    duration_ms: float
    spans: int
    tool_calls: int
    errors: int


class TracePage(Result):
    total: int
    offset: int
    traces: list[TraceSummary]  # the newest first


# Enough of a span to tell which are calls, and to count their tokens, as a timeline does.
_SPAN_FIELDS = pl.Schema(
    {
        **dict.fromkeys(("trace_id", "span_id", "parent_id", "name", "kind"), pl.String()),
        **dict.fromkeys(("source", "model", "resembles", "call_id"), pl.String()),
        **dict.fromkeys(("error", "arguments", "result"), pl.String()),
        **dict.fromkeys(("start", "end", "position"), pl.Int64()),
        **dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), pl.Int64()),
        **dict.fromkeys(("partial", "understood", "deferred"), pl.Boolean()),
    }
)
_fields_of = attrgetter(*_SPAN_FIELDS)


def _row(record: Record) -> tuple[Any, ...] | None:
    if (span := read_span(record.body)) is None:
        return None
    return *_fields_of(span), span.sample and msgspec.json.encode(span.sample).decode()


SPANS = Table(
    Collection.SPANS, version=2, schema=pl.Schema({**_SPAN_FIELDS, "sample": pl.String()}), row=_row
)


def spans_in(rows: pl.DataFrame) -> list[Span]:
    """The spans of index rows, without their messages."""
    fields = rows.to_dicts()
    for row in fields:
        row["sample"] = row.get("sample") and msgspec.json.decode(row["sample"])
    return msgspec.convert(fields, list[Span])


def list_traces(
    workspace: Workspace,
    limit: int = 50,
    offset: int = 0,
    since: int | None = None,
    until: int | None = None,
) -> TracePage:
    """Those that began in the window."""
    traces = index_of(workspace, SPANS).ask(_summaries)
    if (since, until) != (None, None):
        began = pl.col("start") // 1_000_000
        traces = traces.filter(began >= (since or 0), True if until is None else began < until)
    summaries = []
    for trace in traces.slice(min(offset, len(traces)), limit).iter_rows(named=True):
        start, end = trace.pop("start"), trace.pop("end")
        times = {"started_at": to_iso(start // 1_000_000), "duration_ms": milliseconds(end - start)}
        summaries.append(TraceSummary(**trace, **times))
    return TracePage(total=len(traces), offset=offset, traces=summaries)


def distinct(spans: pl.LazyFrame) -> pl.LazyFrame:
    """Each span once: its full copy, where it also has a partial one."""
    return spans.sort("partial", "start").unique(["trace_id", "span_id"], keep="first")


def _summaries(spans: pl.LazyFrame) -> pl.DataFrame:
    kind = pl.col("kind")
    naming = (kind != Kind.AGENT.value, kind != Kind.SOLVER.value)
    agents_first = distinct(spans).sort(*naming, "start", "position", "span_id")
    traces = agents_first.group_by("trace_id").agg(
        pl.first("name", "source"),
        pl.min("start"),
        pl.max("end"),
        spans=pl.len(),
        tool_calls=(kind == Kind.TOOL.value).sum(),
        errors=pl.count("error"),
    )
    return traces.sort("start", "trace_id", descending=[True, False]).collect()
