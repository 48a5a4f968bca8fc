"""Which route an outcome belongs to, and what a route's outcomes come to.

No result here depends on the order of the rows.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analytics.routes import ENDING, MATCH, ROUTES
from formats.times import DAY_MS, HOUR_MS

SKEW_MS = 60_000  # by which an outcome's clock may be behind its route's
NEAR_MS = DAY_MS  # older routes are looked at only for an outcome that fits none of these

# What is read of a route.
KEYS = ("request_id", "user", "session", "uploader", "time", "request_key", "home")

# Where ids are counters, very many routes share one. Only these places around an outcome count.
_NEIGHBOURS = range(-2, 3)
_OPTIONAL = ("user", "session")
_gap = pl.col("time_routed") - pl.col("time")


def can_have_outcomes() -> pl.Expr:
    return pl.col("final") & ~pl.col("shadow") & pl.col("request_id").is_not_null()


def match(outcomes: pl.DataFrame, routes: pl.DataFrame, *, far: bool) -> pl.DataFrame:
    """`id` and `MATCH`, for each outcome that fits some route."""
    found = pl.Schema({"id": pl.UInt64, **MATCH}).to_frame()
    if outcomes.is_empty() or routes.is_empty():
        return found
    pairs = pl.concat(_pairs(_hashed(outcomes, "id"), _hashed(routes, "request_key", "home")))
    pairs = pairs.filter(_gap <= SKEW_MS, far | (_gap >= -NEAR_MS))
    contested = pairs["id"].is_duplicated()
    settled = [pairs.filter(~contested).with_columns(ambiguous=False)]
    if contested.any():
        settled.append(_best(pairs.filter(contested)))
    own = ~pl.col("ambiguous")
    return pl.concat(settled).select(
        "id",
        request_key=pl.when(own).then("request_key"),
        routed_home=pl.when(own).then("home"),
        ambiguous="ambiguous",
        far=pl.lit(far),
    )


def _hashed(rows: pl.DataFrame, *more: str) -> pl.DataFrame:
    ids = pl.col("request_id", "uploader", *_OPTIONAL)
    return rows.select(pl.when(ids.is_not_null()).then(ids.hash()), "time", *more)


def _pairs(outcomes: pl.DataFrame, routes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each outcome beside the routes that agree with it on whichever ids both have."""
    kinds_of_route = _by_ids_given(routes)
    for own_ids, own in _by_ids_given(outcomes):
        for their_ids, theirs in kinds_of_route:
            shared = [name for name in own_ids if name in their_ids]
            yield from _neighbours(own, theirs, ["request_id", *shared])
            if "user" not in shared and theirs["uploader"].n_unique() > 1:
                yield from _neighbours(own, theirs, ["request_id", "uploader", *shared])


def _by_ids_given(rows: pl.DataFrame) -> list[tuple[list[str], pl.DataFrame]]:
    kinds = rows.group_by(pl.col(_OPTIONAL).is_null().name.prefix("no_"))
    return [([name for name in _OPTIONAL if not own[name].has_nulls()], own) for _, own in kinds]


def _neighbours(
    outcomes: pl.DataFrame, routes: pl.DataFrame, on: Sequence[str]
) -> Iterator[pl.DataFrame]:
    key = pl.struct(on).hash().alias("key")
    routes = routes.with_columns(key).sort("key", "time", "request_key")
    outcomes = outcomes.with_columns(key)
    # Each outcome's place is that of the last route which sorts before it.
    both = [routes.select("key", "time"), outcomes.select("key", "time").with_row_index("row")]
    places = (
        pl.concat(both, how="diagonal")
        .sort("key", "time", "row")
        .select("row", place=pl.col("row").is_null().cum_sum().cast(pl.Int64) - 1)
        .drop_nulls("row")
    )
    keys = outcomes["key"].gather(places["row"])
    for step in _NEIGHBOURS:
        place = places["place"] + step
        inside = place.is_between(0, len(routes) - 1)
        fits = inside & (routes["key"].gather(place.clip(0, len(routes) - 1)) == keys)
        theirs = routes[place.filter(fits)].select(
            "request_key", "home", pl.col("time", "user", "uploader").name.suffix("_routed")
        )
        yield outcomes[places["row"].filter(fits)].hstack(theirs)


def _best(pairs: pl.DataFrame) -> pl.DataFrame:
    """Of each outcome's several routes. First whose they are is settled, and then which."""
    person = pl.coalesce("user_routed", "uploader_routed")
    same_user = pl.col("user") == pl.col("user_routed")
    same_uploader = pl.col("uploader").eq_missing(pl.col("uploader_routed"))
    tie = (same_user.fill_null(False).cast(pl.Int8) * 2 + same_uploader).max().over("id", person)
    recent = _gap >= -HOUR_MS
    return (
        pairs.with_columns(tie=tie)
        .filter(pl.col("tie") == pl.max("tie").over("id"))
        .filter(recent | ~recent.any().over("id"))
        .with_columns(ambiguous=person.n_unique().over("id") > 1)
        .sort(_gap > 0, _gap.abs(), "request_key")
        .unique("id", keep="first")
        .drop("tie")
    )


def with_endings(routes: pl.LazyFrame, outcomes: pl.LazyFrame) -> pl.LazyFrame:
    """The routes with `ENDING` as these outcomes have it."""
    time = pl.col("time")
    ends = outcomes.group_by("request_key").agg(
        success=pl.min("success"),
        cancelled=pl.any("cancelled"),
        ended_at=pl.when("ended").then(time).min(),
        settled_at=time.max(),
    )
    ratings = (
        outcomes.filter("rated")
        .sort("time", "rating", "category")
        .unique("request_key", keep="last")
        .select("request_key", "rating", "category")
    )
    return (
        routes.drop(ENDING)
        .join(ends, on="request_key", how="left", maintain_order="left")
        .join(ratings, on="request_key", how="left", maintain_order="left")
        .with_columns(
            settled_at=pl.max_horizontal("settled_at", "resolved_at", "looped_at"),
            failed=pl.when(~pl.col("cancelled")).then(~pl.col("success")),
            duration_ms=pl.when("received").then((pl.col("ended_at") - time).clip(0)),
        )
        .select(ROUTES.names())
    )
