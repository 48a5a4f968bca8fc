"""Brings the facts up to date with the store, redoing only what has changed."""

from collections.abc import Iterable, Iterator, Sequence
from uuid import uuid4

import polars as pl

from analytics.facts.attribution import Attribution, untangled
from analytics.facts.catalog import SCHEMAS, Catalog, Partition, files_of
from analytics.facts.folder import DerivedFolder
from analytics.facts.identity import identify
from analytics.facts.merging import merge_collisions
from analytics.facts.observations import OBSERVATIONS, observe
from analytics.facts.placement import Placement
from analytics.facts.raw_events import ColumnReader, raw_events_of
from analytics.facts.request_index import RequestIndex
from analytics.facts.requests import request_tables
from formats.batching import one_ahead
from formats.records import Collection
from store.column_cache import ColumnCache
from store.erasures import erasure_version
from store.protocol import CursorLost, Store
from store.tombstones import expired_before

_ROWS_IN_MEMORY = 150_000
_RAW, _ATTRIBUTED = "raw_events", ("requests", "colliding")


def refresh(
    store: Store, folder: DerivedFolder[Catalog], cache: ColumnCache, *, rebuild: bool = False
) -> Catalog:
    with folder.locked():
        # All three are read before any record is. A change meanwhile is for the next refresh.
        erasures, cutoff, cached = erasure_version(store), expired_before(store), cache.batches()

        def bring_up_to_date(catalog: Catalog, *, new: bool, purge: bool) -> Catalog:
            before = (catalog.cursor, catalog.expired_before)
            purge |= cutoff > catalog.expired_before
            _Refresh(folder, catalog).run(store, ColumnReader(cache, cached), cutoff)
            if new or before != (catalog.cursor, catalog.expired_before):
                folder.publish(catalog, catalog.all_files(), purge=purge)
            cache.remove(cached.values())
            return catalog

        catalog = folder.load()
        erased = catalog is None or catalog.erasures != erasures
        # Once retention is lengthened, what the facts have dropped may come back.
        if catalog and not erased and not rebuild and cutoff >= catalog.expired_before:
            try:
                return bring_up_to_date(catalog, new=False, purge=False)
            except CursorLost:
                pass
        fresh = Catalog(erasures=erasures, revision=uuid4().hex)
        return bring_up_to_date(fresh, new=True, purge=erased)


class _Refresh:
    def __init__(self, folder: DerivedFolder[Catalog], catalog: Catalog) -> None:
        self._folder, self._catalog = folder, catalog
        self._index = RequestIndex(folder, catalog)
        self._observations: pl.DataFrame | None = None  # until something changes them
        self._fingerprints: dict[int, int] = {}
        self._attribution: Attribution

    def run(self, store: Store, reader: ColumnReader, cutoff: int) -> None:
        unmerged, dropped = self._expire(cutoff)
        merged: set[int] = set()
        for rows in one_ahead(self._new_rows(store, reader)):
            appended = self._append(rows)
            # A backlog mostly comes in time order, so a partition that got nothing now is probably
            # whole, and can be merged while more is read. Only once, in case it is not.
            whole = unmerged - appended - merged
            self._merge_all(whole)
            merged |= whole
            unmerged = (unmerged - whole) | appended
        self._merge_all(unmerged)
        if dropped:
            self._observe(dropped, OBSERVATIONS.to_frame())
        if self._observations is not None:
            self._attribute_again()
            self._catalog.observations = [self._folder.write("observations", self._observations)]
            self._catalog.revision = uuid4().hex

    def _expire(self, cutoff: int) -> tuple[set[int], set[int]]:
        """The partitions that lost some of their rows, and those that lost all."""
        catalog = self._catalog
        if cutoff == catalog.expired_before:
            return set(), set()
        catalog.expired_before = cutoff
        dropped = {number for number, each in catalog.partitions.items() if each.last < cutoff}
        for number in dropped:
            del catalog.partitions[number]
        self._index.drop_expired()
        straddling = [each for each in catalog.partitions.values() if each.first < cutoff]
        for partition in straddling:
            kept = self._scan([partition], _RAW).filter(pl.col("time") >= cutoff)
            self._keep_only(partition, kept.collect())
            partition.first = cutoff
        return {each.number for each in straddling}, dropped

    def _new_rows(self, store: Store, reader: ColumnReader) -> Iterator[pl.DataFrame]:
        frames: list[pl.DataFrame] = []
        for page in store.follow(Collection.EVENTS, self._catalog.cursor):
            self._catalog.cursor = page.cursor
            frames += reader.read(page.records)
            if sum(map(len, frames)) >= _ROWS_IN_MEMORY:
                yield raw_events_of(frames)
                frames = []
        if frames:
            yield raw_events_of(frames)

    def _append(self, rows: pl.DataFrame) -> set[int]:
        """Returns the partitions whose raw events have changed."""
        rows = rows.filter(pl.col("time") >= self._catalog.expired_before)
        placement, changed = Placement(self._catalog, self._index, rows), set()
        for partition in placement.contested():
            stored = self._scan([partition], _RAW).collect()
            if (displaced := placement.displaced(stored)).any():
                self._keep_only(partition, stored.filter(~displaced))
                rows = pl.concat([rows, stored.filter(displaced).drop("partition")])
                changed.add(partition.number)
        for own in _by_partition(placement.place(rows)).values():
            partition = self._catalog.partitions[own["partition"][0]]
            first, last = own.select(first=pl.min("time"), last=pl.max("time")).row(0)
            partition.first, partition.last = min(partition.first, first), max(partition.last, last)
            partition.rows += len(own)
            self._add_file(partition, own)
            changed.add(partition.number)
        return changed

    def _add_file(self, partition: Partition, rows: pl.DataFrame) -> None:
        folder, label = self._folder, partition.label(_RAW)
        files = partition.files.setdefault(_RAW, [])
        files.append(folder.write(label, rows))
        folder.compact(
            files, lambda some: folder.write(label, folder.scan(some, SCHEMAS[_RAW]).collect())
        )

    def _keep_only(self, partition: Partition, rows: pl.DataFrame) -> None:
        self._replace([partition], _RAW, rows)
        partition.rows = len(rows)

    def _merge_all(self, numbers: Iterable[int]) -> None:
        for group in _groups(self._numbered(numbers)):
            self._merge(group)

    def _merge(self, group: Sequence[Partition]) -> None:
        stored = self._scan(group, _RAW).collect()
        events = identify(stored)
        collisions = merge_collisions(events)
        self._replace(group, "collisions", collisions)
        tables = request_tables(events, collisions)
        self._observe({each.number for each in group}, observe(events, collisions, *tables))
        self._attribute(group, tables)

    def _observe(self, numbers: set[int], new: pl.DataFrame) -> None:
        """Replaces these partitions' observations, and works out what follows from them all."""
        if self._observations is None:
            stored = self._folder.scan(self._catalog.observations, OBSERVATIONS)
            self._observations = stored.collect()
        alive = pl.col("partition").is_in(list(self._catalog.partitions.keys() - numbers))
        observations = pl.concat([self._observations.filter(alive), new], rechunk=True)
        attribution = Attribution(observations)
        finer = untangled(observations, attribution, self._collisions)
        self._observations = observations if finer is None else finer
        self._attribution = attribution if finer is None else Attribution(finer)
        self._fingerprints = self._attribution.fingerprints()

    def _attribute(self, group: Sequence[Partition], tables: Iterable[pl.DataFrame]) -> None:
        for table, rows in zip(_ATTRIBUTED, tables, strict=True):
            self._replace(group, table, self._attribution.apply(rows))
        for partition in group:
            partition.attribution = self._fingerprints.get(partition.number, 0)

    def _attribute_again(self) -> None:
        """A late command, or learning who an uploader is, can change other days' settings."""
        partitions = self._catalog.partitions.values()
        stale = [p for p in partitions if p.attribution != self._fingerprints.get(p.number, 0)]
        for group in _groups(stale):
            self._attribute(group, (self._scan(group, table).collect() for table in _ATTRIBUTED))

    def _numbered(self, numbers: Iterable[int]) -> list[Partition]:
        return [self._catalog.partitions[number] for number in sorted(numbers)]

    def _collisions(self, numbers: Iterable[int]) -> pl.LazyFrame:
        return self._scan(self._numbered(numbers), "collisions")

    def _scan(self, partitions: Iterable[Partition], table: str) -> pl.LazyFrame:
        return self._folder.scan(files_of(partitions, table), SCHEMAS[table])

    def _replace(self, group: Sequence[Partition], table: str, rows: pl.DataFrame) -> None:
        parts = _by_partition(rows.select(SCHEMAS[table].names())) if group else {}
        for partition in group:
            own, label = parts.get(partition.number), partition.label(table)
            partition.files[table] = [] if own is None else [self._folder.write(label, own)]


def _by_partition(rows: pl.DataFrame) -> dict[int, pl.DataFrame]:
    if rows["partition"].n_unique() == 1:
        return {rows["partition"][0]: rows}
    return {own["partition"][0]: own for own in rows.partition_by("partition") if len(own)}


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
