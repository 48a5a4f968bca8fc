"""Tables that are derived from the store, kept by day, and brought up to date from a cursor."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

import polars as pl
from msgspec import Struct

from analytics.facts.folder import DerivedFolder
from formats import records
from formats.records import Record
from formats.times import DAY_MS, to_datetime
from store.backup import check_restored
from store.erasing.tombstones import expired_before
from store.erasing.version import erasure_version
from store.protocol import CursorLost, Store

_WHOLE = 2**31 - 1  # the day of a table that is not kept by day, and so never expires
_TIMES = ("time", "picked_at")


class Segment(Struct, array_like=True, frozen=True):
    file: str
    day: int  # since 1970, in UTC
    rows: int
    first: int  # the times of its rows lie between these
    last: int

    def overlaps(self, since: int | None, until: int | None) -> bool:
        return self.last >= (since or 0) and (until is None or self.first < until)


class Catalog(Struct):
    cursors: dict[str, str] = {}  # by collection
    erasures: str | None = None  # the store's erasure version when these tables began
    settings: dict[str, str] = {}  # those under which they were derived
    expired_before: int = 0
    generation: int = 0  # counts the updates that changed something
    revision: str = ""  # changes whenever the tables do
    tables: dict[str, list[Segment]] = {}


class Tables:
    """A table's rows are filed under the day in their `home` column. One without it is whole."""

    def __init__(
        self, folder: DerivedFolder[Catalog], catalog: Catalog, schemas: Mapping[str, pl.Schema]
    ) -> None:
        self.catalog = catalog
        self._folder, self._schemas = folder, schemas

    def segments(self, table: str) -> list[Segment]:
        return self.catalog.tables.get(table, [])

    def scan(self, table: str, since: int | None = None, until: int | None = None) -> pl.LazyFrame:
        """At least the rows whose time lies in the window."""
        wanted = (one for one in self.segments(table) if one.overlaps(since, until))
        return self.open(table, wanted)

    def on_days(self, table: str, days: Collection[int]) -> pl.LazyFrame:
        return self.open(table, (one for one in self.segments(table) if one.day in days))

    def open(self, table: str, segments: Iterable[Segment]) -> pl.LazyFrame:
        return self._folder.scan((segment.file for segment in segments), self._schemas[table])

    def append(self, table: str, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        one_day = rows["home"].min() == rows["home"].max()
        days = [rows] if one_day else rows.partition_by("home")
        added = [self._write(table, own, own["home"][0]) for own in days]
        self._set(table, [*self.segments(table), *added])

    def replace(self, table: str, days: Collection[int], rows: pl.DataFrame) -> None:
        self._set(table, [one for one in self.segments(table) if one.day not in days])
        self.append(table, rows)

    def put(self, table: str, rows: pl.DataFrame) -> None:
        """Replaces the whole of a table that is not kept by day."""
        self._set(table, [self._write(table, rows, _WHOLE)])

    def compact(self, table: str, day: int) -> None:
        """Joins some of the day's files, if appending has left many small ones."""
        own = [segment for segment in self.segments(table) if segment.day == day]
        others = [segment for segment in self.segments(table) if segment.day != day]

        def joined(some: list[Segment]) -> Segment:
            return self._write(table, self.open(table, some).collect(), day)

        self._folder.compact(own, joined, lambda segment: segment.file)
        self._set(table, [*others, *own])

    def _set(self, table: str, segments: list[Segment]) -> None:
        self.catalog.tables[table] = sorted(segments, key=lambda segment: segment.day)
        self.catalog.revision = uuid4().hex

    def _write(self, table: str, rows: pl.DataFrame, day: int) -> Segment:
        label, first, last = table, 0, 2**62
        if day != _WHOLE:
            label = f"{table}.{to_datetime(day * DAY_MS).date()}"
            times = pl.col(name for name in _TIMES if name in rows.columns)
            ends = rows.select(a=pl.min_horizontal(times.min()), b=pl.max_horizontal(times.max()))
            first, last = ends.row(0)
        file = self._folder.write(label, rows.select(self._schemas[table].names()))
        return Segment(file, day, len(rows), first, last)


class Update(Tables):
    """The tables, while they are being changed."""

    store: Store
    expired: bool  # retention has just dropped days

    @property
    def first_day(self) -> int:
        return self.catalog.expired_before // DAY_MS

    def new_records(self, collection: records.Collection) -> Iterator[Sequence[Record]]:
        """Those since the last update, each at least once."""
        catalog = self.catalog
        for page in self.store.follow(collection, catalog.cursors.get(collection)):
            catalog.cursors[collection] = page.cursor
            yield page.records


class DerivedTables:
    """Raise `version` whenever a table would come out differently."""

    def __init__(self, path: Path, version: int, schemas: Mapping[str, pl.Schema]) -> None:
        self._folder = DerivedFolder(path, Catalog, f"{version}/{'/'.join(schemas)}")
        self._schemas = schemas

    def open(self, catalog: Catalog) -> Tables:
        return Tables(self._folder, catalog, self._schemas)

    def is_damaged(self) -> bool:
        with self._folder.locked():
            return self._folder.load(verify=True) is None

    def update(
        self,
        store: Store,
        work: Callable[[Update], None],
        settings: Mapping[str, str] = {},
        *,
        rebuild: bool = False,
    ) -> Catalog:
        """`work` gets empty tables where the old ones are damaged, or hold what was erased."""
        check_restored(store)
        with self._folder.locked():
            # Both are read before any record is. A change meanwhile is for the next update.
            erasures, cutoff = erasure_version(store), expired_before(store)
            catalog = self._folder.load()
            erased = catalog is None or catalog.erasures != erasures
            rebuild = rebuild or (catalog is not None and catalog.settings != settings)
            # Once retention is lengthened, what the tables have dropped may come back.
            if catalog and not erased and not rebuild and cutoff >= catalog.expired_before:
                try:
                    return self._run(store, work, catalog, cutoff, purge=False)
                except CursorLost:
                    pass
            return self._run(
                store,
                work,
                Catalog(erasures=erasures, settings=dict(settings)),
                cutoff,
                purge=erased,
            )

    def _run(
        self,
        store: Store,
        work: Callable[[Update], None],
        catalog: Catalog,
        cutoff: int,
        *,
        purge: bool,
    ) -> Catalog:
        before = (dict(catalog.cursors), catalog.revision)
        update = Update(self._folder, catalog, self._schemas)
        update.store, update.expired = store, cutoff > catalog.expired_before
        catalog.expired_before = cutoff
        if update.expired or not catalog.revision:
            catalog.revision = uuid4().hex
            for table, segments in catalog.tables.items():
                catalog.tables[table] = [one for one in segments if one.day >= update.first_day]
        work(update)
        if before != (catalog.cursors, catalog.revision):
            catalog.generation += 1
            files = [one.file for segments in catalog.tables.values() for one in segments]
            self._folder.publish(catalog, files, purge=purge or update.expired)
        return catalog
