"""TypeAgent's requests and collisions as routes, and what became of them as outcomes."""

import polars as pl

from analytics.routes import WRONG_ACTION
from analytics.typeagent.candidates import candidate_columns
from analytics.typeagent.reading import is_named
from formats.routing import UNTAGGED
from formats.typeagent.vocabulary import (
    ACTED,
    CLARIFY_STRATEGIES,
    COMPLETED,
    CONTEXT_WEIGHT,
    FEEDBACK,
    STATIC,
)

_REQUEST, _PASS = "request_key", "pass"  # a pass is a request's collisions at one point
_is_full = pl.col("candidate_details").is_not_null()
_clarifies = pl.col("strategy").is_in(CLARIFY_STRATEGIES)


def in_order(collisions: pl.DataFrame) -> pl.DataFrame:
    """So that "first" is the same however they arrived, and so is a sum of floats."""
    key = pl.coalesce(_REQUEST, "id")  # a collision outside any request stands for one
    return collisions.with_columns(key, pl.struct(key, "point").hash().alias(_PASS)).sort(
        "time", "id"
    )


def requests_of(
    events: pl.DataFrame, received: pl.DataFrame, collisions: pl.DataFrame
) -> pl.DataFrame:
    """One row for each request that was received or that collided, before it is attributed."""
    firsts = (
        collisions.lazy()
        .filter(pl.col("point") != STATIC)
        .unique(_REQUEST, keep="first")
        .select(received.columns)
        .join(received.lazy(), on=_REQUEST, how="anti")
    )
    # A copy without candidates cannot say what the tag was. A full one without says there was none.
    tags = (
        collisions.lazy()
        .filter(_is_full)
        .group_by(_REQUEST)
        .agg(own_tag=pl.col("tag").first(ignore_nulls=True).fill_null(UNTAGGED))
    )
    ratable = events.filter("sees_ratings").select(pl.coalesce(_REQUEST, "id")).to_series()
    return (
        pl.concat(
            [received.lazy().with_columns(received=True), firsts.with_columns(received=False)]
        )
        .join(tags, on=_REQUEST, how="left")
        .with_columns(ratable=pl.col(_REQUEST).is_in(ratable.implode()))
        .collect(engine="in-memory")
    )


def routes_of(
    events: pl.DataFrame, requests: pl.DataFrame, collisions: pl.DataFrame
) -> pl.DataFrame:
    """From attributed requests, and collisions that are `in_order`."""
    collisions = collisions.hstack(candidate_columns(collisions["candidate_details"]))
    passes = _passes(events, collisions)
    request = requests.lazy().select(
        _REQUEST, "received", "ratable", "switched_off", began="time", experiment="tag"
    )
    phrase = pl.col("phrase")
    collided = (
        collisions.lazy()
        .join(passes.lazy(), on=_PASS, how="left")
        .join(request, on=_REQUEST, how="left")
        .with_columns(
            pl.col("received", "ratable").fill_null(False),
            pl.col("switched_off").fill_null(""),
            pl.col("rounds").fill_null(0),
            time=pl.coalesce("began", "time"),
            picked_at="time",
            picked_in="tag",
            experiment=pl.coalesce("experiment", "tag"),
            phrase=pl.coalesce(phrase, "any_phrase"),
            final=(pl.col("id") == pl.col("final_id")).fill_null(False),
            collided=True,
        )
    )
    quiet = (
        requests.lazy()
        .join(passes.lazy(), on=_REQUEST, how="anti")
        .with_columns(
            id=_REQUEST,
            experiment="tag",
            picked_at="time",
            picked_in="tag",
            final=True,
            collided=False,
            rounds=pl.lit(0, pl.UInt32),
        )
    )
    routes = pl.concat(pl.collect_all([collided, quiet], engine="in-memory"), how="diagonal")
    return routes.with_columns(states_first_match=pl.col("first_match").is_not_null())


def _passes(events: pl.DataFrame, collisions: pl.DataFrame) -> pl.DataFrame:
    own = collisions.lazy().filter(pl.col("point") != STATIC)
    is_pick = pl.col("chosen").is_not_null() & (pl.col("strategy") != CONTEXT_WEIGHT)
    passes = (
        own.with_columns(pick_id=pl.when(is_pick).then("id"))
        .group_by(_PASS)
        .agg(
            pl.first(_REQUEST),
            last_pick=pl.col("pick_id").last(ignore_nulls=True),
            last_id=pl.last("id"),
            at=pl.first("point"),
            any_phrase=pl.col("phrase").first(ignore_nulls=True),
            summed=pl.sum("elapsed_ms"),
            timed=pl.count("elapsed_ms"),
        )
        .collect(engine="in-memory")
    )
    several = passes.filter(pl.col(_REQUEST).is_duplicated())
    points = several.group_by(_REQUEST).agg(points=pl.col("at").sort())
    return (
        passes.join(points, on=_REQUEST, how="left")
        .join(_rounds(events, collisions.filter(_clarifies)), on=_PASS, how="left")
        .with_columns(
            final_id=pl.coalesce("last_pick", "last_id"),
            delay_ms=pl.when(pl.col("timed") > 0).then("summed"),
        )
        .drop("last_pick", "last_id", "at", "summed", "timed")
    )


def _rounds(events: pl.DataFrame, clarifying: pl.DataFrame) -> pl.DataFrame:
    # A copy without candidates never has a pick, so alone it cannot tell a round from an answer.
    is_round = _is_full & pl.col("chosen").is_null()
    asked_about = pl.col("candidates").list.unique().list.sort().list.join("\n")
    acted = events.filter("acted").group_by(_REQUEST).agg(acted_at=pl.max("time"))
    answered_at = pl.max_horizontal("acted_at", "picked_at")
    return (
        clarifying.with_columns(asked=pl.when(is_round).then(asked_about))
        .with_columns(again=is_round & ~pl.struct(_PASS, "asked").is_first_distinct())
        .group_by(_PASS, _REQUEST)
        .agg(
            rounds=pl.count("asked"),
            looped_at=pl.when("again").then("time").min(),
            asked_at=pl.when(is_round).then("time").max(),
            picked_at=pl.when(pl.col("chosen").is_not_null()).then("time").max(),
        )
        .join(acted, on=_REQUEST, how="left")
        .select(
            _PASS,
            "rounds",
            "looped_at",
            resolved_at=pl.when(answered_at >= pl.col("asked_at")).then(answered_at),
        )
    )


def outcomes_of(events: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
    """Commands end too, and are left out."""
    commands = events.filter(~pl.col("of_request"))[_REQUEST]
    rating, of_feedback = pl.col("rating"), is_named(FEEDBACK)
    wrong_agent = (rating == "down") & (pl.col("category") == "wrong-agent")
    key = pl.col(_REQUEST)
    said = ("time", "request_id", "user", "session", "success", "cancelled", "rating", "category")
    return (
        events.lazy()
        .filter(is_named(COMPLETED, ACTED, FEEDBACK), key.is_not_null())
        .filter(key.is_in(requests[_REQUEST].implode()) | ~key.is_in(commands.implode()))
        .with_columns(
            pl.col("cancelled").fill_null(False),
            rating=pl.when(wrong_agent).then(pl.lit(WRONG_ACTION)).otherwise(rating),
            # A rating can be given in a later session.
            session=pl.when(pl.col("user").is_null()).then("session"),
            ended=is_named(COMPLETED),
            # An OTel copy has no rating, which must not be taken for a rating that was cleared.
            rated=of_feedback & (pl.col("sees_ratings") | rating.is_not_null()),
        )
        .filter(~of_feedback | pl.col("rated"))
        .select(*said, "ended", "rated", "uploader", "home")
        .with_columns(id=pl.struct(pl.exclude("home")).hash())
        .unique("id")
        .collect(engine="in-memory")
    )
