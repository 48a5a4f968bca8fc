"""Setting observations: what a day's events show of how each assistant was set.

They are a few rows for each sender and day, so all of history's can be looked at together.
"""

from enum import IntEnum

import polars as pl

from analytics.facts.derived import Tables
from analytics.typeagent.merging import WHO
from analytics.typeagent.reading import is_carried, is_named
from formats.routing import UNTAGGED
from formats.typeagent.vocabulary import COMMAND, DETECT, EMIT, EXPERIMENT, OFF

TABLE = "typeagent.observations"


class Seen(IntEnum):
    """In the order in which those of the same millisecond take effect."""

    ACTIVITY = 0  # events of any sort, from `first` to `last`
    CARRIED = 1  # activity that has expired: retention noted it at `first`, and it ended at `last`
    CARRIED_SETTING = 2
    COLLISIONS = 3  # with this tag, from `first` to `last`
    CHANGE = 4


OBSERVATIONS = pl.Schema(
    {
        "home": pl.Int32(),
        **dict.fromkeys(WHO, pl.String()),
        "seen": pl.Int8(),
        "first": pl.Int64(),
        "last": pl.Int64(),
        "setting": pl.String(),
        "point": pl.String(),
        "value": pl.String(),
        "command": pl.UInt64(),  # the same for the copies of a change
        "partial": pl.Boolean(),
    }
)

_SAME_COMMAND_MS = 1000
_SPAN = {"first": pl.min("time"), "last": pl.max("time")}
_INSTANT = {"first": pl.col("time"), "last": pl.col("time")}


def observations_in(tables: Tables) -> pl.DataFrame:
    return tables.scan(TABLE).collect()


def saw(*sorts: Seen) -> pl.Expr:
    return pl.col("seen").is_in([sort.value for sort in sorts])


def observe(
    identified: pl.DataFrame, collisions: pl.DataFrame, *more: pl.DataFrame
) -> pl.DataFrame:
    """`more` are other tables whose rows will be attributed, since merging mixes their ids."""
    events, carried = identified.lazy(), is_carried()
    active = [events.filter(~carried), *(each.lazy() for each in more)]
    spans = pl.concat(each.group_by("home", *WHO).agg(**_SPAN) for each in active)
    changes = events.filter(is_named(COMMAND)).with_columns(
        **_INSTANT, command=pl.struct("request_id", "command").hash()
    )
    parts = [
        _as(Seen.ACTIVITY, spans.group_by("home", *WHO).agg(pl.min("first"), pl.max("last"))),
        _as(Seen.COLLISIONS, tags_shown(collisions.lazy()).group_by(*_TAG_SPAN).agg(**_SPAN)),
        _as(Seen.CHANGE, changes),
    ]
    if identified.select(carried.any()).item():
        parts += _carried(events.filter(carried))
    return pl.concat(pl.collect_all(parts, engine="in-memory"))


_TAG_SPAN = ("home", *WHO, "setting", "value")


def tags_shown(collisions: pl.LazyFrame) -> pl.LazyFrame:
    """A copy without candidates has no tag either, so it shows none."""
    return collisions.filter(pl.col("candidate_details").is_not_null()).select(
        "home",
        *WHO,
        "time",
        setting=pl.lit(EXPERIMENT),
        value=pl.col("tag").fill_null(UNTAGGED),
    )


def as_observations(tags: pl.LazyFrame) -> pl.LazyFrame:
    """One for each row of `tags_shown`."""
    return _as(Seen.COLLISIONS, tags.with_columns(**_INSTANT))


def _carried(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    rows, off = rows.with_columns(**_INSTANT).drop("command"), pl.col("switched_off")
    switches = (
        rows.filter(off != "")
        .with_columns(off.str.split(" "))
        .explode("switched_off")
        .with_columns(
            setting=pl.when(off == EMIT).then(pl.lit(EMIT)).otherwise(pl.lit(DETECT)),
            point=pl.when(off != EMIT).then(off),
            value=pl.lit(OFF),
        )
    )
    tags = rows.drop_nulls("tag").with_columns(setting=pl.lit(EXPERIMENT), value="tag")
    return [
        _as(Seen.CARRIED, rows.with_columns(last="last_seen")),
        *(_as(Seen.CARRIED_SETTING, each) for each in (tags, switches)),
    ]


def _as(seen: Seen, rows: pl.LazyFrame) -> pl.LazyFrame:
    present = rows.collect_schema()
    return rows.select(
        (pl.col(name) if name in present else pl.lit(seen.value if name == "seen" else None))
        .cast(dtype)
        .alias(name)
        for name, dtype in OBSERVATIONS.items()
    )


def in_effect(observations: pl.DataFrame) -> pl.DataFrame:
    """Less each partial copy of a command that a whole copy overrules."""
    partial = observations["partial"].fill_null(False)
    if not partial.any():
        return observations
    whole = observations.filter(~partial, saw(Seen.CHANGE)).select(
        "user", "command", "first", overruled=True
    )
    by = ["user", "command"]
    standing = (
        observations.filter(partial)
        .with_columns(sender=pl.struct(by).hash())
        .sort("first")
        .join_asof(
            whole.select("first", "overruled", sender=pl.struct(by).hash()).sort("first"),
            on="first",
            by="sender",
            strategy="nearest",
            tolerance=_SAME_COMMAND_MS,
            check_sortedness=False,
        )
        .filter(pl.col("overruled").is_null())
    )
    return pl.concat([observations.filter(~partial), standing.select(observations.columns)])
