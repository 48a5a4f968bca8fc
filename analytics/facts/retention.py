"""Applies retention so that the days which stay keep their figures."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from analytics.facts.attribution import Attribution
from analytics.facts.merging import WHO
from analytics.facts.observations import Seen, saw
from analytics.facts.people import identity_links
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats import carried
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
    """What only expiring events show: who each uploader is, and how each conversation was set."""
    expiring = facts.observations.filter(pl.col("first") < cutoff)
    links: Iterator[dict[str, Any]] = (
        {"uploader": uploader, "trace_id": trace_id, "last_seen": 0}
        for uploader, trace_id in identity_links(expiring)
    )
    unset: dict[str, Any] = dict.fromkeys((*WHO, "tag")) | {"switched_off": ""}
    rows = [unset | each for each in (*links, *_settings(Attribution(facts.observations), cutoff))]
    uploaders = [row.pop("uploader") for row in rows]
    entries = [carried.entry(cutoff, **row) for row in rows]
    return [entry.to_record(by, now) for entry, by in zip(entries, uploaders, strict=True)]


def _settings(attribution: Attribution, cutoff: int) -> Iterator[dict[str, Any]]:
    def latest(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("time") < cutoff).unique("conversation", keep="last")

    tags = latest(attribution.tag_changes).filter("known").select("conversation", "tag")
    switches = latest(attribution.intervals).select("conversation", "switched_off")
    was_set = pl.col("tag").is_not_null() | (pl.col("switched_off") != "")
    return (
        attribution.observations.filter(saw(Seen.ACTIVITY, Seen.CARRIED), pl.col("first") < cutoff)
        .sort(pl.col("activation_id").is_not_null(), "last", *WHO)
        .unique("conversation", keep="last")
        .join(tags, on="conversation", how="left")
        .join(switches, on="conversation")
        # A conversation with no settings still matters beside one that has some.
        .filter(was_set.any().over("stream"))
        .select(*WHO, "tag", "switched_off", last_seen=pl.col("last").clip(upper_bound=cutoff))
        .iter_rows(named=True)
    )
