"""The verdict that the webhook last told of, for each experiment, and when it may be posted to."""

from store.protocol import Store
from store.state import read_state, update_state

_KEY = "announced-verdicts"
_PAUSE = "webhook-paused-until"


def announced(store: Store) -> dict[str, str]:
    return read_state(store, _KEY, dict[str, str]) or {}


def record_announced(store: Store, experiment: str, verdict: str) -> None:
    update_state(store, _KEY, dict[str, str], lambda told: (told or {}) | {experiment: verdict})


def paused_until(store: Store) -> int:
    return read_state(store, _PAUSE, int) or 0


def pause_until(store: Store, time: int) -> None:
    """In the store, so that every node waits, and a restart does too."""
    update_state(store, _PAUSE, int, lambda _: time)
