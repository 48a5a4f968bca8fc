"""Which experiment a request belongs to, and what was switched off at the time.

A request gets the settings that its conversation had just then, from a small table of intervals
that follows from the setting observations.
"""

from collections.abc import Callable, Collection

import polars as pl

from analytics.typeagent.conversations import sender, with_conversations
from analytics.typeagent.observations import (
    OBSERVATIONS,
    Seen,
    as_observations,
    in_effect,
    saw,
    tags_shown,
)
from formats.routing import UNTAGGED
from formats.typeagent.vocabulary import DETECT, EMIT, EXPERIMENT, ON

CollisionsOf = Callable[[Collection[int]], pl.DataFrame]  # of these days

_CONVERSATION = "conversation"
_SETTINGS = ("tag", "switched_off")
_conversation, _value = pl.col(_CONVERSATION), pl.col("value")
_of_tag = pl.col("setting") == EXPERIMENT


class Attribution:
    def __init__(self, observations: pl.DataFrame) -> None:
        self.observations = with_conversations(in_effect(observations))
        self._activity = self.observations.filter(saw(Seen.ACTIVITY))
        self.tag_changes = _tag_changes(self.observations)
        # Each conversation's settings, from a row's time until the conversation's next row.
        self.intervals = (
            pl.concat([self.tag_changes, _switches(self.observations)], how="diagonal")
            .drop("known")
            .sort(_CONVERSATION, "time", maintain_order=True)
            .with_columns(pl.col(_SETTINGS).forward_fill().over(_CONVERSATION))
            .with_columns(pl.col("switched_off").fill_null(""))
            .unique([_CONVERSATION, "time"], keep="last", maintain_order=True)
            .filter(_differs(_CONVERSATION, *_SETTINGS))
        )

    def apply(self, requests: pl.DataFrame) -> pl.DataFrame:
        senders = self._activity.select("sender", _CONVERSATION).unique()
        return (
            requests.lazy()
            .with_columns(sender())
            .join(senders.lazy(), on="sender", how="left")
            .sort("time")
            .join_asof(self.intervals.lazy(), on="time", by=_CONVERSATION, check_sortedness=False)
            .with_columns(
                tag=pl.coalesce("own_tag", "tag", pl.lit(UNTAGGED)),
                switched_off=pl.col("switched_off").fill_null(""),
            )
            .collect(engine="in-memory")
        )

    def fingerprints(self) -> dict[int, int]:
        """By day. One changes when `apply` might give that day's requests others."""
        intervals = self.intervals.select(
            _CONVERSATION,
            "time",
            settings=pl.struct(_SETTINGS).hash(),
            # The difference of two of these stands for all the intervals that begin between them.
            history=(pl.struct("time", *_SETTINGS).hash() // 2**24).cum_sum(),
        )
        spans = self._activity.select("home", "sender", _CONVERSATION, "first", "last")
        for end in ("first", "last"):
            spans = spans.sort(end).join_asof(
                intervals,
                left_on=end,
                right_on="time",
                by=_CONVERSATION,
                suffix="_last",
                check_sortedness=False,
            )
        own = pl.struct("sender", "settings", pl.col("history_last") - pl.col("history")).hash()
        return dict(spans.group_by("home").agg((own // 2**24).sum()).iter_rows())


def untangled(
    observations: pl.DataFrame, attribution: Attribution, collisions_of: CollisionsOf
) -> pl.DataFrame | None:
    """Splits each span of collisions that another tag lies within. None where there is none.

    A span is only the first and last collision with a tag, so this goes back to the collisions.
    """
    tags = attribution.observations.filter(_of_tag).sort(_CONVERSATION, "first")
    reached = pl.col("last").cum_max().shift().over(_CONVERSATION)
    overlap = (pl.col("first") > reached).fill_null(True).cum_sum()
    tangled = (
        tags.with_columns(overlap=overlap)
        .filter(_value.n_unique().over("overlap") > 1, pl.col("first") < pl.col("last"))
        .select("home", "sender", _CONVERSATION)
        .unique()
    )
    if tangled.is_empty():
        return None
    whose = ["home", "sender"]
    shown = as_observations(tags_shown(collisions_of(set(tangled["home"])).lazy()))
    instants = shown.with_columns(sender()).join(tangled.lazy(), on=whose).collect()

    def others(rows: pl.DataFrame) -> pl.DataFrame:
        spans = rows.filter(saw(Seen.COLLISIONS)).join(tangled, on=whose, how="anti")
        return pl.concat([rows.filter(~saw(Seen.COLLISIONS)), spans])

    spans = (
        pl.concat([instants.with_columns(split=True), others(tags)], how="diagonal")
        .sort(_CONVERSATION, "first", "seen", "value")
        .with_columns(run=_differs(_CONVERSATION, "value").cum_sum())
        .filter("split")
        .group_by("run", pl.exclude("run", "first", "last"))
        .agg(pl.min("first"), pl.max("last"))
    )
    kept = others(observations.with_columns(sender()))
    return pl.concat(each.select(OBSERVATIONS.names()) for each in (kept, spans))


def _differs(*columns: str) -> pl.Expr:
    """From the row before."""
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)


def _tag_changes(observations: pl.DataFrame) -> pl.DataFrame:
    shown = observations.lazy().filter(_of_tag)
    starts = observations.lazy().select(_CONVERSATION).unique()
    markers = pl.concat(
        [
            starts.with_columns(time=pl.lit(0, pl.Int64)),
            *(shown.select(_CONVERSATION, "seen", "value", time=end) for end in ("first", "last")),
        ],
        how="diagonal",
    ).sort(_CONVERSATION, "time", "seen", "value")
    # Where the tag is unknown, at a conversation's start or after a partial copy of the command,
    # the next collision shows what it was, unless another command comes first.
    shows_it = (_conversation == _conversation.shift(-1)) & saw(Seen.COLLISIONS).shift(-1)
    tag = pl.coalesce(_value, pl.when(shows_it).then(_value.shift(-1)), pl.lit(UNTAGGED))
    return (
        markers.filter(_differs(_CONVERSATION, "time", "seen", "value"))
        .select(_CONVERSATION, "time", tag=tag, known=_value.is_not_null())
        .filter(_differs(_CONVERSATION, "tag", "known"))
        .collect(engine="in-memory")
    )


def _switches(observations: pl.DataFrame) -> pl.DataFrame:
    switches = (
        observations.filter(pl.col("setting").is_in([EMIT, DETECT]))
        .select(_CONVERSATION, "first", "seen", pl.coalesce("point", "setting"), _value == ON)
        .sort(pl.all())
    )
    off: dict[int, set[str]] = {}
    rows = []
    for conversation, time, _, switch, on in switches.iter_rows():
        now_off = off.setdefault(conversation, set())
        (now_off.discard if on else now_off.add)(switch)
        rows.append((conversation, time, " ".join(sorted(now_off))))
    schema = {_CONVERSATION: pl.UInt64, "time": pl.Int64, "switched_off": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")
