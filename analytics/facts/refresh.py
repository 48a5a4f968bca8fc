"""Brings the facts up to date with the store, redoing only what new records touch."""

from collections.abc import Iterable, Iterator, Sequence
from uuid import uuid4

import polars as pl

from analytics.facts.catalog import SCHEMAS, Catalog, Partition, files_of
from analytics.facts.folder import DerivedFolder
from analytics.facts.merging import identify, merge_collisions
from analytics.facts.people import meetings_of
from analytics.facts.raw_events import copies_of
from analytics.facts.requests import request_tables
from analytics.facts.streams import TURNS, Periods, day, marks_of, turns_of
from formats.batching import one_ahead
from formats.records import Collection
from formats.times import DAY_MS
from store.erasures import erasure_mark
from store.protocol import CursorLost, Store

_ROWS_IN_MEMORY = 150_000
_COPY_FILES = 8  # a partition's copies are appended a file at a time, and joined past this many


def refresh(store: Store, folder: DerivedFolder[Catalog], *, rebuild: bool = False) -> Catalog:
    with folder.locked():
        # Read before any record is, so that a deletion during this refresh is noticed by the next.
        erasures = erasure_mark(store)
        catalog = folder.load()
        if catalog and catalog.erasures == erasures and not rebuild:
            try:
                if _Refresh(folder, catalog).run(store):
                    folder.publish(catalog, catalog.all_files())
                return catalog
            except CursorLost:
                pass
        erased = catalog is None or catalog.erasures != erasures
        catalog = Catalog(erasures=erasures, revision=uuid4().hex)
        _Refresh(folder, catalog).run(store)
        folder.publish(catalog, catalog.all_files(), purge=erased)
        return catalog


class _Refresh:
    def __init__(self, folder: DerivedFolder[Catalog], catalog: Catalog) -> None:
        self._folder = folder
        self._catalog = catalog

    def run(self, store: Store) -> bool:
        """Says whether the catalog changed."""
        catalog = self._catalog
        cursor, people = catalog.cursor, catalog.people()
        if not (touched := self._take_in(store)):
            return catalog.cursor != cursor
        # Learning who an uploader is moves their events to another stream, however old they are.
        self._attribute(touched if catalog.people() == people else catalog.partitions)
        catalog.revision = uuid4().hex
        return True

    def _take_in(self, store: Store) -> list[Partition]:
        """Appends the new records, and merges and returns the partitions that got any."""
        unmerged: set[int] = set()
        merged: set[int] = set()
        for copies in one_ahead(self._new_copies(store)):
            appended = set(self._append(copies))
            # A backlog mostly comes in time order, so a partition that got nothing now is probably
            # whole, and can be merged while more is decoded. Only once, in case it is not.
            whole = unmerged - appended - merged
            self._merge_all(whole)
            merged |= whole
            unmerged = (unmerged - whole) | appended
        self._merge_all(unmerged)
        return self._numbered(merged | unmerged)

    def _new_copies(self, store: Store) -> Iterator[pl.DataFrame]:
        frames: list[pl.DataFrame] = []
        for page in store.follow(Collection.EVENTS, self._catalog.cursor):
            self._catalog.cursor = page.cursor
            frames.append(copies_of(page.records))
            if sum(map(len, frames)) >= _ROWS_IN_MEMORY:
                yield pl.concat(frames)
                frames = []
        if frames:
            yield pl.concat(frames)

    def _append(self, copies: pl.DataFrame) -> Iterator[int]:
        known = self._scan(self._catalog.partitions, "copies").select("affinity", "partition")
        placed = self._catalog.place(copies, known)
        for (number,), rows in placed.partition_by("partition", as_dict=True).items():
            partition = self._catalog.partitions[number]
            first, last = rows.select(first=pl.min("time"), last=pl.max("time")).row(0)
            partition.first, partition.last = min(partition.first, first), max(partition.last, last)
            partition.rows += len(rows)
            name = self._folder.write(partition.label("copies"), rows)
            partition.files.setdefault("copies", []).append(name)
            yield number

    def _numbered(self, numbers: set[int]) -> list[Partition]:
        return [self._catalog.partitions[number] for number in sorted(numbers)]

    def _merge_all(self, numbers: set[int]) -> None:
        for group in _groups(self._numbered(numbers)):
            self._merge(group)

    def _merge(self, group: Sequence[Partition]) -> None:
        stored = self._scan(group, "copies").collect()
        scattered = [each for each in group if len(each.files["copies"]) > _COPY_FILES]
        self._replace(scattered, "copies", stored)
        copies = identify(stored)
        collisions = merge_collisions(copies)
        requests, colliding = request_tables(copies, collisions)
        unattributed = dict.fromkeys(("tag", "switched_off"), pl.lit(None, pl.String))
        self._replace(group, "collisions", collisions)
        self._replace(group, "requests", requests.with_columns(**unattributed))
        self._replace(group, "colliding", colliding.with_columns(**unattributed))
        self._replace(group, "marks", marks_of(copies, collisions, requests))
        for partition in group:
            partition.meetings = meetings_of(copies.filter(partition=partition.number))

    def _attribute(self, touched: Sequence[Partition]) -> None:
        catalog, people = self._catalog, self._catalog.people()
        old_turns = self._folder.scan(catalog.turns, TURNS).collect()
        turns = old_turns
        for group in _groups(touched):
            turns = self._redo_days(turns, group)
        catalog.turns = [self._folder.write("turns", turns)]
        periods = Periods.from_turns(turns)
        change = periods.first_change(Periods.from_turns(old_turns))
        numbers = {partition.number for partition in touched}
        stale = [
            each
            for each in catalog.partitions
            if each.number in numbers or (change is not None and each.last >= change)
        ]
        for group in _groups(stale):
            for table in ("requests", "colliding"):
                rows = periods.attribute(self._scan(group, table), people)
                self._replace(group, table, rows.collect())

    def _redo_days(self, turns: pl.DataFrame, group: Sequence[Partition]) -> pl.DataFrame:
        first = min(each.first for each in group) // DAY_MS
        last = max(each.last for each in group) // DAY_MS
        overlapping = [
            each
            for each in self._catalog.partitions
            if each.first // DAY_MS <= last and each.last // DAY_MS >= first
        ]
        within = day().is_between(first, last)
        redone = turns_of(self._scan(overlapping, "marks").filter(within), self._catalog.people())
        return pl.concat([turns.filter(~within), redone])

    def _scan(self, partitions: Iterable[Partition], table: str) -> pl.LazyFrame:
        return self._folder.scan(files_of(partitions, table), SCHEMAS[table])

    def _replace(self, group: Iterable[Partition], table: str, rows: pl.DataFrame) -> None:
        rows = rows.select(SCHEMAS[table].names())
        for partition in group:
            own = rows.filter(partition=partition.number)
            label = partition.label(table)
            partition.files[table] = [] if own.is_empty() else [self._folder.write(label, own)]


def _groups(partitions: Iterable[Partition]) -> Iterator[list[Partition]]:
    """Small partitions are worked on together, since each query has a fixed cost."""
    group: list[Partition] = []
    for partition in sorted(partitions, key=lambda each: each.day):
        if group and sum(each.rows for each in group) + partition.rows > _ROWS_IN_MEMORY:
            yield group
            group = []
        group.append(partition)
    if group:
        yield group
