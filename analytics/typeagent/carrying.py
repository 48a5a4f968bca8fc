"""What only expiring events show: who each uploader is, and how each conversation was set."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from analytics.typeagent.attribution import Attribution
from analytics.typeagent.merging import WHO
from analytics.typeagent.observations import Seen, saw
from analytics.typeagent.people import identity_links
from formats.records import Collection, Entry, Record
from formats.typeagent.events import CarriedSetting


def carried_over(observations: pl.DataFrame, cutoff: int, now: int) -> list[Record]:
    def record(row: dict[str, Any]) -> Record:
        ids = (row.get("user"), row.get("session"), row.get("activation"))
        settings = (row.get("last_seen", 0), row.get("tag"), row.get("switched_off", ""))
        body = msgspec.json.encode(CarriedSetting(cutoff, *ids, *settings))
        return Entry(Collection.EVENTS, cutoff, body).to_record(row["uploader"], now)

    expiring = observations.filter(pl.col("first") < cutoff)
    links = ({"uploader": uploader, "user": user} for uploader, user in identity_links(expiring))
    return [record(row) for row in (*links, *_settings(Attribution(observations), cutoff))]


def _settings(attribution: Attribution, cutoff: int) -> Iterator[dict[str, Any]]:
    def latest(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("time") < cutoff).unique("conversation", keep="last")

    tags = latest(attribution.tag_changes).filter("known").select("conversation", "tag")
    switches = latest(attribution.intervals).select("conversation", "switched_off")
    was_set = pl.col("tag").is_not_null() | (pl.col("switched_off") != "")
    return (
        attribution.observations.filter(saw(Seen.ACTIVITY, Seen.CARRIED), pl.col("first") < cutoff)
        .sort(pl.col("activation").is_not_null(), "last", *WHO)
        .unique("conversation", keep="last")
        .join(tags, on="conversation", how="left")
        .join(switches, on="conversation")
        # A conversation with no settings still matters beside one that has some.
        .filter(was_set.any().over("stream"))
        .select(*WHO, "tag", "switched_off", last_seen=pl.col("last").clip(upper_bound=cutoff))
        .iter_rows(named=True)
    )
