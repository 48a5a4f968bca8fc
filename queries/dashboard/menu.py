"""The menu, which has only what there is data for."""

from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures import tallies
from formats.records import Collection
from formats.typeagent.vocabulary import TYPEAGENT
from store.protocol import StoreUnavailable
from store.reports import has_reports


class Entry(NamedTuple):
    section: str
    path: str
    label: str
    has_range: bool = False


OVERVIEW = Entry("overview", "/", "Overview", True)
ALWAYS = (Entry("health", "/health", "Data health"), Entry("docs", "/docs", "API"))

_COLLECTIONS = (Collection.SCANS, Collection.RESOLUTIONS, Collection.SPANS)
# What a store has once had, it is not asked for again.
_FOUND: WeakKeyDictionary[Workspace, set[str]] = WeakKeyDictionary()


def menu_of(workspace: Workspace) -> list[Entry]:
    has = _FOUND.setdefault(workspace, set())
    with suppress(StoreUnavailable):
        unseen = (collection for collection in _COLLECTIONS if collection not in has)
        has |= {collection for collection in unseen if any(workspace.store.scan(collection))}
        if "reports" not in has and has_reports(workspace.store):
            has.add("reports")
    requests, collisions = workspace.ask(count_routes)
    # TypeAgent logs a request's text only where it collides.
    is_typeagent = TYPEAGENT in workspace.ask(Facts.producers_with_data)
    listing = "/events" if collisions and is_typeagent else "/requests"
    entries = {
        Entry("compare", "/compare", "Compare", True): requests or collisions,
        Entry("review", "/review", "Review"): requests or collisions,
        Entry("events", listing, "Requests", True): requests or collisions,
        Entry("collisions", "/collisions", "Collisions", True): collisions
        or Collection.SCANS in has,
        Entry("runs", "/runs", "Replay runs"): Collection.RESOLUTIONS in has,
        Entry("traces", "/traces", "Traces", True): Collection.SPANS in has,
        Entry("reports", "/reports", "Reports"): "reports" in has,
    }
    return [OVERVIEW, *(entry for entry, has_data in entries.items() if has_data), *ALWAYS]


def count_routes(facts: Facts) -> tuple[int, int]:
    """The requests, and the collisions."""
    counts = facts.daily(tallies.counts)
    return int(counts["requests"].sum()), int(counts["events"].sum())
