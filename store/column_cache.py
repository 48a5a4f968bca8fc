"""The columns of newly stored events, on their way from ingest to the next refresh.

Ingest has parsed these records already, so it leaves them here, a file for each batch. It is only
a cache: the refresh still follows the store, and parses whatever it does not find.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from formats.records import Record
from formats.routing import Event
from store.opening import derived_folder
from store.protocol import Store

if TYPE_CHECKING:
    import polars as pl

_WORTH_A_FILE = 200  # fewer records are parsed again sooner than a file is written and read


@dataclass(frozen=True)
class ColumnCache:
    folder: Path

    @classmethod
    def of(cls, store: Store, home: Path) -> "ColumnCache":
        return cls(derived_folder(store, home) / "parsed")

    def put(self, records: Sequence[Record], events: Sequence[Event]) -> None:
        """Call it once the store has the records, so that any refresh which lists it gets them."""
        if len(records) < _WORTH_A_FILE:
            return
        from formats.columns import VERSION, columns_of  # polars is slow to load

        columns_of(records, events).write_ipc_stream(buffer := BytesIO(), compression="lz4")
        content = buffer.getvalue()
        # The checksum does the work of a sync and a rename: a torn file is passed over.
        name = f"{records[0].id.hex()}.{xxh3_64_hexdigest(content, VERSION)}.arrows"
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (self.folder / name).write_bytes(content)

    def batches(self) -> dict[bytes, Path]:
        """Each file, by the id of its first record."""
        paths = self.folder.glob("*.*.arrows")
        return {bytes.fromhex(path.name.partition(".")[0]): path for path in paths}

    def read(self, path: Path) -> "pl.DataFrame | None":
        import polars as pl

        from formats.columns import VERSION

        with suppress(OSError):
            content = path.read_bytes()
            if path.suffixes[0] == f".{xxh3_64_hexdigest(content, VERSION)}":
                return pl.read_ipc_stream(content)
        return None

    def remove(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with suppress(OSError):
                path.unlink()
