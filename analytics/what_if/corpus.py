"""Real colliding requests, in the shape that TypeAgent's `@collision corpus probe` reads."""

from collections import defaultdict
from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.events import Action
from analytics.review.labels import Labels
from analytics.review.picks import Selection, selected_events
from analytics.what_if.implicit_labels import implicit_labels
from formats.result import Result
from formats.routing import split_name
from formats.times import to_datetime
from formats.typeagent.scans import REAL_REQUEST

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
    facts: Facts, selection: Selection, labels: Labels, limit: int = DEFAULT_PHRASES
) -> Corpus:
    """Each phrase once: the labelled first, then those that users confirmed, then the frequent."""
    events = selected_events(facts, selection).drop_nulls("phrase")
    rows = (
        pl.concat([_by_labels(labels), _by_ratings(facts, events)])
        .unique("phrase", keep="first", maintain_order=True)
        .drop_nulls("schema")  # labelled `none` or `unclear`, so no action is to be expected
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
        events.group_by("phrase", text=pl.col("request").str.strip_chars())
        .agg(pl.max("time"), events=pl.len())
        .sort("events", "text", descending=[True, False])
        .group_by("phrase")
        .agg(pl.first("text"), pl.max("time"), pl.sum("events"))
    )


def _by_labels(labels: Labels) -> pl.LazyFrame:
    rows = [
        (phrase, *(split_name(label.action) if label.key else (None, None)))
        for phrase, label in labels.standing.items()
    ]
    named = pl.LazyFrame(rows, dict.fromkeys(_EXPECTED, pl.String), orient="row")
    return named.with_columns(labelled=True, confirmed=True)


def _by_ratings(facts: Facts, events: pl.LazyFrame) -> pl.LazyFrame:
    """The actions of each phrase, the likeliest first: one that users confirmed, or most picked."""
    liked, refused, picks = pl.col("liked"), pl.col("refused"), pl.col("picks")
    against = (refused + liked.sum().over("phrase") - liked).cast(pl.Int64)
    is_refuted = _is_clear(refused, liked) | (2 * refused > picks + liked)
    return (
        events.with_columns(
            schema=pl.coalesce("chosen_schema", "first_match_schema"),
            action=pl.coalesce("chosen_action", "first_match_action"),
        )
        .drop_nulls("schema")
        .join(implicit_labels(facts, events), on="event_id", how="left")
        .group_by(_EXPECTED)
        .agg(
            picks=pl.col("chosen_schema").count(),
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
