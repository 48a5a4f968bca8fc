"""Real colliding requests, in the shape that TypeAgent's `@collision corpus probe` reads."""

from collections import defaultdict
from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.events import Action
from analytics.figures.names import at_point
from analytics.review.labels import Labels
from analytics.routes import action_of, misrouted, schema_of
from formats.result import Result
from formats.routing import split_name
from formats.times import to_datetime
from formats.typeagent.scans import REAL_REQUEST
from formats.typeagent.vocabulary import CLARIFY_STRATEGIES

DEFAULT_PHRASES, MOST_PHRASES = 1000, 100_000

_EXPECTED = ("phrase", "schema", "action")


class Source(Result):
    model: str
    style: str = Field(
        description="`confirmed` by a label or by several users' ratings, else `unconfirmed`"
    )


class Phrase(Result):
    text: str
    sources: list[Source]
    labelled: bool = Field(description="A reviewer said that it means this action")


class CorpusAction(Action):
    phrases: list[Phrase]


class Corpus(Result):
    scanned_at: datetime | None = Field(description="The time of its newest request")
    models: list[str]
    sampled_schemas: list[str]
    action_count: int
    actions: list[CorpusAction]


def corpus_of(
    facts: Facts,
    labels: Labels,
    experiment: str | None = None,
    kind: str | None = None,
    since: int | None = None,
    until: int | None = None,
    limit: int = DEFAULT_PHRASES,
) -> Corpus:
    """Each phrase once: the labelled first, then those that users confirmed, then the frequent."""
    own = facts.of(experiment and facts.known(experiment)).between(since, until)
    events = own.collisions.filter(at_point(facts, kind)).drop_nulls("phrase")
    rows = (
        pl.concat([_by_labels(labels), _by_ratings(events)])
        .unique("phrase", keep="first", maintain_order=True)
        .drop_nulls("schema")  # its label names no action
        .join(_phrases(events), on="phrase")
        .sort("labelled", "confirmed", "events", "phrase", descending=[True, True, True, False])
        .head(limit)
        .collect()
    )
    phrases = defaultdict(list)
    for row in rows.iter_rows(named=True):
        source = Source(
            model=REAL_REQUEST, style="confirmed" if row["confirmed"] else "unconfirmed"
        )
        phrase = Phrase(text=row["text"], sources=[source], labelled=row["labelled"])
        phrases[row["schema"], row["action"]].append(phrase)
    return Corpus(
        scanned_at=to_datetime(max(rows["time"])) if phrases else None,
        models=[REAL_REQUEST],
        sampled_schemas=sorted({schema for schema, _ in phrases}),
        action_count=len(phrases),
        actions=[
            CorpusAction(schema_name=schema, action_name=action, phrases=phrases[schema, action])
            for schema, action in sorted(phrases, key=lambda n: (not phrases[n][0].labelled, n))
        ],
    )


def _phrases(events: pl.LazyFrame) -> pl.LazyFrame:
    """Each in the spelling that was typed most."""
    return (
        events.group_by("phrase", text=pl.col("text").str.strip_chars())
        .agg(pl.max("time"), events=pl.len())
        .sort("events", "text", descending=[True, False])
        .group_by("phrase")
        .agg(pl.first("text"), pl.max("time"), pl.sum("events"))
    )


def _by_labels(labels: Labels) -> pl.LazyFrame:
    rows = [
        (phrase, *(split_name(label.action) if label.kind == "action" else (None, None)))
        for phrase, label in labels.standing.items()
    ]
    named = pl.LazyFrame(rows, dict.fromkeys(_EXPECTED, pl.String), orient="row")
    return named.with_columns(labelled=True, confirmed=True)


def _by_ratings(events: pl.LazyFrame) -> pl.LazyFrame:
    """The actions of each phrase, the likeliest first: one that users confirmed, or most picked."""
    liked, refused, picks = pl.col("liked"), pl.col("refused"), pl.col("picks")
    against = (refused + liked.sum().over("phrase") - liked).cast(pl.Int64)
    is_refuted = _is_clear(refused, liked) | (2 * refused > picks + liked)
    chosen = pl.col("chosen").replace("", None)
    pick, is_own_pick = (
        pl.coalesce(chosen, "first_match"),
        pl.col("strategy").is_in(CLARIFY_STRATEGIES),
    )
    said = (
        pl.when(misrouted()).then(False).when((pl.col("rating") == "up") | is_own_pick).then(True)
    )
    return (
        events.with_columns(
            schema=schema_of(pick),
            action=action_of(pick),
            # A request can collide more than once, and a rating is about its last pick.
            wanted=pl.when(pl.col("final") & chosen.is_not_null()).then(said),
        )
        .drop_nulls("schema")
        .group_by(_EXPECTED)
        .agg(
            picks=chosen.count(),
            events=pl.len(),
            liked=pl.sum("wanted"),
            refused=(~pl.col("wanted")).sum(),
        )
        .with_columns(labelled=False, confirmed=_is_clear(liked, against))
        .filter(~is_refuted)
        .sort("confirmed", "picks", "events", *_EXPECTED, descending=[True] * 3 + [False] * 3)
        .select(*_EXPECTED, "labelled", "confirmed")
    )


def _is_clear(ratings: pl.Expr, others: pl.Expr) -> pl.Expr:
    """One or two ratings can be slips, so it takes three, and three to one."""
    return (ratings >= 3) & (ratings >= 3 * others)
