"""Brings a store that an earlier release wrote up to this release's format, on first use.

To add a collection, name it in `Collection` and append a migration. Never change a released one.
"""

from typing import NamedTuple, Protocol

from formats.records import Collection
from store.protocol import NewerFormat


class Migration(NamedTuple):
    version: int  # the store's format version once this is applied
    creates: tuple[Collection, ...]


MIGRATIONS = (
    Migration(
        1,
        creates=(
            Collection.EVENTS,
            Collection.QUARANTINE,
            Collection.SCANS,
            Collection.SPANS,
            Collection.RESOLUTIONS,
        ),
    ),
    Migration(2, creates=(Collection.LABELS,)),
    Migration(3, creates=()),  # labels have kinds, which an earlier release would misread
)
FORMAT_VERSION = MIGRATIONS[-1].version


class Schema(Protocol):
    """What a migration may do to a store. Each change is harmless to repeat, even concurrently."""

    def version(self) -> int:
        """0 for a new store."""

    def raise_version(self, version: int) -> None:
        """Never lowers it: another node may be further on."""

    def create_collection(self, collection: Collection) -> None: ...


def migrate(schema: Schema, location: str) -> None:
    """Needs no lock, so nodes may start together, and one that dies holds up no other."""
    found = schema.version()
    check_version(location, found)
    if found == FORMAT_VERSION:
        return
    # The first release recorded its version before it made its collections, so some may be missing.
    applied = 0 if found == 1 else found
    for migration in MIGRATIONS:
        if migration.version > applied:
            for collection in migration.creates:
                schema.create_collection(collection)
            # Dying before this line leaves the old version, so the next start does it all again.
            schema.raise_version(migration.version)


def check_version(location: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormat(location, version, FORMAT_VERSION)
