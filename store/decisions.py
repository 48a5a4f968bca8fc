"""What people decided about experiments: a log that is only ever added to."""

from collections.abc import Callable, Sequence

import msgspec

from store.protocol import NewerFormat, Store
from store.state import read_states

_PREFIX = "decision/"
_FORMAT = 2


class StoredDecision(msgspec.Struct, frozen=True):
    experiment: str
    kind: str
    author: str
    time: int
    note: str
    status: str | None = None
    withdraws: tuple[int, ...] = ()
    id: int = 0  # its place in the log, from 1
    format: int = 1
    criterion: str | None = None  # that a waiver is for
    since: int | None = None  # when a backdated run began
    resumes: bool = False  # it set `running`, and began no run


def read_decisions(store: Store) -> list[StoredDecision]:
    """Oldest first."""
    decisions = read_states(store, _PREFIX, StoredDecision).values()
    if (newest := max((each.format for each in decisions), default=_FORMAT)) > _FORMAT:
        raise NewerFormat(f"a decision in {store.location}", newest)
    return sorted(decisions, key=lambda each: (each.time, each.id))


def append_decision(
    store: Store, decide: Callable[[Sequence[StoredDecision]], StoredDecision]
) -> StoredDecision:
    """`decide` is handed the log, and runs again whenever another writer got in first.

    Where it returns a decision from the log, nothing is added.
    """
    while True:
        log = read_decisions(store)
        number = 1 + max((each.id for each in log), default=0)
        decision = decide(log)
        if decision.id:
            return decision
        decision = msgspec.structs.replace(decision, id=number, format=_FORMAT)
        if store.put_state(f"{_PREFIX}{number:08}", msgspec.json.encode(decision), None):
            return decision


def reword_decisions(store: Store, reword: Callable[[str], str]) -> None:
    """Their authors and notes. What was decided stays as it is."""
    for key, state in store.list_state(_PREFIX).items():
        decision = msgspec.json.decode(state.value)
        words = {field: reword(decision[field]) for field in ("author", "note")}
        if decision | words != decision:
            store.put_state(key, msgspec.json.encode(decision | words), state.version)
