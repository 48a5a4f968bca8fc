"""How far a collection's journal has been pruned.

An entry goes in three steps, each in a run of its own: it is copied onto its records, the floor is
raised past it, and it is deleted. The pause between two steps lets every replica see the first.
"""

from msgspec import Struct

from formats.records import Collection
from formats.times import now_ms
from store.protocol import Store
from store.state import read_state, update_state

STATE_PREFIX = "journal/"
KEPT_ENTRIES = 1000
PAUSE_MS = 30_000


class Pruning(Struct, frozen=True):
    copied: int = 0  # the entries up to this number are on their records
    floor: int = 0  # up to this number, only those copies count
    changed_at: int = 0

    def is_due(self) -> bool:
        return abs(now_ms() - self.changed_at) >= PAUSE_MS


def read_pruning(store: Store, collection: Collection) -> Pruning:
    return read_state(store, STATE_PREFIX + collection, Pruning) or Pruning()


def advance(store: Store, collection: Collection, *, copied: int = 0, floor: int = 0) -> None:
    """Never goes back, since a node that was paused may finish after another."""

    def advanced(found: Pruning | None) -> Pruning:
        found = found or Pruning()
        return Pruning(max(copied, found.copied), max(floor, found.floor), now_ms())

    update_state(store, STATE_PREFIX + collection, Pruning, advanced)
