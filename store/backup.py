"""Backups. Whatever the store, a backup is a file in the embedded store's own format."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from formats.errors import BadInput, NotFound
from formats.records import Collection
from store import pruning
from store.erasing.retention import HELD_KEY
from store.erasing.version import change_erasure_version
from store.migrations import check_version
from store.opening import EMBEDDED_FILE
from store.protocol import Store, StoreUnavailable
from store.sqlite import SqliteStore

_RESTORING = "restoring"
# Keys that mean nothing in another store.
_OF_ONE_STORE = ("format", "lease/", pruning.STATE_PREFIX, _RESTORING, HELD_KEY)


def back_up(store: Store, path: Path) -> int:
    """Says how many records the file holds. It appears whole or not at all."""
    if path.exists():
        raise BadInput(f"{path} exists already; choose a new name")
    if not path.parent.is_dir():
        raise BadInput(f"there is no folder {path.parent}")
    with TemporaryDirectory(prefix=".tiebreak-", dir=path.parent) as folder:
        draft = Path(folder) / "backup"
        if isinstance(store, SqliteStore):
            _snapshot(store, draft)
        with closing(SqliteStore(draft)) as backup:
            if not isinstance(store, SqliteStore):
                _copy(store, backup)
            records = _records_in(backup)
            if not records and not _portable_state(backup):
                raise NotFound(
                    f"{store.location} is empty, so there is nothing to back up; "
                    "check TIEBREAK_HOME and TIEBREAK_STORE"
                )
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.chmod(0o600)
        draft.replace(path)
    return records


def _snapshot(store: SqliteStore, draft: Path) -> None:
    """One read transaction, which holds up no writer."""
    if not Path(store.location).exists():
        raise NotFound(f"there is no store at {store.location}; check TIEBREAK_HOME")
    store.ping()
    try:
        with closing(sqlite3.connect(store.location)) as db:
            db.execute("VACUUM INTO ?", (str(draft),))
    except sqlite3.Error as error:
        raise BadInput(f"cannot back up {store.location}: {error}") from None


def check_restored(store: Store) -> None:
    """Half of a backup would give wrong figures."""
    if store.get_state(_RESTORING):
        raise StoreUnavailable(
            f"a restore into {store.location} has not finished; if it died, run it again"
        )


@contextmanager
def opened_backup(path: Path, target: Store, scratch: Path) -> Iterator[Store]:
    """A copy, in a data folder of its own: opening can migrate it, and a backup must not change.

    The target must be empty, or one where a restore died.
    """
    scratch.mkdir(parents=True, exist_ok=True, mode=0o700)
    with TemporaryDirectory(prefix=".restore-", dir=scratch) as folder:
        copy = Path(shutil.copyfile(path, Path(folder) / EMBEDDED_FILE))
        if (version := _format_of(copy)) is None:
            raise BadInput(f"{path} is not a Tiebreak backup, or is damaged")
        check_version(str(path), version)
        if target.get_state(_RESTORING) is None and _records_in(target):
            raise BadInput(
                f"{target.location} already holds records, and was left as it is. Restore into a "
                f"new database, or move {EMBEDDED_FILE}* out of the data folder"
            )
        with closing(SqliteStore(copy)) as backup:
            yield backup


def restore(backup: Store, store: Store) -> int:
    """Says how many records the store then holds."""
    store.put_state(_RESTORING, b"true", None)
    _copy(backup, store)
    change_erasure_version(store)  # nodes may still hold what they derived from the lost store
    store.delete_state(_RESTORING)
    return _records_in(store)


def _format_of(path: Path) -> int | None:
    try:
        with closing(sqlite3.connect(path)) as db:
            db.execute("SELECT key, value, version FROM state LIMIT 0")
            intact = db.execute("PRAGMA quick_check").fetchone() == ("ok",)
            return (intact and db.execute("PRAGMA user_version").fetchone()[0]) or None
    except sqlite3.DatabaseError:
        return None


def _copy(source: Store, target: Store) -> None:
    # State first: a pull's cursor is then never ahead of the records.
    for key, value in _portable_state(source).items():
        while not target.put_state(key, value, _version(target, key)):
            pass
    for collection in Collection:
        for page in source.follow(collection):
            target.insert(collection, page.records)


def _portable_state(store: Store) -> dict[str, bytes]:
    found = store.list_state("")
    return {key: state.value for key, state in found.items() if not key.startswith(_OF_ONE_STORE)}


def _version(store: Store, key: str) -> str | None:
    state = store.get_state(key)
    return None if state is None else state.version


def _records_in(store: Store) -> int:
    return sum(map(store.count, Collection))
