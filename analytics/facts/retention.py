"""Applies retention so that the days which stay keep their figures."""

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats.records import Collection, Record
from store.retention import cutoff_of, expire
from store.tombstones import expired_before


def apply_retention(workspace: Workspace, days: float, now: int) -> int:
    """Says how many records went."""
    store, cutoff = workspace.store, cutoff_of(days, now)
    if cutoff > expired_before(store):
        workspace.refresh()
        # Dying after this is harmless: the records only repeat what the events say.
        store.insert(Collection.EVENTS, workspace.ask(_carried_over, cutoff, now))
        # On a quiet day the cursor rests on the records carried the day before. Losing it with
        # them would cost a rebuild.
        workspace.refresh()
    return expire(store, cutoff)


def _carried_over(facts: Facts, cutoff: int, now: int) -> list[Record]:
    source = facts.source
    return [
        one
        for producer in source.producers
        for one in producer.carried_over(source.tables, cutoff, now)
    ]
