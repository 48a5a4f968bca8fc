"""A table of text from CSV, TSV, JSON, JSON Lines or Parquet. The content shows which it is."""

from collections.abc import Collection, Mapping, Sequence
from io import BytesIO
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import polars as pl

from formats import framing, spreadsheets
from formats.batching import slices
from formats.cards import CARD_HINT
from formats.cleaning import clean_text, load
from formats.compression import inflated
from formats.errors import BadInput, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB
from formats.masking import SECRET_HINTS, mask
from formats.records import Rejection
from formats.spreadsheets import FORMULA_GUARD, Header, column_name
from formats.text_format import listed

LINE = "(line)"  # the column of each row's line in the file, or its place in an array

_PARQUET_MAGIC = b"PAR1"
_HEAD_BYTES = MIB
_ABSENT = object()


class Table(NamedTuple):
    source: str  # the file's name, for messages
    names: list[str]  # of all its columns, case-folded
    rows: pl.DataFrame  # the wanted columns. An empty cell is "", and one that a row lacks is null
    rejections: list[Rejection]

    def column(self, usual: Sequence[str], flag: str, named: str | None = None) -> str | None:
        """The column that the flag names or, if the table lacks it, the one with a usual name."""
        if named and column_name(named) in self.names:
            usual = [column_name(named)]
        found = [name for name in self.names if name in usual]
        if len(found) > 1:
            quoted = listed([f"`{name}`" for name in found])
            raise self.refusal(f"has the columns {quoted}, and only one can be used", flag)
        return found[0] if found else None

    def refusal(self, cause: str, flag: str) -> BadInput:
        names = ", ".join(name[:40] for name in self.names[:30] if name)
        return BadInput(f"{self.source} {cause}. Name it with {flag}. Its columns are: {names}")


def read_content(path: Path) -> bytes:
    """Inflated. It may be a pipe."""
    try:
        with path.open("rb") as file:
            seekable = file if file.seekable() else BytesIO(file.read(DOCUMENT_BYTES + 1))
            with inflated(seekable) as stream:
                content = stream.read(DOCUMENT_BYTES + 1)
    except BadInput as error:
        raise BadInput(f"{path} {error}") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > DOCUMENT_BYTES:
        raise TooLarge(f"{path} is larger than {DOCUMENT_BYTES // MIB} MiB; compare a sample of it")
    return content


def read_table(content: bytes, source: str, wanted: Collection[str], *, strict: bool) -> Table:
    """`wanted` are the case-folded names of the columns that may be of use.

    Unless `strict`, a row of a spreadsheet may end early.
    """
    content = framing.without_bom(content)
    try:
        if content.startswith(_PARQUET_MAGIC):
            return _parquet(content, source, wanted)
        if is_json(content):
            return _json(content, source, wanted)
        return _spreadsheet(content, source, wanted, strict)
    except BadInput as error:
        raise type(error)(f"{source} {error}") from None


def is_json(content: bytes) -> bool:
    return framing.without_bom(content[:1024]).lstrip().startswith((b"{", b"["))


def masked(texts: pl.Series) -> pl.Series:
    """As the store would keep them. Few can hold a secret, and only those are looked at."""
    has_hint = texts.str.contains_any(list(SECRET_HINTS)) | texts.str.contains(CARD_HINT)
    suspects = texts.filter(has_hint)
    secrets = {text: safe for text in suspects.unique() if (safe := mask(text)) != text}
    return texts.replace(secrets) if secrets else texts


def _spreadsheet(content: bytes, source: str, wanted: Collection[str], strict: bool) -> Table:
    head = content if len(content) <= _HEAD_BYTES else content[:_HEAD_BYTES].rpartition(b"\n")[0]
    header = spreadsheets.find_header(spreadsheets.lines_of(head), wanted)
    if not header.names:
        raise BadInput("is empty")
    places = {name: place for place, name in enumerate(header.names) if name in wanted}
    rejections: list[Rejection] = []
    if places and header.line == 1 and _is_plain(content, header):
        rows = pl.read_csv(
            content,
            separator=header.separator,
            infer_schema=False,
            new_columns=[str(place) for place in range(len(header.names))],
        )
        cells = {name: pl.nth(place).fill_null("") for name, place in places.items()}
        rows = rows.select(**cells).with_row_index(LINE, 2)
        rows = rows.filter(pl.any_horizontal(pl.exclude(LINE) != "")).rechunk()
    else:
        lines, read = spreadsheets.lines_of(content), []
        for row in spreadsheets.rows_below(header, lines, len(header.names) if strict else 2):
            if isinstance(row, Rejection):
                rejections.append(row)
            else:
                read.append(row)
        parts = [_frame_of(some, places) for some in slices(read, 100_000)]
        rows = pl.concat(parts) if parts else _frame_of([], places)
    guarded = [name for name in places if rows[name].str.starts_with("'").any()]
    rows = rows.with_columns(pl.col(guarded).str.replace(FORMULA_GUARD, "${1}"))
    return Table(source, header.names, rows, rejections)


def _is_plain(content: bytes, header: Header) -> bool:
    """Whether each line is one whole row. polars is quick, but would pad a row that is short."""
    separator = f"\\x{ord(header.separator):02x}"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{separator}\r\n]*)'
    row = rf"{cell}(?:{separator}{cell}){{{len(header.names) - 1}}}"
    rows = rf"\A(?:{row}(?:\r?\n|\z))*\z"
    try:
        return all(
            pl.Series([block.text]).cast(pl.String).str.contains(rows).item()
            for block in framing.blocks(BytesIO(content), 4 * MIB)
        )
    except pl.exceptions.PolarsError:  # not UTF-8
        return False


def _frame_of(rows: Sequence[spreadsheets.Row], places: Mapping[str, int]) -> pl.DataFrame:
    cells = {
        name: [row.cells[place] if place < len(row.cells) else None for row in rows]
        for name, place in places.items()
    }
    lines = pl.Series(LINE, [row.line for row in rows], pl.UInt32)
    return pl.DataFrame([lines, *(pl.Series(name, cells[name], pl.String) for name in places)])


def _parquet(content: bytes, source: str, wanted: Collection[str]) -> Table:
    try:
        schema = pl.read_parquet_schema(BytesIO(content))
        kept = {column_name(name): name for name in schema if column_name(name) in wanted}
        table = pl.read_parquet(content, columns=list(kept.values()) or None)
    except pl.exceptions.PolarsError as error:
        raise BadInput(f"is a damaged Parquet file: {error}") from None
    columns = [_as_text(table[name]).alias(folded) for folded, name in kept.items()]
    rows = pl.DataFrame(columns).with_row_index(LINE, 1)
    return Table(source, list(map(column_name, schema)), rows, [])


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype.is_float():
        return _cells(column.to_list())
    return column.cast(pl.String).fill_null("")


def _json(content: bytes, source: str, wanted: Collection[str]) -> Table:
    names: dict[str, None] = {}
    parts: list[pl.DataFrame] = []
    rejections: list[Rejection] = []
    for batch in framing.batches(BytesIO(content)):
        lines, objects = _objects(batch, rejections)
        keys = dict.fromkeys(chain.from_iterable(objects))
        names |= dict.fromkeys(map(column_name, keys))
        part = pl.DataFrame({LINE: lines}, {LINE: pl.UInt32})
        for key in keys:
            if (name := column_name(key)) in wanted:
                column = _cells([row.get(key, _ABSENT) for row in objects]).alias(name)
                part = part.with_columns(column.fill_null(part[name]) if name in part else column)
        parts.append(part)
    rows = pl.concat(parts, how="diagonal") if parts else pl.DataFrame(schema={LINE: pl.UInt32})
    return Table(source, list(names), rows, rejections)


def _objects(
    batch: Sequence[framing.Value], rejections: list[Rejection]
) -> tuple[list[int], list[dict[str, Any]]]:
    """And their lines. What is no object is added to the rejections."""
    lines, objects = [], []
    for line, raw in batch:
        try:
            objects.append(_object(raw))
            lines.append(line)
        except BadInput as error:
            rejections.append(Rejection(f"the row {error}", line=line))
    return lines, objects


def _object(raw: bytes) -> dict[str, Any]:
    try:
        return _decode_object(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if not isinstance(value := load(raw), dict):
            raise BadInput("is not a JSON object") from None
    # Only here can text hold a lone surrogate.
    return {
        clean_text(key): clean_text(cell) if isinstance(cell, str) else cell
        for key, cell in value.items()
    }


_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def _cells(values: list[Any]) -> pl.Series:
    if set(map(type, values)) <= {str, int, NoneType}:
        return pl.Series(values, dtype=pl.String, strict=False).fill_null("")
    return pl.Series(list(map(_cell, values)), dtype=pl.String)


def _cell(value: object) -> str | None:
    """None for what is not one value. A list of names, such as of tools called together, is one."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if value != value:  # pandas' empty cell
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case int() | float():
            return str(value)
        case list() if all(isinstance(item, str) for item in value):
            return "+".join(sorted(map(clean_text, value)))
    return None
