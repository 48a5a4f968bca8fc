"""Which conversation each launch of an assistant belongs to. Settings are a conversation's own.

A *stream* is one person's session. Its activations are one conversation while they follow each
other, since settings outlive a restart, and separate ones where they overlap in time.
"""

from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator
from itertools import count

import polars as pl

from analytics.facts.people import People
from analytics.typeagent.observations import Seen, saw
from analytics.typeagent.people import links_in


def sender() -> pl.Expr:
    """A hash of all that decides a row's conversation."""
    untraced = pl.when(pl.col("user").is_null()).then("uploader")
    return pl.struct("user", untraced, "session", "activation").hash().alias("sender")


def with_conversations(observations: pl.DataFrame) -> pl.DataFrame:
    """Adds `sender`, `stream` and `conversation`."""
    person = People(links_in(observations)).person()
    rows = observations.with_columns(
        sender(), stream=pl.struct(person, "session").hash().rank("dense")
    )
    began = pl.when(saw(Seen.ACTIVITY)).then("first").min()
    carried_at = pl.when(saw(Seen.CARRIED)).then("first").min()
    # What retention carried was all under way at once, or it would have been one conversation.
    start = pl.when(carried_at.is_null() | (began < carried_at)).then(began).otherwise(0)
    activations = (
        rows.filter(saw(Seen.ACTIVITY, Seen.CARRIED))
        .drop_nulls("activation")
        .group_by("stream", "activation")
        .agg(start=start, end=pl.max("last"))
        .sort("stream", "start", "end", "activation")
    )
    places = _places(activations.select("stream", "start", "end").iter_rows())
    placed = activations.select("stream", "activation", place=pl.Series(places, dtype=pl.UInt32))
    # A row that names no activation is taken to be of its stream's first conversation.
    conversation = pl.col("stream").cast(pl.UInt64) * 2**32 + pl.col("place").fill_null(0)
    return (
        rows.join(placed, on=["stream", "activation"], how="left")
        .with_columns(conversation=conversation)
        .drop("place")
    )


def _places(activations: Iterable[tuple[int, int, int]]) -> Iterator[int]:
    """Each goes on with the conversation that ended last before it, or else begins the next."""
    current, fresh = None, count()
    ends: list[tuple[int, int]] = []
    for stream, start, end in activations:
        if stream != current:
            current, fresh, ends = stream, count(), []
        ended = bisect_right(ends, start, key=lambda each: each[0])
        place = ends.pop(ended - 1)[1] if ended else next(fresh)
        insort(ends, (end, place))
        yield place
