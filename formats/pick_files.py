"""Files of picks and of labels, whose columns are found by their usual names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import msgspec
import polars as pl

from formats.errors import BadInput
from formats.labels import OPTION_SEPARATOR, LabelRow
from formats.records import Rejection
from formats.spreadsheets import column_name
from formats.tables import LINE, Table, masked, read_table

TEXT = ("text", "utterance", "query", "input")
PICK = ("pick", "chosen", "prediction", "predicted", "tool")
LABEL = ("label", "expected", "action")
AUTHOR = ("author", "annotator")
MEASURES = {"elapsed_ms": "elapsedms", "cost": "costusd", "tokens": "tokens"}

LABEL_ROWS = pl.Schema(
    {
        "text": pl.String(),
        "action": pl.String(),
        "line": pl.UInt32(),
        "kind": pl.String(),
        "options": pl.List(pl.String),
        "author": pl.String(),
    }
)

_OF_A_LABEL = ("kind", "options", "disputed", "model")
_USUAL = (*TEXT, *PICK, *LABEL, *AUTHOR, *MEASURES.values(), *_OF_A_LABEL, "id", "user")
_NAMED_ERRORS = 20


@dataclass(frozen=True)
class Columns:
    """As the flags name them. A file that lacks one goes by the usual names."""

    text: str | None = None
    pick: str | None = None
    label: str | None = None
    id: str | None = None
    old: str | None = None
    new: tuple[str, ...] = ()

    def named(self) -> Iterator[tuple[str, str]]:
        """Each flag that was given, and its column."""
        flags = [("--text", self.text), ("--pick", self.pick), ("--label", self.label)]
        flags += [("--id", self.id), ("--old", self.old), *(("--new", new) for new in self.new)]
        return ((flag, column_name(name)) for flag, name in flags if name)

    def check_found(self, tables: Sequence[Table]) -> None:
        """A mistyped flag must not leave another column in use."""
        for flag, name in self.named():
            if tables and not any(name in table.names for table in tables):
                raise tables[0].refusal(f"has no column `{name}`", flag)


USUAL_COLUMNS = Columns()


class LabelFile(NamedTuple):
    source: str
    rows: pl.DataFrame  # LABEL_ROWS
    rejections: list[Rejection]

    def listed(self) -> list[LabelRow | Rejection]:
        rows: list[LabelRow | Rejection] = [*starmap(LabelRow, self.rows.rows()), *self.rejections]
        return sorted(rows, key=lambda row: row.line)


def picks_table(content: bytes, source: str, columns: Columns) -> Table:
    wanted = {*_USUAL, *(name for _, name in columns.named())}
    return read_table(content, source, wanted, strict=True)


def picks_in(table: Table, columns: Columns, pick: str | None = None) -> pl.DataFrame:
    """`id`, `text`, `user`, `pick` and the MEASURES. A pick of nothing is the empty text.

    All rows or none: a row that is left out could hide harm, or pass for a pick of nothing.
    """
    refuse_rows(table.source, table.rejections)
    if not (pick := table.column(PICK, "--pick", pick or columns.pick)):
        raise table.refusal("has no column of picks", "--pick")
    text, id_ = table.column(TEXT, "--text", columns.text), table.column(["id"], "--id", columns.id)
    if not (text or id_):
        raise table.refusal("has no column of the requests' text", "--text")
    rows = table.rows.select(
        LINE,
        id=_filled(id_),
        text=pl.col(text) if text else _filled(None),
        user=_filled(table.column(["user"], "a name of its own")),
        pick=_name(pick),
        **{measure: _number(name, table) for measure, name in MEASURES.items()},
    )
    reason = f"`{pick}` is missing, or is not a name; write null for a pick of nothing"
    unread = rows.filter(pl.col("pick").is_null())[LINE]
    refuse_rows(table.source, [Rejection(reason, line=line) for line in unread])
    return rows.with_columns(masked(rows["text"])).drop(LINE)


def labels_beside(table: Table, columns: Columns) -> LabelFile | None:
    """Those in a column of a file of picks, if it has one."""
    picks = {name for flag, name in columns.named() if flag in ("--pick", "--old", "--new")}
    label = table.column([name for name in LABEL if name not in picks], "--label", columns.label)
    text = table.column(TEXT, "--text", columns.text)
    return _labels(table, text, label) if text and label else None


def labels_table(content: bytes, source: str, columns: Columns) -> Table:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        content = bytes(msgspec.json.decode(content, type=_Listed).labels)
    wanted = {*_USUAL, *(name for _, name in columns.named())}
    table = read_table(content, source, wanted, strict=False)
    names = [name for name in table.names if name]
    is_unusual_pair = len(names) == 2 and not wanted.issuperset(names)
    return read_table(content, source, names, strict=False) if is_unusual_pair else table


class _Listed(msgspec.Struct):
    """What `labels --json` prints."""

    labels: msgspec.Raw


def labels_in(table: Table, columns: Columns) -> LabelFile:
    if not table.names:
        return LabelFile(table.source, LABEL_ROWS.to_frame(), table.rejections)
    if not (text := table.column(TEXT, "--text", columns.text)):
        raise table.refusal("has no column of the requests' text", "--text")
    others = [name for name in table.names if name not in (text, "")]
    label = others[0] if len(others) == 1 else table.column(LABEL, "--label", columns.label)
    if not label:
        raise table.refusal("has no column of labels", "--label")
    file = _labels(table, text, label)
    is_blank = pl.col("text").str.strip_chars() == ""
    blank = [
        Rejection("the text is empty", line=line) for line in file.rows.filter(is_blank)["line"]
    ]
    return LabelFile(file.source, file.rows.filter(~is_blank), file.rejections + blank)


def _labels(table: Table, text: str, label: str) -> LabelFile:
    """A row with an empty label is not answered yet. Nor is one that is marked as disputed."""
    own = {name: name if name in table.names and name != label else None for name in _OF_A_LABEL}
    is_marked = [_filled(own[name]).str.to_lowercase() == "true" for name in ("disputed", "model")]
    rows = table.rows.filter(~pl.any_horizontal(is_marked).fill_null(False)).select(
        text=pl.col(text).fill_null(""),
        action=_name(label),
        line=LINE,
        kind=_filled(own["kind"]),
        options=_filled(own["options"]).str.split(OPTION_SEPARATOR),
        author=_filled(table.column(AUTHOR, "a name of its own")),
    )
    reason = f"`{label}` is missing, or is not a name"
    unread = [
        Rejection(reason, line=line) for line in rows.filter(pl.col("action").is_null())["line"]
    ]
    rows = rows.filter(pl.col("action") != "")
    return LabelFile(
        table.source, rows.with_columns(masked(rows["text"])), table.rejections + unread
    )


def _name(column: str) -> pl.Expr:
    """pandas writes the class 7 as 7.0 once its column has an empty cell."""
    return pl.col(column).str.strip_chars().str.replace(r"^(-?\d+)\.0$", "${1}")


def _filled(column: str | None) -> pl.Expr:
    """Null where the cell is empty, or there is no such column."""
    if column is None:
        return pl.lit(None, pl.String)
    cell = pl.col(column).str.strip_chars()
    return pl.when(cell != "").then(cell)


def _number(column: str, table: Table) -> pl.Expr:
    if column not in table.names:
        return pl.lit(None)
    number = _filled(column).cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def refuse_rows(source: str, rejections: Sequence[Rejection]) -> None:
    if not rejections:
        return
    lines = [f"{source}:{row.line}: {row.reason}" for row in rejections[:_NAMED_ERRORS]]
    if (more := len(rejections) - _NAMED_ERRORS) > 0:
        lines.append(f"and {more:,} more")
    raise BadInput("\n".join([f"{source} has rows that cannot be read", *lines]))
