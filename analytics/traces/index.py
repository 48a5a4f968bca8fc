"""A row for each stored record of one collection, kept in Parquet and extended from a cursor."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from uuid import uuid4
from weakref import WeakKeyDictionary

import polars as pl
from msgspec import Struct
from polars.exceptions import PanicException, PolarsError

from analytics.facts.folder import DerivedFolder
from analytics.facts.workspace import Workspace
from formats.records import Collection, Record
from store.erasing.tombstones import expired_before
from store.erasing.version import erasure_version
from store.protocol import CursorLost, Store, StoreUnavailable

P = ParamSpec("P")
T = TypeVar("T")

_EXPIRES_BY = "record_time"
_REMEMBERED_ANSWERS = 24

_File = tuple[str, int, int]  # its name, its number of rows and its earliest time


@dataclass(frozen=True, eq=False)
class Table:
    collection: Collection
    version: int  # raise it whenever a row would come out differently; the table then rebuilds
    schema: pl.Schema
    row: Callable[[Record], tuple[Any, ...] | None]


class _Contents(Struct):
    erasures: str | None
    expired_before: int
    cursor: str | None = None
    files: list[_File] = []
    revision: str = ""

    def names(self) -> list[str]:
        return [name for name, _, _ in self.files]


class Index:
    """A record may have several rows, since the store's cursor may repeat it."""

    def __init__(self, table: Table, store: Store, derived: Path) -> None:
        self._table, self._store = table, store
        self._schema = pl.Schema({**table.schema, _EXPIRES_BY: pl.Int64()})
        self._folder = DerivedFolder(derived / table.collection, _Contents, table.version)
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
                self._refresh()
            except StoreUnavailable:
                if self._revision is None:
                    raise
            self._as_of = as_of

    def ask(
        self, question: Callable[Concatenate[pl.LazyFrame, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`question(rows, ...)`, remembered until the rows change."""
        try:
            return cast(T, self._answer(question, *args, **kwargs))
        except (PolarsError, PanicException, OSError):
            # A file was damaged, or another process replaced it.
            self._refresh(verify=True)
            return cast(T, self._answer(question, *args, **kwargs))

    def rebuild(self) -> None:
        self._refresh(rebuild=True)

    def _refresh(self, *, verify: bool = False, rebuild: bool = False) -> None:
        with self._lock, self._folder.locked():
            # Read before any record is, so that a deletion meanwhile is noticed next time.
            erasures, cutoff = erasure_version(self._store), expired_before(self._store)
            contents = self._folder.load(verify=verify)
            if (
                rebuild
                or contents is None
                or contents.erasures != erasures
                or contents.expired_before > cutoff
                or not self._extend(contents, cutoff)
            ):
                contents = _Contents(erasures, cutoff, revision=uuid4().hex)
                self._folder.publish(contents, [], purge=True)
                self._extend(contents, cutoff)
            if contents.revision != self._revision:
                rows = self._folder.scan(contents.names(), self._schema).drop(_EXPIRES_BY)
                remembered = lru_cache(_REMEMBERED_ANSWERS)
                self._answer = remembered(lambda ask, *args, **kwargs: ask(rows, *args, **kwargs))
                self._revision = contents.revision

    def _extend(self, contents: _Contents, cutoff: int) -> bool:
        """False where what is there cannot be built on."""
        cursor, expiring = contents.cursor, cutoff > contents.expired_before
        try:
            if expiring:
                self._expire(contents, cutoff)
            for page in self._store.follow(self._table.collection, cursor):
                kept = (each for each in page.records if each.time >= cutoff)
                if rows := [(*row, each.time) for each in kept if (row := self._table.row(each))]:
                    self._append(contents, pl.DataFrame(rows, self._schema, orient="row"))
                contents.cursor = page.cursor
        except (CursorLost, PolarsError, PanicException):
            if cursor is None:
                raise
            return False
        if contents.cursor != cursor or expiring:
            self._folder.publish(contents, contents.names(), purge=expiring)
        return True

    def _expire(self, contents: _Contents, cutoff: int) -> None:
        old = [name for name, _, earliest in contents.files if earliest < cutoff]
        contents.files = [each for each in contents.files if each[0] not in old]
        contents.expired_before, contents.revision = cutoff, uuid4().hex
        for name in old:
            kept = self._folder.scan([name], self._schema).filter(pl.col(_EXPIRES_BY) >= cutoff)
            if not (rows := kept.collect()).is_empty():
                self._append(contents, rows)

    def _append(self, contents: _Contents, rows: pl.DataFrame) -> None:
        contents.files.append(self._write(rows))
        self._folder.compact(contents.files, self._joined, lambda each: each[0])
        contents.revision = uuid4().hex

    def _joined(self, files: list[_File]) -> _File:
        names = [name for name, _, _ in files]
        return self._write(self._folder.scan(names, self._schema).collect())

    def _write(self, rows: pl.DataFrame) -> _File:
        name = self._folder.write(self._table.collection, rows)
        return name, len(rows), cast(int, rows[_EXPIRES_BY].min())


_indexes: WeakKeyDictionary[Workspace, dict[Table, Index]] = WeakKeyDictionary()


def index_of(workspace: Workspace, table: Table) -> Index:
    """At least as fresh as the workspace's last refresh."""
    index = _indexes.setdefault(workspace, {}).setdefault(
        table, Index(table, workspace.store, workspace.derived)
    )
    index.catch_up(workspace.refreshed_at)
    return index
