"""Files as the sides of a comparison."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from analytics.compare.pairing import SIDE, Pairing, Side, conformed, pair, pairing_of, side_by_side
from analytics.compare.selection import Selection
from analytics.compare.stored import own_pairing, side_of
from analytics.facts.workspace import Workspace
from formats.errors import BadInput
from formats.phrases import phrase_of
from formats.pick_files import (
    Columns,
    picks_in,
    picks_table,
)
from formats.tables import Table, read_content
from store.protocol import Store

# Characters that NFKC leaves alone, and whose case folds to their lower case: ASCII, western
# accents, Russian, dashes and quotes, kana, Han and Hangul.
_PLAIN = (
    " -~\xc0-\xde\xe0-\xff\u0400-\u045f\u2013\u2014\u2018-\u201f"
    "\u3001\u3002\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)
_AT_ONCE = 100_000


class Files:
    """`as_stored` gives a file of records as a store of its own, and None for a table."""

    def __init__(
        self, columns: Columns, as_stored: Callable[[bytes, Path], Workspace | None]
    ) -> None:
        self.tables: list[Table] = []  # that were read, and may have labels
        self.stores: list[Store] = []  # of the others
        self._columns, self._as_stored = columns, as_stored

    def pairings(self, paths: Sequence[Path], selection: Selection) -> list[Pairing]:
        """The first against each of the others. The selection is for a single file of records."""
        if len(paths) == 1:
            return self._pairings_within(paths[0], selection)
        if selection != Selection() or self._columns.old or self._columns.new:
            raise BadInput("a strategy, a point, a time range, --old and --new go with one file")
        names = [path.name for path in paths]
        if len(set(names)) < len(names):
            names = list(map(str, paths))
        with ThreadPoolExecutor(2) as readers:
            old, *others = readers.map(self.side, paths, names)
        self.tables.sort(key=lambda table: table.source)
        return [_checked(pair(old, new), old, new) for new in others]

    def side(self, path: Path, name: str) -> Side:
        """The one place where a file becomes a side."""
        content = read_content(path)
        if workspace := self._as_stored(content, path):
            self.stores.append(workspace.store)
            return replace(workspace.ask(side_of, name), is_whole=True)
        return _side(name, picks_in(self._table(content, path), self._columns))

    def _pairings_within(self, path: Path, selection: Selection) -> list[Pairing]:
        """Of a single file: its columns, or its routes against their incumbent's picks."""
        content, old, new = read_content(path), self._columns.old, self._columns.new
        if not (old or new) and (workspace := self._as_stored(content, path)):
            return [replace(workspace.ask(own_pairing, selection), new=path.name)]
        table = self._table(content, path)
        if selection != Selection():
            raise BadInput(f"{path} is a table, which has no candidates, points or times")
        if not (old and new):
            raise table.refusal(
                "is one file, so it needs a column for each side", "--old and --new"
            )
        Columns(old=old, new=new).check_found([table])
        first, *others = (_side(name, picks_in(table, self._columns, name)) for name in (old, *new))
        if first.requests.is_empty():
            raise BadInput(f"{path} holds no requests, so there is nothing to compare")
        return [
            pairing_of(old, other.name, side_by_side(first.requests, other.requests))
            for other in others
        ]

    def _table(self, content: bytes, path: Path) -> Table:
        self.tables.append(table := picks_table(content, str(path), self._columns))
        return table


def _side(name: str, rows: pl.DataFrame) -> Side:
    return Side(name, conformed(rows.with_columns(phrase=phrases_of(rows["text"])), SIDE))


def _checked(pairing: Pairing, old: Side, new: Side) -> Pairing:
    for side in (old, new):
        if side.requests.is_empty():
            raise BadInput(
                f"{side.name} holds no requests, so there is nothing to compare. A trace has one "
                "where a model is offered a tool, or asks for one"
            )
    if pairing.left_out.only_new == len(new.requests):
        if pairing.gaps:
            raise BadInput(f"no request of {old.name} is found in {new.name}. {pairing.gaps[0]}")
        first = [f"{side.name} has {_first_request(side)}" for side in (old, new)]
        raise BadInput(
            f"no request of {old.name} is in {new.name}. Rows pair by their text, which --text "
            f"names, and ids only tell repeats apart: {first[0]}, and {first[1]}"
        )
    return pairing


def _first_request(side: Side) -> str:
    text, id_ = side.requests.select("text", "id").row(0)
    return f"{text!r:.60}" if text else f"no text and the id {id_!r:.60}"


def phrases_of(texts: pl.Series) -> pl.Series:
    """`phrase_of` each, and null where that is empty. Most texts need no Python."""
    phrases = texts.str.to_lowercase().str.strip_chars_start(" ").str.strip_chars_end(".?! ")
    others = texts.str.contains(f"[^{_PLAIN}]|  ").arg_true()
    if len(others):
        parts = (texts[others.slice(start, _AT_ONCE)] for start in range(0, len(others), _AT_ONCE))
        made = (pl.Series(list(map(phrase_of, part.to_list())), dtype=pl.String) for part in parts)
        phrases.scatter(others, pl.concat(made))
    return pl.select(pl.when(phrases != "").then(phrases)).to_series()
