"""Deleting records so that every node learns of it, even if the deletion dies halfway."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from store.protocol import Store
from store.state import update_state

_KEY = "erasures"
_UNFINISHED = "erasing/"


def erasure_version(store: Store) -> str | None:
    """Changes when records are removed, but for retention. What was derived before is stale."""
    state = store.get_state(_KEY)
    return None if state is None else state.version


def change_erasure_version(store: Store) -> None:
    update_state(store, _KEY, int, lambda changes: (changes or 0) + 1)


def erase(store: Store, work: str, delete: Callable[[], int]) -> int:
    """Runs `delete`, and changes the version if it, or an earlier run that died, removed any."""
    with under_way(store, work) as resumed:
        if (deleted := delete()) or resumed:
            change_erasure_version(store)
    return deleted


@contextmanager
def under_way(store: Store, work: str) -> Iterator[bool]:
    """Keeps a note until the block has finished. Gives whether an earlier run left one."""
    yield not store.put_state(_UNFINISHED + work, b"true", None)
    store.delete_state(_UNFINISHED + work)


def is_unfinished(store: Store, work: str) -> bool:
    return store.get_state(_UNFINISHED + work) is not None
