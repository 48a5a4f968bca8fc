"""The weekly reports, one value each."""

import msgspec

from formats.errors import TooLarge
from formats.limits import MIB
from store.protocol import NewerFormat, State, Store

_PREFIX = "report/"
_FORMAT = 1


class Inputs(msgspec.Struct, frozen=True):
    """Digests of what a report was made from, to tell cheaply that it still holds."""

    week: str  # of the week's own events
    history: str  # of everything up to the week's end
    erasures: str | None  # the store's erasure mark


class StoredReport(msgspec.Struct, frozen=True):
    inputs: Inputs
    content: bytes  # the report's JSON, deflated
    format: int = _FORMAT


def read_report(store: Store, week: str) -> tuple[StoredReport | None, str | None]:
    """With the version that `write_report` expects."""
    state = store.get_state(_PREFIX + week)
    return (None, None) if state is None else (_decoded(store, state), state.version)


def read_reports(store: Store) -> dict[str, StoredReport]:
    """By week."""
    states = store.list_state(_PREFIX).items()
    return {key.removeprefix(_PREFIX): _decoded(store, state) for key, state in states}


def write_report(store: Store, week: str, report: StoredReport, expected: str | None) -> bool:
    """False where another writer got in first."""
    value = msgspec.json.encode(report)
    if len(value) > MIB:
        raise TooLarge(f"the report of {week} is over 1 MiB; move old experiments out of the plan")
    return store.put_state(_PREFIX + week, value, expected)


def _decoded(store: Store, state: State) -> StoredReport:
    report = msgspec.json.decode(state.value, type=StoredReport)
    if report.format > _FORMAT:
        raise NewerFormat(f"a report in {store.location}", report.format)
    return report
