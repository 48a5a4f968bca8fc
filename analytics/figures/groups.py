"""The groups that a figure is split into. Filters use the same expressions, so the two agree."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from analytics.routes import schema_of
from formats.phrases import phrase_of
from formats.routing import NOTHING

By = Literal["point", "day", "tester", "pair", "action", "strategy", "classifier"]

# A phrase has no capital letter, so none can be mistaken for these.
NO_PAIR, NO_PHRASE = "(No pair)", "(No phrase)"

_BETWEEN = " / "
_LONGEST_PHRASE = 300  # it has to fit in a link


def pair() -> pl.Expr:
    """The first two schemas among a collision's candidates, sorted. One where all are of it."""
    schemas = pl.col("candidates").list.eval(schema_of(pl.element()))
    first_two = schemas.list.unique(maintain_order=True).list.head(2).list.sort()
    return (
        pl.when("collided").then(first_two.list.join(_BETWEEN)).replace("", None).fill_null(NO_PAIR)
    )


def phrase() -> pl.Expr:
    return pl.col("phrase").str.head(_LONGEST_PHRASE).fill_null(NO_PHRASE)


def pair_keys(typed: str) -> list[str]:
    """What a pair may be called, when its schemas were typed in either order."""
    return [typed, _BETWEEN.join(sorted(schema.strip() for schema in typed.split("/")))]


def phrase_keys(typed: str) -> list[str]:
    return [typed] if typed == NO_PHRASE else [typed, phrase_of(typed)[:_LONGEST_PHRASE]]


# Every request is in one of these, whether or not it collided.
OF_EVERY_REQUEST: tuple[By, ...] = ("point", "day", "tester")

GROUPS: dict[By, Callable[[], pl.Expr]] = {
    "point": lambda: pl.lit(""),
    "day": lambda: pl.col("day").cast(pl.String),
    "tester": lambda: pl.col("tester"),
    "pair": pair,
    "action": lambda: pl.col("chosen").replace(NOTHING, "(Nothing)").fill_null("(No pick)"),
    "strategy": lambda: pl.col("strategy").fill_null("(No strategy)"),
    "classifier": lambda: pl.col("classifier").fill_null("none"),
}
