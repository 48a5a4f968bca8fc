"""Typed values in a store's keyed state."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from store.protocol import Store

T = TypeVar("T")


def read_state(store: Store, key: str, type_: type[T]) -> T | None:
    state = store.get_state(key)
    return None if state is None else msgspec.json.decode(state.value, type=type_)


def read_states(store: Store, prefix: str, type_: type[T]) -> dict[str, T]:
    """By the rest of their keys."""
    return {
        key.removeprefix(prefix): msgspec.json.decode(state.value, type=type_)
        for key, state in store.list_state(prefix).items()
    }


def update_state(
    store: Store, key: str, type_: type[T], change: Callable[[T | None], T | None]
) -> T | None:
    """Apply `change` to the current value, atomically, and return what was written.

    `change` runs again whenever another writer got in first. It returns None to write nothing.
    """
    while True:
        state = store.get_state(key)
        value = change(None if state is None else msgspec.json.decode(state.value, type=type_))
        expected = None if state is None else state.version
        if value is None or store.put_state(key, msgspec.json.encode(value), expected):
            return value
