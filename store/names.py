"""Names given outright to testers who appear only as a traceId."""

from store.protocol import Store
from store.state import read_state, update_state

_KEY = "tester-names"


def tester_names(store: Store) -> dict[str, str]:
    """By traceId."""
    return read_state(store, _KEY, dict[str, str]) or {}


def name_tester(store: Store, trace_id: str, name: str | None) -> None:
    """None takes the name away."""

    def change(names: dict[str, str] | None) -> dict[str, str]:
        others = {key: value for key, value in (names or {}).items() if key != trace_id}
        return others if name is None else others | {trace_id: name}

    update_state(store, _KEY, dict[str, str], change)
