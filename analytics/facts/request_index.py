"""Which partition each request lies in, so that a late event finds it without a scan.

The index is a few files of sorted keys, searched in place. Parquet would have to be read whole.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.facts.catalog import Catalog, IndexFile
from analytics.facts.folder import DerivedFolder

# `start` tells apart the routes that share a key. It is 0 for any other request.
ENTRIES = pl.Schema({"partition_key": pl.UInt64, "start": pl.Int64, "partition": pl.UInt32})

Columns = NDArray[np.uint64]  # a row for each column of `ENTRIES`


class RequestIndex:
    def __init__(self, folder: DerivedFolder[Catalog], catalog: Catalog) -> None:
        self._folder, self._catalog = folder, catalog

    def find(self, keys: pl.Series) -> pl.DataFrame:
        wanted = keys.unique().sort().to_numpy()
        found = [_matches(self._open(file), wanted) for file in self._catalog.index]
        columns = self._alive(np.hstack([np.empty((len(ENTRIES), 0), np.uint64), *found]))
        return pl.DataFrame(dict(zip(ENTRIES, columns, strict=True))).cast(ENTRIES)

    def add(self, entries: pl.DataFrame) -> None:
        if entries.is_empty():
            return
        files = self._catalog.index
        columns = np.vstack([entries[name].cast(pl.UInt64).to_numpy() for name in ENTRIES])
        files.append(self._write(columns))
        self._folder.compact(files, self._joined, lambda each: each.name)

    def _joined(self, files: list[IndexFile]) -> IndexFile:
        return self._write(np.hstack([self._alive(self._open(each)) for each in files]))

    def _write(self, columns: Columns) -> IndexFile:
        columns = columns.take(columns[0].argsort(kind="stable"), axis=1)
        name = self._folder.write_bytes("requests", "index", columns.tobytes())
        return IndexFile(name, columns.shape[1], int(columns[2].max()))

    def drop_expired(self) -> None:
        oldest = min(self._catalog.partitions, default=self._catalog.next_partition)
        self._catalog.index = [
            each for each in self._catalog.index if each.last_partition >= oldest
        ]

    def _open(self, file: IndexFile) -> Columns:
        shape = (len(ENTRIES), file.entries)
        return np.memmap(self._folder.path / file.name, np.uint64, "r", shape=shape)

    def _alive(self, columns: Columns) -> Columns:
        if len(self._catalog.partitions) == self._catalog.next_partition:
            return columns
        return columns[:, np.isin(columns[2], list(self._catalog.partitions))]


def _matches(columns: Columns, keys: NDArray[Any]) -> Columns:
    starts = columns[0].searchsorted(keys)
    present = columns[0].take(starts, mode="clip") == keys
    starts = starts[present]
    counts = columns[0].searchsorted(keys[present], side="right") - starts
    # Each start, followed by as many places as have the same key.
    places = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    return columns[:, places]
