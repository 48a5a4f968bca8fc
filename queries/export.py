"""Tables as CSV, JSON Lines or Parquet."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from io import StringIO
from typing import IO, Literal

import polars as pl
import polars.selectors as cs

from formats.times import to_iso, to_ms

Format = Literal["csv", "jsonl", "parquet"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}

# Text that a spreadsheet would run as a formula. It shows it as text after an apostrophe.
_FORMULA = "^(\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_ISO_8601 = "%Y-%m-%dT%H:%M:%S%.3fZ"


def csv_text(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A small table, safe to open in a spreadsheet. Pass numbers as numbers; None is empty."""
    text = StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (headings, *rows))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return to_iso(to_ms(value))
    if value is None or isinstance(value, int | float):
        return value
    return re.sub(_FORMULA, r"'\1", str(value))


def write_table(table: pl.LazyFrame, format: Format, file: IO[bytes]) -> None:
    """A batch at a time, however many rows there are."""
    if format == "parquet":
        table.sink_parquet(file)
    elif format == "jsonl":
        for_json(table).sink_ndjson(file)
    else:
        file.write(csv_text(table.collect_schema().names(), []).encode())
        file.flush()
        cells = _for_spreadsheets(for_json(table))
        cells.sink_csv(file, include_header=False, line_terminator="\r\n")


def for_json(table: pl.LazyFrame) -> pl.LazyFrame:
    """With text for the types that JSON lacks."""
    return table.with_columns(
        cs.datetime().dt.convert_time_zone("UTC").dt.to_string(_ISO_8601),
        cs.duration().dt.to_string("iso"),
        cs.binary().bin.encode("hex"),
    )


def _for_spreadsheets(table: pl.LazyFrame) -> pl.LazyFrame:
    flat = [
        # CSV has no nested values, so they become JSON. Only a struct can be encoded.
        pl.struct(v=pl.nth(n)).struct.json_encode().str.slice(5).str.head(-1).alias(name)
        for n, (name, dtype) in enumerate(table.collect_schema().items())
        if dtype.is_nested()
    ]
    table = table.with_columns(*flat, (cs.categorical() | cs.enum()).cast(pl.String))
    return table.with_columns(cs.string().str.replace(_FORMULA, "'${1}"))
