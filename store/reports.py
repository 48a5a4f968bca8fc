"""The weekly reports: one value for each, and one for each of its earlier revisions."""

from msgspec import Struct, json

from formats.errors import TooLarge
from formats.limits import MIB
from store.protocol import NewerFormat, State, Store

_PREFIX = "report/"
_EARLIER = "report-revision/"
_FORMAT = 1


class Tally(Struct, frozen=True):
    """Of stored records. No plan, setting, name or release changes it."""

    in_week: int
    to_end_of_week: int
    last_received: int


class Inputs(Struct, frozen=True):
    """What the store held when a report was last checked."""

    time_zone: str
    events: Tally
    tool_spans: Tally
    erasures: str | None  # changes whenever records were removed


class StoredReport(Struct, frozen=True):
    content: bytes  # the report's JSON, deflated
    checked: Inputs | None = None  # None as the first release stored it
    plan: str | None = None  # digests of what it was built with, where that is known
    retry_policy: str | None = None
    trace_ids: dict[str, list[str]] = {}  # of the testers that it names, who may be renamed later
    earlier_revisions: tuple[int, ...] = ()  # those that were kept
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
    return store.put_state(_PREFIX + week, _encoded(week, report), expected)


def read_revision(store: Store, week: str, number: int) -> tuple[StoredReport | None, str | None]:
    """One that a later revision replaced."""
    state = store.get_state(f"{_EARLIER}{week}/{number}")
    return (None, None) if state is None else (_decoded(store, state), state.version)


def write_revision(
    store: Store, week: str, number: int, report: StoredReport, expected: str | None = None
) -> bool:
    return store.put_state(f"{_EARLIER}{week}/{number}", _encoded(week, report), expected)


def _encoded(week: str, report: StoredReport) -> bytes:
    value = json.encode(report)
    if len(value) > MIB:
        raise TooLarge(f"the report of {week} is over 1 MiB; move old experiments out of the plan")
    return value


def _decoded(store: Store, state: State) -> StoredReport:
    report = json.decode(state.value, type=StoredReport)
    if report.format > _FORMAT:
        raise NewerFormat(f"a report in {store.location}", report.format, _FORMAT)
    return report
