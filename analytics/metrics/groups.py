"""The groups that a figure is split into. Filters use the same expressions, so the two agree."""

import polars as pl

from formats.phrases import phrase_of

# A phrase has no capital letter, so none can be mistaken for these.
NO_PAIR, NO_PHRASE = "(No pair)", "(No phrase)"

_BETWEEN = " / "
_LONGEST_PHRASE = 300  # it has to fit in a link
_FIELD, _JSON_STRING = '"schemaName":', r'"(?:[^"\\]|\\.)*"'


def pair() -> pl.Expr:
    """The first two schemas among the `candidates`, sorted. One alone where all are of it."""
    # Only the names are decoded: filters also run on Parquet's statistics, which are cut short.
    found = pl.col("candidates").str.extract_all(_FIELD + _JSON_STRING)
    first_two = found.list.unique(maintain_order=True).list.head(2).list.join(",")
    names = "[" + first_two.str.replace_all(_FIELD, "", literal=True) + "]"
    schemas = names.str.json_decode(pl.List(pl.String))
    return schemas.list.sort().list.join(_BETWEEN).replace("", None).fill_null(NO_PAIR)


def phrase() -> pl.Expr:
    return pl.col("phrase").str.head(_LONGEST_PHRASE).fill_null(NO_PHRASE)


def pair_keys(typed: str) -> list[str]:
    """What a pair may be called, when its schemas were typed in either order."""
    return [typed, _BETWEEN.join(sorted(each.strip() for each in typed.split("/")))]


def phrase_keys(typed: str) -> list[str]:
    return [typed] if typed == NO_PHRASE else [typed, phrase_of(typed)[:_LONGEST_PHRASE]]
