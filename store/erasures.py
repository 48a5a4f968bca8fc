"""Tombstones: what was removed on purpose, for ingest and every node's refresh to obey."""

from store.protocol import Store

_KEY = "erasures"


def erasure_mark(store: Store) -> str | None:
    """Changes whenever records were removed. Data derived under another mark must be rebuilt."""
    state = store.get_state(_KEY)
    return None if state is None else state.version
