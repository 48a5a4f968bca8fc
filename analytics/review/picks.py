"""The picks that are held against first-match's: those that were made, or would be."""

from dataclasses import dataclass, replace

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.names import at_point
from analytics.routes import action_of, schema_of
from analytics.typeagent.collisions.replay import Replayable, decode_candidates, replay
from formats.routing import full_name
from formats.typeagent.vocabulary import STATIC, TYPEAGENT

CONTEXT_WEIGHT = "context-weight"

_REPLAYED_ON = ("producer", "kind", "replayed_on")
_REPLAY = ("chosen_schema", "chosen_action", "first_schema", "first_action")


@dataclass(frozen=True)
class Selection:
    experiment: str | None = None  # None pools them all
    strategy: Replayable | None = None  # None takes the picks that were made
    priority: tuple[str, ...] = ()
    kind: str | None = None
    since: int | None = None
    until: int | None = None

    def replaying(self, strategy: Replayable | None, priority: tuple[str, ...]) -> "Selection":
        """An order alone means the `priority` strategy."""
        strategy = strategy or ("priority" if priority else None)
        return replace(self, strategy=strategy, priority=priority)


def as_events(routes: pl.LazyFrame) -> pl.LazyFrame:
    """With each pick in two columns, and the candidates as JSON."""
    listed = pl.struct("candidates", "scores", "candidate_details").map_batches(_as_json, pl.String)
    picks = {
        f"{pick}_{part}": split(pl.col(pick))
        for pick in ("chosen", "first_match")
        for part, split in (("schema", schema_of), ("action", action_of))
    }
    return routes.with_columns(
        **picks,
        event_id="id",
        kind="point",
        request="text",
        candidates=listed,
    ).with_columns(diverged=diverged())


def _as_json(lists: pl.Series) -> pl.Series:
    name = pl.col("candidates")
    parts = pl.struct(schemaName=schema_of(name), actionName=action_of(name), score="scores")
    rows = lists.struct.unnest().with_row_index()
    made = (
        rows.filter(pl.col("candidate_details").is_null(), name.is_not_null())
        .explode("candidates", "scores")
        .group_by("index")
        .agg(made=parts.struct.json_encode())
        .with_columns(made="[" + pl.col("made").list.join(",") + "]")
    )
    joined = rows.join(made, "index", "left", maintain_order="left")
    return joined["candidate_details"].fill_null(joined["made"])


def without_scores() -> pl.Expr:
    return pl.col("candidates").str.replace_all(r',"score":[^,}]+', "")


def diverged() -> pl.Expr:
    return (pl.col("chosen_schema") != pl.col("first_match_schema")) | (
        pl.col("chosen_action") != pl.col("first_match_action")
    )


def selected_events(facts: Facts, selection: Selection) -> pl.LazyFrame:
    """As they were recorded. Raises `NotFound` for an unknown experiment or point."""
    own = facts.of(selection.experiment and facts.known(selection.experiment))
    events = own.between(selection.since, selection.until).collisions
    return as_events(events.filter(at_point(facts, selection.kind)))


def picked_events(facts: Facts, selection: Selection) -> pl.LazyFrame:
    """With `chosen` and `diverged` as the selection's strategy would have had them."""
    events = selected_events(facts, selection)
    if selection.strategy is None:
        return events
    return replayed(events, selection.strategy, selection.priority)


def is_context_weight() -> pl.Expr:
    """It runs before the strategy under test, whichever that is."""
    return pl.col("strategy") == CONTEXT_WEIGHT


def has_choice() -> pl.Expr:
    return ~is_context_weight() & (pl.col("kind") != STATIC) & (pl.col("candidates") != "[]")


def replayed(events: pl.LazyFrame, strategy: Replayable, order: tuple[str, ...]) -> pl.LazyFrame:
    """Each event as though the strategy had picked. `chosen` is null where it cannot be told."""
    reads_scores = (pl.col("producer") != TYPEAGENT) & (strategy == "score-rank")
    # Candidate lists repeat a great deal, the more so without scores, and each is replayed once.
    candidates = pl.when(reads_scores).then("candidates").otherwise(without_scores())
    events = events.with_columns(replayed_on=pl.when(has_choice()).then(candidates))
    picks = []
    for key in events.select(_REPLAYED_ON).drop_nulls().unique().collect().iter_rows():
        producer, kind, text = key
        listed = decode_candidates(text)
        if pick := replay(strategy, producer, kind, listed, order):
            picks.append((*key, *pick, listed[0].schema_name, listed[0].action_name))
    schema = dict.fromkeys((*_REPLAYED_ON, *_REPLAY), pl.String)
    return (
        events.drop("chosen_schema", "chosen_action")
        .join(pl.LazyFrame(picks, schema, orient="row"), on=_REPLAYED_ON, how="left")
        .with_columns(
            first_match_schema=pl.coalesce("first_match_schema", "first_schema"),
            first_match_action=pl.coalesce("first_match_action", "first_action"),
        )
        .with_columns(diverged=diverged())
        .drop("replayed_on", "first_schema", "first_action")
    )


def request_of() -> pl.Expr:
    """What tells one request from another. An event without a requestId is its own."""
    return pl.when(pl.col("request_id").is_null()).then("event_id").otherwise("request_key")


def last_picks(events: pl.LazyFrame) -> pl.LazyFrame:
    """One event for each request and point: its last pick, if first-match's is known too."""
    return (
        events.filter(~is_context_weight(), pl.col("chosen_schema").is_not_null())
        .with_columns(request_number=request_of())
        .sort("time", "event_id")
        .unique(["request_number", "kind"], keep="last")
        .drop_nulls("diverged")
    )


def name_of(pick: str) -> pl.Expr:
    """`full_name` of the `chosen` or the `first_match` columns."""
    schema, action = pl.col(f"{pick}_schema"), pl.col(f"{pick}_action")
    return (
        pl.when(action == "").then(schema).otherwise(pl.concat_str(schema, action, separator="."))
    )


def names_in(candidates: str) -> list[str]:
    return [full_name(each.schema_name, each.action_name) for each in decode_candidates(candidates)]
