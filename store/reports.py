"""The weekly reports: one value for each, and one for each of its earlier revisions."""

import zlib

from msgspec import Struct, json
from msgspec.structs import replace

from formats.errors import TooLarge
from formats.limits import MIB
from store.protocol import NewerFormat, State, Store
from store.report_migration import to_format_2

_PREFIX = "report/"
_EARLIER = "report-revision/"
_FORMAT = 2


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
    return _read(store, _PREFIX + week)


def read_reports(store: Store) -> dict[str, StoredReport]:
    """By week."""
    states = store.list_state(_PREFIX).items()
    return {key.removeprefix(_PREFIX): _current(store, key, state)[0] for key, state in states}


def has_reports(store: Store) -> bool:
    return bool(store.list_state(_PREFIX))


def write_report(store: Store, week: str, report: StoredReport, expected: str | None) -> bool:
    """False where another writer got in first."""
    return store.put_state(_PREFIX + week, _encoded(week, report), expected)


def read_revision(store: Store, week: str, number: int) -> tuple[StoredReport | None, str | None]:
    """One that a later revision replaced."""
    return _read(store, f"{_EARLIER}{week}/{number}")


def write_revision(
    store: Store, week: str, number: int, report: StoredReport, expected: str | None = None
) -> bool:
    return store.put_state(f"{_EARLIER}{week}/{number}", _encoded(week, report), expected)


def _encoded(week: str, report: StoredReport) -> bytes:
    value = json.encode(report)
    if len(value) > MIB:
        raise TooLarge(f"the report of {week} is over 1 MiB; move old experiments out of the plan")
    return value


def _read(store: Store, key: str) -> tuple[StoredReport | None, str | None]:
    state = store.get_state(key)
    return (None, None) if state is None else _current(store, key, state)


def _current(store: Store, key: str, state: State) -> tuple[StoredReport, str]:
    """An older one is migrated when first read, so also after a restore or a rolling upgrade."""
    report = json.decode(state.value, type=StoredReport)
    if report.format > _FORMAT:
        raise NewerFormat(f"a report in {store.location}", report.format, _FORMAT)
    if report.format == _FORMAT:
        return report, state.version
    content = json.encode(to_format_2(json.decode(zlib.decompress(report.content))))
    migrated = replace(report, content=zlib.compress(content), format=_FORMAT)
    # Whoever got in first, perhaps to take a name out, wins.
    store.put_state(key, json.encode(migrated), state.version)
    latest = store.get_state(key)
    assert latest  # no report is ever deleted
    return _current(store, key, latest)
