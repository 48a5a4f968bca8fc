"""The index of stored spans, which the list of traces and the retry scan read."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from analytics.facts.index import Table
from formats.records import Collection, Record
from formats.traces.records import read_spans
from formats.traces.spans import Kind, Span

# Enough of a span to tell which are calls, and to count their tokens, as a timeline does.
_SPAN_FIELDS = pl.Schema(
    {
        **dict.fromkeys(("trace_id", "span_id", "parent_id", "name", "kind"), pl.String()),
        **dict.fromkeys(("source", "model", "resembles", "call_id"), pl.String()),
        **dict.fromkeys(("error", "arguments", "result"), pl.String()),
        **dict.fromkeys(("start", "end", "position"), pl.Int64()),
        **dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), pl.Int64()),
        **dict.fromkeys(("partial", "understood", "deferred", "remote"), pl.Boolean()),
    }
)
_fields_of = attrgetter(*_SPAN_FIELDS)


def _rows(record: Record) -> Iterator[tuple[Any, ...]]:
    for span in read_spans(record.body):
        yield *_fields_of(span), span.sample and msgspec.json.encode(span.sample).decode()


SPANS = Table(Collection.SPANS, 3, pl.Schema({**_SPAN_FIELDS, "sample": pl.String()}), _rows)


def spans_in(rows: pl.DataFrame) -> list[Span]:
    """The spans of index rows, without their messages."""
    fields = rows.to_dicts()
    for row in fields:
        row["sample"] = row.get("sample") and msgspec.json.decode(row["sample"])
    return msgspec.convert(fields, list[Span])


def distinct(spans: pl.LazyFrame) -> pl.LazyFrame:
    """Each span once: its full copy, where it also has a partial one."""
    spans = spans.filter(pl.col("kind") != Kind.NOTE.value)
    return spans.sort("partial", "start").unique(["trace_id", "span_id"], keep="first")
