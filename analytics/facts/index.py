"""A derived table with rows for each record of one collection, and its recent answers."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

import polars as pl

from analytics.facts.derived import DerivedTables, Update
from analytics.facts.workspace import UNREADABLE, Workspace
from formats.records import Collection, Record
from formats.times import DAY_MS
from store.protocol import StoreUnavailable

P = ParamSpec("P")
T = TypeVar("T")

_REMEMBERED_ANSWERS = 24


@dataclass(frozen=True, eq=False)
class Table:
    collection: Collection
    version: int  # raise it whenever a row would come out differently
    columns: pl.Schema  # besides its record's `time`
    rows: Callable[[Record], Iterable[tuple[Any, ...]]]


class Index:
    """A record's rows may be there twice, since the store's cursor may repeat it."""

    def __init__(self, table: Table, workspace: Workspace) -> None:
        self._table, self._store = table, workspace.store
        self._schema = pl.Schema({**table.columns, "time": pl.Int64(), "home": pl.Int32()})
        folder = workspace.derived / table.collection
        self._tables = DerivedTables(folder, table.version, {table.collection: self._schema})
        self._lock = threading.RLock()
        self._revision: str | None = None
        self._as_of: int | None = None
        self._answer: Callable[..., Any]

    def catch_up(self, as_of: int | None) -> None:
        """Refresh, unless that was done for this `as_of`. With the store down, keep the rows."""
        with self._lock:
            if as_of is not None and as_of == self._as_of:
                return
            try:
                self.refresh()
            except StoreUnavailable:
                if self._revision is None:
                    raise
            except UNREADABLE:
                self.refresh(rebuild=True)
            self._as_of = as_of

    def ask(
        self, question: Callable[Concatenate[pl.LazyFrame, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`question(rows, ...)`, remembered until the rows change."""
        try:
            return cast(T, self._answer(question, *args, **kwargs))
        except UNREADABLE:
            # A file was damaged, or another process replaced it.
            self.refresh(rebuild=self._tables.is_damaged())
            return cast(T, self._answer(question, *args, **kwargs))

    def refresh(self, *, rebuild: bool = False) -> None:
        with self._lock:
            catalog = self._tables.update(self._store, self._extend, rebuild=rebuild)
            if catalog.revision != self._revision:
                rows = self._tables.open(catalog).scan(self._table.collection)
                remembered = lru_cache(_REMEMBERED_ANSWERS)
                self._answer = remembered(lambda ask, *args, **kwargs: ask(rows, *args, **kwargs))
                self._revision = catalog.revision

    def _extend(self, update: Update) -> None:
        name = self._table.collection
        for page in update.new_records(name):
            rows = [
                (*row, record.time, record.time // DAY_MS)
                for record in page
                if record.time >= update.catalog.expired_before
                for row in self._table.rows(record)
            ]
            update.append(name, frame := pl.DataFrame(rows, self._schema, orient="row"))
            for day in frame["home"].unique():
                update.compact(name, day)


_indexes: WeakKeyDictionary[Workspace, dict[Table, Index]] = WeakKeyDictionary()


def index_of(workspace: Workspace, table: Table) -> Index:
    """At least as fresh as the workspace's last refresh, for whose end it does not wait."""
    known = _indexes.setdefault(workspace, {})
    index = known.get(table) or known.setdefault(table, Index(table, workspace))
    index.catch_up(workspace.refresh_began_at)
    return index
