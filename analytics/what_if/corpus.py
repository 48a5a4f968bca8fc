"""Real colliding requests, in the shape that TypeAgent's `@collision corpus probe` reads."""

from collections import defaultdict
from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.collisions.points import at_point
from analytics.facts.tables import Facts
from analytics.figures.events import Action
from analytics.figures.summary import known_experiment
from analytics.what_if.implicit_labels import wishes_of
from formats.result import Result
from formats.times import to_datetime

DEFAULT_PHRASES, MOST_PHRASES = 1000, 100_000

MODEL = "real-request"


class Source(Result):
    model: str
    style: str = Field(
        description="`confirmed` where a user wanted this action, else `unconfirmed`"
    )


class Phrase(Result):
    text: str
    sources: list[Source]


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
    experiment: str | None = None,
    kind: str | None = None,
    since: int | None = None,
    until: int | None = None,
    limit: int = DEFAULT_PHRASES,
) -> Corpus:
    """Each text once: those that a user confirmed first, and then the most frequent."""
    own = facts.of(experiment and known_experiment(facts, experiment)).between(since, until)
    events = own.collisions.filter(at_point(facts, kind))
    rows = _phrases(facts, events).head(limit).collect()
    phrases = defaultdict(list)
    for row in rows.iter_rows(named=True):
        source = Source(model=MODEL, style="confirmed" if row["votes"] else "unconfirmed")
        phrases[row["schema"], row["action"]].append(Phrase(text=row["text"], sources=[source]))
    return Corpus(
        scanned_at=to_datetime(max(rows["time"])) if phrases else None,
        models=[MODEL],
        sampled_schemas=sorted({schema for schema, _ in phrases}),
        action_count=len(phrases),
        actions=[
            CorpusAction(schema_name=schema, action_name=action, phrases=phrases[schema, action])
            for schema, action in sorted(phrases)
        ],
    )


def _phrases(facts: Facts, events: pl.LazyFrame) -> pl.LazyFrame:
    """With the action that users most wanted, or else the one most often picked."""
    phrase = ["text", "schema", "action"]
    events = events.with_columns(
        text=pl.col("request").str.strip_chars(),
        schema=pl.coalesce("chosen_schema", "first_match_schema"),
        action=pl.coalesce("chosen_action", "first_match_action"),
    ).filter(pl.col("text") != "", pl.col("schema").is_not_null())
    vote = pl.when("wanted").then(1).otherwise(-1)
    votes = wishes_of(facts, events).group_by(phrase).agg(votes=vote.sum())
    return (
        events.group_by(phrase)
        .agg(pl.max("time"), picks=pl.col("chosen_schema").count(), events=pl.len())
        .join(votes, on=phrase, how="left")
        .with_columns(pl.col("votes").fill_null(0))
        .filter(pl.col("votes") >= 0)
        .sort("votes", "picks", "events", *phrase, descending=[True] * 3 + [False] * 3)
        .unique("text", keep="first", maintain_order=True)
    )
