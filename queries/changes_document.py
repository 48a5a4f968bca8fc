"""Why a rate moved: the move in a sentence, and then who and what made it."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from analytics.changes.results import Changes, Move
from analytics.changes.wording import noise_text, points
from analytics.figures.groups import NO_PAIR, NO_PHRASE
from analytics.metrics.wording import capitalized
from analytics.stats.rates import Rate
from queries.document.model import (
    Block,
    Figure,
    Figures,
    Section,
    Sentence,
    Table,
    Text,
    aside,
    shortened,
    state,
    with_commands,
)
from queries.figures import UNKNOWN, minute, percent, rate_text, sample
from queries.links import Query, figure

MOVE_HEADINGS = (">Before", ">After", ">Points", "The move is")


def changes_blocks(changes: Changes, zone: tzinfo) -> Iterator[Block]:
    yield Sentence(
        with_commands(changes.explanation), "lead", "warn" if changes.is_clear else "plain"
    )
    start, since, until = (
        minute(time, zone) for time in (changes.before_since, changes.since, changes.until)
    )
    before = _share(changes.before, changes.events_before, changes.rated_before, with_sample=False)
    after = _share(changes.after, changes.events, changes.rated, with_sample=False)
    yield Figures(
        [
            Figure("Before", before, f"({sample(changes.before)}) from {start}"),
            Figure("After", after, f"({sample(changes.after)}) from {since} to {until}"),
        ]
    )
    if changes.difference is None or 0 in (changes.rated_before, changes.rated):
        return
    note = f"Each list adds up to {points(changes.difference)} points."
    for by, contributors in changes.contributors:
        rows = [
            (
                shortened(one.key, 80),
                points(one.contribution),
                _share(one.before, one.events_before),
                _share(one.after, one.events),
            )
            for one in contributors
        ]
        if any(one.key not in (NO_PAIR, NO_PHRASE) for one in contributors):
            table = Table([by.capitalize(), ">Points", ">Before", ">After"], rows)
            yield Section(f"By {by}", [table], note if by == "tester" else None)


def move_cells(move: Move) -> Sequence[Text]:
    """Under `MOVE_HEADINGS`."""
    is_known = move.difference is not None and 0 not in (move.rated_before, move.rated)
    return (
        _share(move.before, None, move.rated_before),
        _share(move.after, None, move.rated),
        points(move.difference or 0) if is_known else UNKNOWN,
        state(capitalized(noise_text(move)), "warn" if move.is_clear else "plain"),
    )


def _share(
    rate: Rate, query: Query | None, rated: int | None = None, *, with_sample: bool = True
) -> Text:
    if not rate.of or rated == 0:
        return UNKNOWN, aside("none was rated") if rate.of else None
    shown = figure(rate.hits, query, percent(rate.value), tip=rate_text(rate))
    return shown, aside(sample(rate)) if with_sample else None
