"""Pruning without its pauses."""

from unittest.mock import patch

from store import pruning
from tests.support.records import EVENTS


def prune(store, collection=EVENTS, *, keeping=2, steps=3):
    with patch.multiple(pruning, KEPT_ENTRIES=keeping, PAUSE_MS=0):
        for _ in range(steps):
            store.prune(collection)
