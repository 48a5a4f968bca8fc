"""The plan that `tiebreak plan apply` stored. It is kept as it was written, comments and all."""

from store.opening import is_unmade
from store.protocol import State, Store

_KEY = "plan"


def stored_plan(store: Store) -> State | None:
    return None if is_unmade(store) else store.get_state(_KEY)


def store_plan(store: Store, content: bytes, replacing: str | None) -> bool:
    """False where the stored one no longer has that version."""
    return store.put_state(_KEY, content, replacing)
