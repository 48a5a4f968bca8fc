"""Sets each request's old pick beside its new pick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from analytics.compare.results import LeftOut
from analytics.stats.rates import Rate

NO_ACTION = ""  # the pick of a router that did nothing. A pick that is not known is null

MEASURES = ("elapsed_ms", "cost", "tokens")

# What one router did: a row for each request. Only `pick` is needed.
SIDE = pl.Schema(
    {
        "id": pl.String(),
        "text": pl.String(),
        "phrase": pl.String(),  # null without text
        "user": pl.String(),  # the request's own
        "time": pl.Int64(),
        "day": pl.Int32(),
        "pick": pl.String(),
        "candidates": pl.List(pl.String),  # a reviewer's choices
        **dict.fromkeys(MEASURES, pl.Float64()),
    }
)
_OF_REQUEST = ("id", "text", "phrase", "user", "time", "day")

PAIRS = pl.Schema(
    {
        **{name: SIDE[name] for name in (*_OF_REQUEST, "candidates")},
        "old": pl.String(),
        "new": pl.String(),
        "lacking": pl.Boolean(),  # the new side has no such request, so it did nothing
        **{f"{side}_{name}": pl.Float64() for side in ("old", "new") for name in MEASURES},
    }
)


@dataclass(frozen=True)
class Side:
    name: str
    requests: pl.DataFrame  # SIDE
    is_whole: bool = True  # a file is, and so did nothing where it lacks a request. Traffic is not


@dataclass(frozen=True)
class Pairing:
    old: str
    new: str
    pairs: pl.DataFrame  # PAIRS
    left_out: LeftOut = field(default_factory=LeftOut)
    key: Callable[[str], str] = str.casefold  # the same for two names of one action
    divergence: Rate | None = None


def conformed(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """With nulls for the columns that it lacks."""
    return rows.select(
        (pl.col(name) if name in rows else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )


def pair(old: Side, new: Side) -> Pairing:
    """By id where the phrases agree, and the rest by phrase. The rows' order plays no part."""
    before, after = _with_text(old.requests, new.requests), _with_text(new.requests, old.requests)
    partners = _partners(before, after)
    # The phrases agree, so these need not be fetched.
    fetched = _filled_columns(after.drop("id", "text", "phrase")).select(pl.all().gather(partners))
    pairs = side_by_side(before, fetched)
    is_lacking, paired = partners.is_null(), partners.count()
    if new.is_whole and paired:
        did_nothing = pl.when(is_lacking).then(pl.lit(NO_ACTION)).otherwise("new")
        pairs = pairs.with_columns(new=did_nothing, lacking=is_lacking)
    else:
        pairs = pairs.filter(~is_lacking)
    left_out = LeftOut(only_old=len(before) - len(pairs), only_new=len(after) - paired)
    return Pairing(old.name, new.name, pairs, left_out)


def side_by_side(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """PAIRS of two sides that have the same requests in the same order."""
    old, new = _filled_columns(old), _filled_columns(new)
    rows = old.select(pl.all().name.prefix("old_")).hstack(new.select(pl.all().name.prefix("new_")))

    def present(*names: str) -> list[str]:
        return [name for name in names if name in rows]

    sources = {name: present(f"old_{name}", f"new_{name}") for name in _OF_REQUEST}
    # The new side's time tells when the comparison could first be made.
    sources |= {name: present(f"new_{name}", f"old_{name}") for name in ("time", "day")}
    either = {name: pl.coalesce(columns) for name, columns in sources.items() if columns}
    if lists := present("old_candidates", "new_candidates"):
        either["candidates"] = pl.concat_list(pl.col(name).fill_null([]) for name in lists)
    return conformed(rows.with_columns(old="old_pick", new="new_pick", **either), PAIRS)


def _filled_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Most files have few of a side's columns, and an empty one is free until it is worked on."""
    is_filled = rows.select(pl.all().count() > 0).row(0, named=True)
    return rows.select(name for name in rows.columns if is_filled[name] or name == "pick")


def _with_text(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """A row without text takes that of the other side's only row with its id."""
    if not rows["phrase"].null_count():
        return rows
    texts = other.filter(pl.col("id").is_unique()).select("id", "text", "phrase")
    found = rows.select("id").join(texts, on="id", how="left", maintain_order="left")
    return rows.with_columns(rows[name].fill_null(found[name]) for name in ("text", "phrase"))


def _partners(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """For each old row, the place of the new row that it pairs with, or null."""
    partners = pl.repeat(None, len(old), dtype=pl.UInt32, eager=True)
    before, after = old.with_row_index("row"), new.with_row_index("row")
    # Of rows that are alike, those with equal picks pair first.
    for keys in (["id", "phrase", "pick"], ["id", "phrase"], ["phrase", "pick"], ["phrase"]):
        able = [rows.drop_nulls("id") if "id" in keys else rows for rows in (before, after)]
        if any(rows.is_empty() for rows in able):
            continue
        found = _numbered(able[0], keys).join(_numbered(able[1], keys), on="key")
        partners.scatter(found["row"], found["row_right"])
        is_taken = pl.repeat(False, len(new), eager=True).scatter(found["row_right"], True)
        before = before.filter(partners.gather(before["row"]).is_null())
        after = after.filter(~is_taken.gather(after["row"]))
    return partners


def _numbered(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Each `row` with a `key` for these columns and for which of their repeats it is."""
    keyed = rows.select("row", key=rows.select(columns).hash_rows())
    if keyed["key"].n_unique() == len(keyed):
        return keyed
    order = _filled_columns(rows.select("pick", "time", "user"))
    ordered = keyed.hstack(order).sort("key", *order.columns)
    return ordered.select("row", key=pl.col("key") + repeat_number("key"))


def repeat_number(column: str) -> pl.Expr:
    """From 0, in a frame that is sorted by the column. Many times quicker than a window."""
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    is_first = pl.col(column).ne_missing(pl.col(column).shift()) | (place == 0)
    return place - pl.when(is_first).then(place).forward_fill()
