"""The verdict that the webhook last told of, for each experiment."""

from store.protocol import Store
from store.state import read_state, update_state

_KEY = "announced-verdicts"


def announced(store: Store) -> dict[str, str]:
    return read_state(store, _KEY, dict[str, str]) or {}


def record_announced(store: Store, experiment: str, verdict: str) -> None:
    update_state(store, _KEY, dict[str, str], lambda told: (told or {}) | {experiment: verdict})
