"""The experiments that were imported as files, and so are whole."""

from msgspec import Struct

from formats.errors import BadInput
from formats.times import now_ms
from store.protocol import Store
from store.state import read_state, read_states, update_state

_PREFIX = "imported/"


class _Import(Struct):
    experiment: str
    digest: str
    time: int


def note_import(store: Store, experiment: str, digest: str) -> int:
    """The time of the first import, so that a second of the same content only repeats it."""
    update_state(
        store,
        _key(experiment),
        _Import,
        lambda noted: None if noted else _Import(experiment, digest, now_ms()),
    )
    noted = read_state(store, _key(experiment), _Import)
    if noted is None or noted.digest != digest:
        raise BadInput(
            f"{experiment} already holds other picks, and the two runs would be mixed. "
            "Give this one a name of its own"
        )
    return noted.time


def imported(store: Store) -> list[str]:
    """The oldest first."""
    found = read_states(store, _PREFIX, _Import).values()
    return [one.experiment for one in sorted(found, key=lambda one: one.time)]


def _key(experiment: str) -> str:
    return _PREFIX + experiment
