"""The data folder's copy of the tombstones, which outlives a store that is lost and restored."""

from pathlib import Path

import msgspec
from msgspec import Struct

from store.erasing.tombstones import KEY, LINKS, Stored, change_tombstones, read_tombstones
from store.files import replace_file
from store.protocol import Store
from store.state import read_states

FOLDER = "erased"


class _Copy(Struct):
    stored: Stored
    links: dict[str, list[int]]


def keep_copy(store: Store, home: Path) -> None:
    stored = read_tombstones(store).stored
    path = _path(home, stored)
    if path.exists():
        is_due = _read(path).stored.changed_at < stored.changed_at
    else:
        is_due = bool(stored.people or stored.removed)
    if is_due:
        write_whole(path, _Copy(stored, read_states(store, LINKS, list[int])))


def catch_up(backup: Store, home: Path) -> bool:
    """Gives a backup the tombstones that were written after it. Says whether there were any."""
    own = read_tombstones(backup).stored
    # A store gets its salt with its first tombstone, so one without can be any store's past.
    name = _path(home, own).name if backup.get_state(KEY) else "tombstones-*.json"
    copies = map(_read, (home / FOLDER).glob(name))
    copy = max(copies, key=lambda copy: copy.stored.changed_at, default=None)
    if copy is None or (backup.get_state(KEY) and copy.stored.changed_at <= own.changed_at):
        return False
    for key, links in copy.links.items():
        backup.delete_state(LINKS + key)
        backup.put_state(LINKS + key, msgspec.json.encode(links), None)

    def change(stored: Stored) -> None:
        # But not the cutoff: a restore is how a mistaken retention is undone.
        later = copy.stored
        stored.salt, stored.people, stored.removed = later.salt, later.people, later.removed

    change_tombstones(backup, change)
    return True


def write_whole(path: Path, value: object) -> None:
    replace_file(path, msgspec.json.encode(value))


def _path(home: Path, stored: Stored) -> Path:
    """By the salt, which a store keeps through every backup and move."""
    return home / FOLDER / f"tombstones-{stored.salt.hex()}.json"


def _read(path: Path) -> _Copy:
    return msgspec.json.decode(path.read_bytes(), type=_Copy)
