"""The mark that tells every node to drop what it derived from records that are now gone."""

from collections.abc import Callable

from store.protocol import Store
from store.state import update_state

_KEY = "erasures"
_UNFINISHED = "erasing/"


def erasure_mark(store: Store) -> str | None:
    """Changes whenever records were removed. Data derived under another mark must be rebuilt."""
    state = store.get_state(_KEY)
    return None if state is None else state.version


def change_erasure_mark(store: Store) -> None:
    update_state(store, _KEY, int, lambda changes: (changes or 0) + 1)


def erase(store: Store, work: str, delete: Callable[[], int]) -> int:
    """Runs `delete`, and changes the mark if it, or a run of this work that died, removed any."""
    resumed = not store.put_state(_UNFINISHED + work, b"true", None)
    deleted = delete()
    # Dying here leaves the note, so the next run changes the mark though it finds nothing.
    if deleted or resumed:
        change_erasure_mark(store)
    store.delete_state(_UNFINISHED + work)
    return deleted


def is_unfinished(store: Store, work: str) -> bool:
    return store.get_state(_UNFINISHED + work) is not None
