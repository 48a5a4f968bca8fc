"""How every node learns of a deletion, even of one that died halfway."""

from collections.abc import Iterator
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


@contextmanager
def under_way(store: Store, work: str) -> Iterator[bool]:
    """Keeps a note until the block has finished. Gives whether an earlier run left one."""
    yield not store.put_state(_UNFINISHED + work, b"true", None)
    store.delete_state(_UNFINISHED + work)


def is_unfinished(store: Store, work: str) -> bool:
    return store.get_state(_UNFINISHED + work) is not None
